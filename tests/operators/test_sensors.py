from datetime import UTC, datetime, time, timedelta
from types import SimpleNamespace

import pendulum
import pytest
import time_machine

from tradewind.authoring.base_operator import TRIGGER_FAIL_REPR, TRIGGER_TIMEOUT
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import (
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    InvalidArgument,
    TaskDeferralError,
    TaskDeferred,
)
from tradewind.authoring.triggers import TaskSuccessEvent, TriggerEvent
from tradewind.operators.sensors.base import BaseSensorOperator, poke_mode_only
from tradewind.operators.sensors.clock import (
    DateTimeSensorAsync,
    DayOfWeekSensor,
    TimeDeltaSensor,
    TimeSensor,
    WaitSensor,
)
from tradewind.operators.sensors.files import FileSensor
from tradewind.operators.sensors.python import PythonSensor
from tradewind.operators.triggers.files import DirectoryFileDeleteTrigger, FileDeleteTrigger
from tradewind.operators.triggers.temporal import DateTimeTrigger, TimeDeltaTrigger
from tradewind.operators.triggers.testing import FailureTrigger, SuccessTrigger

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


class Never(BaseSensorOperator):
    def poke(self, context):
        return False


@pytest.fixture
def clock():
    with time_machine.travel(NOON, tick=False) as traveller:
        yield traveller


def poked_since(moment, reschedules=0):
    return {"ti": SimpleNamespace(first_poked_at=moment), "task_reschedule_count": reschedules}


def pause_of(sensor, context):
    with pytest.raises(AirflowRescheduleException) as raised:
        sensor.execute(context)
    return (raised.value.reschedule_date - datetime.now(UTC)).total_seconds()


def deferral_of(sensor, context=None):
    with pytest.raises(TaskDeferred) as raised:
        sensor.execute(context or {})
    return raised.value


def test_a_rescheduled_sensor_counts_its_timeout_from_the_first_poke(clock):
    sensor = Never(task_id="s", mode="reschedule", poke_interval=timedelta(minutes=1), timeout=600)
    assert pause_of(sensor, poked_since(NOON - timedelta(seconds=599))) == 60
    with pytest.raises(AirflowSensorTimeout):
        sensor.execute(poked_since(NOON - timedelta(seconds=601)))


def test_a_sensor_that_keeps_its_process_logs_each_wait(caplog):
    answers = iter([False, False, True])
    with caplog.at_level("INFO"):
        PythonSensor(task_id="s", python_callable=lambda: next(answers), poke_interval=0, timeout=600).execute({})
    assert caplog.messages == ["Not there yet. It looks again in 0 seconds, and gives up after 600."] * 2


def test_backoff_doubles_up_to_max_wait_and_the_timeout(clock):
    sensor = Never(
        task_id="s", mode="reschedule", poke_interval=10, exponential_backoff=True, max_wait=300, timeout=900
    )
    for reschedules, least in enumerate([5, 10, 20, 40]):
        assert least <= pause_of(sensor, poked_since(NOON, reschedules)) < 2 * least
    assert pause_of(sensor, poked_since(NOON, 5000)) == 300
    assert pause_of(sensor, poked_since(NOON - timedelta(seconds=880), 5000)) == 20


@pytest.mark.parametrize(
    ("error", "options", "ending"),
    [
        (TRIGGER_TIMEOUT, {}, AirflowSensorTimeout),
        (TRIGGER_TIMEOUT, {"soft_fail": True}, AirflowSkipException),
        ("Trigger failure", {}, TaskDeferralError),
        ("Trigger failure", {"never_fail": True}, AirflowSkipException),
    ],
)
def test_a_deferral_that_ends_badly(error, options, ending):
    with pytest.raises(ending):
        Never(task_id="s", **options).resume_execution(TRIGGER_FAIL_REPR, {"error": error}, {})


def test_a_wait_for_a_date_times_out_only_if_the_file_says_so(clock):
    far = NOON + timedelta(days=30)
    unlimited = deferral_of(DateTimeSensorAsync(task_id="s", target_time=far))
    assert (unlimited.timeout, unlimited.trigger.timed_event()) == (None, (far, TriggerEvent(far)))
    assert deferral_of(DateTimeSensorAsync(task_id="s", target_time=far, timeout=5)).timeout == timedelta(seconds=5)


