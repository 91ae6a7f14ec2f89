"""A write on one machine wakes a listener on another, with no poll of the listener's own."""

import asyncio
import contextlib
from contextlib import closing

import pytest

from tests.support.home import PATIENCE_SECONDS
from tradewind.store import wakeups
from tradewind.store.store import Store

END_OTHER_SESSIONS = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid() AND query LIKE 'COMMIT%%'"""


def end_other_sessions(store):
    with store.database.reading() as connection:
        if store.database.kind == "postgresql":
            assert connection.exec_driver_sql(END_OTHER_SESSIONS).all()
            return
        others = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
        for session in connection.exec_driver_sql(others).scalars().all():
            connection.exec_driver_sql(f"KILL {session}")


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_a_commit_wakes_the_listener_also_after_it_lost_its_connection(kind, blank_database, tmp_path):
    async def check(here, there):
        revisions = asyncio.Queue()

        def wake():
            with here.read() as transaction:
                revisions.put_nowait(transaction.head.term_and_revision()[1])

        async def woken():
            return await asyncio.wait_for(revisions.get(), PATIENCE_SECONDS)

        listening = asyncio.create_task(wakeups.listen(here.database, wake))
        for revision in (0, 1):
            # On connecting, since it may have missed something.
            assert await woken() == revision
            with contextlib.suppress(ZeroDivisionError), there.write() as transaction:
                transaction.head.announce()
                raise ZeroDivisionError
            with there.write() as transaction:
                transaction.head.announce()
            assert await woken() == revision + 1
            assert revisions.empty()
            end_other_sessions(there)
        listening.cancel()

    url = blank_database(kind)
    with closing(Store(url, tmp_path)) as here, closing(Store(url, tmp_path)) as there:
        asyncio.run(check(here, there))
