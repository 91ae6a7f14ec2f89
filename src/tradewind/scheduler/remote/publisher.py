"""Publishes tickets from a thread of its own, so that a broker that is down never holds up a step."""

import threading
import time
from collections import defaultdict

from tradewind.config.celery import BrokerAddress
from tradewind.model.errors import TradewindError
from tradewind.scheduler.remote.broker import Broker, Ticket
from tradewind.scheduler.remote.outages import Outage

_LOOK_SECONDS = 2.0
_RETRY_SECONDS = 0.5


class _Entry:
    def __init__(self, queue: str, ticket: Ticket) -> None:
        self.queue, self.ticket = queue, ticket
        # Its place among all that were published. 0 until it is.
        self.number = 0
        self.seemed_lost = False


class Publisher:
    """An unclaimed ticket is published again once it cannot be in its queue any more.

    That is when the queue is empty, or a later ticket has come out of it, at two looks in a row. So a queue that has
    no worker does not grow.
    """

    def __init__(self, address: BrokerAddress, namespace: str) -> None:
        self._address, self._namespace = address, namespace
        self._lock = threading.Lock()
        self._entries: dict[str, _Entry] = {}
        self._unpublished: dict[str, _Entry] = {}
        self._latest_claimed: defaultdict[str, int] = defaultdict(int)
        self._count = 0
        self._stirred = threading.Event()
        self._is_closed = False
        threading.Thread(target=self._run, name="publisher", daemon=True).start()

    def __contains__(self, attempt_id: str) -> bool:
        return attempt_id in self._entries

    def add(self, queue: str, ticket: Ticket) -> None:
        with self._lock:
            self._entries[ticket.attempt_id] = self._unpublished[ticket.attempt_id] = _Entry(queue, ticket)
        self._stirred.set()

    def attempt_ids(self) -> set[str]:
        with self._lock:
            return set(self._entries)

    def drop(self, attempt_id: str, *, is_claimed: bool) -> None:
        with self._lock:
            self._unpublished.pop(attempt_id, None)
            entry = self._entries.pop(attempt_id, None)
            if entry and is_claimed:
                self._latest_claimed[entry.queue] = max(self._latest_claimed[entry.queue], entry.number)

    def close(self) -> None:
        self._is_closed = True
        self._stirred.set()

    def _run(self) -> None:
        broker, outage, next_look = None, Outage("The broker"), time.monotonic() + _LOOK_SECONDS
        while not self._is_closed:
            self._stirred.clear()
            try:
                broker = broker or Broker(self._address, self._namespace)
                if time.monotonic() >= next_look:
                    self._look_for_lost(broker)
                    next_look = time.monotonic() + _LOOK_SECONDS
                while entry := self._next_unpublished():
                    broker.publish(entry.queue, entry.ticket)
                    outage.is_over()
                    with self._lock:
                        self._unpublished.pop(entry.ticket.attempt_id, None)
            except TradewindError as error:
                outage.goes_on(error)
                time.sleep(_RETRY_SECONDS)
            else:
                self._stirred.wait(_LOOK_SECONDS)
        if broker:
            broker.close()

    def _next_unpublished(self) -> _Entry | None:
        with self._lock:
            entry = None if self._is_closed else next(iter(self._unpublished.values()), None)
            if entry:
                self._count += 1
                entry.number, entry.seemed_lost = self._count, False
            return entry

    def _look_for_lost(self, broker: Broker) -> None:
        with self._lock:
            published = [entry for key, entry in self._entries.items() if key not in self._unpublished]
        lengths = {queue: broker.length(queue) for queue in {entry.queue for entry in published}}
        with self._lock:
            for entry in published:
                seems_lost = not lengths[entry.queue] or entry.number < self._latest_claimed[entry.queue]
                if seems_lost and entry.seemed_lost and entry.ticket.attempt_id in self._entries:
                    self._unpublished[entry.ticket.attempt_id] = entry
                entry.seemed_lost = seems_lost
