from datetime import datetime, timedelta

import pendulum
from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.utils.dates import days_ago

from common import defaults
from common.defaults import FIXED

YESTERDAY = datetime.combine(datetime.today() - timedelta(1), datetime.min.time())
DAILY = {"schedule_interval": "@daily", "catchup": False}
args = dict(owner="data", start_date=days_ago(2))  # expect: moving-start-date
later = {"owner": "data"}
later["start_date"] = pendulum.today("UTC").add(days=-1)  # expect: moving-start-date


def make(dag_id, start):
    return DAG(dag_id, start_date=start, **DAILY)  # expect: moving-start-date


now = DAG("now", start_date=datetime.now(), **DAILY)  # expect: moving-start-date
named = DAG("named", start_date=YESTERDAY, **DAILY)  # expect: moving-start-date
with DAG("by_args", default_args=args, **DAILY):
    BashOperator(task_id="t", bash_command="true")
with DAG("by_later", default_args=later, **DAILY):
    BashOperator(task_id="t", bash_command="true")
with DAG("imported", default_args=defaults.MOVING, **DAILY):
    BashOperator(task_id="t", bash_command="true")
made = make("made", pendulum.now())
manual = DAG("manual", start_date=datetime.utcnow(), schedule_interval=None)  # expect: moving-start-date
harmless = DAG("harmless", start_date=days_ago(2), schedule_interval=None)

with DAG("fixed", default_args=FIXED, params={"start_date": str(datetime.now())}, **DAILY):
    PythonOperator(task_id="t", python_callable=print, op_kwargs={"start_date": datetime.now()})

with DAG("task_start", default_args=FIXED, **DAILY):
    BashOperator(task_id="t", bash_command="true", start_date=datetime.now())  # expect: moving-start-date

old = DAG("old", schedule_interval="@daily", start_date=datetime(2020, 1, 1))  # expect: large-catchup
yearly = DAG("yearly", schedule_interval="@yearly", start_date=datetime(2020, 1, 1))
short = DAG("short", schedule_interval="@daily", start_date=datetime(2020, 1, 1), end_date=datetime(2020, 2, 1))

DAY, WEEK = {"schedule_interval": timedelta(days=1), "catchup": False}, timedelta(weeks=1)
seoul = DAG("midnight", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"), **DAY)  # expect: ignored-start-time
preset = DAG("preset", start_date=datetime(2024, 1, 1, 9, 30), **DAILY)  # expect: ignored-start-time
monday = DAG("monday", schedule_interval=WEEK, catchup=False, start_date=datetime(2024, 1, 1))  # expect: ignored-start-time
thursday = DAG("thursday", schedule_interval=WEEK, catchup=False, start_date=datetime(2024, 1, 4))
hourly = DAG("hourly", schedule_interval=timedelta(hours=1), catchup=False, start_date=datetime(2024, 1, 1, 9))
