"""What outlives a scheduler: tasks' processes, and the files in `attempts/`."""

from datetime import timedelta
from typing import NamedTuple

from tests.simulation.dag_files import Source
from tradewind.model.assets import AssetUpdate
from tradewind.model.deferrals import Awakening, Deferral, Resumption
from tradewind.model.runs import Outcome, Result, TaskKey


class Job(NamedTuple):
    attempt_id: str
    key: TaskKey
    try_number: int
    source: Source


class Machine:
    def __init__(self, world):
        self._world = world
        self.offers = set()
        self.claims = set()
        self.outcomes = {}
        # By attempt id: the processes that are past their claim, and those of them that have had a signal.
        self.running = {}
        self.signalled = set()

    def launch(self, job):
        self._world.post.send("launch", self._claim, job)

    def _claim(self, job):
        if job.attempt_id not in self.offers:
            self._world.note("seen", "a process found its offer gone", job.attempt_id)
            return
        self.offers.remove(job.attempt_id)
        self.claims.add(job.attempt_id)
        self.begin(job)

    def begin(self, job):
        self._world.checker.process_started(job)
        self.running[job.attempt_id] = job

    def remove_files(self, attempt_id):
        self.offers.discard(attempt_id)
        self.claims.discard(attempt_id)
        self.outcomes.pop(attempt_id, None)

    def work(self):
        world = self._world
        for attempt_id, job in list(self.running.items()):
            if (attempt_id in self.signalled and world.soon(0.5)) or world.strikes("task killed"):
                self.exit(job, None)
            # In the calm, a task that is no longer wanted ends only if it is stopped.
            elif world.soon(0.5) and (world.is_stormy or world.checker.is_wanted(job)):
                self.exit(job, outcome_of(world, job))

    def exit(self, job, outcome):
        del self.running[job.attempt_id]
        self._world.checker.process_ended(job, outcome)
        if not self._world.fleet.process_ended(job, outcome) and outcome:
            self.outcomes[job.attempt_id] = outcome
            self._world.post.send("outcome", self._world.tell_outcome, job.attempt_id, outcome)


def outcome_of(world, job):
    chance, task = world.chance, job.source.task(job.key.task_id)
    roll, soon = chance.random() if world.is_stormy else 1, world.now + timedelta(seconds=chance.choice([0, 3, 60]))
    # A worker reads the file later than the leader did, and may find the task gone.
    if roll < 0.2 or task is None or (roll < 0.3 and task.retry.retries):
        return Outcome(result=chance.choice([Result.FAILED] * 4 + [Result.FAILED_FOR_GOOD, Result.SKIPPED]))
    if roll < 0.4 and "reschedules" in world.features:
        return Outcome(result=Result.RESCHEDULED, poke_at=soon)
    if 0.4 <= roll < 0.7 and "deferrals" in world.features:
        waits = chance.choice([{}, {"times_out_at": soon}, {"fires_at": soon, "on_time": Resumption(Awakening.EVENT)}])
        return Outcome(
            result=Result.DEFERRED, deferral=Deferral(id=world.new_id(), trigger_class="T", method="m", **waits)
        )
    below = [each.task_id for each in job.source.spec.tasks if task.task_id in each.upstream]
    return Outcome(
        result=Result.SUCCESS,
        output_length=chance.choice([0, 1, 2, 2, 3]),
        xcoms={"return_value": "1"} if task.expansion else {},
        skips=tuple(each for each in below if "branches" in world.features and chance.random() < 0.4),
        asset_updates=tuple(AssetUpdate(each.name, each.uri) for each in task.outlets),
        ended_at=world.now,
    )
