from datetime import timedelta
from functools import reduce
from operator import or_

import pytest

from tests.authoring.harness import DAY, load_all, run_of
from tradewind import DAG, Asset, AssetAlias, AssetOrTimeSchedule, BaseOperator, EmptyOperator, Metadata, task
from tradewind.authoring.assets import Dataset
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.lineage import File
from tradewind.authoring.specs import describe
from tradewind.authoring.timetables import CronTriggerTimetable
from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.model.assets import AliasRef, AllOf, AnyOf, AssetEvent, AssetRef, AssetUpdate
from tradewind.model.schedule_spec import CronTriggerSchedule
from tradewind.model.states import Dialect, RunType


def event(name, uri, day, aliases=()):
    source = {"source_dag_id": "s", "source_run_id": "r", "source_task_id": "t", "source_map_index": -1}
    source |= {"source_interval_start": None, "source_interval_end": None, "timestamp": DAY + timedelta(days=day)}
    return AssetEvent(id=str(day), name=name, uri=uri, extra={"day": day}, aliases=aliases, **source)


# As both Airflows spell them.
@pytest.mark.parametrize(
    ("written", "uri"),
    [
        ("orders/", "orders/"),
        ("Shop://host/a/?b=2&a=1#part", "shop://host/a?a=1&b=2"),
        ("shop://host", "shop://host/"),
        ("shop://ana:hunter2@host/a", "shop://host/a"),
        ("x-own://host/a/", "x-own://host/a/"),
    ],
)
def test_a_uri_has_one_spelling_and_no_password(written, uri):
    assert Dataset(written, {"owner": "ana"}).uri == Asset(written).uri == uri
    assert "hunter2" not in repr(Asset(written))


def test_conditions():
    a, b = Asset("a"), Asset("b", "shop://b/c")
    timetable = CronTriggerTimetable("0 1 * * *", timezone="UTC")
    assets = [a, b | AssetAlias("x") | Asset.ref(name="c")]
    spec = describe(DAG("d", schedule=AssetOrTimeSchedule(timetable=timetable, assets=assets)))
    either = AnyOf((AssetRef("b", "shop://b/c", "asset"), AliasRef("x"), AssetRef("c")))
    assert spec.asset_condition == AllOf((AssetRef("a", "a", "asset"), either))
    assert spec.timing.schedule == CronTriggerSchedule(("0 1 * * *",), "UTC")
    assert describe(DAG("d", schedule=[])).asset_condition is None
    many = reduce(or_, (Asset(str(number)) for number in range(1100)))
    assert len(describe(DAG("d", schedule=many)).asset_condition.parts) == 1100
    assert from_json(to_json(b, Dialect.AIRFLOW_3)) == b


def test_updates_from_a_generator_through_aliases_and_references(runtime):
    orders, export, first, second = Asset("orders", "shop://o/1"), Asset("export"), AssetAlias("1"), AssetAlias("2")

    class Load(BaseOperator):
        def execute(self, context):
            yield Metadata(orders, {"rows": 1})
            yield Metadata(export, {"as": "csv"}, alias=first)
            context["outlet_events"][second].add(export, extra={"as": "csv"})
            context["outlet_events"][AssetAlias("not an outlet")].add(orders)
            return "done"

    with DAG("d") as dag:
        Load(task_id="t", outlets=[Asset.ref(name="orders"), first, second, File("/ignored")])
        EmptyOperator(task_id="empty", outlets=orders)
    assert runtime.execute(dag, "t").asset_updates == (
        AssetUpdate("orders", "shop://o/1", {"rows": 1}),
        AssetUpdate("export", "export", {"as": "csv"}, ("1", "2")),
    )
    assert runtime.returned("t") == ["done"]
    assert not describe(dag).tasks[0].is_empty


def test_an_extra_that_cannot_be_stored_fails_the_task(runtime):
    with DAG("d") as dag:
        task(lambda: (yield Metadata(Asset("a"), {"at": object()})), task_id="t", outlets=[Asset("a")])()
    outcome = runtime.execute(dag, "t")
    assert (outcome.result, outcome.asset_updates) == ("failed", ())


def test_reading_events(runtime):
    orders, alias = Asset("orders", "shop://o/1"), AssetAlias("x")
    runtime.asset_events = [event("orders", "shop://o/1", day) for day in range(3)] + [event("e", "e", 3, ("x",))]

    @task(inlets=[orders, alias])
    def read(inlet_events=None, triggering_asset_events=None, triggering_dataset_events=None):
        lists = [
            inlet_events[orders].limit(1).ascending(False),
            inlet_events[0].after("2024-03-02"),
            inlet_events[alias],
            triggering_asset_events[Asset.ref(name="orders")],
            triggering_asset_events.for_asset_alias(name="x"),
            triggering_asset_events[Asset("other")],
            triggering_dataset_events["e"],
        ]
        return [[each.extra["day"] for each in events] for events in lists]

    with DAG("d") as dag:
        read()
    run = run_of(dag, run_type=RunType.ASSET_TRIGGERED)
    assert runtime.results(dag, run) == {"read": [[2], [1, 2], [3], [0, 1, 2], [3], [], [3]]}


def test_asset_functions(runtime, tmp_path):
    source = """
        from airflow.sdk import Asset, asset

        @asset(schedule="@daily", uri="shop://raw/1")
        def raw(self): return self.uri

        @asset.multi(schedule=raw, outlets=[Asset("left"), Asset("right")])
        def split(raw, context, size=2): return [raw.uri, context["dag"].dag_id, size]
    """
    first, second = load_all(tmp_path / "dag_file.py", source)
    assert runtime.results(first) | runtime.results(second) == {
        "raw": "shop://raw/1",
        "split": ["shop://raw/1", "split", 2],
    }
    [spec] = describe(second).tasks
    assert (spec.inlets, [each.name for each in spec.outlets]) == ((AssetRef("raw"),), ["left", "right"])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Asset("a", watchers=[object()]), "`watchers`"),
        (lambda: Asset(" "), "not blank"),
        (lambda: Asset("airflow://a"), "reserved"),
        (lambda: describe(DAG("d", schedule=["s3://a"])), "Wrap it in Asset"),
    ],
)
def test_what_is_refused(build, message):
    with pytest.raises(InvalidArgument, match=message):
        build()


def test_a_mapper_of_ones_own_is_refused_where_it_is_used(load):
    source = """
        from airflow.sdk import DAG, Asset, PartitionedAssetTimetable, StartOfDayMapper
        class Mine(StartOfDayMapper): ...
        dag = DAG("d", schedule=PartitionedAssetTimetable(assets=Asset("a"), default_partition_mapper={}()))
    """
    assert load(source.format("StartOfDayMapper")).timetable.partitioned
    with pytest.raises(Exception, match="Mine is a partition mapper"):
        load(source.format("Mine"))
