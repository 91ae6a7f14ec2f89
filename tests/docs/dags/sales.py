"""The DAGs that several pages speak of."""
import pendulum
from airflow import DAG, Dataset
from airflow.operators.bash import BashOperator

START, SALES = pendulum.datetime(2024, 1, 1, tz="Europe/Berlin"), Dataset("sales")

with DAG("sales", schedule_interval="0 6 * * *", start_date=START, catchup=False):
    loads = [BashOperator(task_id=f"load_{region}", bash_command="true") for region in ("eu", "us", "asia")]
    loads >> BashOperator(task_id="publish", bash_command="true", outlets=[SALES])

with DAG("report", schedule=[SALES], start_date=START):
    BashOperator(task_id="send", bash_command="true")
