"""Drives the engine with a virtual clock, and with tasks that only take time and succeed."""

import heapq
import itertools
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from tradewind.engine import triggering
from tradewind.engine.core import Engine
from tradewind.engine.turn import Policy, Turn
from tradewind.model.assets import AssetRef, AssetUpdate
from tradewind.model.changes import StartAttempt
from tradewind.model.dag_spec import DagSpec, TaskSpec
from tradewind.model.dags import DagRecord, DagSnapshot, PassedTick, Pool
from tradewind.model.errors import UsageError
from tradewind.model.runs import RETURN_VALUE_KEY, Outcome, Result, Run, TaskKey
from tradewind.model.timing import ManualRun, PlannedRun, after
from tradewind.schedules.instants import MICROSECOND
from tradewind.services.simulation.busiest import Peaks
from tradewind.services.simulation.foretold import ForetoldTicks
from tradewind.services.simulation.history import MemoryHistory

MAX_RUNS = 100_000
MAX_TASKS = 500_000


class Habit(NamedTuple):
    """What a task usually does."""

    seconds: float
    # The length of what it returns, for the tasks that are mapped over it.
    output_length: int = 1


def too_large(found: str) -> UsageError:
    return UsageError(
        f"{found}, and a simulation is limited to {MAX_RUNS:,} runs and {MAX_TASKS:,} tasks. "
        "Give a shorter range, or name one DAG."
    )


def _success(task: TaskSpec, habit: Habit) -> Outcome:
    outlets = (each for each in task.outlets if isinstance(each, AssetRef))
    return Outcome(
        result=Result.SUCCESS,
        xcoms={RETURN_VALUE_KEY: "0"} if task.expansion else {},
        output_length=habit.output_length,
        asset_updates=tuple(AssetUpdate(each.name or each.uri or "", each.uri or each.name or "") for each in outlets),
        runs_own_callbacks=True,
    )


class _TriggerableEngine(Engine):
    def trigger(self, turn: Turn, dag_id: str) -> None:
        # Tasks that end in the same virtual instant would really be apart, and each make a run.
        for position in itertools.count():
            dag, moment = self.dags[dag_id], turn.now + position * MICROSECOND
            manual = ManualRun(moment, None, moment) if dag.ticks.timing.is_custom else None
            with suppress(triggering.RunExistsError):
                triggering.trigger(turn, dag, requested_at=moment, manual=manual)
                self._touched[dag_id] = None
                return


class Machine:
    def __init__(
        self,
        start: datetime,
        dags: list[tuple[DagRecord, DagSpec]],
        policy: Policy,
        pools: Iterable[Pool],
        habits: Mapping[tuple[str, str], Habit],
        stored_runs: Iterable[Run],
        foretold: Mapping[str, list[PlannedRun]],
    ) -> None:
        self.now = start
        self.history = MemoryHistory((spec for _, spec in dags), stored_runs)
        self.peaks = Peaks()
        self.passed_ticks: list[PassedTick] = []
        self.engine = _TriggerableEngine(policy, map(str, itertools.count()).__next__)
        self.engine.set_pools(pools)
        self._scripts = {
            (spec.dag_id, task.task_id): (habit.seconds, _success(task, habit), task.link)
            for _, spec in dags
            for task in spec.tasks
            for habit in [habits[spec.dag_id, task.task_id]]
        }
        self._running: dict[str, StartAttempt] = {}
        self._running_keys: set[TaskKey] = set()
        self._endings: list[tuple[datetime, int, str]] = []
        for record, spec in dags:
            dag = self.engine.load(self.turn(), DagSnapshot(record, spec))
            if spec.dag_id in foretold:
                dag.ticks = ForetoldTicks(record, spec, foretold[spec.dag_id])

    def turn(self) -> Turn:
        return Turn(self.now, self.history, self.history.changes)

    def run_until(self, end: datetime) -> None:
        idle_turns = 0
        while True:
            idle_turns = 0 if self._step() else idle_turns + 1
            alarm = self.engine.next_alarm(self.now)
            moment = min(self._endings[0][0], alarm or self._endings[0][0]) if self._endings else alarm
            if moment and moment <= self.now:
                if idle_turns <= len(self.engine.dags):
                    continue
                # The engine waits for the clock to give it an unused date.
                moment = self.now + MICROSECOND
            self.peaks.note(self.now, self._running_keys, self.history.waiting_for_slots)
            if moment is None or moment > end:
                self.now = end
                return
            self.now, idle_turns = moment, 0

    def _step(self) -> bool:
        """Says whether anything happened."""
        turn = self.turn()
        while self._endings and self._endings[0][0] <= self.now:
            self._end(turn, heapq.heappop(self._endings)[2])
        self.engine.decide(turn)
        has_changed = self.history.flush()
        decided = self.history.next_turn()
        self.passed_ticks += decided.passed_ticks
        for start in decided.starts:
            instance = start.instance
            self._running[start.attempt_id] = start
            self._running_keys.add(instance.key)
            ends_at = after(self.now, self._scripts[instance.dag_id, instance.task_id][0])
            heapq.heappush(self._endings, (ends_at, int(start.attempt_id), start.attempt_id))
        for attempt_id in decided.stops:
            heapq.heappush(self._endings, (self.now, int(attempt_id), attempt_id))
        if len(self.history.runs) > MAX_RUNS or self.history.instance_count > MAX_TASKS:
            raise too_large(f"The limit was reached at {self.now.isoformat(timespec='seconds')}")
        return has_changed

    def _end(self, turn: Turn, attempt_id: str) -> None:
        if start := self._running.pop(attempt_id, None):
            self._running_keys.discard(start.instance.key)
            _, outcome, link = self._scripts[start.instance.dag_id, start.instance.task_id]
            self.engine.attempt_ended(turn, attempt_id, outcome)
            if link and link.kind == "trigger" and link.dag_id in self.engine.dags:
                self.engine.trigger(turn, link.dag_id)
