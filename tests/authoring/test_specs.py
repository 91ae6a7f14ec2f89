import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import pytest

from tests.authoring.harness import load_all
from tradewind import BashOperator, EmptyOperator, Param, chain
from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import AirflowException, AirflowTimetableInvalid
from tradewind.authoring.specs import describe
from tradewind.model.dag_spec import DagSpec, GroupSpec, ParamSpec, RetryPolicy
from tradewind.model.schedule_spec import NoSchedule
from tradewind.model.states import Dialect

START = datetime(2024, 1, 1, tzinfo=UTC)


def spec_of(dialect=Dialect.AIRFLOW_2, task=(), **arguments):
    with collecting(__file__, dialects={}, fallback=dialect), DAG("d", **arguments) as dag:
        BashOperator(task_id="t", bash_command="true", **dict(task))
    return describe(dag)


def test_a_spec_survives_being_stored():
    spec = spec_of(
        schedule="@daily",
        start_date=datetime(2024, 1, 1, tzinfo=ZoneInfo("Asia/Seoul")),
        concurrency=2,
        dagrun_timeout=timedelta(hours=1),
        tags={"b", "a"},
        access_control={"bi": {"can_dag_read"}, "ops": {"DAG Runs": ["can_create"]}},
        task={"retries": "3", "retry_exponential_backoff": True, "max_retry_delay": 600, "owner": "ana"},
    )
    assert msgspec.json.decode(msgspec.json.encode(spec), type=DagSpec) == spec
    assert (spec.timing.timezone, spec.timing.start_date) == ("Asia/Seoul", START - timedelta(hours=9))
    assert (spec.max_active_tasks, spec.run_timeout_seconds, spec.tags, spec.owners) == (2, 3600, ("a", "b"), ("ana",))
    assert spec.access_control == {"bi": ("can_read",), "ops": ("DAG Runs:can_create",)}
    assert spec.tasks[0].retry == RetryPolicy(3, 300, 2, 600)


def test_settings_give_the_defaults(configure):
    configure(core__default_task_retries="4", core__max_active_runs_per_dag="2", core__default_timezone="Asia/Tokyo")
    spec = spec_of(start_date=datetime(2024, 1, 1, 9))
    assert (spec.tasks[0].retry.retries, spec.max_active_runs, spec.timing.start_date) == (4, 2, START)


def test_a_task_has_dates_only_where_they_are_narrower():
    later, end = START + timedelta(days=5), START + timedelta(days=9)
    with DAG("d", schedule="@daily", default_args={"start_date": "2024-01-01"}, end_date=end) as dag:
        (
            EmptyOperator(task_id="a"),
            EmptyOperator(task_id="b", start_date=later),
            EmptyOperator(task_id="c", end_date=later),
        )
    spec = describe(dag)
    assert (spec.timing.start_date, spec.timing.end_date) == (START, end)
    assert [(each.start_date, each.end_date) for each in spec.tasks] == [(None, None), (later, None), (None, later)]


@pytest.mark.parametrize(("dialect", "ignores"), [(Dialect.AIRFLOW_2, True), (Dialect.AIRFLOW_3, False)])
def test_whether_the_first_run_ignores_the_past(dialect, ignores):
    [task] = spec_of(dialect, task={"wait_for_downstream": True}).tasks
    assert (task.depends_on_past, task.ignore_first_depends_on_past) == (True, ignores)


