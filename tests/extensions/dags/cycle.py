from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("cycle", schedule=None):
    first, second = EmptyOperator(task_id="first"), EmptyOperator(task_id="second")
    first >> second >> first
