import os
from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.models import BaseOperator, Variable
from sales import Echo, NoSundays


def note(line):
    with open(os.environ["NOTES"], "a") as file:
        print(line, file=file)


class Waits(BaseOperator):
    def execute(self, context):
        self.defer(trigger=Echo("back"), method_name="resume")

    def resume(self, context, event):
        note(f"resumed: {event}")


with DAG(
    "everything",
    schedule=NoSundays("0 6 * * *", "UTC"),
    start_date=datetime(2024, 3, 1),
    end_date=datetime(2024, 3, 5, 12),
    catchup=True,
):

    @task
    def facts(word, task=None, dag_run=None, data_interval_start=None, data_interval_end=None):
        note(f"macro: {word}")
        note(f"policy: {task.queue} {os.environ.get('AIRFLOW_CTX_CLUSTER')}")
        note(f"given: {dag_run.conf} {Variable.get('colour', None)}")
        note(f"interval: {data_interval_start.isoformat()} {data_interval_end.isoformat()}")
        return [1, 2]

    @task
    def double(number, task=None):
        note(f"mapped: {number} {task.queue}")
        return 2 * number

    @task(retries=1, retry_delay=timedelta(0), on_retry_callback=lambda context: note("retry callback"))
    def flaky(numbers, ti=None):
        assert ti.try_number == 2
        note(f"sum: {sum(numbers)}")

    @task.sensor(poke_interval=0.01)
    def sensor():
        return True

    @task
    def marked():
        note("marked ran")

    @task(on_failure_callback=lambda context: note("failure callback"))
    def fails():
        raise ValueError

    @task
    def blocked():
        pass

    flaky(double.expand(number=facts("{{ macros.sales.shout('hi') }}"))) >> Waits(task_id="waits") >> sensor()
    marked() >> fails() >> blocked()
