"""A task's tie to another DAG. Stored as JSON without its defaults, so they are a stored format."""

from typing import Literal

from msgspec import Struct

# The XCom in which a trigger leaves the id of the run that it made.
TRIGGERED_RUN_KEY = "trigger_run_id"


class TaskLink(Struct, frozen=True, kw_only=True, omit_defaults=True):
    # An ExternalTaskSensor, or a TriggerDagRunOperator.
    kind: Literal["sensor", "trigger"]
    # None where only the running task knows it: it is templated or mapped.
    dag_id: str | None = None
    # What a sensor waits for. With neither it is the whole run. None where only the running task knows them.
    task_ids: tuple[str, ...] | None = ()
    group_id: str | None = None
    # Where the other run's logical date comes from. "offset": it is `offset_seconds` before this run's.
    # "computed": from a function, a mapped argument or a fixed date. "now": a trigger that names no date.
    date: Literal["offset", "computed", "templated", "now"] = "offset"
    offset_seconds: float = 0


def literal_text(value: object) -> str | None:
    """The value, if it is text that rendering leaves as it is."""
    return str(value) if isinstance(value, str) and "{{" not in value and "{%" not in value else None
