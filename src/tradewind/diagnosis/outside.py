"""Causes that lie outside a DAG's open runs: its file, a date that was taken, and the other DAGs that it awaits."""

import json
from datetime import datetime, timedelta

from tradewind.diagnosis.inquiry import Inquiry
from tradewind.engine.dag_state import DagState
from tradewind.engine.turn import Turn
from tradewind.model.calls import FindRuns, PullXComs
from tradewind.model.dags import PassedTick
from tradewind.model.errors import ScheduleError, did_you_mean
from tradewind.model.links import TRIGGERED_RUN_KEY
from tradewind.model.remedies import Remedy, by_command
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import TaskState
from tradewind.model.timing import after
from tradewind.model.waits import Reason, Subject, Wait
from tradewind.model.words import instant

_TRACEBACK_LINES = 8


def import_error(path: str, error: str) -> Wait:
    lines = [line for line in error.splitlines() if not line.startswith("Traceback (")][-_TRACEBACK_LINES:]
    remedy = Remedy("Mend the file, and it is loaded as soon as it is saved.")
    return Wait(Reason.IMPORT_ERROR, "\n".join([f"{path} does not load.", *lines]), remedy=remedy)


def date_taken(dag: DagState, tick: PassedTick) -> Wait:
    zone, timing = dag.graph.spec.timing.timezone, dag.ticks.timing
    message = (
        f"No run covers {instant(tick.interval_start, zone)} to {instant(tick.interval_end, zone)}. Its scheduled run "
        f"was not made, as {tick.taken_by} has its date, {instant(tick.logical_date, zone)}, and covers another period."
    )
    # A manual run covers the last whole interval. At the interval's very end, it could take the next run's date.
    date = tick.interval_end + timedelta(seconds=1)
    covered = None if timing.is_custom else timing.manual_run(date, date).interval
    if covered and covered.start <= tick.interval_start and covered.end >= tick.interval_end:
        advice = "To cover it with a run that is dated just after it"
        remedy = by_command(advice, "dags trigger", tick.dag_id, flags=("-e", instant(date, zone)))
    else:
        remedy = Remedy("To cover it, trigger a run that is dated just after it.")
    return Wait(Reason.DATE_TAKEN, message, remedy=remedy)


def awaited_by(inquiry: Inquiry, run: Run, instance: TaskInstance) -> list[tuple[Subject, Wait | None]]:
    """What a sensor or a trigger awaits in another DAG. A run that does not exist comes with the words for that."""
    task = inquiry.board(run).graph.tasks.get(instance.task_id)
    link = task and task.link
    if link and link.kind == "trigger" and link.dag_id:
        return [(Subject(other.dag_id, other.run_id), None) for other in _triggered_by(inquiry, instance, link.dag_id)]
    if not (link and link.kind == "sensor" and link.dag_id and link.date == "offset" and run.logical_date):
        return []
    if (known := inquiry.find(link.dag_id)) and (
        unknown := next((each for each in link.task_ids or () if each not in known.graph.tasks), None)
    ):
        message = f"It has no task {unknown!r} for the sensor to wait for.{did_you_mean(unknown, known.graph.tasks)}"
        remedy = Remedy("Correct the sensor's external_task_id.")
        return [(Subject(link.dag_id), Wait(Reason.RUN_MISSING, message, remedy=remedy))]
    date = after(run.logical_date, -link.offset_seconds)
    other = inquiry.transaction.runs.dated(link.dag_id, date)
    if other is None:
        try:
            missing = _run_missing(inquiry.turn, inquiry.find(link.dag_id), date)
        except ScheduleError as error:
            missing = Wait(Reason.RUN_MISSING, f"It has no run dated {instant(date)}. {error}")
        return [(Subject(link.dag_id), missing)]
    if not link.task_ids:
        return [(Subject(other.dag_id, other.run_id), None)]
    instances = inquiry.transaction.runs.instances(other.dag_id, other.run_id, link.task_ids)
    return [(Subject(*each.key), None) for each in instances if each.state is not TaskState.SUCCESS]


def _triggered_by(inquiry: Inquiry, instance: TaskInstance, dag_id: str) -> list[Run]:
    dag_of_task, run_id, task_id, map_index = instance.key
    pushed = inquiry.transaction.xcoms.pull(PullXComs(dag_of_task, run_id, TRIGGERED_RUN_KEY, (task_id,), (map_index,)))
    return inquiry.transaction.runs.find(FindRuns(dag_id, tuple(json.loads(each.json) for each in pushed)))


def _run_missing(turn: Turn, dag: DagState | None, date: datetime) -> Wait:
    """It has no remedy where the scheduler will make that run. One made by hand would take the date from it."""
    if dag is None:
        remedy = Remedy("Correct the sensor's external_dag_id, or add that DAG.")
        return Wait(Reason.RUN_MISSING, "There is no such DAG.", remedy=remedy)
    dag_id, timing, coming = dag.record.dag_id, dag.ticks.timing, dag.ticks.coming(turn)
    awaited = f"The sensor waits for its run dated {instant(date)}"
    is_ahead = coming is not None and coming.logical_date <= date
    if coming and coming.logical_date == date:
        is_tick = True
    elif timing.is_custom or not timing.is_periodic or date >= turn.now:
        is_tick = is_ahead
    else:
        is_tick = any(timing.backfill_runs(date, date, turn.now))
    if is_tick and is_ahead:
        return Wait(Reason.RUN_MISSING, f"{awaited}, which has not been made yet.")
    if is_tick:
        remedy = by_command("To make that run", "dags backfill", dag_id, flags=("-s", date.isoformat()))
        return Wait(Reason.RUN_MISSING, f"{awaited}, which the scheduler has passed over.", remedy=remedy)
    advice = "Check the sensor's execution_delta. To make that run this once"
    remedy = by_command(advice, "dags trigger", dag_id, flags=("-e", date.isoformat()))
    return Wait(Reason.RUN_MISSING, f"{awaited}, and its schedule, {timing.summary}, has no such date.", remedy=remedy)
