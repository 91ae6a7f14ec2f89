from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import Work

work = Work("backfill")

# It has ended, so the scheduler makes no run of its own.
with DAG(
    "backfill",
    schedule="@daily",
    start_date=datetime(1990, 1, 1),
    end_date=datetime(2024, 1, 1),
    catchup=False,
    max_active_runs=1,
    is_paused_upon_creation=False,
):
    first = PythonOperator(task_id="t0", python_callable=work.stamp_tick, op_args=["t0"])
    first >> PythonOperator(task_id="t1", python_callable=work.stamp_tick, op_args=["t1"])
