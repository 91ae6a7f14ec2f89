"""One try of a task: its context, its XComs and its outcome."""

import copy
import functools
import logging
import os
import sys
from contextlib import contextmanager
from datetime import timedelta
from typing import TypedDict

import pendulum
import pytest

from tests.authoring.harness import DAY, instance_of, run_of
from tradewind import BaseOperator, Param, PythonOperator, get_current_context, task
from tradewind.authoring import exceptions
from tradewind.authoring.context import CONTEXT_KEYS
from tradewind.authoring.dag import DAG
from tradewind.authoring.dag_decorator import dag as at_dag
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.execution import render_task
from tradewind.model.calls import FindRuns
from tradewind.model.states import Dialect, RunState

TWO, THREE, NATIVE = Dialect.AIRFLOW_2, Dialect.AIRFLOW_3, Dialect.NATIVE


def calling(function, **arguments):
    with DAG("d", schedule="@daily", start_date=pendulum.datetime(2024, 1, 1, tz="America/Lima")) as dag:
        PythonOperator(task_id="t", python_callable=function, **arguments)
    return dag


def fail_with(error):
    raise error


@pytest.mark.parametrize(
    ("error", "result", "reason"),
    [
        (ValueError("two\nlines"), "failed", "ValueError: two lines"),
        (exceptions.AirflowSkipException("nothing today"), "skipped", "nothing today"),
        (exceptions.AirflowFailException("no use"), "failed_for_good", "AirflowFailException: no use"),
        (exceptions.AirflowTaskTimeout(), "failed", "AirflowTaskTimeout"),
        (SystemExit(3), "failed", "The task called sys.exit(3)."),
        (SystemExit(0), "success", None),
    ],
)
def test_what_is_raised_becomes_the_outcome(runtime, error, result, reason):
    outcome = runtime.execute(calling(fail_with, op_args=[error]), "t")
    assert (outcome.result, outcome.reason) == (result, reason)


def test_in_airflow_3_any_exit_is_a_failure(runtime):
    dag = calling(lambda: sys.exit(0))
    assert runtime.execute(dag, "t", run_of(dag, dialect=THREE)).result == "failed"


def test_the_traceback_holds_only_the_users_frames(runtime, caplog):
    with caplog.at_level(logging.ERROR):
        runtime.execute(calling(fail_with, op_args=[KeyError("k")]), "t")
    assert [line.split()[-1] for line in caplog.text.splitlines() if line.startswith("  File")] == ["fail_with"]


@pytest.mark.parametrize(
    ("error", "last_steps"),
    [
        (None, ["limit off", "post 17"]),
        (ValueError, []),
        (exceptions.AirflowTaskTimeout, ["kill"]),
        (exceptions.AirflowTaskTerminated, ["kill"]),
    ],
)
def test_the_order_of_an_operators_hooks(runtime, error, last_steps):
    steps = []

    class Query(BaseOperator):
        template_fields = ("table",)
        table = "sales_{{ ds_nodash }}"

        def pre_execute(self, context):
            steps.append(f"pre {self.table}")

        def execute(self, context):
            return fail_with(error) if error else 17

        def post_execute(self, context, result=None):
            steps.append(f"post {result}")

        def on_kill(self):
            steps.append("kill")

    @contextmanager
    def time_limit(seconds):
        steps.append(f"limit {seconds}")
        yield
        steps.append("limit off")

    query = Query(task_id="q", execution_timeout=timedelta(seconds=2), dag=DAG("d"))
    runtime.execute(query.dag, "q", time_limit=time_limit)
    assert steps == ["pre sales_20240301", "limit 2.0", *last_steps]
    assert query.table == "sales_{{ ds_nodash }}"


def test_a_callable_gets_what_it_names(runtime):
    def logged(function):
        return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

    @logged
    def report(first, ds, day, templates_dict, other="own"):
        return [first, ds, day, templates_dict, other, get_current_context()["ti"].try_number]

    dag = calling(report, op_args=[1], op_kwargs={"day": "{{ next_ds }}", "unused": 0}, templates_dict={"a": "{{ 2 }}"})
    midnight_in_lima = run_of(dag, DAY + timedelta(hours=5))
    assert runtime.results(dag, midnight_in_lima) == {"t": [1, "2024-03-01", "2024-03-02", {"a": "2"}, "own", 1]}
    assert os.environ["AIRFLOW_CTX_EXECUTION_DATE"] == "2024-03-01T05:00:00+00:00"


def test_a_coroutine_is_awaited(runtime):
    async def fetch(ds):
        return ds

    assert runtime.results(calling(fetch)) == {"t": "2024-03-01"}


@pytest.mark.parametrize(
    ("dialect", "dates"),
    [
        (TWO, ["2024-03-01", "2024-02-29", "2024-03-01 00:00:00+00:00", True]),
        (THREE, ["2024-03-01", "2024-02-29", "2024-03-01 00:00:00+00:00", False]),
        (NATIVE, ["2024-02-29", "2024-02-29", "2024-02-29 19:00:00-05:00", False]),
    ],
)
def test_dates_by_dialect(runtime, dialect, dates):
    dag = calling(lambda **c: [c["ds"], c["local_ds"], str(c["dag_run"].logical_date), "prev_ds" in c])
    assert runtime.results(dag, run_of(dag, dialect=dialect)) == {"t": dates}


