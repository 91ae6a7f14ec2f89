"""What passes between the engine and the store: the rows that it reads, and the changes that it decides."""

from collections.abc import Collection
from datetime import datetime
from typing import Protocol

from msgspec import Struct

from tradewind.model.access import AuditEntry
from tradewind.model.assets import AssetEvent, AssetRef, WatcherSpec
from tradewind.model.backfills import Backfill
from tradewind.model.callbacks import Callback
from tradewind.model.dag_spec import DagSpec
from tradewind.model.dags import DagRecord, PassedTick
from tradewind.model.runs import Result, Run, TaskInstance, TaskKey
from tradewind.model.states import Dialect, RunState
from tradewind.model.timetables import TimetableQuestion


class StartAttempt(Struct, frozen=True):
    attempt_id: str
    run: Run
    instance: TaskInstance
    fileloc: str
    # None for one that the leader runs on its own machine.
    queue: str | None = None
    # See TaskSpec.
    calls_back_first: bool = False


class DeferredTask(Struct, frozen=True, tag=True):
    """A task whose trigger a worker has to run."""

    run: Run
    instance: TaskInstance
    fileloc: str


class Watch(Struct, frozen=True, tag=True):
    """A watcher, the DAG from which its trigger is taken, and the assets that its events update."""

    dag_id: str
    fileloc: str
    dialect: Dialect
    watcher: WatcherSpec
    assets: tuple[AssetRef, ...]


# All that is handed to the worker that runs triggers.
Deferred = DeferredTask | Watch


class EndedAttempt(Struct, frozen=True):
    attempt_id: str
    instance: TaskInstance
    result: Result
    reason: str | None
    ended_at: datetime


class Rows(Struct):
    """Rows to write. Each is written as it stands when the rows are taken, however often it changed."""

    dags: dict[str, DagRecord] = {}
    backfills: dict[int, Backfill] = {}
    new_runs: dict[tuple[str, str], Run] = {}
    runs: dict[tuple[str, str], Run] = {}
    new_instances: dict[TaskKey, TaskInstance] = {}
    instances: dict[TaskKey, TaskInstance] = {}
    deleted_instances: set[TaskKey] = set()
    ended_attempts: list[EndedAttempt] = []
    new_attempts: list[StartAttempt] = []
    passed_ticks: list[PassedTick] = []
    callbacks: list[Callback] = []
    asset_events: list[AssetEvent] = []
    # A DAG id and an event id, and then the run that the event triggered.
    deliveries: list[tuple[str, str]] = []
    consumptions: list[tuple[str, str, str]] = []
    # Deliveries that no longer count towards a run.
    left_over: list[tuple[str, str]] = []
    # An event id, a DAG id, a partition key and the id of its run.
    partition_uses: list[tuple[str, str, str, str]] = []
    audit_entries: list[AuditEntry] = []
    # Wipes are written first.
    xcom_wipes: set[TaskKey] = set()
    xcoms: dict[TaskKey, dict[str, str]] = {}


class Changes:
    """The engine's answer: rows to commit, and what to do once they are committed."""

    def __init__(self) -> None:
        self.rows = Rows()
        self.starts: list[StartAttempt] = []
        self.stops: list[str] = []
        self.callbacks: list[Callback] = []
        self.questions: list[TimetableQuestion] = []
        # Each with the DAGs that it is withheld from.
        self.undelivered_events: list[tuple[AssetEvent, tuple[str, ...]]] = []
        # For the scheduler's log.
        self.ended_attempts: list[EndedAttempt] = []
        self.ended_runs: list[Run] = []
        self.passed_ticks: list[PassedTick] = []

    def take_rows(self) -> Rows:
        rows, self.rows = self.rows, Rows()
        return rows

    def save_dag(self, record: DagRecord) -> None:
        self.rows.dags[record.dag_id] = record

    def save_backfill(self, backfill: Backfill) -> None:
        self.rows.backfills[backfill.id] = backfill

    def add_run(self, run: Run) -> None:
        self.rows.new_runs[run.dag_id, run.run_id] = run

    def save_run(self, run: Run) -> None:
        if (run.dag_id, run.run_id) not in self.rows.new_runs:
            self.rows.runs[run.dag_id, run.run_id] = run

    def add_instance(self, instance: TaskInstance) -> None:
        self.rows.new_instances[instance.key] = instance

    def save_instance(self, instance: TaskInstance) -> None:
        key = instance.key
        if key not in self.rows.new_instances:
            self.rows.instances[key] = instance

    def delete_instance(self, instance: TaskInstance) -> None:
        self.rows.instances.pop(instance.key, None)
        if self.rows.new_instances.pop(instance.key, None) is None:
            self.rows.deleted_instances.add(instance.key)

    def call_back(self, callback: Callback) -> None:
        self.rows.callbacks.append(callback)
        self.callbacks.append(callback)

    def publish(self, event: AssetEvent, withheld_from: tuple[str, ...]) -> None:
        self.rows.asset_events.append(event)
        self.undelivered_events.append((event, withheld_from))

    def pass_tick(self, tick: PassedTick) -> None:
        self.rows.passed_ticks.append(tick)
        self.passed_ticks.append(tick)

    def start_attempt(self, start: StartAttempt) -> None:
        self.rows.new_attempts.append(start)
        self.starts.append(start)

    def end_attempt(self, ended: EndedAttempt) -> None:
        self.rows.ended_attempts.append(ended)
        self.ended_attempts.append(ended)

    def write_xcoms(self, key: TaskKey, values: dict[str, str]) -> None:
        if values:
            self.rows.xcoms.setdefault(key, {}).update(values)

    def wipe_xcoms(self, key: TaskKey) -> None:
        self.rows.xcoms.pop(key, None)
        self.rows.xcom_wipes.add(key)


class History(Protocol):
    """The stored rows, as they stand with the changes so far. The engine holds only open work in memory."""

    def spec(self, version: str) -> DagSpec: ...

    def run_with_id(self, dag_id: str, run_id: str) -> Run | None: ...

    def run_dated(self, dag_id: str, logical_date: datetime) -> Run | None: ...

    def run_before(self, dag_id: str, logical_date: datetime, *, manual_too: bool) -> Run | None: ...

    def latest_run_states(self, dag_id: str, count: int) -> list[RunState]: ...

    def instances(self, dag_id: str, run_id: str, task_ids: Collection[str] | None = None) -> list[TaskInstance]: ...

    def task_ran_before(self, dag_id: str, task_id: str, logical_date: datetime) -> bool: ...

    def has_event(self, event_id: str) -> bool: ...

    def events_withheld(self, source: Run, dag_id: str) -> list[AssetEvent]: ...
