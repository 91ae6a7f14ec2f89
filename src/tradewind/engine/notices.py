"""What others are to hear of a run: callbacks, missed SLAs and deadlines, and asset events."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from tradewind.engine.graph import Graph
from tradewind.engine.turn import Turn
from tradewind.model.assets import AssetEvent, AssetUpdate
from tradewind.model.callbacks import Callback, Occasion
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.model.timing import after

_TASK_OCCASIONS: dict[TaskState | None, Occasion] = {
    TaskState.SUCCESS: Occasion.TASK_SUCCEEDED,
    TaskState.FAILED: Occasion.TASK_FAILED,
    TaskState.UP_FOR_RETRY: Occasion.TASK_WILL_RETRY,
    TaskState.SKIPPED: Occasion.TASK_SKIPPED,
}


class _Promise(NamedTuple):
    """An SLA that some tasks share, or a deadline."""

    name: str
    due_at: datetime
    task_ids: tuple[str, ...] = ()
    deadline_index: int | None = None


def _derived_id(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def _call_back(
    turn: Turn, run: Run, graph: Graph, occasion: Occasion, about: TaskInstance | None, **details: Any
) -> None:
    if about:
        details |= {"task_id": about.task_id, "map_index": about.map_index, "try_number": about.try_number}
    turn.changes.call_back(
        Callback(
            # A run can end twice in one turn, if a backfill takes it up at once.
            id=_derived_id(run.dag_id, run.run_id, occasion, details, turn.now, len(turn.changes.callbacks)),
            occasion=occasion,
            dag_id=run.dag_id,
            run_id=run.run_id,
            fileloc=graph.fileloc,
            created_at=turn.now,
            **details,
        )
    )


def task_ended_unseen(turn: Turn, run: Run, graph: Graph, instance: TaskInstance) -> None:
    """Its own process did not live to run its callbacks, or it had none."""
    task = graph.tasks.get(instance.task_id)
    if task and task.has_callbacks and (occasion := _TASK_OCCASIONS.get(instance.state)):
        _call_back(turn, run, graph, occasion, instance, reason=instance.reason)


def run_ended(turn: Turn, run: Run, graph: Graph, instances: Iterable[TaskInstance], reason: str) -> None:
    # A promise that was kept must not be reported when the run is cleared long afterwards.
    run.missed += tuple(promise.name for promise in _open_promises(run, graph))
    succeeded = run.state is RunState.SUCCESS
    if graph.spec.has_success_callback if succeeded else graph.spec.has_failure_callback:
        known = (instance for instance in instances if instance.task_id in graph.tasks)
        about = max(
            known, key=lambda each: (each.state is TaskState.FAILED, each.ended_at or run.queued_at), default=None
        )
        _call_back(turn, run, graph, Occasion.RUN_SUCCEEDED if succeeded else Occasion.RUN_FAILED, about, reason=reason)


def went_silent(turn: Turn, graph: Graph, message: str) -> None:
    """There may be no run at all, so the callback names one that stands in."""
    callback = Callback(
        id=_derived_id(graph.spec.dag_id, Occasion.SILENCE, turn.now),
        occasion=Occasion.SILENCE,
        dag_id=graph.spec.dag_id,
        run_id=f"silence__{turn.now.isoformat(timespec='seconds')}",
        fileloc=graph.fileloc,
        reason=message,
        created_at=turn.now,
    )
    turn.changes.call_back(callback)


def check_promises(turn: Turn, run: Run, graph: Graph, is_late: Callable[[str], bool]) -> datetime | None:
    """Report, once, each SLA and deadline that the unfinished run has missed. Gives when the next is due."""
    coming = []
    for promise in list(_open_promises(run, graph)):
        if promise.due_at > turn.now:
            coming.append(promise.due_at)
            continue
        run.missed += (promise.name,)
        turn.changes.save_run(run)
        if promise.deadline_index is not None:
            _call_back(turn, run, graph, Occasion.DEADLINE_MISSED, None, deadline_index=promise.deadline_index)
        elif late := tuple(filter(is_late, promise.task_ids)):
            _call_back(turn, run, graph, Occasion.SLA_MISSED, None, late_task_ids=late)
    return min(coming, default=None)


def _open_promises(run: Run, graph: Graph) -> Iterator[_Promise]:
    promises = []
    if run.run_type is RunType.SCHEDULED and run.interval_end:
        for seconds, task_ids in graph.slas.items():
            promises.append(_Promise(f"sla {seconds:g}", after(run.interval_end, seconds), task_ids))
    for index, deadline in enumerate(graph.spec.deadlines):
        references = {"logical_date": run.logical_date, "queued_at": run.queued_at, "fixed": deadline.fixed}
        if start := references[deadline.reference]:
            promises.append(_Promise(f"deadline {index}", after(start, deadline.after_seconds), (), index))
    return (promise for promise in promises if promise.name not in run.missed)


def watcher_fired(turn: Turn, firing_id: str, updates: Iterable[AssetUpdate]) -> None:
    for position, update in enumerate(updates):
        event = AssetEvent(
            id=_derived_id(firing_id, position),
            name=update.name,
            uri=update.uri,
            extra=update.extra,
            aliases=(),
            timestamp=turn.now,
            source_dag_id="",
            source_run_id="",
            source_task_id="",
            source_map_index=NOT_MAPPED,
            source_interval_start=None,
            source_interval_end=None,
        )
        # The leader reports a firing again if it cannot know that the commit went through.
        if not turn.history.has_event(event.id):
            turn.changes.publish(event, ())


def assets_updated(
    turn: Turn, run: Run, instance: TaskInstance, updates: Iterable[AssetUpdate], withheld_from: tuple[str, ...]
) -> None:
    for position, update in enumerate(updates):
        event = AssetEvent(
            id=_derived_id(instance.key, instance.try_number, position, turn.now),
            name=update.name,
            uri=update.uri,
            extra=update.extra,
            aliases=update.aliases,
            timestamp=instance.ended_at or turn.now,
            source_dag_id=run.dag_id,
            source_run_id=run.run_id,
            source_task_id=instance.task_id,
            source_map_index=instance.map_index,
            source_interval_start=run.interval_start,
            source_interval_end=run.interval_end,
            partition_key=update.partition_key or run.partition_key,
            partition_date=run.partition_date if update.partition_key in (None, run.partition_key) else None,
        )
        turn.changes.publish(event, withheld_from)
