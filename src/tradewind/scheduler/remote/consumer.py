"""Takes tickets from the broker in a thread of its own, and only for a place that is free: it fetches none ahead."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from tradewind.config.celery import BrokerAddress
from tradewind.model.errors import UnavailableError
from tradewind.scheduler.remote.broker import Broker, Ticket
from tradewind.scheduler.remote.execution_client import ExecutionClient
from tradewind.scheduler.remote.outages import Outage

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 0.5
# `db reset` gives the installation another namespace.
_GREET_SECONDS = 15

log = logging.getLogger(__name__)


class Consumer:
    def __init__(
        self, address: BrokerAddress, client: ExecutionClient, queues: Sequence[str], deliver: Callable[[Ticket], None]
    ) -> None:
        self._address, self._client, self._queues, self._deliver = address, client, queues, deliver
        self._changed = threading.Condition()
        self._free_places = 0
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, name="consumer", daemon=True)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def add_places(self, count: int) -> None:
        """Each ticket that is delivered takes one."""
        with self._changed:
            self._free_places += count
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify()

    def _run(self) -> None:
        broker, namespace, greeted_at, is_ready = None, None, 0.0, False
        outage = Outage("The broker or the web server")
        while self._wait_for_place():
            try:
                if broker is None or time.monotonic() - greeted_at > _GREET_SECONDS:
                    # So a worker that cannot claim soon leaves the tickets to the others.
                    if (greeting := self._client.greet()).namespace != namespace or broker is None:
                        if broker:
                            broker.close(gently=True)
                        broker, namespace = Broker(self._address, greeting.namespace), greeting.namespace
                        broker.check()
                    greeted_at = time.monotonic()
                if not is_ready:
                    is_ready = True
                    log.info("Taking tasks from the queues %s on %s", ", ".join(self._queues), self._address.name)
                broker.receive(self._queues, self._received, _POLL_SECONDS)
                outage.is_over()
            except UnavailableError as error:
                outage.goes_on(error)
                if broker:
                    broker.close(gently=True)
                broker = None
                time.sleep(_RETRY_SECONDS)
        if broker:
            broker.close(gently=True)

    def _wait_for_place(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._free_places > 0 or self._is_stopping)
            return not self._is_stopping

    def _received(self, ticket: Ticket | None) -> None:
        if ticket is None:
            log.warning("Dropped a message that is not one of Tradewind's")
        else:
            self.add_places(-1)
            self._deliver(ticket)
