"""Runs that a person asks for."""

import re
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from tradewind.engine.dag_state import DagState
from tradewind.engine.turn import Turn
from tradewind.model.errors import ConflictError, TradewindError
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import RunType
from tradewind.model.timing import Interval, ManualRun

_RUN_ID = re.compile(r"[\w.~:+-]{1,250}")
_RESERVED_PREFIXES = tuple(f"{run_type}__" for run_type in RunType if run_type is not RunType.MANUAL)


class RunExistsError(ConflictError):
    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


def trigger(
    turn: Turn,
    dag: DagState,
    *,
    requested_at: datetime,
    logical_date: datetime | None = None,
    run_id: str | None = None,
    conf: dict[str, Any] | None = None,
    parent: Run | None = None,
    manual: ManualRun | None = None,
    run_type: RunType = RunType.MANUAL,
) -> tuple[Run, list[TaskInstance]]:
    """`manual` is what a custom timetable has made of the two dates."""
    dag_id, timing = dag.record.dag_id, dag.ticks.timing
    manual = manual or timing.manual_run(logical_date, requested_at)
    if parent:
        start, end = parent.interval_start, parent.interval_end
        run_id, manual = parent.run_id, replace(manual, interval=Interval(start, end) if start and end else None)
    elif run_id is None:
        run_id = manual.run_id or timing.run_id(RunType.MANUAL, manual.logical_date, manual.run_after)
    elif not _RUN_ID.fullmatch(run_id):
        raise TradewindError(f"The run id {run_id[:60]!r} is not valid. Use up to 250 letters, digits and _.~:+-")
    elif run_id.startswith(_RESERVED_PREFIXES) and not run_id.startswith(f"{run_type}__"):
        raise TradewindError(f"Ids that start like {run_id!r} are kept for Tradewind's own runs. Choose another.")
    if taken := turn.history.run_with_id(dag_id, run_id):
        raise RunExistsError(f"{dag_id} already has a run {run_id}. Choose another id or date, or clear it.", taken)
    if manual.logical_date and (taken := turn.history.run_dated(dag_id, manual.logical_date)):
        raise RunExistsError(
            f"{dag_id} already has a run dated {manual.logical_date.isoformat()}: {taken.run_id}. "
            "Choose another date, or clear that run.",
            taken,
        )
    run, instances = dag.new_run(
        turn,
        run_id,
        parent.run_type if parent else run_type,
        manual.logical_date,
        manual.interval,
        manual.run_after,
        conf,
    )
    dag.runs.enqueue(run)
    return run, instances
