from datetime import datetime

import pandas  # noqa: F401
import sizes
from airflow import DAG
from airflow.operators.python import PythonOperator
from stamps import Work

work = Work("with_pandas")

with DAG("with_pandas", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    last = PythonOperator(task_id="gate", python_callable=work.gate)
    for number in range(sizes.library_chain):
        last = last >> PythonOperator(task_id=f"t{number}", python_callable=work.stamp, op_args=[f"t{number}"])
