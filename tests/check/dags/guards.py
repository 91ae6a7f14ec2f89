from datetime import datetime, timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import ShortCircuitOperator

START = {"start_date": datetime(2024, 1, 1), "catchup": False}

with DAG("short_circuit", schedule_interval="0 18 28-31 * *", **START):  # expect: month-end-guard
    ShortCircuitOperator(task_id="t", python_callable=lambda data_interval_end: (data_interval_end + timedelta(1)).day == 1)

with DAG("in_shell", schedule_interval="55 23 28,29,30,31 * *", **START):  # expect: month-end-guard
    BashOperator(task_id="t", bash_command='[ "$(date -d tomorrow +%d)" = 01 ] && close')

with DAG("month_end_reminders", schedule_interval="0 9 28-31 * *", **START):
    BashOperator(task_id="month_end", bash_command="remind")
