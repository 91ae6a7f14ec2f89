from datetime import UTC, datetime
from types import SimpleNamespace

from tradewind.model.calls import XCom

HEAD = """
    import os
    from datetime import datetime, timedelta, timezone
    from airflow import DAG
    from airflow.operators.bash import BashOperator
    from airflow.operators.python import PythonOperator
"""


def test_every_way_to_trigger_a_dag(home):
    home.set(core__dags_are_paused_at_creation=False)
    home.write(
        "triggering.py",
        f"""{HEAD}
    from airflow.api.client.local_client import Client
    from airflow.api.common.experimental.trigger_dag import trigger_dag
    from airflow.exceptions import DagRunAlreadyExists
    from airflow.operators.dagrun_operator import TriggerDagRunOperator

    def fill_in(context, order):
        order.run_id, order.payload = "old_style", {{"day": context["ds"]}}
        return order

    def by_api():
        day = datetime(2024, 2, 2, microsecond=5, tzinfo=timezone.utc)
        assert Client(None, None).trigger_dag("child", "by_api", '{{"a": 1}}', day)["dag_run_id"] == "by_api"
        try:
            trigger_dag("child", execution_date=day)
        except DagRunAlreadyExists as clash:
            assert clash.dag_run.run_id == "by_api"
        else:
            raise AssertionError

    child = DAG("child", schedule=None, is_paused_upon_creation=True)
    with DAG("parent", schedule=None, default_args={{"trigger_dag_id": "child"}}):
        TriggerDagRunOperator(task_id="old_style", python_callable=fill_in, execution_date="2024-02-01")
        TriggerDagRunOperator(task_id="declined", python_callable=lambda context, order: None)
        TriggerDagRunOperator(
            task_id="text", logical_date="2024-02-03T09:00+09:00", conf='{{"b": 2}}',
            wait_for_completion="{{{{ 1 > 2 }}}}",
        )
        TriggerDagRunOperator(task_id="paused", fail_when_dag_is_paused=True)
        TriggerDagRunOperator(task_id="unknown", trigger_dag_id="absent")
        TriggerDagRunOperator(task_id="bad_conf", conf={{"when": datetime.now()}})
        PythonOperator(task_id="by_api", python_callable=by_api)
        """,
    )
    home.run("dags", "trigger", "parent", "-e", "2024-03-01")
    home.start_scheduler()
    home.finished_runs("parent")
    assert {
        task_id: each.reason.partition(":")[0] for task_id, each in home.instances("parent").items() if each.reason
    } == {
        "paused": "DagIsPaused",
        "unknown": "DagNotFound",
        "bad_conf": "InvalidArgument",
    }
    assert [(run.run_id, run.logical_date, run.conf) for run in home.runs("child")] == [
        ("old_style", datetime(2024, 2, 1, tzinfo=UTC), {"day": "2024-03-01"}),
        ("by_api", datetime(2024, 2, 2, tzinfo=UTC), {"a": 1}),
        ("manual__2024-02-03T09:00:00+09:00", datetime(2024, 2, 3, tzinfo=UTC), {"b": 2}),
    ]


def test_a_subdag_reruns_what_failed_on_a_retry_and_all_on_a_clear_with_one_slot(home):
    home.set(core__dags_are_paused_at_creation=False, core__parallelism=1)
    home.write(
        "nested.py",
        f"""{HEAD}
    from airflow.operators.subdag_operator import SkippedStatePropagationOptions, SubDagOperator

    def inner():
        dag = DAG("outer.section", schedule_interval="@daily", start_date=datetime(2024, 1, 1))
        note = "echo {{{{ task.task_id }}}} {{{{ ds }}}} >> $OUT/ran; "
        (
            BashOperator(task_id="steady", dag=dag, bash_command=note)
            >> BashOperator(task_id="flaky", dag=dag, bash_command=note + "test {{{{ ti.try_number }}}} != 1")
            >> BashOperator(task_id="skips", dag=dag, bash_command="exit 99")
        )
        return dag

    with DAG("outer", schedule_interval="@once", start_date=datetime(2024, 1, 1)):
        SubDagOperator(
            task_id="section", subdag=inner(), retries=1, retry_delay=timedelta(0),
            propagate_skipped_state=SkippedStatePropagationOptions.ALL_LEAVES,
        ) >> BashOperator(task_id="after", bash_command="true")
        """,
    )
    home.start_scheduler()
    home.finished_runs("outer")
    assert home.states("outer") == {"section": "success", "after": "skipped"}
    assert home.lines("ran") == ["steady 2024-01-01", "flaky 2024-01-01", "flaky 2024-01-01"]

    home.run("tasks", "clear", "outer", "-t", "section", "--yes")
    home.finished_runs("outer")
    assert home.lines("ran")[3:] == ["steady 2024-01-01", "flaky 2024-01-01"]
    assert [run.state for run in home.runs("outer.section")] == ["success"]


def test_links_lead_to_the_other_dag_and_to_the_run_that_was_triggered(load, runtime, configure):
    configure(webserver__base_url="https://flows.example/")
    dag = load("""
        from airflow import DAG
        from airflow.operators.trigger_dagrun import TriggerDagRunOperator
        from airflow.sensors.external_task import ExternalTaskSensor

        with DAG("d"):
            TriggerDagRunOperator(task_id="start", trigger_dag_id="other")
            ExternalTaskSensor(task_id="wait", external_dag_id="other")
    """)

    def link_of(task_id):
        [link] = (task := dag.get_task(task_id)).operator_extra_links
        return link.get_link(task, ti_key=SimpleNamespace(dag_id="d", task_id=task_id, run_id="r", map_index=-1))

    assert link_of("start") == link_of("wait") == "https://flows.example/dags/other"
    runtime.xcoms.append(XCom("r", "start", -1, "trigger_run_id", '"a+b"'))
    assert link_of("start") == "https://flows.example/dags/other/runs/a%2Bb"
