"""Celery's broker and workers. The workers keep to the protocol of `CeleryWorker`, and report to the real desk."""

from tests.simulation.machine import Job
from tradewind.model.assignments import Report, Reports, Standing
from tradewind.model.runs import Outcome, Result
from tradewind.scheduler.remote import desk
from tradewind.store.database import StoreError
from tradewind.worker.permits import KILL_AT

HEARTBEAT_TIMEOUT_SECONDS = 6
_BEAT_SECONDS = 2


class Publisher:
    """Publishes a ticket again whenever it is not on its way, until the leader drops it."""

    def __init__(self, world):
        self._world = world
        self._tickets = {}
        world.term_at_work.publisher = self

    def __contains__(self, attempt_id):
        return attempt_id in self._tickets

    def attempt_ids(self):
        return set(self._tickets)

    def add(self, _queue, ticket):
        self._tickets[ticket.attempt_id] = ticket
        self._world.post.send("ticket", self._world.fleet.take, ticket)

    def drop(self, attempt_id, *, is_claimed):
        self._tickets.pop(attempt_id, None)

    def work(self):
        world = self._world
        for attempt_id, ticket in self._tickets.items():
            if not (world.post.is_carrying(attempt_id) or world.fleet.has(attempt_id)) and world.soon(0.5):
                world.post.send("ticket", world.fleet.take, ticket)


class _Held:
    """One delivery of a ticket, at a worker of its own."""

    def __init__(self, ticket, key):
        self.attempt_id, self.token, self.key = ticket.attempt_id, ticket.token, key
        self.job = self.outcome = None
        # By the world's steady clock: when the last report that got a reply was sent, and when it is in touch again.
        self.permit_since = self.cut_off_until = 0


class Fleet:
    def __init__(self, world):
        self._world = world
        self.held = []

    def has(self, attempt_id):
        return any(each.attempt_id == attempt_id for each in self.held)

    def take(self, ticket):
        if self.has(ticket.attempt_id):
            self._world.note("seen", "a ticket delivered twice", ticket.attempt_id)
        self.held.append(_Held(ticket, self._world.new_id()))

    def process_ended(self, job, outcome):
        """Says whether it ran on a worker."""
        holders = [each for each in self.held if each.job is job]
        for held in holders:
            held.outcome = outcome or Outcome(result=Result.FAILED, reason="Died.")
        return bool(holders)

    def enforce_permits(self):
        """What a worker's guard does, whatever else is frozen or cut off."""
        world = self._world
        for held in self.held:
            if self._runs(held) and world.elapsed - held.permit_since >= KILL_AT * HEARTBEAT_TIMEOUT_SECONDS:
                world.note("seen", "a permit lapsed", held.attempt_id)
                world.machine.exit(held.job, None)

    def _runs(self, held):
        return held.job and not held.outcome

    def work(self):
        world = self._world
        for held in list(self.held):
            if world.strikes("worker lost", held.attempt_id):
                if self._runs(held):
                    world.machine.exit(held.job, None)
                self.held.remove(held)
            elif world.strikes("worker cut off", held.attempt_id):
                held.cut_off_until = world.elapsed + world.chance.choice([2, 5, 10])
        in_touch = [each for each in self.held if each.cut_off_until <= world.elapsed]
        due = [each for each in in_touch if not self._runs(each) or world.elapsed - each.permit_since >= _BEAT_SECONDS]
        if due:
            self._report(due)

    def _report(self, batch):
        world = self._world
        reports = [
            Report(each.attempt_id, each.key, each.token, outcome=each.outcome, lets_go=bool(each.outcome))
            for each in batch
        ]
        try:
            with world.acting("a worker"):
                replies, is_news = desk.hear(world.stage.store, Reports("worker", reports), desk.admits_worker)
        except StoreError:
            return
        if is_news:
            world.wake_leader()
        for held, reply in zip(batch, replies, strict=True):
            self._take_reply(held, reply)

    def _take_reply(self, held, reply):
        world, is_claim = self._world, held.token is not None
        held.token = None
        if reply.standing is Standing.REFUSED:
            what = "claim" if is_claim else "late result" if held.outcome else "heartbeat"
            world.note("seen", f"a {what} refused", held.attempt_id)
        else:
            held.permit_since = world.elapsed
        if held.outcome or (is_claim and reply.standing is Standing.REFUSED):
            self.held.remove(held)
        elif is_claim and reply.order:
            instance = reply.order.instance
            held.job = Job(held.attempt_id, instance.key, instance.try_number, world.checker.source(instance.dag_id))
            world.note("seen", "a worker claimed an attempt", held.attempt_id)
            world.machine.begin(held.job)
        elif is_claim:
            held.outcome = Outcome(result=Result.NEVER_STARTED)
        elif reply.standing is not Standing.WANTED:
            world.machine.signalled.add(held.attempt_id)
