"""A map index fetches its own item, at the same cost however long the list is, and never a stale one."""

import asyncio
import json
from unittest.mock import Mock

import pytest

from tests.engine.world import FAILURE, SUCCESS, Outcome, Result, World, dag, task
from tests.growth.counting import counting
from tests.processes.building import write_dag
from tests.support.home import wait_until
from tradewind.authoring.map_sources import items_of_result
from tradewind.authoring.sequences import items_of
from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.model.calls import FindIndexesWithResults, PullItem, PullXComs
from tradewind.model.mapping import Expansion, OutputLength
from tradewind.model.runs import TaskInstance
from tradewind.model.states import Dialect
from tradewind.scheduler.calls import carry_out
from tradewind.scheduler.items_ahead import ItemsAhead
from tradewind.store.database import StoreError

DAG = dag(task("list"), task("each", "list", expansion=Expansion(OutputLength("list"))), task("last", "each"))
RETURNED = Outcome(result=Result.SUCCESS, xcoms={"return_value": "1"})


def give_list(world, text, length):
    return world.wait(seconds=1).end("list", xcoms={"return_value": text}, output_length=length)


def run_over(world, count, outcome_of=lambda instance: RETURNED):
    return give_list(world, json.dumps([*range(count)]), count).drain(outcome_of)


def ask(world, kind, *more):
    return carry_out(world.store, kind("d", world.runs()[0].run_id, *more))


def test_an_index_costs_the_same_however_many_there_are(new_world):
    def cost_of_index(count):
        world = run_over(new_world().save(DAG), count)
        run_id = world.runs()[0].run_id
        calls = [
            PullItem("d", run_id, "list", 7),
            FindIndexesWithResults("d", run_id, "each"),
            PullXComs("d", run_id, "return_value", ("each",), (7,)),
        ]
        first = [carry_out(world.store, call) for call in calls]
        with counting(world.store) as cost:
            item, ranges, [xcom] = again = [carry_out(world.store, call) for call in calls]
        assert (again, item.total, item.json, ranges, xcom.map_index) == (first, count, "7", [(0, count)], 7)
        return cost

    assert not cost_of_index(20).grows_to(cost_of_index(200))


@pytest.fixture(params=["sqlite", "postgresql", "mysql"])
def world(request, blank_database, tmp_path):
    world = World(tmp_path, blank_database(request.param))
    yield world
    world.store.close()


def test_what_is_kept_follows_every_change(world):
    run_over(world.save(DAG), 4, lambda each: SUCCESS if each.map_index == 1 else RETURNED)

    def answers():
        item = ask(world, PullItem, "list", 0)
        return item and item.total, ask(world, FindIndexesWithResults, "each")

    assert answers() == (4, [(0, 1), (2, 4)])
    world.clear("each[1]")
    assert answers() == (4, [(0, 1), (2, 4)])
    world.drain(lambda _: RETURNED)
    assert answers() == (4, [(0, 4)])
    # From here on it is the leader that changes the indexes, long after the command.
    for length in (6, 2, 3):
        before = answers()[1]
        world.clear("list")
        assert answers() == (None, before)
        run_over(world, length)
        assert answers() == (length, [(0, length)])
    world.clear("each[0]").drain(lambda _: FAILURE)
    assert answers() == (3, [(1, 3)])
    assert [each.map_index for each in ask(world, PullXComs, "return_value", ("each",), (0, 2, 2**40))] == [2]


class Asking:
    """A map index, and its way to the store."""

    dag_id, map_index = "d", 1

    def __init__(self, world):
        self.world, self.run_id = world, world.runs()[0].run_id

    def ask(self, call):
        return carry_out(self.world.store, call)


@pytest.mark.parametrize(
    ("value", "is_split"),
    [
        ([1, "é\n", {"a": [None, False]}, (2, 3), 10**30], True),
        ((1, {4}), True),
        ({"a": (1,), "b": [2], "__data__": 3}, True),
        ([float("inf"), 1], False),
        ({"\ud800": 1, "b": 2}, False),
    ],
)
def test_an_item_is_what_the_whole_value_holds(new_world, monkeypatch, value, is_split):
    text, wholes = to_json(value, Dialect.AIRFLOW_3), []
    index = Asking(give_list(new_world().save(DAG), text, len(value)))
    monkeypatch.setattr("tradewind.authoring.map_sources.ask", index.ask)

    def whole():
        wholes.append(items_of(from_json(text)))
        return wholes[-1]

    items = items_of_result(index, "list", whole)
    assert (len(items), items[1], bool(wholes)) == (len(value), items_of(value)[1], not is_split)
    assert list(items) == list(items_of(value))
    assert len(wholes) <= 1


def test_indexes_that_start_together_get_their_items_from_one_reading(new_world):
    world = give_list(new_world().save(DAG), '["a", "b", "c"]', 3)
    run_id, ahead = world.runs()[0].run_id, ItemsAhead(world.store)
    indexes = [TaskInstance(dag_id="d", run_id=run_id, task_id="each", map_index=index) for index in range(3)]

    async def start(instances):
        return [{source: item.json for source, item in ahead.items_for(each).items()} for each in instances]

    ahead.note_call(indexes[0], PullItem("d", run_id, "list", 2))
    assert asyncio.run(start(indexes)) == [{}, {}, {}]
    ahead.note_call(indexes[0], PullItem("d", run_id, "list", 0))
    assert asyncio.run(start(indexes)) == [{"list": '"a"'}, {"list": '"b"'}, {"list": '"c"'}]
    with counting(world.store) as of_one:
        asyncio.run(start(indexes[:1]))
    with counting(world.store) as of_all:
        asyncio.run(start(indexes))
    assert 0 < of_one.statements == of_all.statements


@pytest.mark.parametrize("error", [StoreError("down"), MemoryError()])
def test_items_that_cannot_be_read_ahead_are_left_to_the_tasks(error):
    store = Mock(read=Mock(side_effect=error))
    ahead, index = ItemsAhead(store), TaskInstance(dag_id="d", run_id="r", task_id="each", map_index=0)
    ahead.note_call(index, PullItem("d", "r", "list", 0))

    async def start_three():
        return [ahead.items_for(index) for _ in range(3)]

    assert (asyncio.run(start_three()), store.read.call_count) == ([{}, {}, {}], 1)


def test_an_index_that_is_sent_its_item_asks_nothing_and_gets_the_latest(home):
    home.set(core__airflow_version=2)
    body = """
        @task
        def numbers():
            note("tries", "")
            return [f"{len(Path(os.environ['OUT'], 'tries').read_text())}.{each}" for each in range(4)]

        @task(max_active_tis_per_dag=1)
        def each(number, ti):
            note("seen", ti.map_index, number, *asked)

        each.expand(number=numbers())
    """
    spy = """
        asked = []
        def spy(frame, *_):
            if frame.f_code.co_qualname == "Link.ask":
                asked.append(type(frame.f_locals["call"]).__name__)
        sys.settrace(spy)
    """
    write_dag(home, "d", body, top=spy)
    home.start_scheduler()
    home.finished_runs("d")
    assert home.lines("seen") == ["0 1.0 PullItem", "1 1.1", "2 1.2", "3 1.3"]

    home.run("tasks", "clear", "d", "--yes")

    wait_until(lambda: len(home.lines("seen")) == 8, "the second round")
    assert home.lines("seen")[4:] == ["0 2.0", "1 2.1", "2 2.2", "3 2.3"]
