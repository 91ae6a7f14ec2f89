"""Forgetting all of one DAG's history, or the whole database."""

from msgspec.structs import replace

from tradewind.model.dags import DagRecord
from tradewind.model.errors import ConflictError, TradewindError
from tradewind.scheduler.leadership import current_leader
from tradewind.services import leading
from tradewind.services.cleaning import RUNS_PER_COMMIT, in_batches, runs_at_rest, short_batches, short_write
from tradewind.services.installation import Installation
from tradewind.store.transaction import Transaction


def delete_dag(installation: Installation, dag_id: str) -> None:
    """Its record stays, as if it were new, so that a scheduler takes the change up like any other."""
    leading.record_ended_tasks(installation, dag_id)
    with installation.changing(dag_id) as transaction:
        _halt(transaction, dag_id)
    for page in runs_at_rest(installation, dag_id, None):
        for batch in short_batches(installation, dag_id, page, RUNS_PER_COMMIT):
            with short_write(installation) as transaction:
                _remove_runs(transaction, dag_id, transaction.history.runs_at_rest(dag_id, None, batch))
    with installation.changing(dag_id) as transaction:
        # Again, for what another command made meanwhile.
        _halt(transaction, dag_id)
        while page := transaction.history.next_runs_at_rest(dag_id, None):
            for batch in in_batches(page, RUNS_PER_COMMIT):
                _remove_runs(transaction, dag_id, batch)
        for record, spec in transaction.dags.with_specs([dag_id]):
            as_new = DagRecord(
                dag_id=dag_id,
                fileloc=record.fileloc,
                version=record.version,
                present=record.present,
                paused=spec.paused_at_creation or installation.airflow.may_have_run(dag_id),
                file_dialect=record.file_dialect,
            )
            transaction.dags.save([as_new])


def _halt(transaction: Transaction, dag_id: str) -> None:
    _refuse_running(transaction, dag_id)
    if record := transaction.dags.record(dag_id):
        transaction.dags.save([replace(record, paused=True, draining_since=None)])
    transaction.dags.forget_unused_versions(transaction.history.remove_open_work(dag_id))


def _remove_runs(transaction: Transaction, dag_id: str, run_ids: list[str]) -> None:
    transaction.dags.forget_unused_versions(transaction.history.remove("run", dag_id, run_ids))


def _refuse_running(transaction: Transaction, dag_id: str | None) -> None:
    for instance in transaction.runs.instances_with_live_attempts(dag_id):
        raise ConflictError(
            f"{instance.task_id} of {instance.dag_id} is running in {instance.run_id}. Pause the DAG, and wait for "
            "its tasks or stop them with `tradewind tasks mark`."
        )


def reset_database(installation: Installation) -> None:
    leading.record_ended_tasks(installation, None)
    with installation.changing() as transaction:
        if leader := current_leader(transaction, installation.settings.home):
            who = "A scheduler" if leader.is_scheduler else "A backfill or test"
            raise TradewindError(f"{who} on {leader.host} is using the database. Stop it first.")
        _refuse_running(transaction, None)
        transaction.history.remove_everything()
