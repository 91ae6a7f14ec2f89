from datetime import datetime

from airflow import DAG

dag = DAG("february_30", schedule_interval="0 0 30 2 *", start_date=datetime(2024, 1, 1))  # expect: never-fires
