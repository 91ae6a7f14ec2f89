"""A run in progress. It looks only at the tasks that an event touches, never at all of them."""

import heapq
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from tradewind.engine import expansion, notices, tries
from tradewind.engine.board import Board
from tradewind.engine.graph import Graph
from tradewind.engine.past import PastWait, wait_for_past
from tradewind.engine.trigger_rules import Verdict
from tradewind.engine.turn import Policy, Turn
from tradewind.model.assets import AssetRef, AssetUpdate
from tradewind.model.backfills import BackfillOrder
from tradewind.model.changes import EndedAttempt, StartAttempt
from tradewind.model.dag_spec import TaskSpec
from tradewind.model.deferrals import Awakening, Resumption
from tradewind.model.runs import NOT_MAPPED, Outcome, Result, Run, TaskInstance, TaskKey
from tradewind.model.states import FINISHED_TASK_STATES, LIVE_TASK_STATES, RunState, TaskState
from tradewind.model.timing import after
from tradewind.model.waits import Wait

LEFT_OUT_BY_BRANCH = "A branch left it out."
UNSTARTED = (None, TaskState.SCHEDULED, TaskState.UP_FOR_RETRY, TaskState.UP_FOR_RESCHEDULE)
_ENDED_BY_TRIGGER = {
    Awakening.TASK_SUCCEEDED: Result.SUCCESS,
    Awakening.TASK_SKIPPED: Result.SKIPPED,
    Awakening.TASK_FAILED: Result.FAILED_FOR_GOOD,
}


