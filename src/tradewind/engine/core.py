"""The engine's one way in. The scheduler, a backfill and every command decide through it."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime

from tradewind.engine import notices, task_waits
from tradewind.engine.active_run import ActiveRun
from tradewind.engine.advancing import advance
from tradewind.engine.alarms import Alarms
from tradewind.engine.asset_queue import Topic, topics_of
from tradewind.engine.custom_ticks import CustomTicks
from tradewind.engine.dag_state import DagState
from tradewind.engine.partition_queue import PartitionQueue
from tradewind.engine.turn import Policy, Turn
from tradewind.engine.under_way import UnderWay
from tradewind.engine.watches import Watches
from tradewind.model.access import AuditEntry
from tradewind.model.assets import AssetEvent
from tradewind.model.changes import Deferred, DeferredTask
from tradewind.model.dags import DagSnapshot, Pool
from tradewind.model.deferrals import Resumption
from tradewind.model.runs import Outcome, Run, TaskInstance
from tradewind.model.states import FINISHED_RUN_STATES, FINISHED_TASK_STATES, RunState, TaskState
from tradewind.model.timetables import TimetableAnswer, TimetableQuestion
from tradewind.model.waits import Reason, Wait

# Keeps a transaction short when thousands of DAGs are due at once.
_DAGS_PER_TURN = 32

_STILL_STOPPING = Wait(
    Reason.STILL_STOPPING, "The run begins again once the tasks that were running in it have stopped."
)


class DagFault(Exception):
    """Deciding for one DAG went wrong. The turn and the engine are void, but the other DAGs need not stop."""

    def __init__(self, dag_id: str) -> None:
        self.dag_id = dag_id


def _offer(turn: Turn, dag: DagState, event: AssetEvent) -> bool:
    """Says whether the DAG takes it. As in Airflow, the update of one partition is not one of the whole asset."""
    if not isinstance(dag.assets, PartitionQueue):
        if event.partition_key is None:
            dag.assets.add(event)
        return event.partition_key is None
    if refusal := dag.assets.add(event):
        turn.changes.rows.audit_entries.append(
            AuditEntry(
                at=turn.now, username="scheduler", event="partition refused", dag_id=dag.record.dag_id, detail=refusal
            )
        )
    return refusal is None


class Engine:
    """All that it holds is a cache of stored rows: after a failed commit, build a new one."""

    def __init__(self, policy: Policy, new_attempt_id: Callable[[], str]) -> None:
        self.policy = policy
        self.dags: dict[str, DagState] = {}
        self._new_attempt_id = new_attempt_id
        self._under_way = UnderWay(policy.parallelism)
        self._slots = self._under_way.slots
        self._consumers: defaultdict[Topic, set[str]] = defaultdict(set)
        self._watches = Watches()
        self._touched: OrderedDict[str, None] = OrderedDict()
        self._alarms = Alarms()

    def set_pools(self, pools: Iterable[Pool]) -> None:
        self._slots.set_pools(pools)

    def load(self, turn: Turn, snapshot: DagSnapshot) -> DagState:
        """Take up a DAG from its rows, in place of whatever was held of it."""
        dag_id = snapshot.record.dag_id
        self.drop(dag_id)
        dag = self.dags[dag_id] = DagState(turn, snapshot, self.policy, self._under_way)
        for topic in dag.assets.topics:
            self._consumers[topic].add(dag_id)
        self._watches.add(dag)
        self._touched[dag_id] = None
        return dag

    def drop(self, dag_id: str) -> None:
        if dag := self.dags.pop(dag_id, None):
            self._watches.remove(dag_id)
            self._alarms.set(dag_id, None)
            for topic in dag.assets.topics:
                self._consumers[topic].discard(dag_id)
            dag.runs.close()

    def live_attempts(self) -> dict[str, TaskInstance]:
        return {attempt_id: active.live[attempt_id] for attempt_id, active in self._under_way.attempts.items()}

    def attempt_claimed(self, turn: Turn, attempt_id: str, claimed_at: datetime) -> None:
        if active := self._under_way.attempts.get(attempt_id):
            active.attempt_claimed(turn, attempt_id, claimed_at)

    def attempt_ended(self, turn: Turn, attempt_id: str, outcome: Outcome) -> None:
        """A result is fenced by its attempt: one that was recorded before, or given up, changes nothing."""
        if active := self._under_way.attempts.get(attempt_id):
            self._under_way.drop_attempt(attempt_id)
            active.attempt_ended(turn, attempt_id, outcome)
            self._touch(active)

    def trigger_fired(self, turn: Turn, deferral_id: str, resumption: Resumption) -> None:
        notices.watcher_fired(turn, deferral_id, resumption.asset_updates)
        if active := self._under_way.deferrals.get(deferral_id):
            active.resume(turn, deferral_id, resumption)
            self._touch(active)

    def _touch(self, active: ActiveRun) -> None:
        self._under_way.follow_deferrals(active)
        self.dags[active.run.dag_id].runs.touch(active.run.run_id)
        self._touched[active.run.dag_id] = None

    def timetable_answered(self, turn: Turn, question: TimetableQuestion, answer: TimetableAnswer) -> None:
        if (dag := self.dags.get(question.dag_id)) and isinstance(dag.ticks, CustomTicks):
            dag.ticks.answered(turn, question, answer)
            self._touched[question.dag_id] = None

    def take_changed_deferrals(self) -> dict[str, Deferred | None]:
        """The deferrals and watchers whose trigger is to be run from now on, or (None) no longer."""
        changed: dict[str, Deferred | None] = dict.fromkeys(self._under_way.changed_deferrals)
        self._under_way.changed_deferrals.clear()
        for deferral_id in changed.keys() & self._under_way.deferrals.keys():
            active = self._under_way.deferrals[deferral_id]
            instance = active.deferred[deferral_id]
            if instance.deferral and instance.deferral.fires_at is None:
                changed[deferral_id] = DeferredTask(active.run, instance, active.graph.fileloc)
        if not self.policy.backfills_only:
            changed.update(self._watches.take_changed(self._is_awaited))
        return changed

    def _is_awaited(self, topic: Topic) -> bool:
        records = (self.dags[dag_id].record for dag_id in self._consumers.get(topic, ()))
        return any(record.present and not record.paused for record in records)

    def xcoms_pushed(self, turn: Turn, attempt_id: str, values: dict[str, str]) -> None:
        active = self._under_way.attempts.get(attempt_id)
        if active and active.live[attempt_id].state is TaskState.RUNNING:
            turn.changes.write_xcoms(active.live[attempt_id].key, values)

    def decide(self, turn: Turn) -> None:
        self._touched.update(dict.fromkeys(self._alarms.take_due(turn.now)))
        self._under_way.rows_taken_up = 0
        self._deliver_events(turn)
        for _ in range(min(len(self._touched), _DAGS_PER_TURN)):
            if self._under_way.is_turn_full:
                break
            dag_id, _ = self._touched.popitem(last=False)
            if dag_id in self.dags:
                try:
                    self._alarms.set(dag_id, advance(turn, self.dags[dag_id]))
                except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
                    raise DagFault(dag_id) from error
                # It may have paused itself.
                self._watches.is_stale |= self.dags[dag_id].record.paused
        self._deliver_events(turn)
        for active, instance in self._slots.startable():
            attempt_id = self._new_attempt_id()
            active.start(turn, instance, attempt_id)
            self._under_way.add_attempt(attempt_id, active)

    def _deliver_events(self, turn: Turn) -> None:
        """A paused DAG misses the updates made while it is, as in Airflow. One whose file is broken does not."""
        events, turn.changes.undelivered_events = turn.changes.undelivered_events, []
        for event, withheld_from in events:
            for dag_id in sorted({each for topic in topics_of(event) for each in self._consumers.get(topic, ())}):
                dag = self.dags[dag_id]
                if not dag.record.paused and dag_id not in withheld_from and _offer(turn, dag, event):
                    turn.changes.rows.deliveries.append((dag_id, event.id))
                    self._touched[dag_id] = None

    def next_alarm(self, now: datetime) -> datetime | None:
        """When to call `decide` again if no event comes first."""
        return now if self._touched else self._alarms.earliest()

    def wait_of_run(self, turn: Turn, run: Run) -> Wait | None:
        """Why an unfinished run starts no task at all."""
        dag = self.dags[run.dag_id]
        if run.state in FINISHED_RUN_STATES:
            return None
        if run.run_id not in dag.runs.active:
            return dag.wait_to_begin(turn, run)
        return dag.hold_on(run.backfill_id) or (_STILL_STOPPING if run.state is RunState.QUEUED else None)

    def wait_of_task(self, turn: Turn, run: Run, instance: TaskInstance) -> Wait | None:
        """Why an unfinished task is not running."""
        if instance.state in FINISHED_TASK_STATES or instance.state is TaskState.RUNNING:
            return None
        active = self.dags[run.dag_id].runs.active.get(run.run_id)
        if active and instance.state is TaskState.QUEUED:
            return task_waits.wait_for_worker(active, instance)
        if wait := self.wait_of_run(turn, run):
            return wait
        return (task_waits.wait_of(turn, active, instance) or self._slots.wait_of(active, instance)) if active else None
