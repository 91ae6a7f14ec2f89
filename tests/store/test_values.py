"""Names and values at their limits, which databases tend to fold, cut or refuse. Each test runs on every database."""

import random
from datetime import timedelta

import pytest
from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError

from tests.engine.world import NOON, UNSCHEDULED, NoAirflow, World, dag, daily, task
from tradewind.model.calls import GetState, PullXComs, SetState
from tradewind.model.dag_files import DagFile, FoundDag, ParsedFile
from tradewind.model.dags import Pool
from tradewind.model.errors import TradewindError, UnavailableError
from tradewind.model.queries import Check, Condition, Query, Sort
from tradewind.scheduler.catalog import record_files
from tradewind.store import tables, tallies
from tradewind.store.commits import CommitWatch
from tradewind.store.overview import Overview
from tradewind.store.searches import Searches

# Each is the same as another under some collation of MySQL's.
LOOK_ALIKES = ["a", "A", "a ", "á", "a\u0301", "ß", "ss", "🙂", "🙃", "a\\", "a'"]


def test_names_that_look_alike_stay_apart(world):
    world.save(dag(task("t"))).end("t", xcoms={key: str(number) for number, key in enumerate(LOOK_ALIKES)})
    run_id = world.runs()[0].run_id
    with world.store.write() as transaction:
        for number, name in enumerate(LOOK_ALIKES):
            transaction.pools.set(Pool(name, number))
        for number, name in enumerate(LOOK_ALIKES):
            assert [each.json for each in transaction.xcoms.pull(PullXComs("d", run_id, name))] == [str(number)]
        assert {each.name: each.slots for each in transaction.pools.all(99)} == {
            "default_pool": 99,
            **{name: number for number, name in enumerate(LOOK_ALIKES)},
        }
        searches = Searches(transaction.connection)
        assert [each.key for each in searches.xcoms(Query(order=(Sort("key"),))).rows] == sorted(LOOK_ALIKES)
        assert {each.key for each in searches.xcoms(Query((Condition("key", Check.LIKE, ["A"]),))).rows} == {"a", "A"}
        assert searches.xcoms(Query((Condition("key", Check.STARTS_WITH, ["a "]),))).total == 1


def test_the_longest_names_fit_and_are_told_apart_by_their_last_character(world):
    # A letter of four bytes.
    name, keys = "𠀀" * 250, ["𠀀" * 511 + end for end in "𠀁𠀂"]
    paths = ["/" + "p" * 4094 + end for end in "12"]
    spec = dag(task(name), dag_id=name, timing=UNSCHEDULED)
    files = [ParsedFile(DagFile(path=path, sources={}, parsed_at=NOON), [FoundDag(spec, 1)]) for path in paths]
    with world.store.write() as transaction:
        record_files(transaction, files, [], NoAirflow())
    world.settle().trigger(dag_id=name, run_id=name).end(name, xcoms={keys[0]: "0", keys[1]: "1"})
    owner = world.instances(dag_id=name)[name].key
    with world.store.write() as transaction:
        for number, key in [*enumerate(keys)] * 2:
            transaction.kept_state.set(SetState(owner, key, str(number), None))
        for number, key in enumerate(keys):
            assert transaction.kept_state.get(GetState(owner, key), NOON) == str(number)
            assert [each.json for each in transaction.xcoms.pull(PullXComs(name, name, key))] == [str(number)]
        transaction.dags.forget_files(paths[:1])
        assert [claim.path for claim in transaction.dags.claims_to([name])] == paths[1:]
    for table in (tables.xcom, tables.task_state_store, tables.dag_file, tables.dag_claim):
        with pytest.raises(IntegrityError), world.store.write() as transaction:
            transaction.connection.execute(
                insert(table), transaction.connection.execute(select(table)).first()._asdict()
            )


def test_large_values_come_back_whole_through_sorts_and_windows(world):
    value = '"' + random.Random(0).randbytes(1 << 20).hex() + '\\"é🙂"'
    spec = dag(task("a"), timing=daily("2024-03-03"), description="x" * 200_000)
    world.save(spec).end("a", xcoms={"k": value}).end("a")
    first, last = world.runs()
    owner = world.instances(0)["a"].key
    with world.store.read() as transaction:
        assert transaction.dags.spec(last.dag_version) == spec
        [pulled] = transaction.xcoms.pull(PullXComs("d", last.run_id, "k", prior_to=last.logical_date))
        assert (pulled.run_id, pulled.json == value) == (first.run_id, True)
        [(_, start, length, _)] = Overview(transaction.connection).xcoms(owner, 5)
        assert (start, length) == (value[:5], len(value))


