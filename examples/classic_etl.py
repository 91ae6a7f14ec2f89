"""An Airflow 2 file as it would be found in the wild: operators, templates, a retry and a clean-up."""

from datetime import datetime, timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator


def download(ti, ds):
    if ti.try_number == 1:
        raise ConnectionError("this example fails once on purpose, to show a retry")
    return f"orders-{ds}.csv"


with DAG(
    "classic_etl",
    schedule_interval="30 6 * * *",
    start_date=datetime(2025, 1, 1),
    catchup=False,
    is_paused_upon_creation=False,
    default_args={"retries": 1, "retry_delay": timedelta(seconds=2)},
):
    fetch = PythonOperator(task_id="download", python_callable=download)
    load = BashOperator(task_id="load", bash_command="echo loading {{ ti.xcom_pull('download') }}")
    clean_up = BashOperator(task_id="clean_up", bash_command="echo done with {{ ds }}", trigger_rule="all_done")

    fetch >> load >> clean_up
