"""A sub-DAG runs with its parent's id and dates, and its failure is its operator's."""
# runs: flow_subdag 1
# runs: flow_subdag.good 1
# runs: flow_subdag.bad 1

from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.operators.subdag import SubDagOperator
from scenario_notes import recorder

note = recorder(__file__)
ONE_DAY = {"schedule": "@daily", "start_date": datetime(2024, 1, 1), "end_date": datetime(2024, 1, 1)}


def work(dag, dag_run, next_ds, data_interval_end):
    # The failing one notes nothing: Airflow 2.11 runs it once more at the next poke, which nobody should copy.
    if dag.dag_id.endswith("bad"):
        raise ValueError("asked to")
    note(dag.dag_id, [dag_run.run_id, dag_run.run_type, dag_run.conf, next_ds, data_interval_end, dag.is_subdag])


def inner(name):
    dag = DAG(f"flow_subdag.{name}", **ONE_DAY)
    PythonOperator(task_id="work", python_callable=work, dag=dag)
    return dag


with DAG("flow_subdag", **ONE_DAY):
    for name in ("good", "bad"):
        SubDagOperator(task_id=name, subdag=inner(name), conf={"from": name}, poke_interval=1, mode="reschedule")
