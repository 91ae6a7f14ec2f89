"""One seed's world: a storm of commands, edits and faults, and then a calm in which every run has to end."""

import itertools
import random
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

from tests.simulation import calm, commands, dag_files, edits
from tests.simulation.checker import Checker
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
        self.policy = Policy(parallelism=chance.randint(1, 3) if "parallelism" in self.features else 32)
        self.author = dag_files.Author(chance, self.features)
        self.now = self.latest = self.author.beginning
        self.set_clock(self.now)
        self._ids = itertools.count(1)
        stage.clear_for(self)
        self.checker, self.post, self.machine = Checker(self), Post(self), Machine(self)
        self.schedulers = [Scheduler(self, "first"), Scheduler(self, "second")]
        # Tasks and commands talk to whoever has opened the socket last.
        self.newest_term = None
        self._scheduler_at_work = None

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
        elif chance.random() < 0.12 and self.next_alarm and self.next_alarm > self.now:
            self.set_clock(self.next_alarm)
        else:
            self.set_clock(self.now + timedelta(seconds=chance.choice([0.01, 1, 4])))
        self.play_round()

    def play_round(self):
        """Says whether a scheduler did anything."""
        self.round += 1
        self.post.deliver()
        self.machine.work()
        self.post.deliver()
        return self.soon(0.85) and self.take_turns()

    def take_turns(self):
        has_stepped = False
        for scheduler in self.schedulers:
            self._scheduler_at_work = scheduler
            has_stepped |= bool(scheduler.turn())
        self._scheduler_at_work = None
        return has_stepped

    @contextmanager
    def around_write(self):
        """Gives what is to be called just before the commit."""
        by_scheduler = self._scheduler_at_work is not None
        if not by_scheduler and self.strikes("step within a command"):
            self.play_round()

        def before_commit():
            if self.strikes("crash before a commit" if by_scheduler else "command killed"):
                raise Crash
            if self.strikes("commit refused"):
                raise StoreError("refused")

        yield before_commit
        self.checker.committed(by_scheduler)
        if by_scheduler and self.strikes("crash after a commit"):
            raise Crash
        if by_scheduler and self.strikes("commit reply lost"):
            raise StoreError("no reply")

    @property
    def next_alarm(self):
        return self.newest_term and self.newest_term.next_step

    def set_clock(self, now):
        self.now, self.latest = now, max(now, self.latest)
        self.stage.traveller.move_to(now)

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