def test_airflow_3_needs_no_start_date_unless_it_catches_up():
    assert spec_of(Dialect.AIRFLOW_3, schedule="@daily").timing.start_date is None
    with pytest.raises(AirflowException, match="no date to catch up from"):
        spec_of(Dialect.AIRFLOW_3, schedule="@daily", catchup=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"schedule_interval": "@daily"}, "no start date"),
        ({"schedule": "61 * * * *", "start_date": START}, "61"),
        ({"schedule": "@continuous", "start_date": START}, "max_active_runs=1"),
        ({"schedule": "@daily", "start_date": START, "params": {"n": Param(type="integer")}}, "'n' is not valid"),
        ({"dialect": Dialect.AIRFLOW_3, "schedule": "@daily", "params": {"n": Param()}}, "'n' is not valid"),
        ({"max_active_runs": "2"}, "`max_active_runs` of <DAG: d> must be a whole number"),
        ({"allowed_run_types": ["manual"]}, "sets `allowed_run_types`"),
        ({"default_args": {"executor": "edge"}}, "sets `executor`"),
        ({"fail_fast": True, "task": {"trigger_rule": "all_done"}}, "cannot have the trigger rule all_done"),
        ({"deadline": timedelta(hours=1)}, "must be a DeadlineAlert"),
        ({"task": {"run_as_user": "etl"}}, "sets `run_as_user`"),
        ({"task": {"pool_slots": 0}}, "`pool_slots`"),
        ({"task": {"weight_rule": "heaviest"}}, "Use one of downstream"),
    ],
)
def test_what_is_refused(arguments, message):
    with pytest.raises((AirflowException, ValueError), match=message):
        spec_of(**arguments)


def test_a_cycle_is_named_without_the_tasks_around_it():
    with DAG("d") as dag:
        before, b, c, d, after = (EmptyOperator(task_id=name) for name in ("x", "b", "c", "d", "a"))
        before >> b >> c >> d >> [b, after]
    with pytest.raises(AirflowException, match=r"cycle: d >> b >> c >> d\."):
        describe(dag)


def test_a_chain_of_ten_thousand():
    with DAG("d") as dag:
        chain(*(EmptyOperator(task_id=f"t{number}") for number in range(10_000)))
    assert [task.priority for task in describe(dag).tasks] == list(range(10_000, 0, -1))


@pytest.mark.parametrize("seed", range(10))
def test_priority_counts_each_relative_once(seed):
    rng = random.Random(seed)
    with DAG("d") as dag:
        for number in range(30):
            rule = rng.choice(["downstream", "upstream", "absolute"])
            earlier = rng.sample(dag.tasks, min(number, rng.randrange(4)))
            earlier >> EmptyOperator(task_id=f"t{number}", priority_weight=rng.randint(-9, 99), weight_rule=rule)
    for spec in describe(dag).tasks:
        task = dag.get_task(spec.task_id)
        relatives = [] if task.weight_rule == "absolute" else task.get_flat_relatives(task.weight_rule == "upstream")
        assert spec.priority == sum(each.priority_weight for each in (task, *relatives))


def test_groups_labels_and_params_are_described(load):
    spec = describe(
        load("""
        from tradewind import DAG, EmptyOperator, Label, Param, TaskGroup
        with DAG("d", params={"n": Param(type="integer", description="Rows"), "kinds": {"b", "a"}}) as dag:
            with TaskGroup("outer", tooltip="Why"), TaskGroup("inner"):
                inside = EmptyOperator(task_id="a")
            inside >> Label("then") >> EmptyOperator(task_id="b")
        """)
    )
    assert spec.groups == (GroupSpec("outer", None, "outer", "Why"), GroupSpec("outer.inner", "outer", "inner"))
    assert [task.group_id for task in spec.tasks] == ["outer.inner", None]
    assert spec.edge_labels == (("outer.inner.a", "b", "then"),)
    assert spec.params == {"n": ParamSpec({"type": "integer"}, None, "Rows"), "kinds": ParamSpec({}, '["a", "b"]')}


def test_a_sub_dag_is_collected_with_no_schedule_of_its_own(tmp_path):
    source = """
        from airflow import DAG
        from airflow.operators.empty import EmptyOperator
        with DAG("d", schedule_interval="@daily", start_date="2024-01-01"):
            EmptyOperator(task_id="part").subdag = DAG("d.part", schedule_interval="@daily", start_date="2024-01-01")
    """
    parent, part = load_all(tmp_path / "dag_file.py", source)
    spec = describe(part)
    assert (parent.subdags, parent.is_subdag, part.is_subdag) == ([part], False, True)
    assert (spec.parent_dag_id, spec.timing.schedule, spec.paused_at_creation) == ("d", NoSchedule(), False)


def test_a_bad_schedule_is_airflows_exception_for_one():
    with pytest.raises(AirflowTimetableInvalid):
        spec_of(schedule="daily", start_date=START)
