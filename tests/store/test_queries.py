"""What is written comes back the same. Each test runs on every database."""

from datetime import timedelta

import pytest
from sqlalchemy import event, func, select

from tests.engine.workload import run_workload
from tests.engine.world import NOON, UNSCHEDULED, NoAirflow, at, dag, daily, task
from tradewind.config.home import Home
from tradewind.model.calls import FindAssetEvents, FindRuns, PullXComs
from tradewind.model.dag_files import DagFile, FoundDag, ParsedFile
from tradewind.model.queries import Check, Condition, Query, Sort, equal
from tradewind.model.states import RunState
from tradewind.scheduler.catalog import record_files
from tradewind.scheduler.leader import Deposed
from tradewind.scheduler.leadership import Leadership
from tradewind.store import tables, tallies
from tradewind.store.searches import Searches


def test_a_whole_workload_runs(world):
    run_workload(world, seed=0)
    assert [run.state for run in world.runs() + world.runs("consumer")] == ["success"] * 6
    with world.store.read() as transaction:
        assert len(transaction.assets.find(FindAssetEvents(uri="joined"))) == 3
        assert transaction.assets.find(FindAssetEvents(uri="joined", name="other")) == []


def test_ids_keep_their_case_and_script_and_instants_their_microseconds(world):
    world.save(dag(task("작업"), task("Load"), task("load"), timing=UNSCHEDULED))
    world.trigger("2024-03-01T01:02:03.456789", run_id="실행").trigger("2024-03-01T01:02:03.456790", run_id="Run")
    assert [(run.run_id, run.logical_date.microsecond) for run in world.runs()] == [("실행", 456789), ("Run", 456790)]
    assert set(world.states()) == {"작업", "Load", "load"}
    assert world.runs()[0].queued_at == NOON


def test_runs_are_found_newest_first_by_state_and_date(world):
    world.save(dag(task("a"), timing=daily())).end("a")
    with world.store.read() as transaction:

        def days(**filters):
            return [run.logical_date.day for run in transaction.runs.find(FindRuns("d", **filters))]

        assert days() == [4, 3, 2, 1]
        assert days(state=RunState.SUCCESS) == [1]
        assert days(earliest=at("2024-03-02"), latest=at("2024-03-03")) == [3, 2]
        assert days(limit=1) == [4]


def test_a_pull_from_prior_dates_gives_each_tasks_latest(world):
    world.save(dag(task("a"), timing=daily()))
    world.end("a", xcoms={"k": '"first"'}).end("a", xcoms={"k": '"\\u0000 second"'}).end("a").end("a", xcoms={"k": "4"})
    third = world.runs()[2]
    with world.store.read() as transaction:
        assert transaction.xcoms.pull(PullXComs("d", third.run_id, "k")) == []
        [pulled] = transaction.xcoms.pull(PullXComs("d", third.run_id, "k", ("a",), prior_to=third.logical_date))
    assert pulled.json == '"\\u0000 second"'


def test_a_run_keeps_the_version_that_it_ran_and_unused_ones_go(world):
    world.save(dag(task("a"))).drain()
    for number in range(3):
        world.save(dag(task(f"b{number}")))
    with world.store.read() as transaction:
        assert transaction.dags.spec(world.runs()[0].dag_version).tasks[0].task_id == "a"
        assert transaction.connection.scalar(select(func.count()).select_from(tables.dag_version)) == 2


def test_the_file_that_holds_an_id_keeps_it_until_it_goes(world):
    copy = ParsedFile(DagFile(path="/a_copy.py", sources={}, parsed_at=NOON), [FoundDag(dag(task("b")), 7)])
    with world.save(dag(task("a"))).store.write() as transaction:
        record_files(transaction, [copy], [], NoAirflow())
        [(claim, holder)] = transaction.dags.lost_claims()
    assert (claim.path, claim.line, holder) == ("/a_copy.py", 7, "/d.py")
    with world.remove().store.read() as transaction:
        assert (transaction.dags.record("d").fileloc, transaction.dags.lost_claims()) == ("/a_copy.py", [])


def test_one_leads_until_its_lease_runs_out_and_can_then_commit_nothing(world, tmp_path, monkeypatch):
    home = Home(tmp_path, tmp_path)
    home.create()
    first, second = (Leadership(world.store, home, is_scheduler=True) for _ in range(2))
    assert first.try_to_lead() is None
    assert second.try_to_lead().term == first.term
    with world.store.read() as transaction:
        later = transaction.head.clock() + timedelta(seconds=12)
    monkeypatch.setattr("tradewind.store.head.Head.clock", lambda _: later)
    assert (second.try_to_lead(), second.term) == (None, first.term + 1)
    for write in (first.renew, world.settle):
        with pytest.raises(Deposed):
            write()
    first.resign()
    assert first.try_to_lead().term == second.term
    second.resign()


def test_going_from_one_task_to_the_next_is_one_short_transaction(world, kind):
    world.save(dag(task("t0"), *(task(f"t{n + 1}", f"t{n}") for n in range(200))), dag(task("a"), dag_id="other"))
    statements = []
    event.listen(
        world.store.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2].split()[0])
    )
    assert "t1" in world.end("t0").running
    locking = {"sqlite": ["BEGIN"], "postgresql": ["SELECT"], "mysql": ["SET", "UPDATE"]}[kind]
    assert statements == [*locking, "SELECT", "UPDATE", "UPDATE", "INSERT", *["SET"] * (kind == "mysql")]


def test_searches_filter_order_and_page_alike_on_every_database(world):
    world.save(dag(task("Load_1"), task("load/2"), task("load\\3"), timing=daily())).end("Load_1")
    with world.store.read() as transaction:
        searches = Searches(transaction.connection)

        def task_ids(*conditions, order=()):
            query = Query((equal("logical_date", at("2024-03-01")), *conditions), order)
            rows, total = searches.instances(query)
            assert total == len(rows)
            return [each.task_id for each in rows]

        assert task_ids(Condition("task_id", Check.LIKE, ["%OAD_1", "%/%"]), order=[Sort("ended_at")]) == [
            "Load_1",
            "load/2",
        ]
        assert task_ids(Condition("task_id", Check.LIKE, ["%\\3"])) == ["load\\3"]
        assert task_ids(Condition("task_id", Check.STARTS_WITH, ["L"])) == ["Load_1"]
        assert task_ids(Condition("duration", Check.AT_LEAST, 0.0)) == ["Load_1"]
        assert task_ids(Condition("duration", Check.ABOVE, 86_400.0)) == []
        assert task_ids(order=[Sort("duration", descending=True)])[-1] == "Load_1"
        assert len(task_ids(equal("ended_at", None))) == 2
        page, total = searches.runs(Query(order=(Sort("logical_date", descending=True),), limit=2, offset=1))
        assert ([run.logical_date.day for run in page], total) == ([3, 2], 4)
        assert searches.runs(Query().within([])).total == 0
        assert searches.runs(Query((Condition("conf", Check.LIKE, ["{}"]),))).total == 4
        assert sum(each.instances for each in tallies.of_tasks_in_running_runs(transaction.connection)) == 12
