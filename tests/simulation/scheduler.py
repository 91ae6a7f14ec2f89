"""A scheduler's process: the real `Leadership` and `Leader`, driven as scheduler/loop.py drives them."""

import os
from datetime import timedelta

from tests.simulation.workers import Attempts, Callbacks, Triggers
from tradewind.scheduler.leader import Deposed, Leader, Workers
from tradewind.scheduler.leadership import LEASE, Leadership
from tradewind.scheduler.remote.dispatcher import Dispatcher
from tradewind.store.database import StoreError

DEFAULT_POOL_SLOTS = 128


class Crash(BaseException):
    """The process is gone."""


class Term:
    """One spell as the leader."""

    def __init__(self, world, number):
        self.acts = []
        self.is_due, self.next_step = True, None
        self.attempts, self.triggers = Attempts(world, self), Triggers(world, self)
        self.dispatcher, self.publisher = Dispatcher(self.attempts, is_shared=False), None
        workers = Workers(self.dispatcher, Callbacks(self), self.triggers, assigner=self.dispatcher)
        self.leader = Leader(world.stage.store, number, workers, world.policy, DEFAULT_POOL_SLOTS, world.new_id)

    def tell(self, receiver, *arguments):
        receiver(*arguments)
        self.is_due = True

    def act(self, count=None):
        acts, self.acts = self.acts[:count], []
        for act, argument in acts:
            act(argument)


class Scheduler:
    def __init__(self, world, name):
        self._world, self.name = world, name
        self.term = self._leadership = None
        # The round in which it goes on, after a freeze or a crash.
        self._back_in = 0

    @property
    def is_awake(self):
        return self._back_in <= self._world.round

    def turn(self):
        """Says whether it has made a step."""
        try:
            return self.is_awake and (self.term or self._try_to_lead()) and self._lead()
        except Crash:
            self.die()
            self._back_in = self._world.round + self._world.chance.randint(0, 2)
        except StoreError:
            pass
        except Deposed:
            self._world.note("seen", "a leader deposed", self.name)
            self.die()
        return True

    def _try_to_lead(self):
        world = self._world
        # Asking costs more than a step. With an able leader about, it matters only now and then, as after a jump.
        if any(each.term and each.is_awake for each in world.schedulers) and world.soon(0.9):
            return False
        self._leadership = self._leadership or Leadership(world.stage.store, world.stage.home, is_scheduler=True)
        if self._leadership.try_to_lead() is None:
            self.term = world.newest_term = Term(world, self._leadership.term)
            world.note("seen", "a term begun", self.name, self._leadership.term)
        return self.term

    def _lead(self):
        world, term = self._world, self.term
        term.act()
        term.triggers.work()
        if term.publisher:
            term.publisher.work()
        if world.soon(0.7):
            term.attempts.look()
            term.is_due = term.is_due or term.leader.has_unrecorded or term.leader.has_news()
        if world.strikes("crash between steps"):
            raise Crash
        term.is_due |= term.dispatcher.seconds_to_step() == 0
        if not (term.is_due or (term.next_step and term.next_step <= world.now)):
            return False
        world.note("seen", "a step", self.name, world.now)
        world.term_at_work = term
        term.next_step = term.leader.step(lambda: world.now)
        term.is_due = False
        if term.acts and world.strikes("crash while acting"):
            term.act(world.chance.randrange(len(term.acts)))
            raise Crash
        if not (term.acts and world.strikes("freeze before acting")):
            term.act()
        if term.acts or world.strikes("freeze between steps"):
            self._freeze()
        return True

    def _freeze(self):
        world = self._world
        self._back_in = world.round + world.chance.randint(2, 5)
        self._leadership.renew()
        if world.chance.random() < 0.8:
            world.note("fault", "freeze past the lease")
            world.wait(LEASE + timedelta(seconds=1))

    def die(self):
        """The kernel drops its locks."""
        if leadership := self._leadership:
            for descriptor in filter(None, [leadership._lock, leadership._standby_lock]):
                os.close(descriptor)
        self.term = self._leadership = None
