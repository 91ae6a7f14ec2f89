"""A run's timeout, pausing after failures in a row, fail_stop, and priorities in a pool of one."""
# before: pools set flow_one_slot 1 "One at a time"
# runs: flow_run_limits 1
# runs: flow_run_limits_timeout 1
# runs: flow_run_limits_failures 2
# runs: flow_run_limits_stop 1
# await: timeout

import time
from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from scenario_notes import recorder, scratch

note = recorder(__file__)
ONCE = {"schedule": "@once", "start_date": datetime(2024, 1, 1)}


@task(pool="flow_one_slot")
def turn(ti=None):
    note("order", ti.task_id)


with DAG("flow_run_limits", **ONCE):
    turn.override(task_id="weight_2", priority_weight=2)()
    turn.override(task_id="weight_1_and_5_below")() >> EmptyOperator(task_id="below", priority_weight=5)
    turn.override(task_id="absolute_1", weight_rule="absolute")() >> EmptyOperator(task_id="heavy", priority_weight=99)
    turn.override(task_id="weight_9", priority_weight=9)()

with DAG(
    "flow_run_limits_timeout",
    dagrun_timeout=timedelta(seconds=3),
    on_failure_callback=lambda context: note("timeout", context["reason"]),
    **ONCE,
):
    BashOperator(task_id="slow", bash_command="sleep 200") >> EmptyOperator(task_id="after")

with DAG(
    "flow_run_limits_failures",
    schedule="@daily",
    start_date=datetime(2024, 1, 1),
    max_active_runs=1,
    max_consecutive_failed_dag_runs=2,
):
    BashOperator(task_id="fails", bash_command="exit 1")

with DAG("flow_run_limits_stop", fail_stop=True, **ONCE):

    @task
    def slow():
        scratch("flow_run_limits.slow").touch()
        time.sleep(200)

    @task
    def fails():
        while not scratch("flow_run_limits.slow").exists():
            time.sleep(0.1)
        raise ValueError("stop the rest")

    slow() >> EmptyOperator(task_id="after")
    fails()
