"""Which Airflow's meaning a DAG has."""

from collections.abc import Collection

from tradewind.model.dags import DagRecord
from tradewind.model.states import Dialect

# What a person's command assumes, and says so, where nothing tells.
GUESS = Dialect.AIRFLOW_2


def ambient_dialect(installation: Dialect | None, shown_by_files: Collection[Dialect]) -> Dialect | None:
    """The dialect of a file that shows none: the installation's, else the folder's if it has one era only."""
    eras = set(shown_by_files) - {Dialect.NATIVE}
    return installation or (eras.pop() if len(eras) == 1 else None)


def known_dialect(record: DagRecord, ambient: Dialect | None) -> Dialect | None:
    """A DAG keeps the dialect of its first run, so that tidying its imports never shifts its dates."""
    return record.pinned_dialect or record.file_dialect or ambient
