from datetime import UTC, datetime, timedelta
from decimal import Decimal

from airflow import DAG
from airflow.decorators import task
from airflow.operators.empty import EmptyOperator
from airflow.sensors.date_time import DateTimeSensorAsync
from airflow.sensors.external_task import ExternalTaskSensor
from era import END, START, Dataset

ORDERS, PRICES = Dataset("s3://shop/orders"), Dataset("s3://shop/prices")

with DAG("etl", schedule=None, start_date=START):

    @task(retries=1, retry_delay=timedelta(0), outlets=[ORDERS], pool="warehouse")
    def extract(ti=None):
        print(f"this is try {ti.try_number}")
        if ti.try_number == 1:
            raise RuntimeError("the first try fails")
        ti.xcom_push("rich", {"at": datetime(2024, 1, 2, 3, tzinfo=UTC), "sum": Decimal("1.5"), "pair": (1, "é")})
        ti.xcom_push("text", '"quoted" 7')
        ti.xcom_push("digits", "7")
        return [3, 4]

    @task
    def double(number):
        print(f"doubling {number}")
        return number * 2

    double.expand(number=extract())
    task.branch(lambda: "left", task_id="choose")() >> [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]

with DAG("pricing", schedule=None, start_date=START):
    task(lambda: None, task_id="publish", outlets=[PRICES])()

with DAG("on_orders", schedule=[ORDERS], start_date=START):
    EmptyOperator(task_id="only")

with DAG("on_both", schedule=[ORDERS, PRICES], start_date=START):
    EmptyOperator(task_id="only")

with DAG("waiting", schedule=None, start_date=START):
    wait = DateTimeSensorAsync(task_id="wait", target_time="2099-01-01T00:00:00+00:00")
    EmptyOperator(task_id="before") >> wait >> EmptyOperator(task_id="after")

with DAG("follower", schedule="@daily", start_date=START, end_date=END):
    ExternalTaskSensor(task_id="wait", external_dag_id="daily")
