"""Holds each commit and each process to the promises. It knows the rows and the files, and nothing of the engine."""

from tests.simulation import check_limits
from tests.simulation.check_due_runs import DueRuns
from tests.simulation.check_orders import Orders
from tests.simulation.promises import Promise, require
from tests.simulation.rows import Rows, task_key

_GOES_ON = ("deferred", "rescheduled")


class Checker:
    def __init__(self, world):
        self.world = world
        self.rows = Rows(world.stage.sqlite)
        # By DAG version, and by backfill id.
        self.sources, self.backfill_orders = {}, {}
        self.due_runs, self.orders = DueRuns(self), Orders(self)
        self._changes = world.stage.sqlite.total_changes
        # By attempt id, the result of each process: None while it runs.
        self._results = {}
        # By task, the attempt that last ran each try.
        self._tries = {}

    def source(self, dag_id):
        return self.sources[self.rows.dags[dag_id].version]

    def is_wanted(self, job):
        return self.rows.tasks[job.key].state in ("queued", "running")

    def process_started(self, job):
        world = self.world
        world.note("seen", "a process started", job.attempt_id, *job.key, job.try_number)
        require(job.attempt_id not in self._results, Promise.STARTS_ONCE, "one attempt has two processes", *job[:3])
        tries = self._tries.setdefault(job.key, {})
        earlier = tries.get(job.try_number)
        is_fresh = earlier is None or self._results[earlier] in _GOES_ON
        require(is_fresh, Promise.STARTS_ONCE, "one try is run twice", *job[:3], "after", earlier)
        rivals = [each.attempt_id for each in world.machine.running.values() if each.key == job.key]
        require(not rivals, Promise.ONE_LIVE, "two processes run one task", *job[:2], "beside", rivals)
        row = self.rows.attempts.get(job.attempt_id)
        require(row and row.live, Promise.ONE_LIVE, "a process starts for an attempt that is not live", *job[:2])
        tries[job.try_number], self._results[job.attempt_id] = job.attempt_id, None

    def process_ended(self, job, outcome):
        result = self._results[job.attempt_id] = outcome.result if outcome else "failed"
        self.world.note("seen", f"a process ended: {result if outcome else 'killed'}", job.attempt_id)

    def committed(self, by_person):
        sqlite = self.world.stage.sqlite
        if self._changes == sqlite.total_changes:
            return
        self._changes = sqlite.total_changes
        before, after = self.rows, Rows(sqlite)
        self.rows = after
        self._note_changes(before, after)
        for key in before.tasks.keys() - after.tasks.keys():
            self._tries.pop(key, None)
        self._check_attempts(before, after)
        begun = [each for key, each in after.attempts.items() if key not in before.attempts]
        self.due_runs.check(before, after)
        self.orders.check(before, after, begun, by_person)
        check_limits.check(self, before, after, begun)

    def _note_changes(self, before, after):
        note = self.world.note
        for key, run in after.runs.items():
            if key not in before.runs:
                note("seen", f"a run made: {run.run_type}", *run)
            elif run != before.runs[key]:
                note("seen", f"a run is {run.state}", *run)
        for key, task in after.tasks.items():
            if task != before.tasks.get(key):
                note("seen", f"a task is {task.state or 'undecided'}", *task)

    def _check_attempts(self, before, after):
        live = [task_key(each) for each in after.attempts.values() if each.live]
        require(len(live) == len(set(live)), Promise.ONE_LIVE, "two live attempts are stored", live)
        for job in self.world.machine.running.values():
            row = after.attempts.get(job.attempt_id)
            require(row and row.live, Promise.ONE_LIVE, "an attempt is ended while its process runs", *job[:2])
        for key, row in after.attempts.items():
            if row == before.attempts.get(key):
                continue
            if "given up for lost" in (row.reason or ""):
                self.world.note("seen", "an attempt given up for lost", key)
            elif row.result:
                truth = self._results.get(key, "never_started")
                kind = "an attempt that ran is taken for unstarted" if row.result == "never_started" else "wrong result"
                require(row.result == truth, Promise.STARTS_ONCE, kind, row, "was", truth)
