from datetime import datetime, timedelta

from airflow import DAG


def daily(dag_id, **more):
    return DAG(dag_id, schedule_interval="0 0 * * *", catchup=False, **more)


moving = daily("from_factory", start_date=datetime.now() - timedelta(days=3))  # expect: moving-start-date
