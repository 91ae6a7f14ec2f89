"""`db clean` holds neither the history nor a batch's XComs in memory."""

import gc
import gzip
import tracemalloc
from contextlib import closing
from datetime import timedelta

import pytest
from msgspec.structs import asdict, replace
from sqlalchemy import insert

from tests.engine.world import NOON, UNSCHEDULED, World, dag, task
from tradewind.config.settings import Settings
from tradewind.model.assets import AssetEvent
from tradewind.services import cleaning
from tradewind.services.access import audit
from tradewind.services.installation import Installation
from tradewind.store import tables
from tradewind.store.access_tables import audit_entry

ALL_BUT_E = cleaning.Cleaning(NOON + timedelta(days=1), cleaning.tables_named(()), (), ("e",), True, False, 20)


@pytest.fixture
def installation(home):
    installation = Installation(Settings(home.env), print)
    with closing(installation.store):
        yield installation


@pytest.fixture
def world(home, installation):
    world = World(home.state, home.env.get("TRADEWIND__DATABASE__URL"))
    with closing(world.store):
        yield world.save(dag(task("a"), timing=UNSCHEDULED), dag(task("a"), dag_id="e", timing=UNSCHEDULED))


def add_history(world, length):
    """Every other event and entry is of the DAG `e`."""
    [run] = world.trigger().drain().runs()
    sources = {"source_run_id": "", "source_task_id": "", "source_map_index": -1}
    sources |= {"source_interval_start": None, "source_interval_end": None}
    event = AssetEvent(id="", name="", uri="", extra={}, aliases=(), timestamp=NOON, source_dag_id="", **sources)
    with world.store.write() as transaction:
        runs = [asdict(replace(run, run_id=str(each), logical_date=None)) for each in range(length - 1)]
        transaction.connection.execute(insert(tables.run), runs)
        owners = list(enumerate("de" * length))
        transaction.assets.add_events([replace(event, id=f"{length} {at}", source_dag_id=of) for at, of in owners])
        entry = asdict(replace(audit.entry("ann", "login", ""), at=NOON))
        del entry["id"]
        transaction.connection.execute(insert(audit_entry), [entry | {"dag_id": of} for _, of in owners])


def test_a_history_of_several_pages_goes_whole_and_leaves_no_garbage_for_each_batch(installation, world):
    garbage = []
    for length in (20, 1100):
        add_history(world, length)
        wanted = {"run": length, "task_instance": 1, "attempt": 1, "asset_event": length, "audit_entry": length}
        assert +cleaning.count(installation, ALL_BUT_E) == wanted
        gc.collect()
        gc.disable()
        try:
            assert cleaning.clean(installation, ALL_BUT_E)[0] == wanted
            garbage.append(gc.collect())
        finally:
            gc.enable()
    assert garbage[1] <= garbage[0] + 500
    left = +cleaning.count(installation, ALL_BUT_E._replace(excluded_dag_ids=()))
    assert left == {"asset_event": 1120, "audit_entry": 1120}


def test_large_xcoms_are_archived_one_at_a_time(installation, world):
    world.trigger().end("a", xcoms=dict.fromkeys(map(str, range(20)), "1" * (1 << 20)))
    tracemalloc.start()
    try:
        _, archive = cleaning.clean(installation, ALL_BUT_E)
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()
    assert gzip.decompress(archive.read_bytes()).count(b"1" * (1 << 20)) == 20
