from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

# Not paused, and never due.
with DAG("ORDINARY", schedule="0 3 * * *", start_date=datetime(2099, 1, 1), is_paused_upon_creation=False):
    extract = BashOperator(task_id="extract", bash_command="echo {{ ds }}")
    extract >> [PythonOperator(task_id=f"load_{number}", python_callable=lambda: None) for number in range(4)]
