"""The faults, dealt from seeded decks in lanes that run side by side.

A fault that is to outlast a lease lasts until that shows: until another scheduler leads, or until a task that the
worker was running has started again elsewhere. So none is over before it could do harm, on however slow a machine.
"""

import contextlib
import random
import signal
import threading
import time
from collections import Counter

from tests.chaos.hosts import clock, signal_each


class Faults:
    def __init__(self, installation, seed, is_enough):
        """Each lane goes through its deck once, and then on until `is_enough()`."""
        self._site, self._seed, self._is_enough = installation, seed, is_enough
        self._untouched, self._choosing = list(installation.workers), threading.Lock()
        self._under_way = set()
        self.counts = Counter()

    def lanes(self):
        timeout = self._site.timeout_seconds
        decks = [
            ((timeout / 2, timeout), leader_killed, leader_machine_killed, leader_frozen),
            ((0, timeout / 3), worker_killed, worker_frozen, worker_cut_off),
            ((0, timeout / 3), worker_machine_killed, worker_machine_frozen),
            ((timeout / 2, 1.5 * timeout), web_killed, postgres_restarted, postgres_killed, redis_emptied),
        ]
        self.counts.update({_name(fault): 0 for _, *deck in decks for fault in deck})
        return [lambda n=n, deck=deck: self._deal(n, *deck) for n, deck in enumerate(decks)]

    def _deal(self, number, pause_seconds, *deck):
        chance = random.Random(f"{self._seed} {number}")
        while True:
            for fault in chance.sample(deck, len(deck)):
                is_on_worker = fault.__name__.startswith("worker")
                with self._a_worker(chance) if is_on_worker else contextlib.nullcontext() as worker:
                    began = clock()
                    fault(self._site, chance, *[worker] * is_on_worker)
                self.counts[_name(fault)] += 1
                print(f"{began:.2f} to {clock():.2f}: {_name(fault)} {worker.name if worker else ''}", flush=True)
                if all(self.counts[_name(each)] for each in deck) and self._is_enough():
                    return
                under_way = self._under_way.copy()
                if self._site.is_abandoned.wait(chance.uniform(*pause_seconds)):
                    return
                if fault.__name__.startswith(("leader", "postgres")):
                    # After these the leader judges no worker for a timeout, and it must get to do that.
                    self._site.wait_for(lambda hits=under_way: hits.isdisjoint(self._under_way.copy()), "the workers")

    @contextlib.contextmanager
    def _a_worker(self, chance):
        """One that is running a task, and that the other lane is not at."""
        order = chance.sample(self._site.workers, len(self._site.workers))

        def take():
            with self._choosing:
                for worker in order:
                    if worker in self._untouched and self._site.stubborn_tasks_on(worker):
                        self._untouched.remove(worker)
                        return worker
            return None

        worker = self._site.wait_for(take, "a worker to run a task")
        self._under_way.add(hit := object())
        yield worker
        self._under_way.remove(hit)
        self._untouched.append(worker)


def _name(fault):
    return fault.__name__.replace("_", " ")


@contextlib.contextmanager
def _until_another_leads(site):
    host, term = site.wait_for(site.leader, "a leader")
    yield host
    site.wait_for(lambda: (site.leader() or (None, term))[1] > term, "a takeover")


@contextlib.contextmanager
def _until_retried(site, worker):
    hit = {each.task: each.try_number for each in site.stubborn_tasks_on(worker)}
    yield
    site.wait_for(
        lambda: not hit or any(each.try_number > hit.get(each.task, each.try_number) for each in site.attempts()),
        f"a retry of the tasks of {worker.name}",
    )


def leader_killed(site, chance):
    with _until_another_leads(site) as host:
        host.kill_service()
        time.sleep(chance.uniform(0, 1))
        host.start()


def leader_machine_killed(site, _):
    with _until_another_leads(site) as host:
        host.power_off()
    host.boot()


def leader_frozen(site, chance):
    with _until_another_leads(site) as host:
        host.service.suspend()
    time.sleep(chance.uniform(0, 1))
    host.service.resume()


def worker_killed(site, chance, worker):
    """It may be back in time to adopt its tasks, or not."""
    worker.kill_service()
    time.sleep(chance.uniform(0, site.timeout_seconds))
    worker.start()


def worker_machine_killed(site, chance, worker):
    worker.power_off()
    time.sleep(chance.uniform(0, 1.5 * site.timeout_seconds))
    worker.boot()


def worker_frozen(site, _, worker):
    with _until_retried(site, worker):
        worker.service.suspend()
    worker.service.resume()


def worker_machine_frozen(site, _, worker):
    with _until_retried(site, worker):
        frozen = worker.freeze()
    # The youngest first, so that a task gets its chance to write before anything can stop it.
    signal_each(sorted(frozen, key=lambda process: -process.pid), signal.SIGCONT)


def worker_cut_off(site, _, worker):
    with _until_retried(site, worker):
        worker.set_link("down")
    worker.set_link("up")


def web_killed(site, chance):
    site.web.kill_service()
    time.sleep(chance.uniform(0, 1))
    site.web.start()


def postgres_restarted(site, chance):
    site.postgres.stop()
    time.sleep(chance.uniform(0, 2))
    site.postgres.start()


def postgres_killed(site, chance):
    site.postgres.kill()
    time.sleep(chance.uniform(0, 2))
    site.postgres.start()


def redis_emptied(site, chance):
    """It keeps nothing on disk."""
    site.redis.kill()
    time.sleep(chance.uniform(0, 2))
    site.redis.start()
