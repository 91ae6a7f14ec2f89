from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

from tradewind.schedules import month_end

with DAG("local_ds", schedule=month_end(at="00:00", tz="Asia/Seoul"), start_date=datetime(2024, 1, 1), catchup=False):
    BashOperator(task_id="t", bash_command="echo {{ ds }}")
