"""The rows of a simulation, held in memory."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from tradewind.model.assets import AssetEvent
from tradewind.model.changes import Changes
from tradewind.model.dag_spec import DagSpec, version_of
from tradewind.model.runs import Run, TaskInstance, TaskKey
from tradewind.model.states import RunState, RunType, TaskState


class MemoryHistory:
    """The engine changes its records in place, so only new and deleted ones have to be noted."""

    def __init__(self, specs: Iterable[DagSpec] = (), stored_runs: Iterable[Run] = ()) -> None:
        """`stored_runs` hold their logical dates, and play no other part."""
        self.changes = Changes()
        self.runs: dict[tuple[str, str], Run] = {}
        self.instance_count = 0
        self.waiting_for_slots: set[TaskKey] = set()
        self._specs = list(specs)
        self._looking_back = {spec.dag_id for spec in self._specs if any(task.depends_on_past for task in spec.tasks)}
        self._dated = {(run.dag_id, run.logical_date): run for run in stored_runs}
        self._dates: defaultdict[str, list[datetime]] = defaultdict(list)
        self._instances: defaultdict[tuple[str, str], dict[TaskKey, TaskInstance]] = defaultdict(dict)

    def flush(self) -> bool:
        """Says whether any run or task has changed."""
        rows = self.changes.rows
        if not (rows.instances or rows.new_instances or rows.new_runs or rows.deleted_instances):
            return False
        self.changes.take_rows()
        self.runs.update(rows.new_runs)
        for run in rows.new_runs.values():
            if run.logical_date:
                self._dated[run.dag_id, run.logical_date] = run
                insort(self._dates[run.dag_id], run.logical_date)
        for key in rows.deleted_instances:
            del self._instances[key[:2]][key]
        self.instance_count += len(rows.new_instances)
        for key, instance in rows.new_instances.items():
            self._instances[key[:2]][key] = instance
        for key, instance in (rows.new_instances | rows.instances).items():
            if instance.state is TaskState.SCHEDULED:
                self.waiting_for_slots.add(key)
            else:
                self.waiting_for_slots.discard(key)
        return True

    def next_turn(self) -> Changes:
        """Gives what was decided in the turn that is over."""
        decided, self.changes = self.changes, Changes()
        for run in decided.ended_runs:
            if run.dag_id not in self._looking_back:
                self._instances.pop((run.dag_id, run.run_id), None)
        return decided

    def spec(self, version: str) -> DagSpec:
        return next(spec for spec in self._specs if version_of(spec) == version)

    def run_with_id(self, dag_id: str, run_id: str) -> Run | None:
        self.flush()
        return self.runs.get((dag_id, run_id))

    def run_dated(self, dag_id: str, logical_date: datetime) -> Run | None:
        self.flush()
        return self._dated.get((dag_id, logical_date))

    def run_before(self, dag_id: str, logical_date: datetime, *, manual_too: bool) -> Run | None:
        self.flush()
        dates = self._dates[dag_id]
        earlier = (self._dated[dag_id, dates[index]] for index in reversed(range(bisect_left(dates, logical_date))))
        return next((run for run in earlier if manual_too or run.run_type is not RunType.MANUAL), None)

    def latest_run_states(self, dag_id: str, count: int) -> list[RunState]:
        self.flush()
        return [self._dated[dag_id, date].state for date in reversed(self._dates[dag_id][-count:])]

    def instances(self, dag_id: str, run_id: str, task_ids: Collection[str] | None = None) -> list[TaskInstance]:
        self.flush()
        found = self._instances[dag_id, run_id].values()
        return [each for each in found if task_ids is None or each.task_id in task_ids]

    def task_ran_before(self, dag_id: str, task_id: str, logical_date: datetime) -> bool:
        self.flush()
        earlier = (self._dated[dag_id, date] for date in self._dates[dag_id] if date < logical_date)
        return any(self.instances(dag_id, run.run_id, [task_id]) for run in earlier)

    def has_event(self, event_id: str) -> bool:
        """Asked only of a watcher's firing, and none is simulated."""
        return False

    def events_withheld(self, source: Run, dag_id: str) -> list[AssetEvent]:
        """Only a backfill that is carried downstream withholds any, and none is simulated."""
        return []
