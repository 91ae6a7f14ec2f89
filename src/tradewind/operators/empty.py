"""A task that does nothing, for joining and naming parts of a graph."""

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context


class EmptyOperator(BaseOperator):
    """The scheduler marks it successful without starting a process. As in Airflow, that holds for subclasses too."""

    ui_color = "#e8f7e4"
    inherits_from_empty_operator = True

    def execute(self, context: Context) -> None:
        pass


class DummyOperator(EmptyOperator):
    """Its name before Airflow 2.3."""