def test_sums_durations_and_the_clock_have_the_same_types_and_units(world):
    world.save(dag(task("a"), task("b"), task("c"))).wait(seconds=1.5).end("a").wait(seconds=1).end("b")
    with world.store.read() as transaction:
        assert {type(each.slots) for each in tallies.of_tasks_in_running_runs(transaction.connection)} == {int}
        searches = Searches(transaction.connection)
        between = (Condition("duration", Check.ABOVE, 1.4), Condition("duration", Check.BELOW, 1.6))
        assert [each.task_id for each in searches.instances(Query(between)).rows] == ["a"]
        for descending, expected in ((False, "abc"), (True, "cba")):
            found = searches.instances(Query(order=(Sort("ended_at", descending),))).rows
            assert "".join(each.task_id for each in found) == expected
        # The servers' zone is nine hours from UTC.
        assert abs(transaction.head.clock() - NOON.now(NOON.tzinfo)) < timedelta(hours=1)


def test_a_read_is_of_one_instant_and_a_commit_changes_the_mark(world):
    watch = CommitWatch(world.store.database)
    before = watch.mark()
    with world.store.read() as reading:
        assert len(reading.pools.all(1)) == 1
        with world.store.write() as writing:
            writing.pools.set(Pool("new", 1))
        assert len(reading.pools.all(1)) == 1
    assert watch.mark() != before
    watch.close()


@pytest.fixture
def mysql_world(blank_database, tmp_path):
    world = World(tmp_path, blank_database("mysql"))
    yield world
    world.store.close()


def test_a_value_past_mysqls_packet_is_refused_and_is_not_taken_for_an_outage(mysql_world):
    with pytest.raises(TradewindError, match="max_allowed_packet") as refusal, mysql_world.store.write() as transaction:
        transaction.pools.set(Pool("huge", 1, "x" * (64 << 20)))
    assert not isinstance(refusal.value, UnavailableError)
    mysql_world.set_pool("small", 1)


HUGE = """
from airflow import DAG
from airflow.operators.python import PythonOperator

with DAG("d", schedule=None):
    PythonOperator(task_id="pushes", python_callable=lambda ti: ti.xcom_push("k", "'" * (33 << 20)))
    PythonOperator(task_id="fits", python_callable=lambda: "x" * (1 << 20))
"""


def test_a_result_or_dag_past_mysqls_packet_fails_alone(home, blank_database):
    home.set(database__url=blank_database("mysql"))
    home.write("d.py", HUGE)
    home.write("wide.py", 'from airflow import DAG\ndag = DAG("wide", schedule=None, description="x" * (33 << 20))')
    home.run("dags", "test", "d", exits=1)
    assert home.states("d") == {"pushes": "failed", "fits": "success"}
    assert "max_allowed_packet" in home.instances("d")["pushes"].reason
    assert "max_allowed_packet" in home.run("dags", "list-import-errors", "-o", "json", exits=1).stdout


PAST_AN_INDEX = """
import random
from airflow.sdk import DAG, BaseOperator, task
from airflow.triggers.base import BaseTrigger, TaskSuccessEvent

def name(length):
    return "".join(map(chr, random.Random(length).sample(range(0x20000, 0x2A000), length)))

class Ends(BaseTrigger):
    def __init__(self, key):
        self.key = key
    def serialize(self):
        return f"{__name__}.Ends", {"key": self.key}
    async def run(self):
        yield TaskSuccessEvent(xcoms={self.key: 1})

class Defers(BaseOperator):
    def execute(self, context):
        self.defer(trigger=Ends(self.doc), method_name="execute")

with DAG("d", schedule=None, is_paused_upon_creation=False):
    @task(task_id=name(250))
    def pushes(ti):
        ti.xcom_push(name(500), 1)
    pushes()
    Defers(task_id=name(249), doc=name(500))
    Defers(task_id="nul", doc="a\\0b")
    Defers(task_id="fits", doc=name(512))
"""


def test_names_past_postgresqls_index_fail_alone(home, blank_database):
    home.set(database__url=blank_database("postgresql"))
    home.write("d.py", PAST_AN_INDEX)
    home.write("long.py", PAST_AN_INDEX.replace('DAG("d"', "DAG(name(248)"))
    home.run("dags", "trigger", "d")
    home.start_scheduler()
    home.finished_runs("d")
    instances = home.instances("d")
    assert instances.pop("fits").state == "success"
    assert [each.state for each in instances.values()] == ["failed"] * 3
    logs = [path.read_text() for path in (home.state / "logs").rglob("attempt=1.log")]
    assert sum("An XCom's key" in log for log in logs) == 3
    assert "Shorten one" in home.run("dags", "list-import-errors", "-o", "json", exits=1).stdout