def test_settings_give_the_defaults(configure, clock):
    configure(operators__default_deferrable="True", sensors__default_timeout="12")
    sensor = WaitSensor(task_id="s", time_to_wait=2, end_from_trigger=True)
    assert sensor.timeout == 12
    assert deferral_of(sensor).trigger.timed_event() == (NOON + timedelta(minutes=2), TaskSuccessEvent())
    assert not WaitSensor(task_id="s", time_to_wait=2, deferrable=False).deferrable


def test_a_time_of_day_is_not_missed_between_pokes_on_either_side_of_midnight(clock):
    dag = DAG("d", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"))
    sensor = TimeSensor(task_id="s", dag=dag, target_time=time(23, 55), mode="reschedule", poke_interval=4 * 3600)
    assert pause_of(sensor, poked_since(None)) == 4 * 3600
    clock.shift(timedelta(hours=4))
    assert sensor.execute(poked_since(NOON, 1)) is None


def test_a_delta_counts_from_when_a_run_with_no_interval_was_due(clock):
    sensor = TimeDeltaSensor(task_id="s", delta=timedelta(hours=1), deferrable=True)
    trigger = deferral_of(sensor, {"dag_run": SimpleNamespace(run_after=NOON)}).trigger
    assert trigger.moment == NOON + timedelta(hours=1)


def test_a_time_trigger_keeps_its_moment_when_it_is_made_again(clock, first_event):
    trigger = TimeDeltaTrigger(timedelta(hours=1))
    clock.shift(timedelta(minutes=30))
    assert first_event(trigger, lambda: clock.shift(timedelta(minutes=30))).payload == NOON + timedelta(hours=1)


def test_a_time_trigger_with_its_own_run_is_left_to_run():
    class Own(DateTimeTrigger):
        async def run(self):
            yield TriggerEvent("own")

    assert Own(NOON).timed_event() is None


def test_a_deferred_file_sensor_waits_for_a_file_and_not_an_empty_folder(tmp_path, monkeypatch, first_event):
    monkeypatch.setenv("AIRFLOW_CONN_DROP", f'{{"conn_type": "fs", "extra": {{"path": "{tmp_path}"}}}}')
    (tmp_path / "batch-1").mkdir()
    deferral = deferral_of(FileSensor(task_id="s", fs_conn_id="drop", filepath="batch-*", deferrable=True, timeout=9))
    assert deferral.timeout == timedelta(seconds=9)
    assert first_event(deferral.trigger, (tmp_path / "batch-1" / "a.csv").touch).payload is True


def test_the_deleting_triggers_take_their_file(tmp_path, first_event):
    path = tmp_path / "flag"
    assert first_event(FileDeleteTrigger(str(path)), path.touch).payload is True
    in_folder = DirectoryFileDeleteTrigger(directory=str(tmp_path), filename="flag")
    assert first_event(in_folder, path.touch).payload == {"filepath": str(path)}
    assert not path.exists()


def test_the_triggers_for_tests(first_event):
    assert first_event(SuccessTrigger()).payload is True
    with pytest.raises(ValueError, match="on purpose"):
        first_event(FailureTrigger())


@pytest.mark.parametrize(
    ("sensor", "arguments", "message"),
    [
        (Never, {"mode": "wait"}, "poke, reschedule"),
        (Never, {"poke_interval": -1}, "poke_interval"),
        (Never, {"timeout": "60"}, "timeout"),
        (Never, {"soft_fail": True, "never_fail": True}, "Keep one"),
        (poke_mode_only(type("Stateful", (Never,), {})), {"mode": "reschedule"}, "only with mode='poke'"),
        (DayOfWeekSensor, {"week_day": "Fryday"}, "Did you mean 'FRIDAY'"),
        (TimeSensor, {"target_time": "09:00"}, "must be a time"),
    ],
)
def test_bad_arguments_are_named(sensor, arguments, message):
    with pytest.raises(InvalidArgument, match=message):
        sensor(task_id="s", **arguments)
