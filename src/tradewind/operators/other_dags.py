"""How the runs and tasks of another DAG stand."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from tradewind.authoring.runtime import ask
from tradewind.authoring.timezone import as_stored
from tradewind.model.calls import FindDag, FindRuns, FindTaskInstances
from tradewind.model.dag_spec import DagSpec
from tradewind.model.runs import NOT_MAPPED, Run
from tradewind.model.states import TaskState

# The state of what does not exist yet. None would not do: it is the state of a task that has not been decided.
_ABSENT = "absent"


def runs_of(dag_id: str, run_ids: Sequence[str] | None, dates: Sequence[datetime] | None) -> list[Run | None]:
    """The run for each id or, with no ids, for each logical date. None stands for one that does not exist."""
    if run_ids:
        by_id = {run.run_id: run for run in ask(FindRuns(dag_id, tuple(run_ids)))}
        return [by_id.get(run_id) for run_id in run_ids]
    wanted = [as_stored(date) for date in dates or ()]
    return [next(iter(ask(FindRuns(dag_id, earliest=date, latest=date))), None) for date in wanted]


def tasks_in_group(spec: DagSpec, group_id: str) -> tuple[str, ...]:
    """Those of the groups inside it too."""
    groups = [group_id]
    for outer in groups:
        groups.extend(group.group_id for group in spec.groups if group.parent_id == outer)
    return tuple(task.task_id for task in spec.tasks if task.group_id in groups)


class Awaited(NamedTuple):
    """Some tasks of a DAG, a group of them, or with neither its whole runs, and the states that end the wait."""

    dag_id: str
    task_ids: Collection[str]
    group_id: str | None
    allowed: Collection[str | None]
    failed: Collection[str | None]
    skipped: Collection[str | None]

    def status(self, runs: Sequence[Run | None]) -> Literal["success", "failed", "skipped"] | None:
        """One state is enough to fail or to skip. Success takes them all."""
        states = [state for run in runs for state in self._states_in(run)]
        if any(state in self.failed for state in states):
            return "failed"
        if any(state in self.skipped for state in states):
            return "skipped"
        return "success" if all(state in self.allowed for state in states) else None

    def _states_in(self, run: Run | None) -> list[str | None]:
        if run is None:
            return [_ABSENT]
        if not self.task_ids and not self.group_id:
            return [run.state]
        task_ids = tuple(self.task_ids)
        if self.group_id and (dag := ask(FindDag(self.dag_id))):
            task_ids = tasks_in_group(dag.spec, self.group_id)
        instances = [
            each
            for each in (ask(FindTaskInstances(self.dag_id, run.run_id, task_ids)) if task_ids else ())
            # Left over from when the task was mapped over more items.
            if each.map_index == NOT_MAPPED or each.state is not TaskState.REMOVED
        ]
        # An old run may lack some of a group's tasks, but it must have each task that is named.
        is_complete = instances and {each.task_id for each in instances}.issuperset(self.task_ids)
        return [*(each.state for each in instances), *([] if is_complete else [_ABSENT])]
