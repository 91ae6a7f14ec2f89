from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import Work

work = Work("cron")

# The sixth field counts seconds.
with DAG("cron", schedule="* * * * * */3", start_date=datetime(2024, 1, 1), catchup=False):
    PythonOperator(task_id="t0", python_callable=work.stamp_tick, op_args=["t0"])
