"""Where a driver's or a server's own behaviour would otherwise show."""

import random
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import make_url, select

from tests.engine.world import UNSCHEDULED, dag, task
from tests.support.home import wait_until
from tradewind.model.calls import FindRuns, SetState
from tradewind.model.errors import TradewindError, UnavailableError
from tradewind.store import tables
from tradewind.store.store import Store

MANY = [str(each) for each in range(66_000)]


def test_runs_are_found_among_more_ids_than_a_statement_takes(world):
    world.save(dag(task("a"), timing=UNSCHEDULED))
    for day, run_id in enumerate(["7", "60000", "30000", "other"], start=1):
        world.trigger(f"2024-03-0{day}", run_id=run_id)
    # MySQL has no such limit, and is slow under emulation.
    ids = [*MANY[:1000], "30000", "60000"] if world.store.database.kind == "mysql" else MANY
    with world.store.read() as transaction:
        found = transaction.runs.find(FindRuns("d", run_ids=tuple(ids), limit=2))
    assert [run.run_id for run in found] == ["30000", "60000"]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_too_many_parameters_are_not_taken_for_an_outage(world):
    with pytest.raises(TradewindError, match="fewer at once") as refusal, world.store.read() as transaction:
        if world.store.database.is_sqlite:
            # Each build has its own limit.
            transaction.connection.connection.driver_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32_766)
        transaction.connection.execute(select(tables.run).where(tables.run.c.run_id.in_(MANY)))
    assert not isinstance(refusal.value, UnavailableError)


@pytest.mark.parametrize("kind", ["postgresql"])
def test_a_key_past_postgresqls_index_is_not_taken_for_an_outage(world):
    name, key = ("".join(map(chr, random.Random(size).sample(range(0x20000, 0x2A000), size))) for size in (250, 512))
    owner = world.save(dag(task(name))).instances()[name].key
    with pytest.raises(TradewindError, match="shorter names") as refusal, world.store.write() as transaction:
        transaction.kept_state.set(SetState(owner, key, "1", None))
    assert not isinstance(refusal.value, UnavailableError)


def test_postgresqls_defaults_neither_lose_commits_nor_garble_its_clock(postgres_server, tmp_path):
    url = postgres_server.new_database()
    for setting in ("synchronous_commit = off", "DateStyle = 'SQL, DMY'"):
        postgres_server.execute(f"ALTER DATABASE {make_url(url).database} SET {setting}")
    with closing(Store(url, tmp_path)) as store, store.write() as transaction:
        assert transaction.head.clock().year >= 2024
        assert transaction.connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


WATCHED = """
    import asyncio
    from airflow.sdk import DAG, Asset, AssetWatcher
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.triggers.base import BaseEventTrigger, TriggerEvent

    class Odd(BaseEventTrigger):
        def serialize(self):
            return f"{__name__}.Odd", {}

        async def run(self):
            yield TriggerEvent("x" * (33 << 20))
            yield TriggerEvent("caf\\udce9.csv")
            await asyncio.Event().wait()

    with DAG("d", schedule=[Asset("inbox", watchers=[AssetWatcher("odd", Odd())])], is_paused_upon_creation=False):
        EmptyOperator(task_id="a")
"""


def test_a_watchers_event_counts_even_if_it_passes_mysqls_packet_or_is_not_text(home, blank_database):
    def extras():
        with home.store.read() as transaction:
            return list(transaction.connection.scalars(select(tables.asset_event.c.extra)))

    home.set(database__url=blank_database("mysql"))
    home.write("d.py", WATCHED)
    home.start_scheduler()
    home.finished_runs("d")
    wait_until(lambda: len(extras()) == 2, "both events")
    large, odd = sorted(extras(), key=lambda extra: "payload" in extra)
    assert "max_allowed_packet" in large["payload_error"] and odd["payload"] == "caf?.csv"
