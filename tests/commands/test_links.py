"""What is recorded of the sensors and triggers between DAGs."""

from tradewind.model.links import TaskLink

_LINKED = """
from datetime import datetime, timedelta
from airflow import DAG
from airflow.operators.trigger_dagrun import TriggerDagRunOperator as Trigger
from airflow.sensors.external_task import ExternalTaskSensor as Sensor

class OwnDates(Sensor):
    def _get_dttm_filter(self, context):
        return []

with DAG("d", schedule_interval=None, start_date=datetime(2024, 1, 1)):
    Sensor(task_id="offset", external_dag_id="up", external_task_id="t", execution_delta=timedelta(hours=1))
    Sensor(task_id="function", external_dag_id="up", external_task_group_id="g", execution_date_fn=lambda date: date)
    Sensor(task_id="template", external_dag_id="{{ params.x }}", external_task_ids=["{{ params.y }}"])
    OwnDates(task_id="subclass", external_dag_id="up")
    Sensor.partial(task_id="mapped", external_dag_id="up").expand(external_task_id=["a", "b"])
    Trigger(task_id="now", trigger_dag_id="down")
    Trigger(task_id="dated", trigger_dag_id="down", execution_date="{{ ds }}")
"""


def test_sensors_and_triggers_are_recorded_and_drawn(home):
    home.write("linked.py", _LINKED)
    drawn = home.run("dags", "show-dependencies").stdout
    assert '"up" -> "d" [label="sensor: offset"]' in drawn and '"d" -> "down" [label="trigger: now"]' in drawn
    with home.store.read() as transaction:
        [(_, spec)] = transaction.dags.with_specs()
    assert {task.task_id: task.link for task in spec.tasks} == {
        "offset": TaskLink(kind="sensor", dag_id="up", task_ids=("t",), offset_seconds=3600),
        "function": TaskLink(kind="sensor", dag_id="up", group_id="g", date="computed"),
        "template": TaskLink(kind="sensor", task_ids=None),
        "subclass": TaskLink(kind="sensor", dag_id="up", date="computed"),
        "mapped": TaskLink(kind="sensor", dag_id="up", task_ids=None, date="computed"),
        "now": TaskLink(kind="trigger", dag_id="down", date="now"),
        "dated": TaskLink(kind="trigger", dag_id="down", date="templated"),
    }
