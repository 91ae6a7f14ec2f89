"""The job of an alarm for silence: the answer of `why`, and a run that stands in for the one that is missing."""

import logging
import os
from datetime import UTC, datetime

from msgspec.structs import replace

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.engine.dialects import GUESS, known_dialect
from tradewind.model.callbacks import Callback
from tradewind.model.causes import Cause, as_rows, as_text
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.model.waits import Reason, Subject, Wait
from tradewind.scheduler.leader import policy_from
from tradewind.store.database import StoreError
from tradewind.store.transaction import Transaction
from tradewind.worker.messages import CallbackJob

log = logging.getLogger(__name__)


def silence_job(transaction: Transaction, callback: Callback) -> CallbackJob:
    # Most schedulers never raise this alarm, and start sooner without all of `why`.
    from tradewind.diagnosis.answers import Answers
    from tradewind.diagnosis.inquiry import Inquiry

    settings, now = Settings(os.environ), datetime.now(UTC)
    policy = policy_from(settings, AirflowHome(settings))
    [(record, spec)] = transaction.dags.with_specs([callback.dag_id])
    causes: list[Cause] = []
    try:
        inquiry = Inquiry(transaction, now, policy, settings.default_pool_slots)
        causes = Answers(inquiry, settings.home, transaction.head.lease()).about_dag(callback.dag_id)
    except StoreError:
        raise
    except Exception:
        # The fault that has silenced the DAG may be in the way here too, and must not silence the alarm.
        log.exception("Could not work out why %s is silent", callback.dag_id)
    if not any(cause.wait.reason is Reason.SILENT for cause in causes):
        causes = [Cause(Subject(callback.dag_id), Wait(Reason.SILENT, callback.reason or ""), causes)]
    ambient = policy.for_folder(transaction.dags.dialects_shown_by_files()).ambient_dialect
    at = callback.created_at
    run = Run(
        dag_id=callback.dag_id,
        run_id=callback.run_id,
        run_type=RunType.MANUAL,
        state=RunState.FAILED,
        logical_date=at,
        interval_start=at,
        interval_end=at,
        run_after=at,
        dialect=known_dialect(record, ambient) or GUESS,
        dag_version=record.version,
        queued_at=at,
        started_at=at,
        ended_at=at,
    )
    # Notifiers print a task. It is the one at the root of the cause, or else the DAG's first.
    named = [each.subject.task_id for top in causes for _, each in top.walk() if each.subject.dag_id == run.dag_id]
    task_ids = [task.task_id for task in spec.tasks]
    task_id = next((each for each in (*named[::-1], *task_ids) if each and each in task_ids), None)
    instance = None
    if task_id:
        instance = TaskInstance(
            dag_id=run.dag_id, run_id=run.run_id, task_id=task_id, state=TaskState.FAILED, started_at=at, ended_at=at
        )
    return CallbackJob(replace(callback, reason=as_text(causes, now)), run, instance, as_rows(causes))
