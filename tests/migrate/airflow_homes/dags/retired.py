"""Deleted before the home is kept."""

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from era import START

with DAG("retired", schedule="@once", start_date=START):
    EmptyOperator(task_id="old") >> EmptyOperator(task_id="older")
