"""Reports on a home's attempts while its scheduler is dead, frozen or deposed, and answers their questions.

The guard starts it. It ends with the last of them, or once a scheduler of this home is seen to lead again.
"""

import asyncio
import logging
import os
import socket
import time
from functools import partial

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.model.assignments import Reply, Reports
from tradewind.model.errors import TradewindError
from tradewind.model.lease import Lease
from tradewind.scheduler.calls import Calls
from tradewind.scheduler.leadership import current_leader
from tradewind.scheduler.log_shipper import shipping_logs
from tradewind.scheduler.remote import desk
from tradewind.scheduler.remote.outages import Outage
from tradewind.scheduler.remote.station import Held, Station
from tradewind.scheduler.service_logs import start_logging
from tradewind.store.database import StoreError
from tradewind.store.store import Store
from tradewind.worker import logs, permits
from tradewind.worker.messages import Answer, Question

log = logging.getLogger("tradewind.scheduler.remote.keeper")


class _Keeper(Station):
    def __init__(self, settings: Settings, store: Store) -> None:
        super().__init__(settings, settings.home, "The database")
        self._store = store
        self._calls = Calls(store, settings)
        self._is_done = asyncio.Event()
        self._first_seen: Lease | None = None

    async def run(self) -> None:
        async def until_done() -> None:
            await self._is_done.wait()

        await self._serve(until_done())

    def _exchange(self, reports: Reports) -> list[Reply]:
        return desk.hear(self._store, reports, desk.admits_keeper)[0]

    async def _answer(self, question: Question) -> Answer:
        return await asyncio.to_thread(self._calls.answer_now, question.call)

    async def _look_around(self) -> None:
        await super()._look_around()
        new = self._permits.of_this_machine().keys() - self._held.keys()
        lease, log_paths = await asyncio.to_thread(self._read, new)
        is_at_home = lease is not None and (self._home.run / f"{lease.holder}.leader").exists()
        # A leader that is only slow is about to start those that are not claimed yet.
        for attempt_id in filter(self._files.is_claimed, new) if is_at_home else new:
            log_path = partial(str, log_paths.get(attempt_id, os.devnull))
            self._adopt(Held(attempt_id), log_path, self._permits.path(attempt_id))
        if not is_at_home:
            await self._hold_socket()
        self._first_seen = (self._first_seen or lease) if is_at_home else None
        # One that is frozen holds the lease for a while too, but does not renew it.
        is_back = lease is not None and is_at_home and lease.host == socket.gethostname() and lease != self._first_seen
        if is_back or not self._held:
            self._is_done.set()

    def _read(self, attempt_ids: set[str]) -> tuple[Lease | None, dict[str, str]]:
        with self._store.read() as transaction:
            rows = transaction.assignments.find(attempt_ids).values()
            paths = {row.attempt_id: logs.log_path(self._home.logs, row.key, row.try_number) for row in rows}
            return current_leader(transaction, self._home), paths


def main() -> None:
    settings = Settings(os.environ)
    start_logging(settings.logging_level)
    if not permits.try_lock(permits.guard_lock(settings.home, "keeper")):
        return
    try:
        store = _open_store(settings)
        with shipping_logs(settings, store):
            asyncio.run(_Keeper(settings, store).run())
    except TradewindError as error:
        log.error("%s", error)


def _open_store(settings: Settings) -> Store:
    outage = Outage("The database")
    while True:
        try:
            return Store(AirflowHome(settings).our_database_url(), settings.home.run)
        except StoreError as error:
            outage.goes_on(error)
            time.sleep(1)


if __name__ == "__main__":
    main()
