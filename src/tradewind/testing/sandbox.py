"""A temporary installation that only this process knows of. It lasts as long, so tests can read what their runs did."""

import os
import shutil
import tempfile
import weakref
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from tradewind.authoring.dag import DAG
from tradewind.authoring.dag_bag import DagBag
from tradewind.authoring.specs import describe
from tradewind.config.airflow_home import AirflowHome
from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings, current_settings
from tradewind.model import calls
from tradewind.model.backfills import Backfill, BackfillOrder, BackfillState
from tradewind.model.dags import DagRecord, Pool
from tradewind.model.runs import Run
from tradewind.model.schedule_spec import NoSchedule
from tradewind.model.states import RunType
from tradewind.model.timing import ManualRun
from tradewind.scheduler.calls import carry_out
from tradewind.scheduler.run_conf import check_conf
from tradewind.scheduler.run_requests import trigger_for_task
from tradewind.schedules.timing import Timing
from tradewind.store.journal import Journal
from tradewind.store.store import Store


class Sandbox:
    def __init__(self) -> None:
        folder = tempfile.mkdtemp(prefix="tradewind-test-")
        weakref.finalize(self, _remove, folder, os.getpid())
        overrides = str(current_settings().dag_run_conf_overrides_params)
        self.settings = Settings(
            {"TRADEWIND_HOME": folder, "TRADEWIND__CORE__DAG_RUN_CONF_OVERRIDES_PARAMS": overrides}
        )
        self.settings.home.create()
        self.store = Store(AirflowHome(self.settings).our_database_url(), self.settings.home.run)
        self.cipher = Cipher(self.settings)
        self.dags: dict[str, DAG] = {}
        # Where to look for a DAG that a task names.
        self._folders: list[str] = []

    def add(self, dag: DAG) -> None:
        spec = describe(dag)
        # Nothing but a test, or a task of one, makes a run.
        spec = replace(spec, timing=replace(spec.timing, schedule=NoSchedule()), asset_condition=None, partitions=None)
        with self.store.write() as transaction:
            version = transaction.dags.add_version(spec)
            record = DagRecord(
                dag_id=dag.dag_id, fileloc=dag.fileloc, version=version, paused=False, pinned_dialect=dag.dialect
            )
            if transaction.dags.record(dag.dag_id):
                transaction.dags.save([record])
            else:
                transaction.dags.add(record)
            for name in {task.pool for task in spec.tasks}:
                transaction.pools.set(Pool(name, slots=-1))
            transaction.head.announce([dag.dag_id])
        self.dags[dag.dag_id] = dag
        for subdag in dag.direct_subdags:
            subdag.parent_dag = dag
            self.add(subdag)

    def _find(self, dag_id: str) -> DAG | None:
        for folder in self._folders if dag_id not in self.dags else ():
            if dag := DagBag(folder).get_dag(dag_id):
                self.add(dag)
                break
        return self.dags.get(dag_id)

    def answer(self, call: calls.AnyCall) -> object:
        if isinstance(call, calls.TriggerRun):
            dag = self._find(call.dag_id)
            manual = manual_run(dag, call.logical_date, call.requested_at) if dag else None
            return trigger_for_task(self.store, self.settings, call, manual)
        if isinstance(call, calls.FindDag):
            self._find(call.dag_id)
        return carry_out(self.store, call)

    def begin(
        self,
        dag: DAG,
        logical_date: datetime | None,
        run_after: datetime | None,
        conf: dict[str, Any] | None,
        marked_task_ids: tuple[str, ...],
    ) -> Run:
        """Make the run of a test, in place of any that has its date or id."""
        now = datetime.now(UTC)
        manual = manual_run(dag, logical_date, run_after or now)
        run_id = Timing(dag.timing(), dag.dialect).run_id(RunType.MANUAL, manual.logical_date, manual.run_after)
        self.add(dag)
        self._folders = [str(current_settings().dags_folder), *([dag.folder] if dag.is_from_dag_file else [])]
        with self.store.write() as transaction:
            [(record, spec)] = transaction.dags.with_specs([dag.dag_id])
            check_conf(spec, conf, self.settings)
            dated = manual.logical_date and transaction.runs.dated(dag.dag_id, manual.logical_date)
            transaction.history.remove("run", dag.dag_id, [run_id, *([dated.run_id] if dated else [])])
        call = calls.TriggerRun(dag_id=dag.dag_id, request_id=run_id, requested_at=now, run_id=run_id, conf=conf)
        run = trigger_for_task(self.store, self.settings, call, manual).run
        # As `dags test` does, it hands the run to a backfill, which has no other date left to take up.
        date = manual.logical_date or manual.run_after
        order = BackfillOrder(start=date, end=date, is_test=True, marked_task_ids=marked_task_ids, max_active_runs=1)
        with self.store.write() as transaction:
            run.backfill_id, run.is_test = transaction.backfills.next_id(), True
            transaction.backfills.add(
                Backfill(
                    id=run.backfill_id,
                    dag_id=dag.dag_id,
                    order=order,
                    dag_version=record.version,
                    dialect=dag.dialect,
                    cursor=date,
                    total_runs=1,
                    created_at=now,
                )
            )
            journal = Journal(transaction, now)
            journal.changes.save_run(run)
            journal.flush()
        return run

    def stored(self, run: Run) -> Run:
        with self.store.read() as transaction:
            return transaction.runs.with_id(run.dag_id, run.run_id) or run

    def drop_unfinished(self) -> None:
        """What a test that was cut short left must not be taken up by the next."""
        with self.store.write() as transaction:
            left = {
                (run.dag_id, run.run_id)
                for run in transaction.runs.unfinished(None)
                if run.backfill_id or run.is_awaited
            }
            for dag_id, run_id in left | transaction.runs.with_live_attempts():
                transaction.history.remove("run", dag_id, [run_id])
            transaction.backfills.save(
                replace(each, state=BackfillState.CANCELLED) for each in transaction.backfills.open()
            )


def manual_run(dag: DAG, logical_date: datetime | None, now: datetime) -> ManualRun:
    timing = Timing(dag.timing(), dag.dialect)
    manual = (dag.custom_timing(dag.dialect) if timing.is_custom else timing).manual_run(logical_date, now)
    return replace(manual, run_id=None)


def _remove(folder: str, owner: int) -> None:
    # A fork that a task made exits through the same hooks.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
