"""A leader's handles on processes. They keep to the protocol of `LocalExecutor` and `AttemptFiles`."""

from tests.simulation.machine import Job
from tradewind.model.assets import AssetUpdate
from tradewind.model.changes import Watch
from tradewind.model.deferrals import Awakening, Resumption
from tradewind.model.runs import Outcome, Result

_AWAKENINGS = [Awakening.EVENT] * 3 + [Awakening.TRIGGER_FAILED, Awakening.TASK_SUCCEEDED, Awakening.TASK_FAILED]


class Attempts:
    """What follows a commit is put in `acts`, so that the scheduler can die or freeze with some of it undone."""

    def __init__(self, world, term):
        self._world, self._machine, self._term = world, world.machine, term
        self.settings = world.stage.installation.settings
        # Each watched attempt, and whether it is being stopped.
        self._watches = {}

    def offer(self, attempt_id):
        self._machine.offers.add(attempt_id)

    def start(self, start, *, is_guarded):
        instance = start.instance
        job = Job(start.attempt_id, instance.key, instance.try_number, self._world.checker.source(instance.dag_id))
        self._term.acts.append((self._start, job))

    def _start(self, job):
        self._watches[job.attempt_id] = False
        self._machine.launch(job)

    def stop(self, attempt_id):
        self._term.acts.append((self._stop, attempt_id))

    def _stop(self, attempt_id):
        if attempt_id in self._watches:
            self._watches[attempt_id] = True
            self._check(attempt_id)

    def forget(self, attempt_id):
        self._term.acts.append((self._forget, attempt_id))

    def _forget(self, attempt_id):
        self._watches.pop(attempt_id, None)
        self._machine.remove_files(attempt_id)

    def watches(self, attempt_id):
        return attempt_id in self._watches

    def adopt(self, live, others):
        machine = self._machine
        for attempt_id in {*machine.offers, *machine.claims, *machine.outcomes} - {*live, *others}:
            machine.remove_files(attempt_id)
        for attempt_id in live:
            if attempt_id not in self._watches:
                self._watches[attempt_id] = False
                self._world.note("seen", "an attempt adopted", attempt_id)

    def outcome_received(self, attempt_id, outcome):
        if self._watches.get(attempt_id) is False:
            self._finish(attempt_id, outcome)

    def look(self):
        for attempt_id in list(self._watches):
            self._check(attempt_id)

    def _check(self, attempt_id):
        machine, is_stopping = self._machine, self._watches[attempt_id]
        if attempt_id in machine.running:
            if is_stopping:
                machine.signalled.add(attempt_id)
        elif attempt_id in machine.claims:
            self._finish(attempt_id, machine.outcomes.get(attempt_id) or Outcome(result=Result.FAILED, reason="Died."))
        # A launch that is on its way is mostly waited for. Losing that race must be harmless.
        elif is_stopping or not self._world.post.is_carrying(attempt_id) or self._world.chance.random() < 0.3:
            machine.offers.discard(attempt_id)
            self._finish(attempt_id, Outcome(result=Result.NEVER_STARTED))

    def _finish(self, attempt_id, outcome):
        del self._watches[attempt_id]
        self._term.tell(self._term.leader.attempt_ended, attempt_id, outcome)


class Callbacks:
    def __init__(self, term):
        self._term = term

    def call_back(self, callback):
        self._term.acts.append((self._term.leader.callback_taken, callback.id))

    def forget(self, callback_id):
        pass


class Triggers:
    def __init__(self, world, term):
        self._world, self._term = world, term
        self._running = {}

    def watch(self, deferrals, *, is_complete):
        kept = {} if is_complete else self._running
        self._running = {key: each for key, each in sorted((kept | deferrals).items()) if each}

    def work(self):
        """A trigger runs until it is stopped, which makes up for a firing that is lost."""
        world, term = self._world, self._term
        for deferral_id, deferred in self._running.items():
            if isinstance(deferred, Watch):
                if world.is_stormy and world.soon(0.2):
                    world.note("seen", "a watcher fired")
                    updates = tuple(AssetUpdate(each.name, each.uri) for each in deferred.assets)
                    term.tell(
                        term.leader.trigger_fired, world.new_id(), Resumption(Awakening.EVENT, asset_updates=updates)
                    )
            elif world.soon(0.3):
                resumption = Resumption(world.chance.choice(_AWAKENINGS))
                world.note("seen", "a trigger fired", deferral_id, resumption.kind)
                world.post.send("firing", term.tell, term.leader.trigger_fired, deferral_id, resumption)
