"""Queries that are asked often read no more rows when the history is ten times as long."""

from datetime import timedelta

import pytest
from msgspec.structs import asdict, replace
from sqlalchemy import insert

from tests.engine.world import NOON, UNSCHEDULED, World, dag, task
from tests.growth.counting import counting
from tradewind.model.calls import FindRuns
from tradewind.model.queries import Check, Condition, Query
from tradewind.model.states import Dialect, RunState, TaskState
from tradewind.services.cleaning import short_batches
from tradewind.store import tables
from tradewind.store.searches import Searches


def with_states(*states):
    query = Query(conditions=(Condition("state", Check.AMONG, states),), order=(), limit=10, offset=0)
    return lambda transaction: Searches(transaction.connection).instances(query).total


QUERIES = {
    "what a scheduler starts with": lambda transaction: len(transaction.snapshots()[0].open_runs),
    "the latest run": lambda transaction: len(transaction.runs.find(FindRuns("d", limit=1))),
    "the run before": lambda transaction: bool(transaction.runs.before("d", NOON, manual_too=False)),
    "running tasks": with_states(TaskState.RUNNING),
    "failed or running tasks": with_states(TaskState.FAILED, TaskState.RUNNING),
}


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    worlds = [World(tmp_path_factory.mktemp("history")) for _ in range(2)]
    for world, length in zip(worlds, (100, 1000), strict=True):
        [run], instance = world.save(dag(task("a"))).runs(), world.instances()["a"]
        dates = {f"old_{each}": run.logical_date - timedelta(hours=each + 1) for each in range(length)}
        done = {"ended_at": NOON}
        runs = [
            replace(run, run_id=name, logical_date=date, run_after=date, state=RunState.SUCCESS, **done)
            for name, date in dates.items()
        ]
        instances = [replace(instance, run_id=name, attempt_id=None, state=TaskState.SUCCESS, **done) for name in dates]
        with world.store.write() as transaction:
            transaction.connection.execute(insert(tables.run), list(map(asdict, runs)))
            transaction.connection.execute(insert(tables.task_instance), list(map(asdict, instances)))
    yield worlds
    for world in worlds:
        world.store.close()


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_does_not_read_the_history(histories, name):
    costs = []
    for world in histories:
        with world.store.read() as transaction, counting(world.store) as cost:
            assert QUERIES[name](transaction) == 1
        costs.append(cost)
    assert not costs[0].grows_to(costs[1])


def test_large_runs_are_removed_few_at_a_time(new_world):
    world = new_world()
    for day, size in enumerate((35, 35, 35, 100, 1, 1), start=1):
        tasks = (task(f"t{each}", is_empty=True) for each in range(size))
        world.save(dag(*tasks, timing=UNSCHEDULED)).trigger(f"2024-03-0{day}", run_id=f"r{day}")

    batches = short_batches(world, "d", [run.run_id for run in world.runs()], most_runs=5)

    assert list(batches) == [["r1", "r2"], ["r3"], ["r4"], ["r5"], ["r6"]]


def test_the_latest_runs_are_found_among_dated_and_undated_ones(new_world):
    world = new_world().save(dag(task("a"), file_dialect=Dialect.AIRFLOW_3))
    world.trigger("2024-03-04", run_id="before").trigger(run_id="undated").trigger("2024-03-06", run_id="after")
    with world.store.read() as transaction:
        latest = transaction.runs.find(FindRuns("d", limit=3))
    assert [(run.run_id, bool(run.logical_date)) for run in latest] == [
        ("after", True),
        ("undated", False),
        ("before", True),
    ]
