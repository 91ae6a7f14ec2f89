"""One DAG in the engine: which of its runs are made, go on, and end."""

from datetime import datetime
from typing import Any

from tradewind.engine import notices, run_rows
from tradewind.engine.active_run import ActiveRun
from tradewind.engine.asset_queue import AssetQueue, covered_by
from tradewind.engine.backfill_walk import BackfillWalk, Reuse, judge_reuse
from tradewind.engine.custom_ticks import CustomTicks
from tradewind.engine.dialects import GUESS, known_dialect
from tradewind.engine.graph import Graph
from tradewind.engine.open_runs import OpenRuns, starts_at
from tradewind.engine.ticks import Ticks
from tradewind.engine.turn import Policy, Turn
from tradewind.engine.under_way import UnderWay
from tradewind.model.backfills import Backfill, BackfillState
from tradewind.model.dags import DagSnapshot
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.schedule_spec import CustomSchedule
from tradewind.model.states import FINISHED_RUN_STATES, Dialect, RunState, RunType, TaskState
from tradewind.model.timing import Interval, PlannedRun
from tradewind.model.waits import Reason, Wait
from tradewind.schedules.timing import Timing

# How many dates one turn takes up for a DAG, which keeps a transaction short.
_DATES_PER_TURN = 32


class DagState:
    def __init__(self, turn: Turn, snapshot: DagSnapshot, policy: Policy, under_way: UnderWay) -> None:
        self.record = record = snapshot.record
        self.graph = Graph(snapshot.spec, record.version, record.fileloc)
        self.known_dialect = known_dialect(record, policy.ambient_dialect)
        self.dialect = self.known_dialect or GUESS
        ticks = CustomTicks if isinstance(snapshot.spec.timing.schedule, CustomSchedule) else Ticks
        self.ticks = ticks(record, snapshot.spec, self.known_dialect)
        self.assets = AssetQueue(snapshot.spec.asset_condition, snapshot.waiting_events, snapshot.left_over_events)
        self.runs = OpenRuns(under_way)
        self.walks = {backfill.id: self._walk(turn, backfill) for backfill in snapshot.open_backfills}
        self._policy = policy
        self._under_way = under_way
        # Set where a turn left work that needs no event to go on.
        self._has_more = False
        for run in snapshot.open_runs:
            if run.run_id in snapshot.runs_with_live_attempts:
                self._activate(turn, run)
            else:
                self._enqueue(run)

    def _enqueue(self, run: Run) -> None:
        # A command that leads leaves other runs to the scheduler, and they must not stand in the way of its own.
        if run.backfill_id or run.is_awaited or not self._policy.backfills_only:
            self.runs.enqueue(run)

    def _walk(self, turn: Turn, backfill: Backfill) -> BackfillWalk:
        spec = turn.history.spec(backfill.dag_version)
        fileloc = backfill.order.fileloc
        graph = Graph(spec, backfill.dag_version, fileloc) if fileloc else self.graph
        return BackfillWalk(backfill, graph, Timing(spec.timing, backfill.dialect))

    def advance(self, turn: Turn) -> datetime | None:
        """Decide all that can be decided now. Gives the instant at which to look again, if there is one."""
        self._has_more = False
        self._settle_runs(turn)
        self._start_own_runs(turn)
        for walk in list(self.walks.values()):
            self._advance_backfill(turn, walk)
        self._has_more |= self._settle_runs(turn)
        alarms = [*self._check_promises(turn), turn.now if self._has_more else self._next_alarm(turn)]
        return min(filter(None, alarms), default=None)

    def _check_promises(self, turn: Turn) -> list[datetime | None]:
        if not (self.graph.slas or self.graph.spec.deadlines) or self.hold_on(None):
            return []
        in_progress = (active for active in self.runs.active.values() if active.may_start_tasks and not active.order)
        return [
            *(notices.check_promises(turn, active.run, self.graph, active.is_late) for active in in_progress),
            *(notices.check_promises(turn, run, self.graph, lambda _: True) for run in self.runs.waiting(None)),
        ]

    def hold_on(self, backfill_id: int | None, *, is_awaited: bool = False) -> Wait | None:
        """Why the runs of that backfill, or with None the DAG's own, may start no task."""
        walk = self.walks.get(backfill_id) if backfill_id else None
        if not self.record.present and not (walk and walk.order.fileloc):
            return Wait(Reason.FILE_MISSING, f"{self.record.fileloc} is broken or gone, or no longer makes the DAG.")
        if walk:
            if walk.backfill.state is BackfillState.PAUSED:
                return Wait(Reason.BACKFILL_PAUSED, "Its backfill is paused. Repeat the command to resume it.")
        elif self.record.paused:
            return Wait(Reason.PAUSED, f"The DAG is paused. Run `tradewind dags unpause {self.record.dag_id}`.")
        elif self._policy.backfills_only and not is_awaited:
            return Wait(Reason.NO_SCHEDULER, "No scheduler is running. Run `tradewind scheduler`.")
        return None

    def wait_for_place(self, backfill_id: int | None) -> Wait | None:
        rivals, limit = self._places(backfill_id)
        if len(rivals) < limit:
            return None
        message = f"max_active_runs is {limit}, and the places are held by {', '.join(rivals) or 'no run'}."
        return Wait(Reason.MAX_ACTIVE_RUNS, message, held_by=tuple(rivals))

    def wait_to_begin(self, turn: Turn, run: Run) -> Wait | None:
        if hold := self.hold_on(run.backfill_id, is_awaited=run.is_awaited):
            return hold
        if run.backfill_id is None and starts_at(run) > turn.now:
            return Wait(Reason.NOT_DUE, f"It is dated {starts_at(run).isoformat()}, which is ahead.", starts_at(run))
        return self.wait_for_place(run.backfill_id)

    def wait_for_tick(self, turn: Turn) -> Wait | None:
        return self.hold_on(None) or self.ticks.wait(turn) or self.wait_for_place(None)

    def _places(self, backfill_id: int | None) -> tuple[list[str], int]:
        """The runs that count against the same `max_active_runs` as a run of that owner, and that limit."""

        def counted_with(owner: int | None) -> int | None:
            return owner if owner and self.walks[owner].order.max_active_runs is not None else None

        group = counted_with(backfill_id)
        rivals = [
            run_id for run_id, active in self.runs.active.items() if counted_with(active.run.backfill_id) == group
        ]
        if backfill_id is None:
            return rivals, self.graph.spec.max_active_runs
        walk = self.walks[backfill_id]
        return rivals, walk.order.max_active_runs or walk.graph.spec.max_active_runs

    def new_run(
        self,
        turn: Turn,
        run_id: str,
        run_type: RunType,
        logical_date: datetime | None,
        interval: Interval | None,
        run_after: datetime,
        conf: dict[str, Any] | None = None,
        walk: BackfillWalk | None = None,
    ) -> tuple[Run, list[TaskInstance]]:
        # A guess is never pinned, or the scheduler would go on to make runs by it.
        if self.record.pinned_dialect is None and self.known_dialect and not (walk and walk.order.fileloc):
            self.record.pinned_dialect = self.known_dialect
            turn.changes.save_dag(self.record)
        graph = walk.graph if walk else self.graph
        run = Run(
            dag_id=self.record.dag_id,
            run_id=run_id,
            run_type=run_type,
            logical_date=logical_date,
            interval_start=interval.start if interval else None,
            interval_end=interval.end if interval else None,
            run_after=run_after,
            conf=conf or {},
            dialect=walk.backfill.dialect if walk else self.dialect,
            dag_version=graph.version,
            queued_at=turn.now,
            backfill_id=walk.backfill.id if walk else None,
        )
        return run, run_rows.add_run(turn, run, graph, walk.scope if walk else None)

    def _begin_planned(self, turn: Turn, planned: PlannedRun, run_type: RunType, walk: BackfillWalk | None) -> None:
        timing = walk.timing if walk else self.ticks.timing
        run_id = planned.run_id or timing.run_id(run_type, planned.logical_date, planned.run_after)
        if turn.history.run_with_id(self.record.dag_id, run_id):
            # The dialects put different dates in an id, so after a change a run of another date can have it.
            run_id += f"_{planned.logical_date:%Y%m%dT%H%M%S}"
        conf = walk.order.conf if walk else None
        run, instances = self.new_run(
            turn, run_id, run_type, planned.logical_date, planned.interval, planned.run_after, conf, walk
        )
        self._activate(turn, run, instances)

    def _begin_for_assets(self, turn: Turn) -> None:
        is_dated = self.dialect is not Dialect.AIRFLOW_3
        run_type = RunType.DATASET_TRIGGERED if self.dialect is Dialect.AIRFLOW_2 else RunType.ASSET_TRIGGERED
        run_id, dag_id = self.ticks.timing.run_id(run_type, turn.now, turn.now), self.record.dag_id
        if turn.history.run_with_id(dag_id, run_id) or turn.history.run_dated(dag_id, turn.now):
            self._has_more = True
            return
        events, left_over = self.assets.take()
        date, interval = (turn.now, covered_by(events)) if is_dated else (None, None)
        run, instances = self.new_run(turn, run_id, run_type, date, interval, turn.now)
        turn.changes.rows.left_over += [(dag_id, event.id) for event in left_over]
        turn.changes.rows.consumptions += [(dag_id, event.id, run_id) for event in events]
        self._activate(turn, run, instances)

    def _activate(self, turn: Turn, run: Run, instances: list[TaskInstance] | None = None) -> None:
        walk = self.walks[run.backfill_id] if run.backfill_id else None
        graph = walk.graph if walk else self.graph
        if instances is None:
            instances = turn.history.instances(run.dag_id, run.run_id)
            if run.state not in FINISHED_RUN_STATES:
                instances = run_rows.fit_to_graph(turn, run, graph, instances, walk.scope if walk else None)
        if run.state is RunState.QUEUED:
            run.state, run.started_at = RunState.RUNNING, turn.now
            turn.changes.save_run(run)
        active = ActiveRun(
            run,
            graph,
            instances,
            self._policy,
            order=walk.order if walk else None,
            catchup=(walk.timing if walk else self.ticks.timing).catchup,
            ignores_past=walk is not None and run.logical_date == walk.first_date,
        )
        self.runs.activate(active)
        turn.changes.stops += [key for key, instance in active.live.items() if instance.state is not TaskState.RUNNING]

    def _start_own_runs(self, turn: Turn) -> None:
        self.admit_waiting(turn, None)
        if self.assets.is_due and not (self.hold_on(None) or self.wait_for_place(None)):
            self._begin_for_assets(turn)
        for _ in range(_DATES_PER_TURN):
            if self.wait_for_tick(turn):
                return
            if planned := self.ticks.take(turn):
                self._begin_planned(turn, planned, RunType.SCHEDULED, None)
        self._has_more = True

    def admit_waiting(self, turn: Turn, owner: int | None) -> None:
        while (run := self.runs.first_waiting(owner)) and not self.wait_to_begin(turn, run):
            self._activate(turn, self.runs.pop_waiting(owner))

    def _advance_backfill(self, turn: Turn, walk: BackfillWalk) -> None:
        backfill_id = walk.backfill.id
        if self.hold_on(backfill_id):
            return
        self.admit_waiting(turn, backfill_id)
        if walk.takes_more_dates:
            self._take_dates(turn, walk)
        if not walk.takes_more_dates and not self.runs.owned_by(backfill_id):
            walk.end(turn)
            del self.walks[backfill_id]

    def _take_dates(self, turn: Turn, walk: BackfillWalk) -> None:
        rivals, limit = self._places(walk.backfill.id)
        room = limit - len(rivals)
        for _ in range(_DATES_PER_TURN):
            planned = walk.next_date
            if planned is None:
                return
            run = turn.history.run_dated(self.record.dag_id, planned.logical_date)
            if room <= 0 and not (run and run.run_id in rivals):
                self._has_more |= room < limit - len(self._places(walk.backfill.id)[0])
                return
            if run is None:
                self._begin_planned(turn, planned, RunType.MANUAL if walk.order.is_test else RunType.BACKFILL, walk)
                room -= 1
            elif run.backfill_id and not self.hold_on(run.backfill_id):
                return
            # A date that failed before takes a place too, so that a repeat stops where the first try did.
            elif self._reuse(turn, walk, run) is not Reuse.ALREADY_DONE and run.run_id not in rivals:
                room -= 1
            walk.pass_date(turn, planned.logical_date)
        self._has_more = True

    def _reuse(self, turn: Turn, walk: BackfillWalk, run: Run) -> Reuse:
        instances = turn.history.instances(run.dag_id, run.run_id)
        reuse = judge_reuse(walk.order, run, walk.graph, instances)
        if reuse is not Reuse.HAS_WORK:
            walk.count(turn, failed=reuse is Reuse.ALREADY_FAILED)
            return reuse
        if run.state not in FINISHED_RUN_STATES or run.run_id in self.runs.active:
            self.runs.forget(run)
        if run.backfill_id:
            self.walks[run.backfill_id].count(turn, failed=False)
        self._activate(turn, run, walk.take_over(turn, run, instances))
        return reuse

    def _settle_runs(self, turn: Turn) -> bool:
        """Move every run in progress on. Says whether that may have made room for, or unblocked, another."""
        changed = False
        for active in list(self.runs.active.values()):
            self._settle(turn, active)
            left = active.run.run_id not in self.runs.active
            if left or active.instances.newly_finished:
                finished, active.instances.newly_finished = active.instances.newly_finished, set()
                others = [other for other in self.runs.active.values() if other is not active]
                changed |= left | any([other.past_changed(None if left else finished) for other in others])  # noqa: C419
        return changed

    def _settle(self, turn: Turn, active: ActiveRun) -> None:
        run = active.run
        if run.state is RunState.RUNNING:
            held = self.hold_on(run.backfill_id, is_awaited=run.is_awaited) is not None
            active.may_start_tasks = not held
            if not held and active.times_out_at and active.times_out_at <= turn.now:
                active.give_up(turn, TaskState.SKIPPED, "The run passed its dagrun_timeout.")
                self._end_run(turn, active, RunState.FAILED, "timed_out")
            elif not held:
                for instance in active.examine(turn):
                    self._under_way.slots.enqueue(active, instance)
        self._under_way.follow_deferrals(active)
        if run.state is RunState.RUNNING and active.instances.is_done and not active.live:
            if run.backfill_id and active.instances.has_unfinished:
                # The backfill was for some of its tasks, and the rest is the scheduler's.
                self.runs.forget(run)
                self._leave_backfill(turn, run, failed=active.instances.run_state(of_scope=True) is RunState.FAILED)
                self._enqueue(run)
                return
            self._end_run(turn, active, active.instances.run_state())
        elif run.backfill_id and active.is_stuck_on_past:
            self._end_run(turn, active, RunState.FAILED)
        if not active.live and not active.may_start_tasks:
            # A held run gives up its place, and queues for one again.
            self.runs.forget(run)
            if run.state is RunState.RUNNING:
                self._enqueue(run)

    def _end_run(self, turn: Turn, active: ActiveRun, state: RunState, reason: str | None = None) -> None:
        run = active.run
        active.may_start_tasks = False
        run.state, run.ended_at = state, turn.now
        turn.changes.save_run(run)
        turn.changes.ended_runs.append(run)
        reason = reason or ("success" if state is RunState.SUCCESS else "task_failure")
        notices.run_ended(turn, run, active.graph, active.instances.values(), reason)
        if run.backfill_id:
            is_partial = active.instances.is_done and self.walks[run.backfill_id].scope is not None
            self._leave_backfill(
                turn,
                run,
                failed=(active.instances.run_state(of_scope=True) if is_partial else state) is RunState.FAILED,
            )
        elif state is RunState.FAILED and self._has_failed_too_often(turn):
            self.set_paused(turn, True)

    def _has_failed_too_often(self, turn: Turn) -> bool:
        most = self.graph.spec.max_consecutive_failed_runs
        return most > 0 and turn.history.latest_run_states(self.record.dag_id, most).count(RunState.FAILED) == most

    def _leave_backfill(self, turn: Turn, run: Run, *, failed: bool) -> None:
        if run.backfill_id:
            self.walks[run.backfill_id].count(turn, failed=failed)
        run.backfill_id = None
        turn.changes.save_run(run)

    def set_paused(self, turn: Turn, paused: bool) -> None:
        self.record.paused = paused
        # What was missed while paused is for `catchup` to decide, not for a plan made before.
        self.record.next_run = self.record.next_run_basis = None
        turn.changes.save_dag(self.record)

    def cancel_backfill(self, turn: Turn, backfill_id: int, reason: str) -> None:
        """End a backfill, and fail the runs that it has in hand."""
        for run in self.runs.owned_by(backfill_id):
            if run.run_id not in self.runs.active:
                self.runs.forget(run)
                self._activate(turn, run)
            active = self.runs.active[run.run_id]
            active.give_up(turn, TaskState.FAILED, reason)
            self._end_run(turn, active, RunState.FAILED)
        self.walks.pop(backfill_id).end(turn, BackfillState.CANCELLED)

    def _next_alarm(self, turn: Turn) -> datetime | None:
        moments = [active.next_alarm for active in self.runs.active.values() if active.may_start_tasks]
        first_waiting = self.runs.first_waiting(None)
        waits = (self.wait_for_tick(turn), first_waiting and self.wait_to_begin(turn, first_waiting))
        moments += [wait.until for wait in waits if wait]
        return min(filter(None, moments), default=None)
