"""What is remembered of an import from Airflow, so that it can be repeated."""

from datetime import datetime

from msgspec import Struct


class ImportMark(Struct, kw_only=True):
    """One thing that was brought over. The two digests tell which side has changed it since."""

    # "run", "variable", "connection", "pool", "role" or "user".
    kind: str
    # Empty for all but runs.
    dag_id: str = ""
    name: str
    # Of Airflow's rows. Empty for a run of ours that was handed back unfinished.
    source: str
    # Of ours, as the import wrote them.
    written: str
    has_logs: bool = False
    # What could not be brought with it: the kind of thing, why, and how many.
    leftovers: tuple[tuple[str, str, int], ...] = ()


class ImportedDag(Struct, kw_only=True):
    dag_id: str
    # When an import last saw it unpaused in Airflow.
    seen_active_at: datetime | None = None
    # Airflow's latest asset event at that time. It queues no later one for a DAG that has been paused since.
    last_event_id: int | None = None
    # None while it is Airflow's to run.
    switched_at: datetime | None = None
