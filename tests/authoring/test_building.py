"""The ids, edges and defaults that a file makes."""

from datetime import datetime, timedelta

import pytest

from tests.authoring.harness import load_all
from tradewind import BaseOperator, BashOperator, EmptyOperator, Label, TaskGroup, chain, chain_linear, task, task_group
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import AirflowException
from tradewind.authoring.specs import describe


def empties(names):
    return [EmptyOperator(task_id=name) for name in names]


def edges(dag):
    return {f"{upstream}>{each.task_id}" for each in describe(dag).tasks for upstream in each.upstream}


@pytest.mark.parametrize(
    ("wire", "expected"),
    [
        (lambda a, b, c, d: a >> [b, c] >> d, "a>b a>c b>d c>d"),
        (lambda a, b, c, d: [a, b] << c << d, "c>a c>b d>c"),
        (lambda a, b, c, d: a >> Label("x") >> [b, c], "a>b a>c"),
        (lambda a, b, c, d: a << Label("x") << b, "b>a"),
        (lambda a, b, c, d: chain([a, b], [c, d]), "a>c b>d"),
        (lambda a, b, c, d: chain(a, [Label("x"), Label("y")], [b, c], d), "a>b a>c b>d c>d"),
        (lambda a, b, c, d: chain_linear([a, b], [c, d]), "a>c a>d b>c b>d"),
        (lambda a, b, c, d: a.output >> b.output, "a>b"),
    ],
)
def test_wiring(wire, expected):
    with DAG("d") as dag:
        wire(*empties("abcd"))
    assert edges(dag) == set(expected.split())


def test_a_label_is_kept_and_moves_no_edge():
    with DAG("d") as dag:
        with TaskGroup("g"):
            a, _ = empties("ab")
        a >> Label("go") >> empties("c")
    assert edges(dag) == {"g.a>c"}
    assert dag.get_edge_info("g.a", "c") == {"label": "go"}


def test_a_group_is_wired_by_its_roots_and_leaves_at_the_time():
    with DAG("d") as dag:
        start, end = empties("se")
        with TaskGroup("outer") as outer:
            with TaskGroup("inner"):
                chain(*empties("ab"))
            with TaskGroup("bare", prefix_group_id=False):
                empties("u")
        start >> outer >> end
        with outer:
            empties("z")
    assert edges(dag) == {"s>outer.inner.a", "outer.inner.a>outer.inner.b", "outer.inner.b>e", "s>u", "u>e"}
    assert "outer.z" in dag.task_ids


def test_calls_number_their_tasks_and_groups():
    @task
    def add(number):
        return number + 1

    @task_group
    def stage(number):
        return add.override(task_id="last")(add(number))

    with DAG("d") as dag:
        add(add(add(stage(stage(0)))))
    assert dag.task_ids == ["stage.add", "stage.last", "stage__1.add", "stage__1.last", "add", "add__1", "add__2"]
    assert dag.get_task("stage__1.add").upstream_task_ids == {"stage.last"}
    assert add.function(1) == 2


def test_outputs_make_edges_wherever_they_are_put():
    dag = DAG("d")
    a, b, c = (dag.task(task_id=name)(lambda: 1)() for name in "abc")
    shell = BashOperator(task_id="s", bash_command=f"echo {c}", env={"A": [(a,)]}, dag=dag)
    shell.cwd = b
    assert edges(dag) == {"a>s", "b>s"}


