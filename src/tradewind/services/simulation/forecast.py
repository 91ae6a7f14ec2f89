"""The runs that a set of DAGs makes in a range of time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from statistics import median_low
from typing import NamedTuple

from msgspec.structs import replace

from tradewind.engine.asset_queue import topic_of
from tradewind.model.assets import AssetRef, references
from tradewind.model.calls import FindRuns
from tradewind.model.dag_spec import DagSpec
from tradewind.model.dags import DagRecord
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.schedule_spec import ContinuousSchedule
from tradewind.model.states import RunState, TaskState
from tradewind.model.timing import PlannedRun
from tradewind.model.waits import Reason
from tradewind.scheduler.leader import policy_from
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.schedules.instants import MICROSECOND
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.services.schedule import cursor_of
from tradewind.services.simulation.busiest import BusyMoment
from tradewind.services.simulation.foretold import foretell
from tradewind.services.simulation.machine import MAX_RUNS, MAX_TASKS, Habit, Machine, too_large
from tradewind.services.simulation.outlook import (
    COUNTED_EXACTLY,
    count_until,
    holidays_known_until,
    runs_ahead,
    standing,
)
from tradewind.store.transaction import Transaction

_RUNS_REMEMBERED = 5
_BUSY_MOMENTS = 5
_NAMES_SHOWN = 5
_QUICK_SAMPLE = 8


class Order(NamedTuple):
    now: datetime
    # The runs that are due from here on are wanted, as if all before had been made. With None the DAGs begin now
    # from where they really stand, with whatever they have to catch up.
    start: datetime | None
    end: datetime
    # How long a task takes that has no history.
    task_seconds: float
    dag_id: str | None = None


class Forecast(NamedTuple):
    # In the order in which they are due.
    runs: list[Run]
    busiest: list[BusyMoment]
    # What was assumed, and what went wrong.
    notes: list[str]


def forecast(installation: Installation, all_dags: list[KnownDag], order: Order) -> Forecast:
    dags = all_dags if order.dag_id is None else _with_sources(all_dags, order.dag_id)
    dags = [dag._replace(record=replace(dag.record, cursor=cursor_of(installation, dag.record))) for dag in dags]
    foretold = {
        dag.dag_id: foretell(installation, dag, order.now, order.start, order.end, MAX_RUNS + 1)
        for dag in dags
        if dag.timing.is_custom
    }
    _refuse_if_too_large(dags, order, foretold)
    placed = [(standing(dag, order.now, order.start), dag.spec) for dag in dags]
    is_past = order.start is not None and order.start < order.now
    with installation.store.read() as transaction:
        pools = transaction.pools.all(installation.settings.default_pool_slots)
        recorded = {key: habit for dag in dags for key, habit in _habits(transaction, dag.dag_id).items()}
        stored = [] if is_past else [run for record, _ in placed for run in _dated_ahead(transaction, record, foretold)]
    tasks = [(dag.dag_id, task.task_id) for dag in dags for task in dag.spec.tasks]
    habits = {key: recorded.get(key, Habit(order.task_seconds)) for key in tasks}
    policy = policy_from(installation.settings, installation.airflow)
    machine = Machine(order.start or order.now, placed, policy, pools, habits, stored, foretold)
    machine.run_until(order.end)
    for state in machine.engine.dags.values():
        with holidays_known_until(order.end):
            state.ticks.coming(machine.turn())

    notes = _assumptions(dags, order, sum(key in recorded for key in tasks), len(tasks))
    missing = {task.pool for dag in dags for task in dag.spec.tasks} - {pool.name for pool in pools}
    if missing:
        notes.append(f"Tasks never start in a pool that does not exist: {listed(missing)}. See `tradewind pools set`.")
    runs = [run for run in machine.history.runs.values() if order.dag_id in (None, run.dag_id)]
    runs.sort(key=lambda run: (run.run_after, run.dag_id))
    return Forecast(runs, machine.peaks.busiest(_BUSY_MOMENTS), notes + _shortfalls(machine))


def listed(names: Collection[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(sorted(names)[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _with_sources(dags: list[KnownDag], dag_id: str) -> list[KnownDag]:
    """The DAG, and those that lead to its runs by an asset or a trigger."""
    found = [dag for dag in dags if dag.dag_id == dag_id]
    for target in found:
        found += [dag for dag in dags if _starts(dag.spec, target.spec) and all(dag is not each for each in found)]
    return found


def _starts(source: DagSpec, target: DagSpec) -> bool:
    topics = {topic_of(each) for each in references(target.asset_condition)} if target.asset_condition else set()
    outlets = (each for task in source.tasks for each in task.outlets if isinstance(each, AssetRef))
    return any(topics & {("uri", each.uri), ("name", each.name)} for each in outlets) or any(
        task.link and task.link.kind == "trigger" and task.link.dag_id == target.dag_id for task in source.tasks
    )


def _refuse_if_too_large(dags: list[KnownDag], order: Order, foretold: Mapping[str, list[PlannedRun]]) -> None:
    """A few ticks of each DAG clear most simulations. The machine stops those that this underrates."""

    def count(dag: KnownDag, sample: int) -> int:
        if dag.dag_id in foretold:
            return len(foretold[dag.dag_id])
        if isinstance(dag.spec.timing.schedule, ContinuousSchedule):
            seconds = (order.end - (order.start or order.now)).total_seconds()
            return 0 if dag.spec.timing.end_date else int(seconds / order.task_seconds / max(len(dag.spec.tasks), 1))
        end = min(order.end, dag.spec.timing.end_date or order.end)
        return count_until(runs_ahead(dag, order.now, order.start), end, sample)

    for sample in (_QUICK_SAMPLE, max(COUNTED_EXACTLY * 10 // max(len(dags), 10), _QUICK_SAMPLE)):
        counts = [count(dag, sample) for dag in dags]
        tasks = sum(runs * len(dag.spec.tasks) for runs, dag in zip(counts, dags, strict=True))
        if sum(counts) <= MAX_RUNS and tasks <= MAX_TASKS:
            return
    most = dags[counts.index(max(counts))].dag_id
    raise too_large(f"That is about {sum(counts):,} runs with {tasks:,} tasks ({max(counts):,} runs of {most})")


def _habits(transaction: Transaction, dag_id: str) -> dict[tuple[str, str], Habit]:
    """Each task's medians over the DAG's latest successful runs."""
    seen: defaultdict[str, list[TaskInstance]] = defaultdict(list)
    for run in transaction.runs.find(FindRuns(dag_id, state=RunState.SUCCESS, limit=_RUNS_REMEMBERED)):
        for instance in transaction.runs.instances(dag_id, run.run_id):
            if instance.state is TaskState.SUCCESS and instance.try_number:
                seen[instance.task_id].append(instance)
    habits = {}
    for task_id, instances in seen.items():
        lengths = [each.output_length for each in instances if each.output_length is not None]
        durations = [each.ended_at - each.started_at for each in instances if each.ended_at and each.started_at]
        if durations:
            habits[dag_id, task_id] = Habit(max(median_low(durations).total_seconds(), 0), median_low(lengths or [1]))
    return habits


def _dated_ahead(
    transaction: Transaction, record: DagRecord, foretold: Mapping[str, list[PlannedRun]]
) -> Iterable[Run]:
    """The runs that may have taken a coming tick's date."""
    first = next(iter(foretold.get(record.dag_id, ())), record.next_run)
    return transaction.runs.find(FindRuns(record.dag_id, earliest=first.logical_date)) if first else []


