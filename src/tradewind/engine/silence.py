"""The alarm for a DAG that has gone without a success for longer than its `max_silence`."""

from datetime import datetime

from tradewind.engine import notices
from tradewind.engine.graph import Graph
from tradewind.engine.turn import Turn
from tradewind.model.dag_spec import DagSpec
from tradewind.model.dags import DagRecord
from tradewind.model.timing import after
from tradewind.model.waits import Reason, Wait
from tradewind.model.words import instant, span


def watch(turn: Turn, record: DagRecord, graph: Graph) -> datetime | None:
    """Raise the alarm if it is due, once for each silence. Gives when it will be."""
    is_watched = graph.spec.max_silence_seconds is not None
    if is_watched != (record.silent_since is not None):
        record.silent_since, record.silence_reported = turn.now if is_watched else None, False
        turn.changes.save_dag(record)
    # The callback is in the file. While that does not load, the one alarm is kept for when it does.
    if not is_watched or record.silence_reported or not record.present:
        return None
    if wait := overdue(turn.now, record, graph.spec):
        record.silence_reported = True
        turn.changes.save_dag(record)
        notices.went_silent(turn, graph, wait.message)
        return None
    return _due_at(record, graph.spec)


def note_success(turn: Turn, record: DagRecord) -> None:
    if record.silent_since:
        record.silent_since, record.silence_reported = turn.now, False
        turn.changes.save_dag(record)


def overdue(now: datetime, record: DagRecord, spec: DagSpec) -> Wait | None:
    due_at = _due_at(record, spec)
    if due_at is None or due_at > now or record.silent_since is None:
        return None
    since, limit = instant(record.silent_since, spec.timing.timezone), span(spec.max_silence_seconds or 0)
    return Wait(Reason.SILENT, f"It has had no success since {since}, and its max_silence is {limit}.")


def _due_at(record: DagRecord, spec: DagSpec) -> datetime | None:
    if record.silent_since is None or spec.max_silence_seconds is None:
        return None
    return after(max(record.silent_since, spec.timing.start_date or record.silent_since), spec.max_silence_seconds)
