"""Tasks that decide which of the tasks after them run."""

from collections.abc import Callable, Iterable
from typing import Any

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.skipping import SkipMixin
from tradewind.authoring.task_decorator import task_decorator_factory
from tradewind.operators.decorated import DecoratedCaller
from tradewind.operators.python import PythonOperator

# The ids of the tasks or groups to follow.
Choice = str | Iterable[str] | None


class BranchMixIn(SkipMixin):
    def do_branch(self, context: Context, branches_to_execute: Choice) -> Choice:
        if isinstance(branches_to_execute, Iterable) and not isinstance(branches_to_execute, str | list | tuple):
            # A generator can be read only once, and neither it nor a set can always be stored as the result.
            branches_to_execute = list(branches_to_execute)
        self.skip_all_except(context["ti"], branches_to_execute)
        return branches_to_execute


class BaseBranchOperator(BaseOperator, BranchMixIn):
    """A subclass overrides `choose_branch`. The other tasks just after this one are skipped."""

    def choose_branch(self, context: Context) -> Choice:
        raise NotImplementedError(f"{self.task_type} cannot choose. Give it a choose_branch(self, context) method.")

    def execute(self, context: Context) -> Any:
        return self.do_branch(context, self.choose_branch(context))


class BranchPythonOperator(BaseBranchOperator, PythonOperator):
    """Follows what `python_callable` returns."""

    def choose_branch(self, context: Context) -> Any:
        return PythonOperator.execute(self, context)


class ShortCircuitOperator(PythonOperator, SkipMixin):
    """If `python_callable` returns something false, skips all that is downstream.

    Without `ignore_downstream_trigger_rules` it skips only the next tasks, and the rest follow their trigger rules.
    """

    def __init__(self, *, ignore_downstream_trigger_rules: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules

    def execute(self, context: Context) -> Any:
        condition = super().execute(context)
        if not condition and self.downstream_task_ids:
            self.log.info("The condition is false, so the tasks downstream are skipped.")
            self.skip(tasks=self.get_flat_relatives() if self.ignore_downstream_trigger_rules else self.downstream_list)
        return condition


class _BranchPythonDecoratedOperator(DecoratedCaller, BranchPythonOperator):
    custom_operator_name = "@task.branch"


class _ShortCircuitDecoratedOperator(DecoratedCaller, ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"


def branch_task(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    return task_decorator_factory(python_callable, decorated_operator_class=_BranchPythonDecoratedOperator, **kwargs)


def short_circuit_task(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    return task_decorator_factory(python_callable, decorated_operator_class=_ShortCircuitDecoratedOperator, **kwargs)
