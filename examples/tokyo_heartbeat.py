"""A native DAG: each run is dated at its tick, and its dates are in the DAG's own zone."""

import pendulum

from tradewind import dag, task


@dag(
    schedule="* * * * *",
    start_date=pendulum.datetime(2025, 1, 1, tz="Asia/Tokyo"),
    is_paused_upon_creation=False,
)
def tokyo_heartbeat():
    @task
    def beat(logical_date=None):
        print(f"It is {logical_date:%H:%M} in Tokyo.")

    beat()


tokyo_heartbeat()
