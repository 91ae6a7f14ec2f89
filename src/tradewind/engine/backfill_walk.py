"""One backfill's way through its dates."""

from collections.abc import Iterator
from datetime import datetime
from enum import Enum, auto
from functools import cached_property

from tradewind.engine import run_rows
from tradewind.engine.graph import Graph
from tradewind.engine.turn import Turn
from tradewind.model.backfills import Backfill, BackfillOrder, BackfillState, Reprocess
from tradewind.model.runs import RUN_TIMED_OUT, Run, TaskInstance
from tradewind.model.states import FAILED_TASK_STATES, FINISHED_RUN_STATES, FINISHED_TASK_STATES, RunState, RunType
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.timing import Timing

# `backfill create` takes a run whole or passes over it.
WHOLE_RUNS = (Reprocess.NO_RUNS, Reprocess.FAILED_RUNS, Reprocess.FINISHED_RUNS)


class Reuse(Enum):
    """What a backfill makes of a run that exists."""

    HAS_WORK = auto()
    ALREADY_DONE = auto()
    ALREADY_FAILED = auto()


def planned_runs(
    order: BackfillOrder, timing: Timing, ordered_at: datetime, after: datetime | None = None
) -> Iterator[PlannedRun]:
    """The order's dates in the sequence in which they are taken up, leaving out those up to `after`."""
    if order.custom_runs is not None:
        runs = order.custom_runs[:: -1 if order.backwards else 1]
        passed = next((place + 1 for place, run in enumerate(runs) if run.logical_date == after), 0)
        return iter(runs[passed:])
    if order.is_test:
        manual = timing.manual_run(order.start, ordered_at)
        interval = manual.interval or Interval(order.start, order.start)
        return iter([] if after else [PlannedRun(order.start, interval, manual.run_after)])
    if order.backwards:
        every = timing.backfill_runs(order.start, order.end, ordered_at)
        return reversed([planned for planned in every if after is None or planned.logical_date < after])
    every = timing.backfill_runs(order.start, order.end, ordered_at)
    return (planned for planned in every if after is None or planned.logical_date > after)


def tasks_to_clear(order: BackfillOrder, run: Run, instances: list[TaskInstance]) -> list[TaskInstance]:
    chosen = None if order.task_ids is None else set(order.task_ids)
    in_scope = [instance for instance in instances if chosen is None or instance.task_id in chosen]
    match order.reprocess:
        case Reprocess.ALL_TASKS:
            return in_scope
        case Reprocess.FAILED_TASKS:
            return [instance for instance in in_scope if instance.state in FAILED_TASK_STATES]
        case Reprocess.MISSING if run.state is RunState.FAILED:
            return [each for each in in_scope if each.state in FAILED_TASK_STATES or each.reason == RUN_TIMED_OUT]
        case Reprocess.FAILED_RUNS if run.state is RunState.FAILED:
            return in_scope
        case Reprocess.FINISHED_RUNS if run.state in FINISHED_RUN_STATES:
            return in_scope
    return []


def judge_reuse(order: BackfillOrder, run: Run, graph: Graph, instances: list[TaskInstance]) -> Reuse:
    if tasks_to_clear(order, run, instances):
        return Reuse.HAS_WORK
    if order.reprocess in WHOLE_RUNS or (order.reprocess is Reprocess.MISSING and run.state is RunState.SUCCESS):
        return Reuse.ALREADY_DONE
    wanted = {task.task_id for task in graph.tasks_of(run)}
    if order.task_ids is not None:
        wanted &= set(order.task_ids)
    states = [instance.state for instance in instances if instance.task_id in wanted]
    lacks_tasks = wanted - {instance.task_id for instance in instances}
    if lacks_tasks or run.state not in FINISHED_RUN_STATES or not FINISHED_TASK_STATES.issuperset(states):
        return Reuse.HAS_WORK
    failed = run.state is RunState.FAILED and (order.task_ids is None or not FAILED_TASK_STATES.isdisjoint(states))
    return Reuse.ALREADY_FAILED if failed else Reuse.ALREADY_DONE


class BackfillWalk:
    def __init__(self, backfill: Backfill, graph: Graph, timing: Timing) -> None:
        self.backfill = backfill
        self.order = backfill.order
        self.graph = graph
        self.timing = timing
        self.scope = None if self.order.task_ids is None else frozenset(self.order.task_ids)
        self._dates = self._dates_left()

    def _dates_left(self) -> Iterator[PlannedRun]:
        # A generator, so that a backfill that is only looked at never lists its dates.
        yield from planned_runs(self.order, self.timing, self.backfill.created_at, self.backfill.cursor)

    @cached_property
    def next_date(self) -> PlannedRun | None:
        return next(self._dates, None)

    @cached_property
    def first_date(self) -> datetime | None:
        """Nothing earlier was asked for, so the run of this date waits for no past."""
        if self.order.backwards:
            return None
        first = next(planned_runs(self.order, self.timing, self.backfill.created_at), None)
        return first.logical_date if first else None

    @property
    def takes_more_dates(self) -> bool:
        stopped_by_failure = self.backfill.failed_runs and not self.order.continue_on_failure
        return not stopped_by_failure and self.next_date is not None

    def pass_date(self, turn: Turn, logical_date: datetime) -> None:
        self.backfill.cursor = logical_date
        del self.next_date
        turn.changes.save_backfill(self.backfill)

    def take_over(self, turn: Turn, run: Run, instances: list[TaskInstance]) -> list[TaskInstance]:
        """Make an existing run this backfill's, with its tasks cleared as ordered."""
        run.backfill_id = self.backfill.id
        if self.order.conf is not None:
            run.conf = self.order.conf
        if self.order.reprocess in WHOLE_RUNS:
            run.run_type = RunType.BACKFILL
        run_rows.clear(turn, run, self.graph, tasks_to_clear(self.order, run, instances))
        turn.changes.save_run(run)
        return run_rows.fit_to_graph(turn, run, self.graph, instances, self.scope)

    def count(self, turn: Turn, *, failed: bool) -> None:
        self.backfill.finished_runs += 1
        self.backfill.failed_runs += failed
        turn.changes.save_backfill(self.backfill)

    def end(self, turn: Turn, state: BackfillState | None = None) -> None:
        self.backfill.state = state or (BackfillState.FAILED if self.backfill.failed_runs else BackfillState.SUCCESS)
        self.backfill.ended_at = turn.now
        turn.changes.save_backfill(self.backfill)