def _assumptions(dags: list[KnownDag], order: Order, recorded: int, tasks: int) -> list[str]:
    notes = []
    if order.start and order.start < order.now:
        notes.append("Past runs are those that the present files call for. `dags list-runs` shows what really ran.")
    if paused := [dag.dag_id for dag in dags if dag.record.paused]:
        notes.append(f"Paused, but simulated as unpaused: {listed(paused)}.")
    if guessed := [dag.dag_id for dag in dags if dag.dialect is None]:
        notes.append(
            f"Read as Airflow 2, since nothing tells: {listed(guessed)}. Set [core] airflow_version to choose."
        )
    if order.start:
        end = min(order.start, order.now)
        backlogs = {dag.dag_id: _backlog(dag, order.now, end) for dag in dags if dag.timing.catchup}
        if behind := [f"{dag_id} ({count})" for dag_id, count in backlogs.items() if count]:
            notes.append(
                f"Earlier runs that catch-up still owes are left out: {listed(behind)}. Omit --from to see them."
            )
    if tasks:
        default = f"{order.task_seconds:g} s (--task-seconds)"
        usual = f"{recorded:,} of {tasks:,} take their usual time, and the rest {default}"
        notes.append(f"Every task succeeds: {usual if recorded else f'each takes {default}'}.")
    return notes


def _backlog(dag: KnownDag, now: datetime, before: datetime) -> str:
    """In words, and empty if there is none."""
    sample = 100
    count = 0
    with suppress(UncoveredYear):
        count = count_until(runs_ahead(dag, now), min(before, dag.spec.timing.end_date or before) - MICROSECOND, sample)
    return f"{'about ' * (count >= sample)}{count:,}" if count else ""


def _shortfalls(machine: Machine) -> list[str]:
    notes = [
        f"{tick.dag_id} makes no run dated {tick.logical_date.isoformat()}: {tick.taken_by} has that date."
        for tick in machine.passed_ticks[:_NAMES_SHOWN]
    ]
    if len(machine.passed_ticks) > _NAMES_SHOWN:
        notes.append(f"The same goes for {len(machine.passed_ticks) - _NAMES_SHOWN:,} more dates.")
    waits = {dag_id: dag.wait_for_tick(machine.turn()) for dag_id, dag in machine.engine.dags.items()}
    if held := [dag_id for dag_id, wait in waits.items() if wait and wait.reason is Reason.MAX_ACTIVE_RUNS]:
        notes.append(f"When the range ends, max_active_runs still holds back runs that are due: {listed(held)}.")
    return notes
