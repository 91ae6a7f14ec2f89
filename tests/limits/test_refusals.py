"""At a limit the thing works, and past it comes a refusal. Limits that cost seconds to reach are lowered."""

import json
import re
import tracemalloc
import zipfile
from datetime import timedelta
from functools import reduce
from unittest.mock import Mock

import pytest

from tests.authoring.harness import DAY
from tests.engine.world import dag, task
from tradewind import DAG, BashOperator, EmptyOperator, Param, TaskGroup, chain
from tradewind.authoring import asset_events, assets, dag_limits
from tradewind.authoring.assets import Asset, AssetAll, AssetAny
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.graph import reachable_weights
from tradewind.authoring.specs import describe
from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.cli.common import json_object
from tradewind.config import archives, secret_files
from tradewind.config.discovery import python_files
from tradewind.config.settings import Settings, current_settings
from tradewind.engine import lengths
from tradewind.model import patterns, xcom_limits
from tradewind.model.calls import PushXCom
from tradewind.model.errors import TradewindError
from tradewind.model.mapping import Expansion, OutputLength
from tradewind.model.nesting import MAX_DEPTH, is_too_deep
from tradewind.model.runs import TaskKey
from tradewind.model.states import Dialect
from tradewind.operators.trigger_api import as_conf
from tradewind.scheduler import run_conf
from tradewind.scheduler.dag_folder import DagFolder
from tradewind.worker.link import TaskRuntime
from tradewind.worker.messages import TaskJob

TOO_DEEP = "nested more than 100 levels deep"
BACKTRACKS, NEARLY = "^(a|aa)+$", "a" * 90 + "!"


def nested(depth, wrap=lambda inner: {"a": inner}):
    return reduce(lambda inner, _: wrap(inner), range(depth), 1)


def with_param(*default, **schema):
    return describe(DAG("d", schedule=None, params={"p": Param(*default, schema=schema)}))


def check_conf(spec, **conf):
    run_conf.check_conf(spec, conf, current_settings())


def in_groups(depth):
    with DAG("d", schedule=None) as made:
        group = reduce(lambda outer, n: TaskGroup(f"g{n}", False, outer), range(depth), None)
        EmptyOperator(task_id="t", task_group=group)
    return describe(made)


def waiting_on(depth):
    condition = reduce(lambda inner, n: (AssetAll, AssetAny)[n % 2](inner, Asset(f"a{n}")), range(depth), Asset("a"))
    return describe(DAG("d", schedule=condition))


def with_extra(depth):
    events, outlet = asset_events.OutletEvents(), Asset("a")
    events[outlet].extra = nested(depth)
    return events.updates([outlet], None)


@pytest.mark.parametrize(
    "make",
    [
        lambda depth: from_json(to_json(nested(depth), Dialect.AIRFLOW_2)),
        lambda depth: from_json(to_json(nested(depth, lambda inner: (inner,)), Dialect.AIRFLOW_3)),
        lambda depth: check_conf(with_param(1), **nested(depth)),
        lambda depth: json_object(json.dumps(nested(depth)), "--conf"),
        lambda depth: as_conf(nested(depth)),
        lambda depth: check_conf(with_param(nested(depth), additionalProperties={"$ref": "#"})),
        in_groups,
        waiting_on,
        with_extra,
    ],
    ids=["xcom", "tuples", "conf", "typed_conf", "tasks_conf", "param", "groups", "assets", "extra"],
)
def test_nesting(make):
    make(MAX_DEPTH)
    with pytest.raises((TradewindError, InvalidArgument, TypeError), match=TOO_DEEP):
        make(MAX_DEPTH + 1)


def test_a_value_that_holds_itself_is_too_deep():
    value = []
    value += [value, value]
    assert is_too_deep(value)
    with pytest.raises(TypeError, match=TOO_DEEP):
        to_json(value, Dialect.NATIVE)


def test_a_condition_that_doubles_is_refused_before_it_is_written_out():
    with pytest.raises(InvalidArgument, match=f"more than {assets._MAX_TERMS:,} times"):
        reduce(lambda inner, _: (inner | Asset("b")) & (inner | Asset("c")), range(40), Asset("a"))


