import sys
from datetime import timedelta

import pytest

from tests.authoring.harness import DAY, instance_of, run_of
from tradewind import (
    DAG,
    AirflowFailException,
    AsyncCallback,
    BaseNotifier,
    DeadlineAlert,
    DeadlineReference,
    EmptyOperator,
    Param,
    SyncCallback,
    task,
)
from tradewind.authoring.callbacks import run_callback
from tradewind.authoring.specs import describe
from tradewind.model.callbacks import Callback, Occasion
from tradewind.model.dag_spec import DeadlineSpec
from tradewind.model.states import TaskState


class Message(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, text, sent, **kwargs):
        super().__init__(**kwargs)
        self.text, self.sent = text, sent

    def notify(self, context):
        self.sent.append(self.text)


def fire(dag, occasion, ti=None, **details):
    run = run_of(dag)
    callback = Callback(id="1", occasion=occasion, dag_id="d", run_id=run.run_id, fileloc="", created_at=DAY, **details)
    run_callback(dag, callback, run, ti)


@pytest.mark.parametrize(
    ("error", "max_tries", "expected"),
    [
        (ValueError, 1, "retry up_for_retry"),
        (ValueError, 0, "failure failed"),
        (AirflowFailException, 1, "failure failed"),
    ],
)
def test_callbacks_wait_until_the_outcome_has_been_reported(runtime, error, max_tries, expected):
    sent, afterwards = [], []
    callbacks = {f"on_{on}_callback": [sys.exit, Message(on + " {{ ti.state }}", sent)] for on in ("retry", "failure")}

    @task(**callbacks)
    def fails():
        raise error

    with DAG("d") as dag:
        fails()
    assert runtime.execute(dag, "fails", ti={"max_tries": max_tries}, afterwards=afterwards).runs_own_callbacks
    assert sent == []
    [work] = afterwards
    work()
    assert sent == [expected]


def test_a_notifier_that_is_used_twice_renders_twice(runtime):
    message = Message("{{ ti.state }}", sent := [])
    with DAG("d") as dag:
        EmptyOperator(task_id="t", on_execute_callback=message, on_success_callback=message)
    assert not describe(dag).tasks[0].is_empty
    runtime.execute(dag, "t")
    assert sent == ["running", "success"]


def test_a_param_that_is_not_valid_is_reported_to_the_callback(runtime):
    sent = []
    with DAG("d", params={"n": Param(1, type="integer")}) as dag:
        EmptyOperator(task_id="t", on_failure_callback=Message("{{ params.n }} {{ exception }}", sent))
    runtime.execute(dag, "t", run_of(dag, conf={"n": "x"}))
    assert sent == ["1 The param 'n' is not valid: 'x' is not of type 'integer'."]


def test_callbacks_of_runs_and_of_tasks_that_died(runtime):
    sent = []
    with DAG(
        "d",
        on_success_callback=Message("{{ dag_run.state }} {{ reason }}", sent),
        on_failure_callback=Message("{{ dag_run.state }} {{ reason }} {{ ti.task_id }} {{ ds }}", sent),
    ) as dag:
        EmptyOperator(
            task_id="t", on_retry_callback=Message("{{ ti.state }} {{ ti.try_number }} {{ exception }}", sent)
        )
    ti = instance_of(run_of(dag), "t", try_number=2)
    fire(dag, Occasion.RUN_SUCCEEDED, reason="success")
    fire(dag, Occasion.RUN_FAILED, ti, reason="timed_out")
    fire(dag, Occasion.TASK_WILL_RETRY, ti, task_id="t", try_number=1, reason="Killed.")
    assert sent == ["success success", "failed timed_out t 2024-03-01", "up_for_retry 1 Killed."]


def test_an_sla_miss_has_five_arguments_and_is_emailed(runtime, monkeypatch):
    calls, mails = [], []
    monkeypatch.setattr("tradewind.authoring.callbacks.send_email", lambda *arguments: mails.append(arguments[:2]))
    with DAG("d", sla_miss_callback=lambda *arguments: calls.append(arguments)) as dag:
        EmptyOperator(task_id="slow") >> EmptyOperator(task_id="late", sla=timedelta(hours=1), email="a@example.com")
    runtime.instances += [instance_of(run_of(dag), "slow", state=TaskState.RUNNING), instance_of(run_of(dag), "late")]
    assert [each.sla_seconds for each in describe(dag).tasks] == [None, 3600]
    fire(dag, Occasion.SLA_MISSED, late_task_ids=("late",))
    [(given, late, blocking, [miss], [ti])] = calls
    assert (given, late, blocking) == (dag, "late on 2024-03-01T00:00:00+00:00", "slow on 2024-03-01T00:00:00+00:00")
    assert (miss.task_id, miss.execution_date, ti.task_id) == ("late", DAY, "slow")
    assert mails == [(["a@example.com"], "[airflow] SLA miss on DAG=d")]


def test_deadlines_call_functions_and_notifiers(runtime):
    sent = []

    async def page(who, context):
        sent.append((who, context["dag_run"]["logical_date"], context["deadline"]["deadline_time"]))

    message = {"text": "{{ dag_run.dag_id }} is late", "sent": sent}
    callbacks = [
        AsyncCallback(page, {"who": "ana"}),
        SyncCallback(lambda: sent.append("no context")),
        AsyncCallback(Message, message),
        SyncCallback(f"{__name__}.Message", message),
    ]
    hour = timedelta(hours=1)
    dag = DAG("d", deadline=[DeadlineAlert(DeadlineReference.DAGRUN_LOGICAL_DATE, hour, each) for each in callbacks])
    assert describe(dag).deadlines == (DeadlineSpec("logical_date", 3600),) * 4
    for index in range(4):
        fire(dag, Occasion.DEADLINE_MISSED, deadline_index=index)
    assert sent == [("ana", "2024-03-01T00:00:00Z", DAY + hour), "no context", "d is late", "d is late"]
