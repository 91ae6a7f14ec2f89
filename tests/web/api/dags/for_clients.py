"""Each version's client has DAGs of its own."""

from datetime import datetime, timedelta

from airflow import DAG, Dataset
from airflow.datasets import DatasetAlias
from airflow.decorators import task
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator

START = datetime(2024, 1, 1)

for version in ("v1", "v2"):
    report = Dataset(f"s3://reports/{version}")
    with DAG(f"flow_{version}", schedule_interval=None, start_date=START, tags=[version], params={"who": "all"}):

        @task(outlets=[report, DatasetAlias("reports")])
        def greet(params=None, ti=None):
            print(f"hello {params['who']}, it's \"try\" {ti.try_number} 안녕")
            return {"rows": 3}

        @task
        def double(number):
            return 2 * number

        greet() >> double.expand(number=[1, 2])

    with DAG(f"reader_{version}", schedule=[report], start_date=START, is_paused_upon_creation=False):
        EmptyOperator(task_id="read")

    with DAG(f"blocked_{version}", schedule_interval=None, start_date=START, is_paused_upon_creation=False):
        call = BashOperator(task_id="call", bash_command="curl -u {{ var.value.api_secret_" + version + " }} {{ ds }}")
        BashOperator(task_id="fail", bash_command="exit 1") >> call

with DAG("daily", schedule_interval=timedelta(days=1), start_date=START, dagrun_timeout=timedelta(hours=1)):
    EmptyOperator(task_id="nothing")

with DAG("waiting", schedule_interval="0 6 * * *", start_date=START):
    BashOperator(task_id="wait", bash_command="sleep 600")