def test_the_list_of_context_keys_is_the_whole_context(load, runtime):
    of_2 = set(runtime.results(calling(lambda **context: list(context)))["t"])
    dag = load("""
        from airflow.sdk import DAG, Asset, task
        with DAG("d"):
            task(lambda **context: list(context), task_id="t", inlets=[Asset("a")])()
    """)
    of_3 = set(runtime.results(dag)["t"])
    assert of_2 | of_3 == CONTEXT_KEYS
    assert of_3 - of_2 == {"asset_state_store", "partition_date", "partition_key", "task_state_store"}


@pytest.mark.parametrize(
    ("function", "lookups"),
    [
        (lambda ds: ds, 0),
        (lambda **context: None, 0),
        (lambda **context: [context["ds"], context.get("run_id")], 0),
        (lambda **context: [context["prev_start_date_success"], context.get("prev_end_date_success")], 1),
        (lambda **context: dict(context)["prev_start_date_success"], 1),
        (lambda **context: context["prev_%s_date_success" % context["task"].doc], 1),  # noqa: UP031
        (lambda **context: (lambda: context["prev_start_date_success"])(), 1),
    ],
)
def test_the_last_success_is_looked_up_only_if_it_can_be_seen(runtime, function, lookups):
    assert runtime.execute(calling(function, doc="end"), "t").result == "success"
    assert sum(isinstance(call, FindRuns) for call in runtime.calls) == lookups


def test_earlier_runs(runtime):
    def look_back(ds, ti, prev_data_interval_start_success):
        earlier = ti.get_previous_ti()
        return [
            ds,
            str(prev_data_interval_start_success),
            earlier and earlier.state,
            (ti.xcom_pull("t", include_prior_dates=True) or [None])[0],
            [run.logical_date.day for run in DagRun.find(dag_id="d", state="success")],
        ]

    dag = calling(look_back)
    first, second = run_of(dag), run_of(dag, DAY + timedelta(days=1))
    assert runtime.results(dag, first)["t"] == ["2024-03-01", "None", None, None, []]
    first.state = RunState.SUCCESS
    assert runtime.results(dag, second)["t"] == ["2024-03-02", str(DAY), "success", "2024-03-01", [1]]


@pytest.mark.parametrize(("dialect", "pulled"), [(TWO, [7, [1], "else"]), (THREE, [None, [None, 1], "else"])])
def test_pulling_by_dialect(runtime, dialect, pulled):
    def pull(ti):
        return [ti.xcom_pull(key="k"), ti.xcom_pull(["absent", "t"]), ti.xcom_pull("t", key="x", default="else")]

    dag = calling(lambda ti: ti.xcom_push("k", 7) or 1)
    dag.get_task("t") >> PythonOperator(task_id="pull", python_callable=pull)
    assert runtime.results(dag, run_of(dag, dialect=dialect))["pull"] == pulled


class Counts(TypedDict):
    rows: int


@pytest.mark.parametrize(
    ("annotation", "splits"),
    [(dict, True), (dict[str, int], True), ("dict[str, int]", True), (Counts, True), (list, False), ("Absent", False)],
)
def test_a_dict_annotation_means_multiple_outputs(runtime, annotation, splits):
    def count():
        return {"rows": 3}

    count.__annotations__["return"] = annotation
    with DAG("d") as dag:
        task(lambda rows: rows, task_id="read")(task(count)()["rows"])
    runtime.execute(dag, "count")
    outcome = runtime.execute(dag, "read")
    assert outcome.result == ("success" if splits else "failed")
    assert splits or "multiple_outputs=True" in outcome.reason


def test_conf_beats_the_tasks_params_which_beat_the_dags(runtime):
    @at_dag(params={"limit": Param(5, type="integer", maximum=10), "mode": "dag"})
    def shop(region="north"):
        task(lambda region, params: [region, params], task_id="t", params={"mode": "task"})(region)

    dag = shop()
    assert runtime.results(dag)["t"] == ["north", {"limit": 5, "mode": "task", "region": "north"}]
    conf = {"limit": 7, "mode": "conf", "region": "east"}
    assert runtime.results(dag, run_of(dag, conf=conf))["t"] == ["east", conf]
    too_many = runtime.execute(dag, "t", run_of(dag, conf={"limit": 11}))
    assert too_many.reason.endswith("The param 'limit' is not valid: 11 is greater than the maximum of 10.")
    assert dag.params["limit"] == 5


def test_a_preview_does_not_need_upstream_values(runtime):
    with DAG("d") as dag:
        source = task(dict, task_id="source")()
        reader = task(lambda rows, day: None, task_id="reader")(source["rows"], day="{{ params.day }}").operator
    run = run_of(dag)
    fields = render_task(reader, run, instance_of(run, "reader"), extra_params={"day": "monday"})
    assert fields == {"templates_dict": None, "op_args": (source["rows"],), "op_kwargs": {"day": "monday"}}


def test_a_running_task_can_be_copied_deeply(runtime):
    def copies(**context):
        twin = copy.deepcopy(context["task"])
        return [twin.task_id, twin.op_args == [[1]], twin.op_args[0] is context["task"].op_args[0]]

    with DAG("d") as dag:
        PythonOperator(task_id="t", python_callable=lambda _, **context: copies(**context), op_args=[[1]])
    assert runtime.results(dag) == {"t": ["t", True, False]}
