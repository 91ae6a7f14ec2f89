"""Cases of the standard operators that need no scheduler. See ../record.py."""

import os
import sys
from datetime import datetime, time, timedelta

import pendulum

from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.operators.branch import BaseBranchOperator
from airflow.operators.datetime import BranchDateTimeOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import ExternalPythonOperator, ShortCircuitOperator
from airflow.operators.smooth import SmoothOperator
from airflow.operators.weekday import BranchDayOfWeekOperator
from airflow.sensors.base import BaseSensorOperator, PokeReturnValue
from airflow.sensors.bash import BashSensor
from airflow.sensors.date_time import DateTimeSensor
from airflow.sensors.filesystem import FileSensor
from airflow.sensors.python import PythonSensor
from airflow.sensors.time_delta import TimeDeltaSensor, TimeDeltaSensorAsync
from airflow.sensors.time_sensor import TimeSensor
from airflow.sensors.weekday import DayOfWeekSensor
from airflow.utils.weekday import WeekDay

HERE = os.path.dirname(__file__)


class Answers(BaseSensorOperator):
    def __init__(self, answers, **kwargs):
        super().__init__(**kwargs)
        self.answers = answers

    def poke(self, context):
        answer = self.answers.pop(0)
        if isinstance(answer, Exception):
            raise answer
        return answer


class Second(BaseBranchOperator):
    def choose_branch(self, context):
        return ["own_branch.no"]


def fork(operator, task_id, **arguments):
    yes, no = EmptyOperator(task_id=f"{task_id}.yes"), EmptyOperator(task_id=f"{task_id}.no")
    if operator is not Second:
        arguments |= {"follow_task_ids_if_true": yes.task_id, "follow_task_ids_if_false": no.task_id}
    operator(task_id=task_id, **arguments) >> [yes, no]


def describe(first, second, ds, logical_date, params, templates_dict=None):
    import os

    return [first, second, ds, type(logical_date).__name__, logical_date.isoformat(), params["limit"], templates_dict,
            virtualenv_string_args, os.environ.get("GREETING")]  # noqa: F821


def leave(code):
    import sys

    sys.exit(code)


def skip():
    from airflow.exceptions import AirflowSkipException

    raise AirflowSkipException


def reads_a_global():
    return HERE


