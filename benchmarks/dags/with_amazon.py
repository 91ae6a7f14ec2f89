from datetime import datetime

import sizes
from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.operators.s3 import S3ListOperator
from stamps import Work

work = Work("with_amazon")

with DAG("with_amazon", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    last = PythonOperator(task_id="gate", python_callable=work.gate)
    for number in range(sizes.library_chain):
        last = last >> PythonOperator(task_id=f"t{number}", python_callable=work.stamp, op_args=[f"t{number}"])

# Built at each execution, as in a user's file, and never run: nothing is sent to Amazon.
hook = S3Hook(aws_conn_id=None)
with DAG("never_run", schedule=None, start_date=datetime(2024, 1, 1)):
    S3ListOperator(task_id="list", bucket="benchmark")
