"""Drives tasks as Airflow 2 test suites do, and prints what it sees. `by_hand_expected.json` is from 2.11.2."""

import json
from datetime import UTC, datetime

from airflow import DAG
from airflow.models import TaskInstance
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator

DAY = datetime(2024, 3, 1, tzinfo=UTC)
calls = []


def count(text, prev_ds):
    calls.append([text, prev_ds])
    return len(calls)


with DAG("by_hand", schedule_interval="@daily", start_date=datetime(2024, 1, 1)) as dag:
    first = PythonOperator(task_id="first", python_callable=count, op_args=["{{ ds }} {{ dag_run.conf.word }}"])
    second = PythonOperator(task_id="second", python_callable=lambda ti: ti.xcom_pull("first") * 10)
    fails = PythonOperator(task_id="fails", python_callable=lambda: 1 / 0, retries=1)
    branch = BranchPythonOperator(task_id="branch", python_callable=lambda: "left")
    first >> second
    branch >> [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]

run = dag.create_dagrun(
    state="running", execution_date=DAY, data_interval=(DAY, DAY), run_id="mine", conf={"word": "hello"}
)
seen = {}
waits = TaskInstance(second, run_id="mine")
waits.run(ignore_ti_state=True)
seen["before its upstream"] = waits.state
ti = run.get_task_instance("first")
ti.task = first
for ignores_state in (True, False, True):
    ti.run(ignore_ti_state=ignores_state)
waits.run()
seen["calls"], seen["pulled"] = calls, waits.xcom_pull("second")
try:
    TaskInstance(task=fails, execution_date=DAY).run()
except ZeroDivisionError:
    seen["raised"] = True
TaskInstance(branch, run_id="mine").run()
waits.xcom_push("note", [1])
seen["pushed"], seen["ds"] = ti.xcom_pull("second", key="note"), waits.get_template_context()["ds"]
seen["states"] = {each.task_id: each.state for each in run.get_task_instances()}
print(json.dumps(seen, sort_keys=True))
