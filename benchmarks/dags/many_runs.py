from datetime import datetime, timedelta

import sizes
from airflow import DAG
from airflow.operators.python import PythonOperator

start = datetime(2020, 1, 1)

with DAG(
    "many_runs",
    schedule="@hourly",
    start_date=start,
    end_date=start + timedelta(hours=sizes.simulated_runs - 1),
    catchup=True,
    max_active_runs=32,
    max_active_tasks=1000,
    is_paused_upon_creation=False,
):
    for lane in range(10):
        last = PythonOperator(task_id=f"lane{lane}.0", python_callable=print)
        for place in range(1, 5):
            last = last >> PythonOperator(task_id=f"lane{lane}.{place}", python_callable=print)
