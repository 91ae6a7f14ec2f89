"""The waits of `depends_on_past` that only a person can end, and what docs/troubleshooting.md has that person do."""

from tests.simulation import commands
from tests.simulation.rows import ENDED_RUN, ENDED_TASK
from tradewind.model.states import RunState
from tradewind.services.clearing import Selection

_GOOD = ("success", "skipped", "removed")


class Past:
    def __init__(self, world):
        self._world, self._checker = world, world.checker
        self._cleared = set()

    def mend(self):
        """Says whether any run had such a wait. Call it only when the scheduler is at rest."""
        world, rows = self._world, self._checker.rows
        for run in sorted(rows.open_runs(), key=lambda each: each.logical_date or ""):
            previous = self._run_before(run)
            if run.state != "running" or previous is None or not (lacking := self._lacking(run, previous)):
                continue
            if previous.state not in ENDED_RUN:
                if not self._keeps_out(run, previous):
                    continue
                world.note("seen", "a run held the place that its past needs", run)
                commands.requeue(world, run)
            elif (task := lacking[0]) and previous[:2] not in self._cleared:
                world.note("seen", "a person cleared a failed past", run)
                self._cleared.add(previous[:2])
                commands.clear(world, task, Selection(run_id=previous.run_id))
            else:
                world.note("seen", "a person ended a run whose past is missing or fails again", run)
                commands.mark_run(world, run, RunState.SUCCESS)
            return True
        return False

    def _run_before(self, run):
        catchup = self._checker.source(run.dag_id).schedule.catchup
        earlier = [
            each
            for each in self._checker.rows.runs.values()
            if each.dag_id == run.dag_id and each.logical_date and each.logical_date < (run.logical_date or "")
            if not (catchup and each.run_type == "manual")
        ]
        return max(earlier, key=lambda each: each.logical_date, default=None)

    def _lacking(self, run, previous):
        """The tasks of the previous run that this one waits for, and None for each that it does not have."""
        rows, source = self._checker.rows, self._checker.source(run.dag_id)
        past, lacking = rows.tasks_of(previous), []
        for spec in (source.task(each.task_id) for each in rows.tasks_of(run) if each.state not in ENDED_TASK):
            if spec and spec.depends_on_past:
                below = [each.task_id for each in source.spec.tasks if spec.task_id in each.upstream]
                watched = [spec.task_id, *(below if spec.wait_for_downstream else ())]
                lacking += [each for each in past if each.task_id in watched and each.state not in _GOOD]
                lacking += [None] * all(each.task_id != spec.task_id for each in past)
        return lacking

    def _keeps_out(self, run, previous):
        """The circle for which `why` advises `dags requeue`."""
        begun = [
            each for each in self._checker.rows.open_runs() if (each.dag_id, each.state) == (run.dag_id, "running")
        ]
        # A run that has begun loses its place while it is held.
        others = [each for each in begun if each != previous]
        return len(others) >= self._checker.source(run.dag_id).spec.max_active_runs