def test_the_size_of_a_conf():
    check_conf(with_param(1), p="x" * (run_conf.MAX_CONF_BYTES - len('{"p":""}')))
    with pytest.raises(TradewindError, match="larger than 16 MiB"):
        check_conf(with_param(1), p="x" * run_conf.MAX_CONF_BYTES)


BY_NAME = {"patternProperties": {BACKTRACKS: {}}}


@pytest.mark.parametrize(
    "schema",
    [
        {"additionalProperties": {"pattern": BACKTRACKS}},
        {"propertyNames": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": BACKTRACKS}},
        BY_NAME,
        {"additionalProperties": False, **BY_NAME},
        {"unevaluatedProperties": False, **BY_NAME},
        {"$schema": "https://json-schema.org/draft/2019-09/schema", "unevaluatedProperties": False, **BY_NAME},
    ],
)
def test_a_pattern_that_backtracks_is_given_up(monkeypatch, schema):
    check_conf(spec := with_param({}, **schema), p={"aa": "aa"})
    monkeypatch.setattr(patterns, "MAX_MATCH_SECONDS", 0.05)
    with pytest.raises(TradewindError, match=r"'p' of d is not valid: The pattern .* to match\. Simplify it"):
        check_conf(spec, p={NEARLY: NEARLY})


def test_no_line_of_an_ignore_file_holds_up_the_search_for_dags(tmp_path, monkeypatch):
    def found_with(line):
        (tmp_path / ".airflowignore").write_text(f"old\n{line}\n")
        return list(python_files(tmp_path, current_settings(), None))

    (path := tmp_path / f"{NEARLY}.py").touch()
    assert found_with("*a" * 12 + "[bc].py") == [str(path)]
    monkeypatch.setattr(patterns, "MAX_MATCH_SECONDS", 0.05)
    with pytest.raises(TradewindError, match=re.escape(f"{BACKTRACKS!r} in {tmp_path}/.airflowignore takes more than")):
        found_with(BACKTRACKS)


def test_the_xcoms_of_a_task_beside_the_scheduler(monkeypatch):
    monkeypatch.setattr(xcom_limits, "_MAX_XCOMS_OF_TASK", 2)
    monkeypatch.setattr(xcom_limits, "_MAX_BYTES_OF_TASK", 3)
    own = TaskRuntime(Mock(), TaskJob("id", Mock(), Mock(key=TaskKey("d", "r", "t", -1)), "a.py"))
    for key, value in ("a1", "b1", ("b", "12")):
        own.ask(PushXCom(key, value))
    for key, fault in (("c", "more than 2 XComs"), ("a", "and the limit is")):
        with pytest.raises(TradewindError, match=fault):
            own.ask(PushXCom(key, "12"))
    assert own.pushed == {"a": "1", "b": "12"}


def test_a_pattern_of_a_param_is_still_checked():
    spec = with_param("a", pattern="^([a-z]+_?)+$")
    check_conf(spec, p="monthly_sales")
    with pytest.raises(TradewindError, match="does not match"):
        check_conf(spec, p="monthly_sales_report_for_the_europe_region_2024")


@pytest.mark.parametrize("text", [r"^\d{4}-\d{2}-[0-9a-f]{64}/.{1000}$", "(.{0,9999999}){0,1000}", "[{]999999}"])
def test_counts_that_do_not_multiply(text):
    patterns.Pattern(text)


_MULTIPLYING = ["((((a)))){50000}", "((a{1000}){1000}){1000}", "(?=(b|a{400}?){400})", "(?:" * 20 + "a" + ")+" * 20]


@pytest.mark.parametrize("text", ["(" * 500 + ")" * 500, *_MULTIPLYING, "*a", r"\p{L}"], ids=lambda text: text[:12])
def test_a_pattern_that_cannot_be_compiled(text):
    with pytest.raises(patterns.InvalidPattern, match="is not a regular expression"):
        patterns.Pattern(text)


DOUBLING = {f"d{level}": {"allOf": [{"$ref": f"#/$defs/d{level + 1}"}] * 2} for level in range(60)} | {"d60": {}}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


@pytest.mark.parametrize(
    ("schema", "make"),
    [
        ({"$defs": DOUBLING, "$ref": "#/$defs/d0"}, dict),
        ({"$defs": DOUBLING, "unevaluatedProperties": False, "$ref": "#/$defs/d0"}, dict),
        ({"$defs": DOUBLING, "items": {**DRAFT_7, "$ref": "#/$defs/d0"}}, lambda: [1]),
        ({"anyOf": [{"items": {"$ref": "#"}, "maxItems": 0}] * 2}, lambda: json.loads("[" * 60 + "]" * 60)),
        ({"contains": {"type": "integer"}}, lambda: [1] * 1_000_000),
        ({"items": {"enum": list(range(10_000))}}, lambda: [9_999] * 10_000),
        ({"items": {"pattern": "a*b"}}, lambda: ["a" * 100 + "b"] * 100_000),
        # They have one hash.
        ({"uniqueItems": True}, lambda: [number * (2**61 - 1) for number in range(100_000)]),
    ],
)
def test_a_check_that_would_take_long_is_given_up(monkeypatch, schema, make):
    spec = with_param(**schema)
    monkeypatch.setattr("tradewind.scheduler.schema_limits.MAX_CHECK_SECONDS", 0.1)
    with pytest.raises(TradewindError, match=r"takes more than 0\.1 s, and was given up at 'p'"):
        check_conf(spec, p=make())


def test_long_lists_get_their_answer():
    unique, rows = with_param(uniqueItems=True), [{"id": number} for number in range(50_000)]
    check_conf(unique, p=[*rows, 1, True, [0], [False], [], {}, None, "1"])
    for twins in ([{"id": 7.0}], [{"a": 1, "b": [2]}, {"b": [2], "a": 1}]):
        with pytest.raises(TradewindError, match="has non-unique elements"):
            check_conf(unique, p=rows + twins)
    check_conf(with_param(unevaluatedItems=False, items=True), p=[0] * 300_000)


def test_a_schema_is_never_fetched_or_followed_without_end(tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "string"}')
    check_conf(with_param(1, **{"$ref": (tmp_path / "schema.json").as_uri()}))
    for reference, fault in [("#", "refers to itself"), ("#/nowhere", "does not hold")]:
        with pytest.raises(TradewindError, match=fault):
            check_conf(with_param(1, **{"$ref": reference}))


def line_of(count, *, is_set_up=False):
    with DAG("d", schedule=None) as made:
        tasks = [EmptyOperator(task_id=f"t{n}") for n in range(count)]
        chain(*tasks)
        if is_set_up:
            tasks[-1].as_teardown(setups=tasks[0].as_setup())
    return made


def test_tasks_and_dependencies(monkeypatch):
    monkeypatch.setattr(dag_limits, "MAX_TASKS", 10)
    monkeypatch.setattr(dag_limits, "MAX_DEPENDENCIES", 12)
    describe(line_of(10))
    with pytest.raises(InvalidArgument, match="has 11 tasks, and the limit is 10"):
        describe(line_of(11))
    # 5 in the line, 1 from the setup to its teardown, and 3 more each for the setup and the teardown.
    describe(line_of(6, is_set_up=True))
    with pytest.raises(InvalidArgument, match="more than 12 dependencies"):
        describe(line_of(7, is_set_up=True))


@pytest.mark.parametrize("relatives", [lambda n: [n - 1], lambda n: [0]], ids=["line", "star"])
def test_the_memory_for_weights_grows_as_the_tasks_do(relatives):
    def peak(count):
        order = [type("Task", (), {"task_id": n, "priority_weight": 1}) for n in range(count)]
        tracemalloc.start()
        reachable_weights(order, lambda each: relatives(each.task_id) if each.task_id else [])
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < 5 * peak(1000)


def test_a_run_that_the_file_makes_too_large_is_an_import_error(load):
    source = """
        from airflow.sdk import DAG, task_group
        from airflow.providers.standard.operators.empty import EmptyOperator

        @task_group
        def each(a, b):
            for n in range({}):
                EmptyOperator(task_id=f"t{{n}}")

        with DAG("d"):
            each.expand(a=[*range(1000)], b=[*range(100)])
    """
    describe(load(source.format(5)))
    with pytest.raises(InvalidArgument, match="600,000 task instances, and the limit is 500,000"):
        describe(load(source.format(6)))


@pytest.mark.parametrize(("length", "state"), [(3, "success"), (4, "failed")])
def test_a_group_that_would_make_its_run_too_large_fails_before_any_of_it_runs(world, monkeypatch, length, state):
    monkeypatch.setattr(lengths, "MAX_RUN_INSTANCES", 7)
    over = Expansion(OutputLength("list"), "group")
    world.save(dag(task("list"), task("a", "list", expansion=over), task("b", "a", expansion=over)))
    instances = world.end("list", output_length=length).drain().instances()
    assert (world.runs()[0].state, len(instances)) == (state, 7 if length == 3 else 3)
    assert length == 3 or "9 task instances, and the limit is 7" in instances["a"].reason


def test_the_asset_events_of_a_task(monkeypatch):
    monkeypatch.setattr(asset_events, "_MAX_EVENTS", 3)
    events, outlet = asset_events.OutletEvents(), Asset("a")
    events[outlet].add_partitions(["1", "2", "3"])
    assert len(events.updates([outlet], None)) == 3
    events[outlet].extra["rows"] = "x" * (22 << 20)
    with pytest.raises(TradewindError, match="larger than 64 MiB together"):
        events.updates([outlet], None)
    events[outlet].add_partitions("4")
    with pytest.raises(TradewindError, match="makes 4 asset events, and the limit is 3"):
        events.updates([outlet], None)


def test_a_timeout_beyond_the_calendar_never_comes(runtime):
    with DAG("d", schedule=None) as made:
        BashOperator(task_id="t", bash_command="true", execution_timeout=timedelta.max, retry_delay=float("inf"))
    describe(made)
    assert runtime.execute(made, "t", ti={"started_at": DAY}).result == "success"


def test_a_file_in_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("big.py", b"#" * (archives._MAX_SOURCE_BYTES + 1))
    with pytest.raises(OSError, match="larger than 64 MiB"):
        archives.read_source(str(tmp_path / "a.zip/big.py"))


def test_a_survey_reads_the_index_of_a_zip_as_often_whatever_it_holds(home, monkeypatch):
    with zipfile.ZipFile(home.write("a.zip", ""), "w") as archive:
        for number in range(20):
            archive.writestr(f"m{number}.py", "# airflow dag" * (number % 2))
    home.run("dags", "list")
    folder, opening = DagFolder(Settings(home.env), home.store), Mock(wraps=zipfile.ZipFile)
    monkeypatch.setattr(zipfile, "ZipFile", opening)
    assert folder.survey(timedelta(days=1)) == ([], [], [])
    assert len(folder.files) == 10
    # For its modules, its digest and their content.
    assert opening.call_count == 3


def test_the_dags_of_a_file(home):
    home.write("big.py", "from airflow import DAG\na, b = (DAG(name, doc_md='x' * (128 << 20)) for name in 'ab')")
    [row] = home.rows("dags", "list-import-errors", exits=1)
    assert "DAGs are larger than 256 MiB" in row["error"]


_ALIASES = f"a0: &a0 {'x' * 10_000}\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 6))


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.yaml", _ALIASES, "with its aliases written out it is larger than 32 MiB"),
        ("b.yaml", "a: " + "[" * 100_000, TOO_DEEP),
        ("c.json", json.dumps(nested(MAX_DEPTH + 2)), TOO_DEEP),
    ],
    ids=["aliases", "yaml", "json"],
)
def test_files_to_import(tmp_path, name, text, problem):
    (tmp_path / name).write_text(text)
    with pytest.raises(TradewindError, match=problem):
        secret_files.read_entries(str(tmp_path / name))
