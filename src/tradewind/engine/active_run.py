"""A run in progress. It looks only at the tasks that an event touches, never at all of them."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from tradewind.engine.graph import Graph
from tradewind.engine.past import PastWait, wait_for_past
from tradewind.engine.retries import retry_delay
from tradewind.engine.trigger_rules import Tally, Verdict, judge
from tradewind.engine.turn import Policy, Turn
from tradewind.model.backfills import BackfillOrder
from tradewind.model.changes import EndedAttempt, StartAttempt
from tradewind.model.dag_spec import TaskSpec
from tradewind.model.runs import Outcome, Result, Run, TaskInstance, TaskKey
from tradewind.model.states import FAILED_TASK_STATES, FINISHED_TASK_STATES, RunState, TaskState
from tradewind.model.waits import Reason, Wait

_UNSTARTED = (None, TaskState.SCHEDULED, TaskState.UP_FOR_RETRY)


class ActiveRun:
    def __init__(
        self,
        run: Run,
        graph: Graph,
        instances: list[TaskInstance],
        *,
        order: BackfillOrder | None,
        catchup: bool,
        ignores_past: bool,
    ) -> None:
        self.run = run
        self.graph = graph
        self.order = order
        self.instances = {instance.task_id: instance for instance in instances}
        self.live = {instance.attempt_id: instance for instance in instances if instance.attempt_id}
        # False once the run is held or dropped, which voids its places in the queue for a slot.
        self.may_start_tasks = run.state is RunState.RUNNING
        self.ready: set[TaskKey] = set()
        # The tasks that ended since the other runs of the DAG were last told.
        self.newly_finished: list[str] = []
        self._catchup = catchup
        self._ignores_past = ignores_past
        self._marked = frozenset(order.marked_task_ids if order else ())
        # A backfill of some tasks treats the others as if they were not in the DAG.
        chosen = self.instances.keys() if order is None or order.task_ids is None else order.task_ids
        self._scope = graph.tasks.keys() & self.instances.keys() & set(chosen)
        self._upstream: defaultdict[str, Tally] = defaultdict(Tally)
        self._progress = Tally()
        self._unexamined = {task_id: None for task_id in graph.tasks if task_id in self._scope}
        self._waiting_for_past: dict[str, PastWait] = {}
        self._alarms: list[tuple[datetime, str]] = []
        for instance in instances:
            self._count(instance, 1)

    def examine(self, turn: Turn) -> Iterator[TaskInstance]:
        """Settle what can be settled, and give the tasks that now lack only a slot."""
        while self._alarms and self._alarms[0][0] <= turn.now:
            self._unexamined[heapq.heappop(self._alarms)[1]] = None
        while self._unexamined:
            batch, self._unexamined = self._unexamined, {}
            for task_id in batch:
                instance = self.instances[task_id]
                if instance.state in _UNSTARTED and instance.key not in self.ready and self._decide(turn, instance):
                    self.ready.add(instance.key)
                    yield instance

    def _decide(self, turn: Turn, instance: TaskInstance) -> bool:
        task = self.graph.tasks[instance.task_id]
        self._waiting_for_past.pop(task.task_id, None)
        if task.task_id in self._marked:
            self._finish_unstarted(turn, instance, TaskState.SUCCESS, "Marked as succeeded.")
            return False
        verdict = judge(task.trigger_rule, self._upstream[task.task_id])
        if verdict is Verdict.SKIP:
            self._finish_unstarted(turn, instance, TaskState.SKIPPED, f"Its rule {task.trigger_rule} was not met.")
        elif verdict is Verdict.UPSTREAM_FAILED:
            self._finish_unstarted(turn, instance, TaskState.UPSTREAM_FAILED, None)
        elif instance.not_before and instance.not_before > turn.now:
            heapq.heappush(self._alarms, (instance.not_before, task.task_id))
        elif verdict is Verdict.WAIT or self._waits_for_past(turn, task):
            if instance.state is TaskState.SCHEDULED:
                self._set_state(turn, instance, None)
        elif task.is_empty:
            instance.try_number += 1
            self._finish_unstarted(turn, instance, TaskState.SUCCESS, None)
        else:
            pool = (self.order and self.order.pool) or task.pool
            if (instance.state, instance.pool, instance.pool_slots) != (TaskState.SCHEDULED, pool, task.pool_slots):
                instance.pool, instance.pool_slots = pool, task.pool_slots
                self._set_state(turn, instance, TaskState.SCHEDULED)
            return True
        return False

    def _waits_for_past(self, turn: Turn, task: TaskSpec) -> bool:
        if self._ignores_past or not task.depends_on_past:
            return False
        if waiting := wait_for_past(turn.history, self.run, task, self.graph, catchup=self._catchup):
            self._waiting_for_past[task.task_id] = waiting
        return waiting is not None

    def past_changed(self, task_ids: list[str] | None) -> bool:
        """Another run finished these tasks, or (None) ended. Says whether that may matter here."""
        touched = [
            task_id
            for task_id in self._waiting_for_past
            if task_ids is None or task_id in task_ids or self.graph.tasks[task_id].wait_for_downstream
        ]
        self._unexamined.update(dict.fromkeys(touched))
        return bool(touched)

    def start(self, turn: Turn, instance: TaskInstance, attempt_id: str) -> None:
        if instance.try_number:
            turn.changes.wipe_xcoms(instance.key)
        else:
            instance.max_tries = self.graph.tasks[instance.task_id].retry.retries
        instance.try_number += 1
        instance.attempt_id = attempt_id
        instance.started_at = turn.now
        instance.ended_at = instance.not_before = instance.reason = None
        self.ready.discard(instance.key)
        self.live[attempt_id] = instance
        self._set_state(turn, instance, TaskState.RUNNING)
        turn.changes.start_attempt(StartAttempt(attempt_id, self.run, instance, self.graph.fileloc))

    def attempt_ended(self, turn: Turn, attempt_id: str, outcome: Outcome, policy: Policy) -> None:
        instance = self.live.pop(attempt_id)
        instance.attempt_id = None
        ended_at = outcome.ended_at or turn.now
        turn.changes.end_attempt(EndedAttempt(attempt_id, instance, outcome.result, outcome.reason, ended_at))
        if outcome.result is Result.NEVER_STARTED:
            instance.try_number -= 1
        if instance.state is not TaskState.RUNNING:
            # It was cleared or given up while it ran, so its result no longer counts.
            self._set_state(turn, instance, None if instance.state is TaskState.RESTARTING else instance.state)
        elif outcome.result is Result.NEVER_STARTED:
            instance.started_at = None
            self._set_state(turn, instance, None)
        else:
            instance.started_at = outcome.started_at or instance.started_at
            instance.ended_at = ended_at
            instance.reason = outcome.reason
            turn.changes.write_xcoms(instance.key, outcome.xcoms)
            self._take_result(turn, instance, outcome.result, ended_at, policy)
        if instance.task_id not in self.graph.tasks and instance.state is None:
            self._set_state(turn, instance, TaskState.REMOVED)
        if instance.task_id in self._scope:
            self._unexamined[instance.task_id] = None

    def _take_result(
        self, turn: Turn, instance: TaskInstance, result: Result, ended_at: datetime, policy: Policy
    ) -> None:
        task = self.graph.tasks.get(instance.task_id)
        may_retry = instance.try_number <= instance.max_tries and not (self.order and self.order.disable_retry)
        if result is Result.FAILED and task and may_retry:
            instance.not_before = ended_at + retry_delay(task.retry, instance, policy.max_retry_delay_seconds)
            self._set_state(turn, instance, TaskState.UP_FOR_RETRY)
        else:
            states = {Result.SUCCESS: TaskState.SUCCESS, Result.SKIPPED: TaskState.SKIPPED}
            self._set_state(turn, instance, states.get(result, TaskState.FAILED))

    def give_up(self, turn: Turn, state: TaskState, reason: str) -> None:
        """End every unfinished task, and stop those that run."""
        self.may_start_tasks = False
        for instance in self.instances.values():
            if instance.state not in FINISHED_TASK_STATES:
                self._finish_unstarted(turn, instance, state, reason)
        turn.changes.stops += self.live

    def _finish_unstarted(self, turn: Turn, instance: TaskInstance, state: TaskState, reason: str | None) -> None:
        instance.started_at = instance.started_at or turn.now
        instance.ended_at = turn.now
        instance.not_before = None
        instance.reason = reason
        self._set_state(turn, instance, state)

    def _set_state(self, turn: Turn, instance: TaskInstance, state: TaskState | None) -> None:
        if state in FINISHED_TASK_STATES or instance.state in FINISHED_TASK_STATES:
            self._count(instance, -1)
            instance.state = state
            self._count(instance, 1)
            self.newly_finished.append(instance.task_id)
        instance.state = state
        turn.changes.save_instance(instance)

    def _count(self, instance: TaskInstance, count: int) -> None:
        if instance.task_id not in self._scope:
            return
        self._progress.add(instance.state, count)
        for downstream_id in self.graph.downstream[instance.task_id]:
            if downstream_id in self._scope:
                self._upstream[downstream_id].add(instance.state, count)
                self._unexamined[downstream_id] = None

    @property
    def is_done(self) -> bool:
        """The tasks in its scope have all ended."""
        return not self._progress.unfinished

    @property
    def is_stuck_on_past(self) -> bool:
        """Nothing more can happen until a person mends an earlier run."""
        waits = self._waiting_for_past.values()
        busy = self.live or self.ready or self._alarms or self._unexamined
        return bool(waits) and not busy and all(waiting.is_final for waiting in waits)

    @property
    def has_unfinished_tasks(self) -> bool:
        return any(instance.state not in FINISHED_TASK_STATES for instance in self.instances.values())

    def state_of_scope(self) -> RunState:
        return self._state_of(self._scope)

    def final_state(self) -> RunState:
        return self._state_of(self.instances.keys() & self.graph.tasks.keys())

    def _state_of(self, task_ids: set[str]) -> RunState:
        """Only the leaves decide."""
        leaves = (task_id for task_id in task_ids if task_ids.isdisjoint(self.graph.downstream[task_id]))
        failed = any(self.instances[task_id].state in FAILED_TASK_STATES for task_id in leaves)
        return RunState.FAILED if failed else RunState.SUCCESS

    @property
    def deadline(self) -> datetime | None:
        """When `dagrun_timeout` ends the run."""
        seconds = self.graph.spec.run_timeout_seconds
        return self.run.started_at + timedelta(seconds=seconds) if seconds and self.run.started_at else None

    @property
    def next_alarm(self) -> datetime | None:
        moments = [moment for moment in (self.deadline, self._alarms[0][0] if self._alarms else None) if moment]
        return min(moments, default=None)

    def wait_of(self, turn: Turn, instance: TaskInstance) -> Wait | None:
        """Why the task is not ready for a slot, if it is unfinished and is not."""
        if instance.attempt_id and instance.state is not TaskState.RUNNING:
            return Wait(Reason.STILL_STOPPING, "Its previous attempt has not stopped yet.")
        if instance.state not in _UNSTARTED or instance.task_id not in self._scope:
            return None
        task = self.graph.tasks[instance.task_id]
        if instance.not_before and instance.not_before > turn.now:
            message = f"Try {instance.try_number} failed, and the next is due at {instance.not_before.isoformat()}."
            return Wait(Reason.RETRY_DELAY, message, until=instance.not_before)
        if judge(task.trigger_rule, self._upstream[task.task_id]) is Verdict.WAIT:
            upstream = (self.instances[task_id] for task_id in task.upstream if task_id in self._scope)
            unfinished = tuple(each.task_id for each in upstream if each.state not in FINISHED_TASK_STATES)
            message = f"Its rule {task.trigger_rule} waits for {', '.join(unfinished)}."
            return Wait(Reason.UPSTREAM, message, held_by=unfinished)
        return self._waiting_for_past[task.task_id].wait if self._waits_for_past(turn, task) else None
