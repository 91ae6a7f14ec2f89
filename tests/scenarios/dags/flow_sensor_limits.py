"""A timeout is not retried, and is a skip with soft_fail even when deferred; a delta counts from the interval's end."""
# runs: flow_sensor_limits 1
# runs: flow_sensor_limits_delta 1
# then: dags trigger flow_sensor_limits_delta -r by_hand -e 2024-01-02T00:10:00+00:00

from datetime import datetime, timedelta

from airflow import DAG
from airflow.sensors.base import BaseSensorOperator
from airflow.sensors.python import PythonSensor
from airflow.sensors.time_delta import TimeDeltaSensor
from airflow.triggers.temporal import TimeDeltaTrigger
from scenario_notes import recorder

note = recorder(__file__)


class WaitsTooLong(BaseSensorOperator):
    def execute(self, context):
        trigger = TimeDeltaTrigger(timedelta(days=1))
        self.defer(trigger=trigger, method_name="resume", timeout=timedelta(seconds=self.timeout))

    def resume(self, context, event):
        note("resumed")


def never(ti):
    if ti.try_number > 1:
        note("was retried")


with DAG("flow_sensor_limits", schedule="@once", start_date=datetime(2024, 1, 1)):
    PythonSensor(task_id="never", python_callable=never, timeout=1, poke_interval=1, retries=2, retry_delay=0)
    WaitsTooLong(task_id="soft", timeout=1, soft_fail=True)
    WaitsTooLong(task_id="hard", timeout=1)

# Its only scheduled date would lie past its end, so the one run is the manual one.
with DAG(
    "flow_sensor_limits_delta",
    schedule="@daily",
    start_date=datetime(2024, 1, 2, 0, 5),
    end_date=datetime(2024, 1, 2, 1),
):
    TimeDeltaSensor(task_id="five_minutes", delta=timedelta(minutes=5), timeout=0)
