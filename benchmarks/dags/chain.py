import uuid
from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import CHAIN_LENGTH, gate, stamp

execution = [uuid.uuid4().hex]

with DAG("chain", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    last = PythonOperator(task_id="gate", python_callable=gate, op_args=execution)
    for number in range(CHAIN_LENGTH):
        last = last >> PythonOperator(task_id=f"t{number}", python_callable=stamp, op_args=execution)
