from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import Work

work = Work("single")

with DAG("single", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    PythonOperator(task_id="t0", python_callable=work.stamp, op_args=["t0"])
