"""What a backfill would do, worked out before anything is written."""

from datetime import UTC, datetime, timedelta
from itertools import islice
from math import ceil
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from tradewind.config.airflow_home import UnreadableHistory
from tradewind.engine.backfill_walk import WHOLE_RUNS as WHOLE_RUNS
from tradewind.engine.backfill_walk import Reuse, judge_reuse, planned_runs, tasks_to_clear
from tradewind.model.backfills import BackfillOrder
from tradewind.model.calls import FindRuns
from tradewind.model.errors import NotFoundError, ScheduleError, TradewindError, did_you_mean
from tradewind.model.patterns import Pattern
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import RunState
from tradewind.model.timing import PlannedRun
from tradewind.scheduler.run_conf import check_conf, check_conf_size
from tradewind.services import timetables
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, say_if_guessed
from tradewind.services.pools import find_pool

MAX_RUNS = 100_000
_RUNS_TIMED = 20
_EFFECTS = {Reuse.HAS_WORK: "run again", Reuse.ALREADY_DONE: "keep", Reuse.ALREADY_FAILED: "keep (failed)"}


class NoDates(ScheduleError):
    """The order has no run."""


class Estimate(NamedTuple):
    seconds: float
    # The median of `samples` runs.
    seconds_per_run: float
    samples: int
    at_a_time: int


class Plan(NamedTuple):
    dag: KnownDag
    order: BackfillOrder
    dates: list[PlannedRun]
    made_at: datetime


class DatePreview(NamedTuple):
    planned: PlannedRun
    existing: Run | None
    reuse: Reuse | None
    to_clear: list[TaskInstance]

    @property
    def effect(self) -> str:
        return _EFFECTS[self.reuse] if self.reuse else "create"

    @property
    def is_kept(self) -> bool:
        return self.reuse in (Reuse.ALREADY_DONE, Reuse.ALREADY_FAILED)


def tasks_matching(dag: KnownDag, regex: str, *, with_upstream: bool) -> tuple[str, ...]:
    graph, pattern = dag.graph(), Pattern(regex)
    matched = {task_id for task_id in graph.tasks if pattern.search(task_id)}
    if not matched:
        hint = did_you_mean(regex, graph.tasks) or f" See `tradewind tasks list {dag.dag_id}`."
        raise NotFoundError(f"No task of {dag.dag_id} matches {regex!r}.{hint}")
    chosen = graph.with_setups_and_teardowns(graph.with_upstream(matched) if with_upstream else matched)
    return tuple(sorted(chosen))


def plan(installation: Installation, dag: KnownDag, order: BackfillOrder) -> Plan:
    """Refuses an order that would do nothing or could never finish."""
    check_conf_size(order.conf)
    say_if_guessed(installation, dag)
    now = datetime.now(UTC)
    order = replace(order, fileloc=dag.record.fileloc if dag.is_outside else None)
    if not order.is_test and order.start > now:
        raise ScheduleError(f"The range starts at {order.start.isoformat()}, in the future. Give past dates.")
    if order.start > order.end:
        raise ScheduleError(
            f"The range starts at {order.start.isoformat()}, after its end at {order.end.isoformat()}. Swap the dates."
        )
    if dag.timing.is_custom and order.custom_runs is None:
        order = replace(order, custom_runs=_custom_runs(installation, dag, order, now))
    dates = []
    for planned in islice(planned_runs(replace(order, backwards=False), dag.timing, now), MAX_RUNS + 1):
        if not order.is_test and planned.logical_date > now:
            raise ScheduleError(
                f"The run dated {planned.logical_date.isoformat()} is in the future, and the scheduler would not make "
                "it again when it is due. End the range earlier."
            )
        dates.append(planned)
    if len(dates) > MAX_RUNS:
        raise ScheduleError(f"That is more than {MAX_RUNS:,} runs of {dag.dag_id}. Backfill a shorter range at a time.")
    if not dates:
        raise NoDates(_why_no_dates(dag, order, now))
    _check_tasks(installation, dag, order)
    made = Plan(dag, order, dates[::-1] if order.backwards else dates, now)
    # With none given, a run that exists keeps its own conf.
    if dag.spec.params and (order.conf is not None or len(runs_by_date(installation, made)) < len(dates)):
        check_conf(dag.spec, order.conf, installation.settings)
    return made


