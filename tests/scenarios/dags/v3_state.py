"""Retry policies, the state stores, and the type of a run that a task triggers."""
# runs: v3_state 1
# runs: v3_state_child 1

from datetime import datetime, timedelta

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import (
    DAG,
    NEVER_EXPIRE,
    Asset,
    ExceptionRetryPolicy,
    RetryAction,
    RetryPolicy,
    RetryRule,
    task,
)
from scenario_notes import recorder

note = recorder(__file__)
ledger = Asset(name="v3_ledger", uri="shop://v3/ledger")
NOW = timedelta(0)
POLICY = ExceptionRetryPolicy(
    rules=[
        RetryRule(exception="no.such.Error", action=RetryAction.FAIL),
        RetryRule(exception=LookupError, action=RetryAction.FAIL, match_subclasses=False),
        RetryRule(exception=[OSError, "builtins.KeyError"], retry_delay=timedelta(seconds=1)),
    ],
    default=RetryAction.FAIL,
)


class Broken(RetryPolicy):
    def evaluate(self, exception, try_number, max_tries, context=None):
        note("asked", [type(exception).__name__, try_number, max_tries, context["ti"].task_id])
        raise RuntimeError


with DAG("v3_state", schedule="@once", start_date=datetime(2024, 1, 1)):

    @task(retries=1, retry_delay=timedelta(hours=1), retry_policy=POLICY)
    def fails(kind, ti=None):
        note(ti.task_id, ti.try_number)
        raise kind

    for kind in (KeyError, LookupError, ValueError):
        fails.override(task_id=kind.__name__)(kind)
    fails.override(task_id="broken", retry_policy=Broken(), retry_delay=NOW)(ValueError)

    @task(retries=1, retry_delay=NOW)
    def resumes(name, task_state_store=None, ti=None):
        note(f"resumes_{name}", [task_state_store.get("job"), task_state_store.get("gone", "default")])
        if ti.try_number == 1:
            task_state_store.set("job", {"id": name, "pages": [1, 2.5]}, retention=NEVER_EXPIRE)
            task_state_store.set("gone", 0)
            task_state_store.delete("gone")
            raise RuntimeError
        task_state_store.clear()
        note(f"resumes_{name}", task_state_store.get("job"))

    resumes.expand(name=["a", "b"])

    @task(outlets=[ledger])
    def writes(asset_state_store=None):
        asset_state_store.set("mark", 6)
        asset_state_store[ledger].set("mark", asset_state_store.get("mark") + 1)

    writes() >> TriggerDagRunOperator(task_id="triggers", trigger_dag_id="v3_state_child", trigger_run_id="asked")

with DAG("v3_state_child"):

    @task(inlets=[Asset.ref(uri="shop://v3/ledger")])
    def reads(asset_state_store=None, dag_run=None):
        note("child", [asset_state_store.get("mark"), dag_run.run_type])

    reads()
