from datetime import datetime
from pathlib import Path

from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import Work

work = Work(Path(__file__).stem)

with DAG(work.job, schedule="@once", start_date=datetime(2024, 1, 1), catchup=True, is_paused_upon_creation=False):
    PythonOperator(task_id="t0", python_callable=work.stamp, op_args=["t0"])
