from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.sensors.external_task import ExternalTaskSensor as Sensor

START = {"start_date": pendulum.datetime(2024, 1, 1), "catchup": False}
BERLIN = {"start_date": pendulum.datetime(2024, 1, 1, tz="Europe/Berlin"), "catchup": False}

at_six = DAG("at_six", schedule_interval="0 6 * * *", **START)
weekdays = DAG("weekdays", schedule_interval="30 7 * * 1-5", **START)
each_half_hour = DAG("each_half_hour", schedule_interval="*/30 * * * *", **START)
by_hand = DAG("by_hand", schedule_interval=None, **START)
berlin = DAG("berlin", schedule_interval="30 8 * * *", **BERLIN)

with DAG("waiting", schedule_interval="30 7 * * *", **START):
    Sensor(task_id="no_delta", external_dag_id="at_six")  # expect: sensor-misaligned
    Sensor(task_id="sign", external_dag_id="at_six", execution_delta=-timedelta(minutes=90))  # expect: sensor-misaligned
    Sensor(task_id="weekends", external_dag_id="weekdays")  # expect: sensor-misaligned
    Sensor(task_id="summer", external_dag_id="berlin")  # expect: sensor-misaligned
    Sensor(task_id="manual", external_dag_id="by_hand")  # expect: sensor-misaligned
    Sensor(task_id="right", external_dag_id="at_six", execution_delta=timedelta(minutes=90))
    Sensor(task_id="often", external_dag_id="each_half_hour")
    Sensor(task_id="computed", external_dag_id="at_six", execution_date_fn=lambda date: date.replace(hour=6, minute=0))
    Sensor(task_id="elsewhere", external_dag_id="in_another_folder")
