"""An acknowledged command is never lost: the scheduler neither undoes what is stored nor acts against it."""

from tests.simulation.promises import Promise, require
from tests.simulation.rows import ENDED_RUN, OPEN_BACKFILL, instant, task_key


def _require(condition, kind, *detail):
    require(condition, Promise.COMMANDS_HOLD, kind, *detail)


class Orders:
    def __init__(self, checker):
        self._checker = checker
        # The tasks that were cleared and have had no attempt since.
        self.cleared = set()
        # By backfill, the dates that it has yet to be seen with a run for.
        self.backfill_dates = {}
        # A backfill that covers a run may clear it.
        self._dates_with_runs = set()

    def check(self, before, after, begun, by_person):
        self._dates_with_runs.update((run.dag_id, run.logical_date) for run in after.runs.values())
        self.cleared.difference_update(map(task_key, begun))
        if not by_person:
            self._check_switches(before, after)
            self._check_runs(before, after)
            self._check_tasks(before, after)
            self._check_backfills(before, after)
            for attempt in begun:
                self._check_start(before, after, attempt)
        self.cleared = {key for key in self.cleared if key in after.tasks and after.tasks[key].state != "success"}

    def _check_switches(self, before, after):
        _require(before.pools == after.pools, "a pool is changed back", after.pools)
        for dag_id, was in before.dags.items():
            dag = after.dags[dag_id]
            may_pause = was.draining_since or self._checker.source(dag_id).spec.max_consecutive_failed_runs
            expected = was._replace(paused=1, draining_since=None) if may_pause and dag.paused else was
            _require(dag == expected, "a DAG's switches are changed back", was, "to", dag)

    def _is_reprocessed(self, before, run):
        orders = self._checker.backfill_orders
        return run.logical_date and any(
            each.dag_id == run.dag_id
            and each.state == "active"
            and orders[each.id].start <= instant(run.logical_date) <= orders[each.id].end
            for each in before.backfills.values()
        )

    def _check_runs(self, before, after):
        for key, was in before.runs.items():
            _require(key in after.runs, "a run is gone", was)
            if was.state in ENDED_RUN and after.runs[key].state != was.state:
                _require(self._is_reprocessed(before, was), "a run that had ended is changed", was, after.runs[key])
        for key in after.runs.keys() - before.runs.keys():
            dag = before.dags[key[0]]
            is_held = dag.paused or dag.draining_since or not dag.present
            _require(not is_held or after.runs[key].run_type == "backfill", "a run is made for a held DAG", key)

    def _check_tasks(self, before, after):
        for key, was in before.tasks.items():
            task = after.tasks.get(key)
            if task == was:
                continue
            state = task and task.state
            # An index beyond a list that has become shorter is retired, whatever its state.
            is_retired = state == "removed" and was.map_index >= 0
            if was.state in ("success", "failed", "skipped") and state != was.state and not is_retired:
                _require(self._is_reprocessed(before, before.runs[key[:2]]), "a final state is changed", was, task)
            if key in self.cleared and state == "success":
                spec = self._checker.source(was.dag_id).task(was.task_id)
                _require(spec and spec.is_empty, "a cleared task succeeds without running again", task)

    def _check_backfills(self, before, after):
        for key, was in before.backfills.items():
            backfill = after.backfills[key]
            if backfill == was:
                continue
            _require(was.state == "active" and backfill.state not in OPEN_BACKFILL, "a backfill is changed back", was)
            self._checker.world.note("seen", f"a backfill ended: {backfill.state}", key)
            if backfill.state == "success" or self._checker.backfill_orders[key].continue_on_failure:
                dates = {instant(date) for dag_id, date in self._dates_with_runs if dag_id == was.dag_id}
                missing = [date for date in self.backfill_dates[key] if date not in dates]
                _require(not missing, "a backfill leaves a date out", was, *missing)

    def _check_start(self, before, after, attempt):
        dag, run = before.dags[attempt.dag_id], after.runs[attempt.dag_id, attempt.run_id]
        is_held = after.backfills[run.backfill_id].state != "active" if run.backfill_id else dag.paused
        _require(not is_held and dag.present, "a task starts though it is held", attempt, dag)
        _require(run.state == "running", "a task starts in a run that is not running", attempt, run)
