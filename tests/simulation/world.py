"""One seed's world: a storm of commands, edits and faults, and then a calm in which every run has to end."""

import itertools
import random
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

from tests.simulation import calm, commands, dag_files, edits
from tests.simulation.checker import Checker
from tests.simulation.fleet import Fleet
from tests.simulation.machine import Machine
from tests.simulation.post import Post
from tests.simulation.scheduler import Crash, Scheduler
from tradewind.engine.turn import Policy
from tradewind.store.database import StoreError

# Each with its chance at every opportunity, in a world that has it.
FAULTS = {
    "crash before a commit": 0.08,
    "crash after a commit": 0.08,
    "crash while acting": 0.12,
    "crash between steps": 0.06,
    "commit refused": 0.08,
    "commit reply lost": 0.1,
    "freeze before acting": 0.15,
    "freeze between steps": 0.1,
    "command killed": 0.1,
    "step within a command": 0.4,
    "message lost": 0.2,
    "message late": 0.3,
    "message repeated": 0.3,
    "task killed": 0.1,
    "worker lost": 0.1,
    "worker cut off": 0.15,
    "all machines sleep": 0.08,
    "clock jumps ahead": 0.12,
    "clock jumps back": 0.12,
}
# The rounds of the storm. Most faults need few events, and many short worlds meet more of them than a few long ones.
_LENGTHS = [3] * 30 + [5] * 35 + [8] * 25 + [14] * 8 + [30, 60]


class World:
    def __init__(self, stage, seed):
        self.stage = stage
        self.chance = chance = random.Random(seed)
        self.counts, self.trace = Counter(), []
        self.round, self.is_stormy = 0, False
        self.features = self._some(dag_files.FEATURES)
        self._faults = self._some(FAULTS)
        self._deeds = self._some([*commands.COMMANDS, *edits.EDITS])
        self.counts.update(("feature", each) for each in self.features)
        parallelism = chance.randint(1, 3) if "parallelism" in self.features else 32
        self.policy = Policy(parallelism=parallelism, uses_workers="workers" in self.features)
        self.author = dag_files.Author(chance, self.features)
        self.now = self.latest = self.author.beginning
        self.set_clock(self.now)
        # Seconds by a steady clock, which does not jump with the other.
        self.elapsed = 0.0
        self._ids = itertools.count(1)
        stage.clear_for(self)
        self.checker, self.post, self.machine = Checker(self), Post(self), Machine(self)
        self.fleet = Fleet(self)
        self.schedulers = [Scheduler(self, "first"), Scheduler(self, "second")]
        # Tasks and commands talk to whoever has opened the socket last.
        self.newest_term = self.term_at_work = None
        self._actor = "a person"

    def _some(self, names):
        """Each world has its own few, so that no feature is always there to hide the faults of another."""
        share = self.chance.choice([0.15, 0.3, 0.5])
        return [name for name in names if self.chance.random() < share]

    def run(self):
        try:
            edits.set_up(self)
            self.take_turns()
            self.is_stormy = True
            for _ in range(self.chance.choice(_LENGTHS)):
                self._storm()
            self.is_stormy = False
            calm.see_all_runs_end(self)
        finally:
            for scheduler in self.schedulers:
                scheduler.die()

    def _storm(self):
        chance = self.chance
        if self._deeds and chance.random() < 0.6:
            name = chance.choice(self._deeds)
            (edits.carry_out if name in edits.EDITS else commands.carry_out)(self, name)
        if self.strikes("clock jumps ahead"):
            self.set_clock(self.now + self.author.pace * chance.uniform(0, 2))
        elif self.strikes("clock jumps back"):
            self.set_clock(self.now - self.author.pace * chance.choice([0.001, 0.1, 1.5]) * chance.random())
        elif self.strikes("all machines sleep"):
            self.wait(self.author.pace * chance.uniform(0, 2))
        elif chance.random() < 0.12 and self.next_alarm and self.next_alarm > self.now:
            self.wait(self.next_alarm - self.now)
            return self.play_round()
        self.wait(timedelta(seconds=chance.choice([0.01, 1.5, 3, 3])))
        return self.play_round()

    def play_round(self):
        """Says whether a scheduler did anything."""
        self.round += 1
        self.post.deliver()
        self.machine.work()
        self.fleet.work()
        self.post.deliver()
        has_stepped = self.soon(0.85) and self.take_turns()
        self.wait(timedelta(milliseconds=1))
        return has_stepped

    def take_turns(self):
        with self.acting("a scheduler"):
            return any([scheduler.turn() for scheduler in self.schedulers])  # noqa: C419

    @contextmanager
    def acting(self, actor):
        self._actor = actor
        try:
            yield
        finally:
            self._actor = "a person"

    @contextmanager
    def around_write(self):
        """Gives what is to be called just before the commit."""
        by_person, by_scheduler = self._actor == "a person", self._actor == "a scheduler"
        if by_person and self.strikes("step within a command"):
            self.play_round()

        def before_commit():
            if by_person and self.strikes("command killed"):
                raise Crash
            if by_scheduler and self.strikes("crash before a commit"):
                raise Crash
            if self.strikes("commit refused"):
                raise StoreError("refused")

        yield before_commit
        self.checker.committed(by_person)
        if by_scheduler and self.strikes("crash after a commit"):
            raise Crash
        if not by_person and self.strikes("commit reply lost"):
            raise StoreError("no reply")

    @property
    def next_alarm(self):
        return self.newest_term and self.newest_term.next_step

    def set_clock(self, now):
        self.now, self.latest = now, max(now, self.latest)
        self.stage.traveller.move_to(now)

    def wait(self, duration):
        self.elapsed += duration.total_seconds()
        self.set_clock(self.now + duration)
        self.fleet.enforce_permits()

    def wake_leader(self):
        if term := self.newest_term:
            self.post.send("wake-up", term.tell, lambda: None)

    def tell_outcome(self, attempt_id, outcome):
        if self.newest_term:
            self.newest_term.attempts.outcome_received(attempt_id, outcome)

    def new_id(self):
        return f"#{next(self._ids)}"

    def soon(self, share):
        """In the storm, things take their time."""
        return not self.is_stormy or self.chance.random() < share

    def strikes(self, fault, *detail):
        if self.is_stormy and fault in self._faults and self.chance.random() < FAULTS[fault]:
            self.note("fault", fault, *detail)
            return True
        return False

    def note(self, group, name, *detail):
        self.counts[group, name] += 1
        self.trace.append((self.round, name, *detail))