def test_which_default_wins():
    class Query(BaseOperator):
        def __init__(self, warehouse, table="own", *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.warehouse, self.table = warehouse, table

    defaults = {"owner": "dag", "retries": 3, "retry_delay": 45, "warehouse": "small", "nobody_takes_this": 1}
    with DAG("d", default_args=defaults):
        defaults["owner"] = "changed later"
        plain = Query(task_id="plain")
        with TaskGroup("g", default_args={"retries": 2, "table": "group"}):
            grouped = Query(task_id="grouped", default_args={"owner": "task"}, warehouse="large")
    late = plain >> EmptyOperator(task_id="late")
    assert (plain.owner, plain.retries, plain.retry_delay, plain.warehouse) == (
        "dag",
        3,
        timedelta(seconds=45),
        "small",
    )
    assert (grouped.owner, grouped.retries, grouped.warehouse, grouped.table) == ("task", 2, "large", "group")
    assert (late.owner, late.retries, late.dag) == ("airflow", 0, plain.dag)


def test_airflow_1_puts_a_task_in_a_dag_by_shifting():
    dag = DAG("d")
    dag >> EmptyOperator(task_id="a") >> EmptyOperator(task_id="b")
    assert edges(dag) == {"a>b"}


@task
def takes_one(number, ds):
    pass


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: empties("aa"), "already has a task or group with the id 'a'"),
        (lambda: empties(["a b"]), "task id 'a b' is not valid"),
        (lambda: DAG("a/b"), "DAG id 'a/b' is not valid"),
        (lambda: DAG("x", shedule=None), "`shedule`. Did you mean 'schedule'"),
        (lambda: DAG("x", schedule=None, schedule_interval=None), "more than one of schedule"),
        (lambda: DAG("x", start_date=datetime(2024, 1, 1).date()), "`start_date` must be a datetime"),
        (lambda: EmptyOperator("a"), "keyword arguments only"),
        (lambda: BashOperator(task_id="a"), "needs the argument `bash_command`"),
        (lambda: BashOperator(task_id="a", bash_command="", apend_env=True), "Did you mean 'append_env'"),
        (lambda: EmptyOperator(task_id="a", trigger_rule="all_sucess"), "Did you mean 'all_success'"),
        (lambda: EmptyOperator(task_id="a", execution_timeout=3), "must be a timedelta"),
        (lambda: EmptyOperator(task_id="a") >> EmptyOperator(task_id="b", dag=DAG("x")), "Only tasks of one DAG"),
        (lambda: EmptyOperator(task_id="a") >> takes_one, "Call it first"),
        (lambda: chain(empties("ab"), empties("c")), "2 and 1 items"),
        (lambda: takes_one(), "needs the argument `number`"),
        (lambda: takes_one(1, retries=2), r"use .override\(retries="),
        (lambda: takes_one(1)[0], "only by an XCom's key"),
        (lambda: takes_one(1).operator.dag.get_task("takes_on"), "Did you mean 'takes_one'"),
    ],
)
def test_mistakes_are_named(build, message):
    with DAG("d"), pytest.raises(AirflowException, match=message):
        build()


def test_which_dags_a_file_gives(tmp_path):
    source = """\
        from airflow import DAG
        from airflow.decorators import dag
        from airflow.utils.dag_parsing_context import get_parsing_context
        named = DAG(get_parsing_context().dag_id)
        DAG("dropped")
        with DAG("entered"): pass
        with DAG("opted_out", auto_register=False): pass
        @dag(schedule=None)
        def called(): "Its doc."
        @dag
        def never_called(): pass
        called()
    """
    dags = {dag.dag_id: dag for dag in load_all(tmp_path / "f.py", source, only=("wanted", "t"))}
    assert {dag_id: dag.definition_line for dag_id, dag in dags.items()} == {"wanted": 4, "entered": 6, "called": 8}
    assert (dags["called"].doc_md, dags["called"].fileloc) == ("Its doc.", str(tmp_path / "f.py"))


def test_two_dags_may_not_share_an_id(load):
    with pytest.raises(AirflowException, match=r"id 'd' \(lines 2 and 3\)"):
        load("from airflow import DAG\na = DAG('d')\nb = DAG('d')")


@pytest.mark.parametrize(("module", "expected"), [("airflow.sdk", {"a>z", "full.b>z"}), ("airflow", set())])
def test_an_empty_group_passes_its_edges_on_from_airflow_3(load, module, expected):
    dag = load(f"""
        from {module} import DAG
        from tradewind import EmptyOperator, TaskGroup

        with DAG("d"):
            with TaskGroup("full") as full:
                EmptyOperator(task_id="b")
            [EmptyOperator(task_id="a"), full] >> TaskGroup("one") >> TaskGroup("two") >> EmptyOperator(task_id="z")
    """)
    assert edges(dag) == expected
    one = dag.task_group_dict["one"]
    assert (one.upstream_task_ids, one.upstream_group_ids, one.downstream_group_ids) == ({"a"}, {"full"}, {"two"})
