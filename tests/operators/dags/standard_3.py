"""Where Airflow 3's standard operators differ from Airflow 2's. See ../record.py."""

from datetime import datetime, time

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.latest_only import LatestOnlyOperator
from airflow.providers.standard.operators.python import BranchPythonOperator, ShortCircuitOperator
from airflow.providers.standard.sensors.time import TimeSensor
from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor, WaitSensor
from airflow.sdk import DAG, PokeReturnValue, task

with DAG("standard_3", schedule="@daily", start_date=datetime(2024, 1, 1)) as dag:
    BranchPythonOperator(task_id="branch", python_callable=lambda: "a") >> [
        EmptyOperator(task_id="a"),
        EmptyOperator(task_id="b"),
    ]
    BranchPythonOperator(task_id="branch_skips_none", python_callable=lambda: "c") >> EmptyOperator(task_id="c")
    ShortCircuitOperator(task_id="closed", python_callable=lambda: 0) >> EmptyOperator(task_id="after_closed")
    ShortCircuitOperator(task_id="open", python_callable=lambda: 5) >> EmptyOperator(task_id="after_open")
    LatestOnlyOperator(task_id="latest") >> EmptyOperator(task_id="after_latest")
    TimeSensor(task_id="time_of_day", target_time=time(0))
    TimeDeltaSensor(task_id="minutes", delta="{{ 2 + 3 }}", deferrable=True)
    WaitSensor(task_id="wait", time_to_wait="{{ 0 }}")

    @task.sensor(poke_interval=0)
    def ready(number, ds=None):
        return PokeReturnValue(True, {"number": number, "ds": ds})

    ready(1), ready(2)
