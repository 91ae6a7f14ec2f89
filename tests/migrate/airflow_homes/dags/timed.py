from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.timetables.trigger import CronTriggerTimetable
from era import END, START

SCHEDULES = {
    "daily": "0 0 * * *",
    "delta": timedelta(hours=18),
    "ticks": CronTriggerTimetable("30 6 * * *", timezone="UTC"),
    "once": "@once",
    "resting": "@daily",
}
for dag_id, schedule in SCHEDULES.items():
    with DAG(dag_id, schedule=schedule, start_date=START, end_date=END):
        EmptyOperator(task_id="first") >> EmptyOperator(task_id="second")

with DAG("seoul", schedule="0 2 * * *", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"), end_date=END):
    EmptyOperator(task_id="only")

with DAG("latest", schedule="@yearly", start_date=pendulum.datetime(2020, 1, 1), catchup=False):
    EmptyOperator(task_id="only")
