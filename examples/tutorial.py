"""Extract, transform, load: three tasks that hand values on, once a day."""

import pendulum
from airflow.sdk import dag, task


@dag(
    schedule="@daily",
    start_date=pendulum.datetime(2025, 1, 1, tz="UTC"),
    catchup=False,
    is_paused_upon_creation=False,
)
def tutorial():
    @task
    def extract():
        return {"tea": 12.5, "coffee": 30.0, "cake": 7.5}

    @task
    def total(orders):
        return sum(orders.values())

    @task
    def load(amount, ds=None):
        print(f"Sales on {ds}: {amount:.2f}")

    load(total(extract()))


tutorial()
