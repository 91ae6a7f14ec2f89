from datetime import datetime

import sizes
from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import Work

work = Work("mapped")


def list_tasks():
    work.gate()
    return [[f"t{number}"] for number in range(sizes.fan_out)]


with DAG("mapped", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    gate = PythonOperator(task_id="gate", python_callable=list_tasks)
    PythonOperator.partial(task_id="each", python_callable=work.stamp).expand(op_args=gate.output)
