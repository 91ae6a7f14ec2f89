from datetime import datetime

import sizes
from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import Work

work = Work("chain")

with DAG("chain", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    last = PythonOperator(task_id="gate", python_callable=work.gate)
    for number in range(sizes.chain):
        last = last >> PythonOperator(task_id=f"t{number}", python_callable=work.stamp, op_args=[f"t{number}"])
