from datetime import date, datetime

import pendulum
from airflow import DAG, settings
from airflow.configuration import conf
from airflow.operators.python import PythonOperator
from airflow.utils import timezone

TIMEZONE = pendulum.timezone("Asia/Tokyo")


def careless(logical_date):
    print(logical_date.astimezone(settings.TIMEZONE))  # expect: installation-zone
    print(conf.get("core", "default_timezone"))  # expect: installation-zone
    print(timezone.make_naive(logical_date))  # expect: installation-zone
    print(logical_date.astimezone())  # expect: installation-zone
    print(date.today())  # expect: installation-zone
    print(datetime.now().strftime("%Y-%m-%d"))  # expect: installation-zone


def careful(logical_date):
    began = datetime.now()
    print(logical_date.astimezone(TIMEZONE), datetime.now(TIMEZONE).date(), datetime.now() - began)


def at_home(logical_date):
    print(logical_date.astimezone(settings.TIMEZONE), date.today())


with DAG("tokyo", schedule_interval="@daily", start_date=datetime(2024, 1, 1, tzinfo=TIMEZONE), catchup=False):
    PythonOperator(task_id="careless", python_callable=careless)
    PythonOperator(task_id="careful", python_callable=careful)

with DAG("at_home", schedule_interval="@daily", start_date=datetime(2024, 1, 1), catchup=False):
    PythonOperator(task_id="t", python_callable=at_home)
