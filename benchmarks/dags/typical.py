from datetime import timedelta

import pendulum
from airflow.decorators import dag, task
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from stamps import Work

work = Work("typical")


@dag(
    schedule=None,
    start_date=pendulum.datetime(2024, 1, 1, tz="UTC"),
    default_args={"retries": 1, "retry_delay": timedelta(minutes=5)},
    is_paused_upon_creation=False,
)
def typical():
    @task
    def extract(number, ds=None):
        work.stamp(f"t{number}")
        return {"day": ds, "limit": Variable.get("limit", 1)}

    @task
    def load(rows):
        print(rows)

    for number in range(10):
        load(extract(number)) >> BashOperator(task_id=f"report_{number}", bash_command="echo {{ ds }}")


typical()
