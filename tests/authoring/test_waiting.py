"""Deferring and rescheduling, from the side of the task's process."""

from contextlib import nullcontext
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from tests.authoring.harness import DAY
from tradewind import DAG, BaseOperator, BaseTrigger, TriggerEvent, task
from tradewind.authoring.exceptions import AirflowRescheduleException
from tradewind.authoring.triggers import StartTriggerArgs
from tradewind.authoring.xcom_json import from_json
from tradewind.config.keys import Cipher
from tradewind.config.settings import current_settings
from tradewind.model.deferrals import Awakening, Resumption


class Poll(BaseTrigger):
    def __init__(self, token):
        self.token = token

    def serialize(self):
        return f"{__name__}.Poll", {"token": self.token}


class Alarm(Poll):
    def timed_event(self):
        return DAY, TriggerEvent(DAY)


class Waits(BaseOperator):
    template_fields = ("token",)
    token = "{{ ds }}"
    trigger = Poll("hunter2222")

    def execute(self, context):
        self.defer(trigger=self.trigger, method_name="done", kwargs={"pair": (1, 2)}, timeout=timedelta(days=1))

    def done(self, context, event, pair=None):
        return repr([event, pair])


@pytest.fixture
def dag():
    current_settings().home.state.mkdir(parents=True, exist_ok=True)
    with DAG("d") as made:
        Waits(task_id="t", execution_timeout=timedelta(hours=1))
    return made


def unsealed(deferral):
    return from_json(Cipher(current_settings()).unseal(deferral.sealed_trigger_arguments))


def resumed(runtime, dag, resumption, waited=timedelta(0), **options):
    deferral = replace(runtime.execute(dag, "t").deferral, resumption=resumption)
    return runtime.execute(dag, "t", ti={"deferral": deferral, "started_at": datetime.now(UTC) - waited}, **options)


def test_a_deferral_is_sealed_and_ends_with_the_execution_timeout(runtime, dag):
    outcome = runtime.execute(dag, "t", ti={"started_at": DAY})
    assert (outcome.result, outcome.deferral.times_out_at) == ("deferred", DAY + timedelta(hours=1))
    assert "hunter2222" not in repr(outcome)
    assert unsealed(outcome.deferral) == {"token": "hunter2222"}


def test_a_trigger_that_only_waits_for_an_instant_needs_no_worker(runtime, dag):
    dag.get_task("t").trigger = Alarm(None)
    deferral = runtime.execute(dag, "t").deferral
    assert (deferral.fires_at, from_json(deferral.on_time.payload), deferral.sealed_trigger_arguments) == (DAY, DAY, "")


def test_resuming_gets_the_event_and_the_time_that_is_left(runtime, dag):
    limits = []
    event = TriggerEvent({"a": (1,)}).as_resumption()
    resumed(runtime, dag, event, timedelta(minutes=59), time_limit=lambda left: nullcontext(limits.append(left)))
    assert runtime.returned("t") == ["[{'a': (1,)}, (1, 2)]"]
    assert 0 < limits[0] <= 60


@pytest.mark.parametrize(
    ("kind", "hours", "reason"),
    [
        (Awakening.TIMED_OUT, 0, "TaskDeferralTimeout"),
        (Awakening.TIMED_OUT, 1, "AirflowTaskTimeout"),
        (Awakening.TRIGGER_FAILED, 0, "TaskDeferralError"),
    ],
)
def test_a_wait_that_ends_badly_fails_the_try(runtime, dag, kind, hours, reason):
    outcome = resumed(runtime, dag, Resumption(kind), timedelta(hours=hours))
    assert (outcome.result, outcome.reason.partition(":")[0]) == ("failed", reason)


def test_starting_from_a_trigger(runtime, dag):
    waits = dag.get_task("t")
    waits.start_from_trigger = True
    waits.start_trigger_args = StartTriggerArgs(f"{__name__}.Poll", "done", {"token": "{{ ds }}"})
    assert unsealed(runtime.execute(dag, "t").deferral) == {"token": "2024-03-01"}


def test_a_reschedule_calls_no_callback(runtime):
    called = []

    @task(on_success_callback=called.append, on_failure_callback=called.append)
    def poke(task_reschedule_count=None):
        raise AirflowRescheduleException(DAY + timedelta(days=task_reschedule_count))

    with DAG("d") as dag:
        poke()
    outcome = runtime.execute(dag, "poke", ti={"reschedules": 2})
    assert (outcome.result, outcome.poke_at, called) == ("rescheduled", DAY + timedelta(days=2), [])