class ActiveRun:
    def __init__(
        self,
        run: Run,
        graph: Graph,
        instances: list[TaskInstance],
        policy: Policy,
        *,
        order: BackfillOrder | None,
        catchup: bool,
        ignores_past: bool,
    ) -> None:
        self.run = run
        self.graph = graph
        self.order = order
        # A backfill's tasks take only the slots that no other task wants. A person waits for a test.
        self.gives_way = order is not None and not order.is_test
        self.instances = Board(graph, instances, order.task_ids if order else None)
        self.live = {instance.attempt_id: instance for instance in instances if instance.attempt_id}
        self.deferred = {
            each.deferral.id: each for each in instances if each.deferral and each.state is TaskState.DEFERRED
        }
        # The deferrals that have begun or ended since this was last emptied.
        self.changed_deferrals = set(self.deferred)
        # False once the run is held or dropped, which voids its places in the queue for a slot.
        self.may_start_tasks = run.state is RunState.RUNNING
        self.ready: set[TaskKey] = set()
        self._policy = policy
        self._catchup = catchup
        self._ignores_past = ignores_past
        self._marked = frozenset(order.marked_task_ids if order else ())
        self._waiting_for_past: dict[str, PastWait] = {}
        self._alarms: list[tuple[datetime, str, int]] = []

    def examine(self, turn: Turn) -> Iterator[TaskInstance]:
        """Settle what can be settled, and give the tasks that now lack only a slot."""
        board = self.instances
        while self._alarms and self._alarms[0][0] <= turn.now:
            board.touch(*heapq.heappop(self._alarms)[1:])
        while board.unexamined:
            spots, board.unexamined = board.unexamined, {}
            for spot in spots:
                task = self.graph.tasks[spot[0]]
                refits = task.expansion and task.task_id not in self._marked
                if refits and (spot[1] is None or NOT_MAPPED in board.by_task[task.task_id]):
                    spot = (task.task_id, None)
                    self._fit(turn, task)
                if spot[1] is None:
                    self._waiting_for_past.pop(task.task_id, None)
                for instance in board.at(spot):
                    if instance.state is TaskState.DEFERRED:
                        self._check_deferral(turn, instance)
                    if instance.state not in UNSTARTED or instance.attempt_id or not self._decide(turn, instance, task):
                        self.ready.discard(instance.key)
                    elif instance.key not in self.ready:
                        self.ready.add(instance.key)
                        yield instance

    def _fit(self, turn: Turn, task: TaskSpec) -> None:
        board = self.instances
        if unmappable := expansion.fit(turn, board, self.run, task):
            for instance in board.at((task.task_id, None)):
                is_due = instance.map_index == NOT_MAPPED or board.verdict(instance) is Verdict.RUN
                if is_due and instance.state in UNSTARTED:
                    self._finish(turn, instance, *unmappable)
        for deferral_id, instance in list(self.deferred.items()):
            # One that an edit has made mapped gives way to its indexes, and leaves the board.
            is_gone = instance.map_index not in board.by_task[instance.task_id]
            if is_gone or instance.state is not TaskState.DEFERRED:
                self._end_deferral(deferral_id)

    def _decide(self, turn: Turn, instance: TaskInstance, task: TaskSpec) -> bool:
        """Says whether the task lacks only a slot."""
        if task.task_id in self._marked:
            self._finish(turn, instance, TaskState.SUCCESS, "Marked as succeeded.")
            return False
        # A task that is resumed has met its conditions already.
        if instance.deferral is None and not self._meets_conditions(turn, instance, task):
            if instance.state is TaskState.SCHEDULED:
                self.instances.set_state(turn.changes, instance, None)
            return False
        if task.is_empty:
            instance.try_number += 1
            self._finish(turn, instance, TaskState.SUCCESS, None)
            return False
        pool = (self.order and self.order.pool) or task.pool
        if (instance.state, instance.pool, instance.pool_slots) != (TaskState.SCHEDULED, pool, task.pool_slots):
            instance.pool, instance.pool_slots = pool, task.pool_slots
            self.instances.set_state(turn.changes, instance, TaskState.SCHEDULED)
        return True

    def _meets_conditions(self, turn: Turn, instance: TaskInstance, task: TaskSpec) -> bool:
        """Ends the task if it never will."""
        is_left_out = self.instances.is_skipped_by_branch(instance)
        verdict = Verdict.SKIP if is_left_out else self.instances.verdict(instance)
        if verdict is Verdict.SKIP:
            if not (task.waits_for_past_before_skipping and self._waits_for_past(turn, task)):
                reason = LEFT_OUT_BY_BRANCH if is_left_out else f"Its rule {task.trigger_rule} was not met."
                self._finish(turn, instance, TaskState.SKIPPED, reason)
        elif verdict is Verdict.UPSTREAM_FAILED:
            self._finish(turn, instance, TaskState.UPSTREAM_FAILED, None)
        elif instance.not_before and instance.not_before > turn.now:
            self._set_alarm(instance.not_before, instance)
        elif verdict is Verdict.RUN and not (task.expansion and instance.map_index == NOT_MAPPED):
            return not self._waits_for_past(turn, task)
        return False

    def _set_alarm(self, moment: datetime, instance: TaskInstance) -> None:
        heapq.heappush(self._alarms, (moment, instance.task_id, instance.map_index))

    def _waits_for_past(self, turn: Turn, task: TaskSpec) -> bool:
        if self._ignores_past or not task.depends_on_past:
            return False
        if task.task_id not in self._waiting_for_past and (
            waiting := wait_for_past(turn.history, self.run, task, self.graph, catchup=self._catchup)
        ):
            self._waiting_for_past[task.task_id] = waiting
        return task.task_id in self._waiting_for_past

    def past_changed(self, task_ids: set[str] | None) -> bool:
        """Another run finished these tasks, or (None) ended. Says whether that may matter here."""
        touched = [
            task_id
            for task_id in self._waiting_for_past
            if task_ids is None or task_id in task_ids or self.graph.tasks[task_id].wait_for_downstream
        ]
        for task_id in touched:
            self.instances.touch(task_id, None)
        return bool(touched)

    def start(self, turn: Turn, instance: TaskInstance, attempt_id: str) -> None:
        may_retry = not (self.order and self.order.disable_retry)
        task = self.graph.tasks[instance.task_id]
        tries.begin(turn, instance, task, may_retry=may_retry)
        # A test needs no worker, and its file may be on no other machine.
        queue = task.queue if self._policy.uses_workers and not (self.order and self.order.is_test) else None
        if queue is not None and not tries.continues_its_try(instance):
            instance.started_at = None
        instance.attempt_id = attempt_id
        self.ready.discard(instance.key)
        self.live[attempt_id] = instance
        self.instances.set_state(turn.changes, instance, TaskState.RUNNING if queue is None else TaskState.QUEUED)
        start = StartAttempt(attempt_id, self.run, instance, self.graph.fileloc, queue, task.calls_back_first)
        turn.changes.start_attempt(start)

    def attempt_claimed(self, turn: Turn, attempt_id: str, claimed_at: datetime) -> None:
        instance = self.live[attempt_id]
        if instance.state is TaskState.QUEUED:
            instance.started_at = instance.started_at or claimed_at
            self.instances.set_state(turn.changes, instance, TaskState.RUNNING)

    def attempt_ended(self, turn: Turn, attempt_id: str, outcome: Outcome) -> None:
        instance = self.live.pop(attempt_id)
        instance.attempt_id = None
        ended_at = outcome.ended_at or turn.now
        turn.changes.end_attempt(EndedAttempt(attempt_id, instance, outcome.result, outcome.reason, ended_at))
        if outcome.result is Result.NEVER_STARTED:
            tries.take_back(instance)
        if instance.state in LIVE_TASK_STATES and outcome.result is not Result.NEVER_STARTED:
            self._conclude(turn, instance, outcome, ended_at)
        else:
            # It was cleared or given up while it ran, and then its result no longer counts; or it never ran.
            self.instances.set_state(
                turn.changes, instance, instance.state if instance.state in FINISHED_TASK_STATES else None
            )
        if instance.task_id not in self.graph.tasks and instance.state not in FINISHED_TASK_STATES:
            self._finish(turn, instance, TaskState.REMOVED, None)
        if instance.state not in FINISHED_TASK_STATES:
            self.instances.touch(instance.task_id, instance.map_index)

    def _conclude(self, turn: Turn, instance: TaskInstance, outcome: Outcome, ended_at: datetime) -> None:
        state = tries.conclude(turn, instance, self.graph.tasks.get(instance.task_id), outcome, ended_at, self._policy)
        self.instances.set_state(turn.changes, instance, state)
        self.instances.note_skips(instance)
        if not outcome.runs_own_callbacks:
            notices.task_ended_unseen(turn, self.run, self.graph, instance)
        if state is TaskState.SUCCESS:
            withheld_from = self.order.carried_to if self.order else ()
            notices.assets_updated(turn, self.run, instance, outcome.asset_updates, withheld_from)
        elif state is TaskState.DEFERRED and instance.deferral:
            self.deferred[instance.deferral.id] = instance
            self.changed_deferrals.add(instance.deferral.id)
        elif state is TaskState.FAILED and self.graph.spec.fail_fast:
            self._fail_fast(turn, instance)

    def _check_deferral(self, turn: Turn, instance: TaskInstance) -> None:
        deferral, due_at = instance.deferral, instance.not_before
        if deferral and due_at and due_at > turn.now:
            self._set_alarm(due_at, instance)
        elif deferral and due_at:
            on_time = deferral.on_time if deferral.fires_at == due_at else None
            self.resume(turn, deferral.id, on_time or Resumption(Awakening.TIMED_OUT))

    def resume(self, turn: Turn, deferral_id: str, resumption: Resumption) -> None:
        instance = self._end_deferral(deferral_id)
        if result := _ENDED_BY_TRIGGER.get(resumption.kind):
            outlets = (each for each in self.graph.tasks[instance.task_id].outlets if isinstance(each, AssetRef))
            updates = tuple(AssetUpdate(each.name or each.uri or "", each.uri or each.name or "") for each in outlets)
            reason = None if result is Result.SUCCESS else "Its trigger ended it."
            outcome = Outcome(result=result, reason=reason, xcoms=resumption.xcoms, asset_updates=updates)
            self._conclude(turn, instance, outcome, turn.now)
        elif instance.deferral:
            instance.deferral, instance.not_before = replace(instance.deferral, resumption=resumption), None
            self.instances.set_state(turn.changes, instance, TaskState.SCHEDULED)
            self.instances.touch(instance.task_id, instance.map_index)

    def _end_deferral(self, deferral_id: str) -> TaskInstance:
        self.changed_deferrals.add(deferral_id)
        return self.deferred.pop(deferral_id)

    def _fail_fast(self, turn: Turn, failed: TaskInstance) -> None:
        for instance in self.instances.values():
            task = self.graph.tasks.get(instance.task_id)
            if instance.state not in FINISHED_TASK_STATES and not (task and task.is_teardown):
                state = TaskState.FAILED if instance.state is TaskState.RUNNING else TaskState.SKIPPED
                self._finish(turn, instance, state, f"{failed.task_id} failed, and the DAG has fail_fast.")

    def give_up(self, turn: Turn, state: TaskState, reason: str) -> None:
        """End every unfinished task. As in Airflow, one that was never reached is not called skipped."""
        self.may_start_tasks = False
        for instance in self.instances.values():
            if instance.state not in FINISHED_TASK_STATES and (instance.state or state is not TaskState.SKIPPED):
                self._finish(turn, instance, state, reason)

    def _finish(self, turn: Turn, instance: TaskInstance, state: TaskState, reason: str | None) -> None:
        """End a task by our own decision, stopping whatever it has under way."""
        if instance.attempt_id:
            turn.changes.stops.append(instance.attempt_id)
        if instance.deferral and instance.deferral.id in self.deferred:
            self._end_deferral(instance.deferral.id)
        self.ready.discard(instance.key)
        instance.started_at = instance.started_at or turn.now
        instance.ended_at, instance.reason = turn.now, reason
        instance.not_before = instance.deferral = None
        self.instances.set_state(turn.changes, instance, state)

    @property
    def is_stuck_on_past(self) -> bool:
        """Nothing more can happen until a person mends an earlier run."""
        waits = self._waiting_for_past.values()
        busy = self.live or self.ready or self.deferred or self._alarms or self.instances.unexamined
        return bool(waits) and not busy and all(waiting.is_final for waiting in waits)

    def is_late(self, task_id: str) -> bool:
        done = (TaskState.SUCCESS, TaskState.SKIPPED, TaskState.REMOVED)
        return any(instance.state not in done for instance in self.instances.at((task_id, None)))

    @property
    def times_out_at(self) -> datetime | None:
        seconds = self.graph.spec.run_timeout_seconds
        return after(self.run.started_at, seconds) if seconds and self.run.started_at else None

    @property
    def next_alarm(self) -> datetime | None:
        return min(filter(None, [self.times_out_at, self._alarms[0][0] if self._alarms else None]), default=None)

    def wait_for_past(self, turn: Turn, task: TaskSpec) -> Wait | None:
        return self._waiting_for_past[task.task_id].wait if self._waits_for_past(turn, task) else None
