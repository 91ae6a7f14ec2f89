"""Tasks that start, wait for or mark the work of another DAG, through the real command."""

PARENT_AND_CHILDREN = """
    import os
    from datetime import datetime
    from airflow import DAG
    from airflow.operators.bash import BashOperator
    from airflow.operators.subdag import SubDagOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator

    DAILY = {"schedule_interval": "@daily", "start_date": datetime(2024, 1, 1)}
    NOTE = 'echo "{{ dag.dag_id }} {{ run_id }} {{ data_interval_end | ds }}" >> $OUT/ran'

    with DAG("parent.inner", **DAILY) as inner:
        BashOperator(task_id="note", bash_command=NOTE)
    with DAG("child", schedule_interval=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
        BashOperator(task_id="note", bash_command=NOTE)
    with DAG("parent", **DAILY):
        child = {"trigger_dag_id": "child", "poke_interval": 0.2}
        (
            TriggerDagRunOperator(task_id="forgets", trigger_run_id="unwatched", execution_date="2024-02-01", **child)
            >> SubDagOperator(task_id="inner", subdag=inner, poke_interval=0.2)
            >> TriggerDagRunOperator(
                task_id="w", trigger_run_id="awaited", execution_date="2024-02-02", wait_for_completion=True, **child
            )
        )
"""


def test_a_backfill_with_no_scheduler_runs_what_its_tasks_wait_for_and_nothing_else(home):
    home.write("parent.py", PARENT_AND_CHILDREN)
    home.run("dags", "backfill", "parent", "-s", "2024-01-05")
    assert home.lines("ran") == [
        "parent.inner backfill__2024-01-05T00:00:00+00:00 2024-01-06",
        "child awaited 2024-02-02",
    ]
    assert [(run.run_id, run.state) for run in home.runs("child")] == [("unwatched", "queued"), ("awaited", "success")]


def test_clearing_downstream_follows_markers_into_other_dags_and_ends_at_a_circle(home):
    home.write(
        "marked.py",
        """
        from datetime import datetime
        from airflow import DAG
        from airflow.operators.empty import EmptyOperator
        from airflow.sensors.external_task import ExternalTaskMarker

        for name, other, date in [("a", "b", "{{ next_ds }}"), ("b", "a", "{{ prev_ds }}")]:
            with DAG(name, schedule_interval="@daily", start_date=datetime(2024, 1, 1)):
                target = {"external_dag_id": other, "external_task_id": "work", "execution_date": date}
                marker = ExternalTaskMarker(task_id="on", **target)
                EmptyOperator(task_id="first") >> EmptyOperator(task_id="work") >> marker
        """,
    )
    home.run("dags", "backfill", "[ab]", "--treat-dag-id-as-regex", "-s", "2024-01-01", "-e", "2024-01-02")
    home.run("tasks", "clear", "a", "-t", "work", "-d", "-e", "2024-01-01", "-y")
    assert [[run.state for run in home.runs(name)] for name in "ab"] == [["queued", "success"], ["success", "queued"]]
    assert home.states("b", home.runs("b")[1].run_id) == {"first": "success", "work": None, "on": None}
