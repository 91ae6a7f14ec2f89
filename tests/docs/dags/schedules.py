"""The DAGs that docs/scheduling.md explains."""
import pendulum

import airflow
import tradewind
from tradewind.schedules import cron

first_cron = airflow.DAG("first_cron", schedule_interval="30 9 * * *", start_date=pendulum.datetime(2023, 10, 4))
payday = tradewind.DAG(
    "payday",
    schedule=cron("0 9 25 * *", tz="Asia/Seoul").rolled("previous", holidays="KR"),
    start_date=pendulum.datetime(2025, 1, 1, tz="Asia/Seoul"),
)
