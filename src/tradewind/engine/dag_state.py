"""One DAG in the engine: its open runs, what holds them back, and how one is made and taken up."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from tradewind.engine import holds, run_rows
from tradewind.engine.active_run import ActiveRun
from tradewind.engine.asset_queue import AssetQueue
from tradewind.engine.backfill_walk import BackfillWalk
from tradewind.engine.custom_ticks import CustomTicks
from tradewind.engine.dialects import GUESS, known_dialect
from tradewind.engine.graph import Graph
from tradewind.engine.open_runs import OpenRuns, held_until, starts_at
from tradewind.engine.partition_queue import PartitionQueue, partition_of_tick
from tradewind.engine.ticks import Ticks
from tradewind.engine.turn import Policy, Turn
from tradewind.engine.under_way import UnderWay
from tradewind.model.backfills import Backfill, BackfillState
from tradewind.model.dags import DagSnapshot
from tradewind.model.partitions import AssetPartitions, CronPartitions
from tradewind.model.remedies import Remedy
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.schedule_spec import CustomSchedule
from tradewind.model.states import FINISHED_RUN_STATES, LIVE_TASK_STATES, RunState, RunType
from tradewind.model.timing import Interval, PlannedRun
from tradewind.model.waits import Reason, Subject, Wait
from tradewind.model.words import instant, listed
from tradewind.schedules.timing import Timing

# How many dates one turn takes up for a DAG, which keeps a transaction short.
DATES_PER_TURN = 32
_MORE_PLACES = Remedy("To have more runs at once, raise max_active_runs in the DAG's file.")


def _queue_of(snapshot: DagSnapshot) -> AssetQueue | PartitionQueue:
    spec, events = snapshot.spec, snapshot.waiting_events
    if isinstance(spec.partitions, AssetPartitions):
        return PartitionQueue(spec.asset_condition, spec.partitions, events, snapshot.used_partitions)
    whole = [event for event in events if event.partition_key is None]
    return AssetQueue(spec.asset_condition, whole, snapshot.left_over_events)


class DagState:
    def __init__(self, turn: Turn, snapshot: DagSnapshot, policy: Policy, under_way: UnderWay) -> None:
        self.record = record = snapshot.record
        self.graph = Graph(snapshot.spec, record.version, record.fileloc)
        self.known_dialect = known_dialect(record, policy.ambient_dialect)
        self.dialect = self.known_dialect or GUESS
        ticks = CustomTicks if isinstance(snapshot.spec.timing.schedule, CustomSchedule) else Ticks
        self.ticks = ticks(record, snapshot.spec, self.known_dialect)
        self.assets = _queue_of(snapshot)
        self.runs = OpenRuns(under_way)
        self.walks = {backfill.id: self._walk(turn, backfill) for backfill in snapshot.open_backfills}
        self.policy = policy
        self.under_way = under_way
        for run in snapshot.open_runs:
            if run.run_id in snapshot.runs_with_live_attempts:
                # One that ended and was cleared stays queued, and asks for a place once its attempts are dead.
                self._take_up(turn, run)
            else:
                self.runs.keep_slots(run, snapshot.deferred.get(run.run_id, []))
                self.enqueue(run)

    def enqueue(self, run: Run) -> None:
        # A command that leads leaves other runs to the scheduler, and they must not stand in the way of its own.
        is_ours = run.backfill_id or run.is_awaited or not self.policy.backfills_only
        if is_ours and not self._came_after_drain(run):
            self.runs.enqueue(run)

    def _walk(self, turn: Turn, backfill: Backfill) -> BackfillWalk:
        spec = turn.history.spec(backfill.dag_version)
        fileloc = backfill.order.fileloc
        graph = Graph(spec, backfill.dag_version, fileloc) if fileloc else self.graph
        return BackfillWalk(backfill, graph, Timing(spec.timing, backfill.dialect))

    def holds_on(self, backfill_id: int | None, *, is_awaited: bool = False) -> Iterator[Wait]:
        """All that keeps the runs of that backfill, or with None the DAG's own, from starting any task."""
        record, walk = self.record, self.walks.get(backfill_id) if backfill_id else None
        if record.fault:
            yield holds.set_aside(record)
        if not record.present and not (walk and walk.order.fileloc):
            yield holds.file_missing(record)
        if walk:
            if walk.backfill.state is BackfillState.PAUSED:
                yield holds.backfill_paused(walk.backfill.id)
        elif record.paused:
            yield holds.paused(record)
        elif self.policy.backfills_only and not is_awaited:
            yield holds.NO_SCHEDULER

    def hold_on(self, backfill_id: int | None, *, is_awaited: bool = False) -> Wait | None:
        return next(self.holds_on(backfill_id, is_awaited=is_awaited), None)

    def hold_on_new_runs(self) -> Wait | None:
        return self.hold_on(None) or (holds.draining(self.record) if self.record.draining_since else None)

    def _came_after_drain(self, run: Run) -> bool:
        since = self.record.draining_since
        if since is None or run.backfill_id or run.state is not RunState.QUEUED:
            return False
        # A triggered run's dates may be cut to the second. A run that was cleared keeps its old ones, and so goes on.
        return starts_at(run) > since or (run.queued_at > since and starts_at(run) >= since.replace(microsecond=0))

    def wait_for_place(self, backfill_id: int | None) -> Wait | None:
        if self.free_places(backfill_id) > 0:
            return None
        rivals, limit = self.places(backfill_id)
        held = f", and {'the place is' if len(rivals) == 1 else 'the places are'} held by {listed(rivals)}"
        return Wait(
            Reason.MAX_ACTIVE_RUNS,
            f"max_active_runs is {limit}{held if rivals else ''}.",
            held_by=tuple(Subject(self.record.dag_id, run_id) for run_id in rivals),
            remedy=_MORE_PLACES,
        )

    def wait_to_begin(self, turn: Turn, run: Run) -> Wait | None:
        return self.wait_besides_place(turn, run) or self.wait_for_place(run.backfill_id)

    def wait_besides_place(self, turn: Turn, run: Run) -> Wait | None:
        if hold := self.hold_on(run.backfill_id, is_awaited=run.is_awaited):
            return hold
        if self._came_after_drain(run):
            return holds.draining(self.record)
        if (due_at := held_until(run)) and due_at > turn.now:
            return Wait(Reason.NOT_DUE, f"It is dated {instant(due_at)}, and does not start before then.", due_at)
        return None

    def wait_for_tick(self, turn: Turn) -> Wait | None:
        return self.tick_wait_besides_place(turn) or self.wait_for_place(None)

    def tick_wait_besides_place(self, turn: Turn) -> Wait | None:
        return self.hold_on_new_runs() or self.ticks.wait(turn)

    def places(self, backfill_id: int | None) -> tuple[list[str], int]:
        """The runs that count against the same `max_active_runs` as a run of that owner, and that limit."""
        rivals = [run_id for run_id in self.runs.active if self.is_rival(run_id, backfill_id)]
        return rivals, self._most_active_runs(backfill_id)

    def free_places(self, backfill_id: int | None) -> int:
        """As `places`, without naming the runs, of which there may be thousands."""
        group = self._counted_with(backfill_id)
        taken = sum(count for owner, count in self.runs.count_by_owner.items() if self._counted_with(owner) == group)
        return self._most_active_runs(backfill_id) - taken

    def is_rival(self, run_id: str, backfill_id: int | None) -> bool:
        active = self.runs.active.get(run_id)
        return active is not None and self._counted_with(active.run.backfill_id) == self._counted_with(backfill_id)

    def _counted_with(self, owner: int | None) -> int | None:
        return owner if owner and self.walks[owner].order.max_active_runs is not None else None

    def _most_active_runs(self, backfill_id: int | None) -> int:
        if backfill_id is None:
            return self.graph.spec.max_active_runs
        walk = self.walks[backfill_id]
        return walk.order.max_active_runs or walk.graph.spec.max_active_runs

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
            is_test=bool(walk and walk.order.is_test),
        )
        return run, run_rows.add_run(turn, run, graph, walk.scope if walk else None)

    def begin_planned(self, turn: Turn, planned: PlannedRun, run_type: RunType, walk: BackfillWalk | None) -> Run:
        timing = walk.timing if walk else self.ticks.timing
        run_id = planned.run_id or timing.run_id(run_type, planned.logical_date, planned.run_after)
        if turn.history.run_with_id(self.record.dag_id, run_id):
            # The dialects put different dates in an id, so after a change a run of another date can have it.
            run_id += f"_{planned.logical_date:%Y%m%dT%H%M%S}"
        conf = walk.order.conf if walk else None
        run, instances = self.new_run(
            turn, run_id, run_type, planned.logical_date, planned.interval, planned.run_after, conf, walk
        )
        partitions = (walk.graph if walk else self.graph).spec.partitions
        if isinstance(partitions, CronPartitions) and not run.is_test:
            run.partition_key, run.partition_date = partition_of_tick(partitions, planned.logical_date)
            turn.changes.save_run(run)
        self.activate(turn, run, instances)
        return run

    def activate(self, turn: Turn, run: Run, instances: list[TaskInstance] | None = None) -> None:
        if run.state is RunState.QUEUED:
            run.state, run.started_at = RunState.RUNNING, turn.now
            turn.changes.save_run(run)
        self._take_up(turn, run, instances)

    def _take_up(self, turn: Turn, run: Run, instances: list[TaskInstance] | None = None) -> None:
        walk = self.walks[run.backfill_id] if run.backfill_id else None
        graph = walk.graph if walk else self.graph
        if instances is None:
            instances = turn.history.instances(run.dag_id, run.run_id)
            if run.state not in FINISHED_RUN_STATES:
                instances = run_rows.fit_to_graph(turn, run, graph, instances, walk.scope if walk else None)
        active = ActiveRun(
            run,
            graph,
            instances,
            self.policy,
            order=walk.order if walk else None,
            catchup=(walk.timing if walk else self.ticks.timing).catchup,
            ignores_past=walk is not None and run.logical_date == walk.first_date,
        )
        self.runs.activate(active)
        turn.changes.stops += [key for key, instance in active.live.items() if instance.state not in LIVE_TASK_STATES]

    def readmit_begun(self, turn: Turn) -> None:
        """A run that was between tasks when the DAG was loaded keeps its place, whoever owns it."""
        for owner in (None, *self.walks):
            self.admit_waiting(turn, owner, only_begun=True)

    def admit_waiting(self, turn: Turn, owner: int | None, *, only_begun: bool = False) -> None:
        while (run := self.runs.first_waiting(owner, turn.now)) and not self.wait_besides_place(turn, run):
            if self.free_places(owner) <= 0 or (only_begun and run.state is RunState.QUEUED):
                return
            self.runs.stop_waiting(run)
            self.activate(turn, run)

    def set_paused(self, turn: Turn, paused: bool) -> None:
        self.record.paused, self.record.draining_since = paused, None
        for run_id in self.runs.active:
            self.runs.touch(run_id)
        # What was missed while paused is for `catchup` to decide, not for a plan made before.
        self.record.next_run = self.record.next_run_basis = None
        turn.changes.save_dag(self.record)

    def drain(self, turn: Turn) -> None:
        if not (self.record.paused or self.record.draining_since):
            self.record.draining_since = turn.now
            turn.changes.save_dag(self.record)
            self.pause_if_drained(turn)

    def pause_if_drained(self, turn: Turn) -> None:
        if self.record.draining_since and not self.runs_to_drain():
            self.set_paused(turn, True)

    def runs_to_drain(self) -> list[Run]:
        return [run for run in self.runs.owned_by(None) if not self._came_after_drain(run)]
