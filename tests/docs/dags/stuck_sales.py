"""The DAG that docs/troubleshooting.md asks about."""
import pendulum
from airflow import DAG
from airflow.operators.bash import BashOperator

START = pendulum.datetime(2024, 1, 1)

with DAG("sales", schedule_interval="@daily", start_date=START, max_active_runs=1, is_paused_upon_creation=False):
    load = BashOperator(task_id="load", bash_command="exit 3", depends_on_past=True)
    load >> BashOperator(task_id="publish", bash_command="true")