def _custom_runs(
    installation: Installation, dag: KnownDag, order: BackfillOrder, now: datetime
) -> tuple[PlannedRun, ...]:
    if not order.is_test:
        return timetables.custom_backfill_runs(installation, dag, order.start, order.end, MAX_RUNS + 1, now)
    manual = timetables.manual_run(installation, dag, order.start, now)
    assert manual.interval is not None
    # With `run_after` at its date, the order is the same whenever it is made, and so can be resumed.
    return (PlannedRun(order.start, manual.interval, order.start),)


def _why_no_dates(dag: KnownDag, order: BackfillOrder, now: datetime) -> str:
    timing = dag.timing
    if not timing.is_periodic:
        return f"{dag.dag_id} has no periods to backfill: its schedule is {timing.summary}. Use `dags trigger`."
    message = (
        f"{dag.dag_id} ({timing.summary}) has no run dated from {order.start.isoformat()} to {order.end.isoformat()}."
    )
    if timing.is_custom:
        return f"{message} See `tradewind dags next-execution`."
    later = next(timing.backfill_runs(order.start, max(now, order.start) + timedelta(days=1), now), None)
    return (
        f"{message} The next is dated {later.logical_date.isoformat()}." if later else f"{message} Try earlier dates."
    )


def _check_tasks(installation: Installation, dag: KnownDag, order: BackfillOrder) -> None:
    chosen = None if order.task_ids is None else set(order.task_ids)
    tasks = [task for task in dag.spec.tasks if chosen is None or task.task_id in chosen]
    if order.backwards and (needs_past := next((task for task in tasks if task.depends_on_past), None)):
        raise TradewindError(f"{needs_past.task_id} has depends_on_past, so {dag.dag_id} cannot be run backwards.")
    if not (order.max_active_runs or dag.spec.max_active_runs) or not dag.spec.max_active_tasks:
        raise TradewindError(f"{dag.dag_id} has max_active_runs or max_active_tasks at 0, so nothing could start.")
    marked = set(order.marked_task_ids)
    needs = {
        (order.pool or task.pool, task.pool_slots) for task in tasks if not task.is_empty and task.task_id not in marked
    }
    for name, slots in needs | ({(order.pool, 0)} if order.pool else set()):
        size = find_pool(installation, name).slots
        if 0 <= size < slots:
            raise TradewindError(f"A task needs {slots} slots of {name}, which has {size}. Use `tradewind pools set`.")


def preview(installation: Installation, plan: Plan) -> list[DatePreview]:
    previews, graph = [], plan.dag.graph()
    existing = runs_by_date(installation, plan)
    with installation.store.read() as transaction:
        for planned in plan.dates:
            if run := existing.get(planned.logical_date):
                instances = transaction.runs.instances(run.dag_id, run.run_id)
                reuse = judge_reuse(plan.order, run, graph, instances)
                previews.append(DatePreview(planned, run, reuse, tasks_to_clear(plan.order, run, instances)))
            else:
                previews.append(DatePreview(planned, None, None, []))
    return previews


def estimate(installation: Installation, plan: Plan, count: int) -> Estimate | None:
    """How long that many of the plan's runs will take, going by the DAG's latest successes. None if it has none."""
    with installation.store.read() as transaction:
        runs = transaction.runs.find(FindRuns(plan.dag.dag_id, state=RunState.SUCCESS, limit=_RUNS_TIMED))
    lengths = [(run.ended_at - run.started_at).total_seconds() for run in runs if run.started_at and run.ended_at]
    if not lengths:
        return None
    spec = plan.dag.spec
    places = (
        1 if any(task.depends_on_past for task in spec.tasks) else plan.order.max_active_runs or spec.max_active_runs
    )
    at_a_time = min(places, count, installation.settings.parallelism or count)
    return Estimate(median(lengths) * ceil(count / at_a_time), median(lengths), len(lengths), at_a_time)


def dates_that_airflow_ran(installation: Installation, plan: Plan) -> list[datetime] | None:
    """The plan's dates that have no run of ours, and one in Airflow's history. None if that cannot be read."""
    new = {planned.logical_date for planned in plan.dates} - runs_by_date(installation, plan).keys()
    try:
        return sorted(new & installation.airflow.dates_begun(plan.dag.dag_id)) if new else []
    except UnreadableHistory:
        return None


def runs_by_date(installation: Installation, plan: Plan) -> dict[datetime, Run]:
    dates = {planned.logical_date for planned in plan.dates}
    with installation.store.read() as transaction:
        runs = transaction.runs.find(FindRuns(plan.dag.dag_id, earliest=min(dates), latest=max(dates)))
    return {run.logical_date: run for run in reversed(runs) if run.logical_date and run.logical_date in dates}
