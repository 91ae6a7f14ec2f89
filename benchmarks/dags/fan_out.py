import uuid
from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import FAN_WIDTH, gate, stamp

execution = [uuid.uuid4().hex]

with DAG("fan_out", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    first = PythonOperator(task_id="gate", python_callable=gate, op_args=execution)
    for number in range(FAN_WIDTH):
        first >> PythonOperator(task_id=f"t{number}", python_callable=stamp, op_args=execution)