with DAG(
    "standard_2",
    schedule="@daily",
    start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"),
    params={"limit": 3},
    default_args={"poke_interval": 0},
) as dag:
    Answers(task_id="error", answers=[ValueError()])
    Answers(task_id="error_soft", answers=[ValueError()], soft_fail=True)
    Answers(task_id="error_never", answers=[ValueError()], never_fail=True)
    Answers(task_id="error_silent", answers=[ValueError(), PokeReturnValue(True, 7)], silent_fail=True)
    Answers(task_id="fatal_soft", answers=[AirflowFailException()], soft_fail=True)
    Answers(task_id="fatal_never", answers=[AirflowFailException()], never_fail=True)
    Answers(task_id="fatal_silent", answers=[AirflowFailException(), True], silent_fail=True)
    Answers(task_id="skip_silent", answers=[AirflowSkipException(), True], silent_fail=True)
    Answers(task_id="timeout_never", answers=[False], timeout=0, never_fail=True)
    Answers(task_id="timeout_as_timedelta", answers=[False], timeout=timedelta(0), soft_fail=True)
    Answers(task_id="value_before_done", answers=[PokeReturnValue(False, 1), "true, but no result"])
    PythonSensor(
        task_id="python",
        python_callable=lambda day, ds, templates_dict: PokeReturnValue(True, [day, ds, templates_dict]),
        op_args=["{{ ds_nodash }}"],
        templates_dict={"limit": "{{ params.limit }}"},
    )
    BashSensor(task_id="bash_env", bash_command='test "$DAY" = 2024-03-01 -a -z "$HOME"', env={"DAY": "{{ ds }}"})
    BashSensor(task_id="bash_retry_code", bash_command="exit 3", retry_exit_code=3, timeout=0, silent_fail=True)
    BashSensor(task_id="bash_other_code", bash_command="exit 4", retry_exit_code=3, never_fail=True)
    FileSensor(task_id="file_folder", filepath=HERE)
    FileSensor(task_id="file_recursive", filepath=f"{HERE}/**/standard_?.py", recursive=True)
    FileSensor(task_id="file_not_recursive", filepath=f"{HERE}/**/standard_?.py", timeout=0)
    FileSensor(task_id="file_there_already", filepath=__file__, deferrable=True)
    FileSensor(task_id="file_no_connection", filepath=__file__, fs_conn_id="absent")
    DateTimeSensor(task_id="date_past", target_time=datetime(2020, 1, 1))
    DateTimeSensor(task_id="date_future", target_time="2999-01-01", timeout=0)
    TimeSensor(task_id="time_of_day", target_time=time(0))
    TimeDeltaSensor(task_id="delta_future", delta=timedelta(days=36500), timeout=0)
    TimeDeltaSensorAsync(task_id="delta_past", delta=timedelta(hours=1))
    DayOfWeekSensor(task_id="friday", week_day="friday", use_task_logical_date=True, timeout=0)
    DayOfWeekSensor(task_id="weekend", week_day=[WeekDay.SATURDAY, "Sunday"], use_task_execution_day=True, timeout=0)
    SmoothOperator(task_id="smooth")

    # The run is dated Friday 03:00 in UTC, which is noon in the DAG's zone.
    fork(Second, "own_branch")
    fork(BranchDayOfWeekOperator, "day", week_day="Friday", use_task_logical_date=True)
    fork(BranchDayOfWeekOperator, "any_day", week_day=list(WeekDay))
    for name, lower, upper in [
        ("zone", time(11), time(13)),
        ("not_utc", time(2), time(4)),
        ("ends_count", time(12), time(12)),
        ("from_only", time(13), None),
        ("until_only", None, datetime(2024, 3, 1, 12, 30)),
        ("past_midnight", time(11), time(1)),
        ("dates_reversed", datetime(2024, 3, 1, 11), datetime(2024, 3, 1, 10)),
    ]:
        fork(BranchDateTimeOperator, name, target_lower=lower, target_upper=upper, use_task_logical_date=True)
    ShortCircuitOperator(task_id="gate", python_callable=lambda: 0) >> EmptyOperator(task_id="gate.after")

    ExternalPythonOperator(
        task_id="external",
        python=sys.executable,
        python_callable=describe,
        op_args=["{{ ds_nodash }}"],
        op_kwargs={"second": {"a": [1]}},
        templates_dict={"limit": "{{ params.limit }}"},
        string_args=["x", 2],
        env_vars={"GREETING": "hello"},
        serializer="dill",
    )
    for name, function, arguments in [
        ("exit_skips", leave, {"op_args": [7], "skip_on_exit_code": [7, 8]}),
        ("exit_fails", leave, {"op_args": [99]}),
        ("skip_is_an_error", skip, {}),
        ("globals_are_not_there", reads_a_global, {}),
    ]:
        ExternalPythonOperator(task_id=name, python=sys.executable, python_callable=function, expect_airflow=False, **arguments)
    ExternalPythonOperator(task_id="relative_python", python="python3", python_callable=leave, op_args=[0])

    @task.external_python(python=sys.executable, expect_airflow=False, multiple_outputs=True)
    def decorated(number: "Unknown"):  # noqa: F821
        text = """
        indented
        """
        return {"doubled": number * 2, "text": text}

    @task.branch_external_python(python=sys.executable, expect_airflow=False)
    def choose(doubled):
        return f"chose_{doubled}"

    choose(decorated(2)["doubled"]) >> [EmptyOperator(task_id="chose_4"), EmptyOperator(task_id="chose_5")]
