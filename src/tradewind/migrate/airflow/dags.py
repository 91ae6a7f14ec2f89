"""One DAG's record through an import: held while its history comes, then set where Airflow stopped."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from tradewind.migrate.airflow.database import Row, View, instant
from tradewind.migrate.airflow.events import Events
from tradewind.migrate.airflow.history import History
from tradewind.migrate.airflow.job import Job
from tradewind.migrate.airflow.logs import LogCopier
from tradewind.migrate.airflow.positions import last_interval
from tradewind.migrate.airflow.report import DagOutcome
from tradewind.model.dag_spec import DagSpec
from tradewind.model.dags import DagRecord
from tradewind.model.imports import ImportedDag
from tradewind.model.schedule_spec import NoSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.schedules.timing import Timing
from tradewind.store.transaction import Transaction

# A DAG that Airflow had unpaused this recently was paused there for the sake of the switch.
PAUSED_FOR_THE_SWITCH = timedelta(days=1)
_COLUMNS = "is_paused fileloc description next_dagrun next_dagrun_create_after"


def was_active(imported: ImportedDag | None) -> bool:
    seen_at = imported and imported.seen_active_at
    return bool(seen_at and datetime.now(UTC) - seen_at < PAUSED_FOR_THE_SWITCH)


class DagImport:
    def __init__(self, job: Job, view: View, dag_id: str) -> None:
        self._job, self._view, self._dag_id = job, view, dag_id
        # Its runs can outlast its row.
        self._theirs: Row | None = next(iter(view.find("dag", _COLUMNS, dag_id=dag_id)), None)
        self._is_active_there = bool(self._theirs and not self._theirs.is_paused)
        self._events = Events(job, view)

    def bring(self, logs: LogCopier | None, advance: Callable[[int], None]) -> DagOutcome:
        job = self._job
        with job.step() as transaction:
            record, spec, imported = self._hold(transaction)
        runs_here = imported.switched_at is not None
        History(job, self._view, spec, self._events, logs, runs_here=runs_here).bring(advance)
        timing = Timing(spec.timing, record.pinned_dialect or self._view.dialect)
        last = last_interval(self._view, self._dag_id, timing)
        owed = [] if runs_here else self._events.queued_for(self._dag_id)
        queued_uris = self._events.queued_uris(self._dag_id)
        if imported.last_event_id is not None and (runs_here or was_active(imported)):
            owed += self._events.missed_by(spec, imported.last_event_id)
        if self._is_active_there:
            imported.seen_active_at = datetime.now(UTC)
        latest_event_id = self._events.latest_id()
        if self._is_active_there or runs_here or imported.last_event_id is None or not was_active(imported):
            imported.last_event_id = latest_event_id
        with job.step() as transaction:
            record = record if job.is_dry else transaction.dags.record(self._dag_id) or record
            if last and (record.cursor is None or last.end > record.cursor.end):
                record.cursor, record.next_run, record.next_run_basis = last, None, None
            if not job.is_dry:
                transaction.dags.save([record])
                if not runs_here:
                    transaction.imports.forget_waiting_events(self._dag_id, but_for_uris=queued_uris)
                # What a person has paused here misses events, as ever.
                self._deliver(transaction, [] if runs_here and record.paused else owed)
                transaction.imports.save_dag(imported)
                transaction.head.announce([self._dag_id])
        if runs_here and self._is_active_there and record.present and not record.paused:
            job.report.warnings.append(f"{self._dag_id} is unpaused both here and in Airflow. Pause it in one of them.")
        return DagOutcome(
            self._dag_id,
            paused_in_airflow=not self._is_active_there,
            has_file=record.present,
            runs=self._view.count("dag_run", dag_id=self._dag_id),
            switched=runs_here,
            paused=record.paused,
            next_logical_date=self._next_date(record, timing) if record.present else None,
        )

    def _hold(self, transaction: Transaction) -> tuple[DagRecord, DagSpec, ImportedDag]:
        """From this commit on, `unpause` refuses the DAG, so a killed import leaves nothing half-ready to run."""
        dag_id, is_dry = self._dag_id, self._job.is_dry
        record, imported = transaction.dags.record(dag_id), transaction.imports.dag(dag_id)
        if record is None:
            theirs = self._theirs
            spec = DagSpec(dag_id, TimingSpec(NoSchedule()), description=theirs.description if theirs else None)
            version = "" if is_dry else transaction.dags.add_version(spec)
            record = DagRecord(dag_id=dag_id, fileloc=(theirs and theirs.fileloc) or "", version=version, present=False)
            if not is_dry:
                transaction.dags.add(record)
        else:
            spec = transaction.dags.spec(record.version)
        if imported and record.pinned_dialect is None:
            # Only `dags delete` takes the pin away, and with it goes all that was imported.
            imported = None
            if not is_dry:
                transaction.imports.forget_runs_of(dag_id)
        if imported is None:
            is_already_ours = not record.paused and record.pinned_dialect is not None
            imported = ImportedDag(dag_id=dag_id, switched_at=datetime.now(UTC) if is_already_ours else None)
        if record.pinned_dialect is None:
            record.pinned_dialect = Dialect.NATIVE if spec.file_dialect is Dialect.NATIVE else self._view.dialect
        elif record.pinned_dialect is not self._view.dialect and not imported.switched_at:
            self._job.report.warnings.append(
                f"{dag_id} has dialect {record.pinned_dialect} here, and ran under Airflow {self._view.dialect}. See "
                "`tradewind dags set-dialect`."
            )
        if not imported.switched_at:
            record.paused, record.draining_since, record.next_run, record.next_run_basis = True, None, None, None
        if not is_dry:
            transaction.dags.save([record])
            transaction.imports.save_dag(imported)
            transaction.head.announce([dag_id])
        return record, spec, imported

    def _deliver(self, transaction: Transaction, event_ids: list[str]) -> None:
        new = set(event_ids) - transaction.imports.delivered(self._dag_id, event_ids)
        transaction.assets.deliver((self._dag_id, event_id) for event_id in sorted(new))

    def _next_date(self, record: DagRecord, timing: Timing) -> datetime | None:
        """It is checked against Airflow's own plan, wherever time has not overtaken that."""
        if timing.is_custom or timing.is_calendar:
            return None
        now, theirs = datetime.now(UTC), self._theirs
        ours = timing.next_run(record.cursor, now)
        if record.paused and record.cursor and theirs and theirs.next_dagrun and theirs.next_dagrun_create_after:
            planned, due_at = instant(theirs.next_dagrun), instant(theirs.next_dagrun_create_after)
            is_current = timing.is_periodic and due_at > record.cursor.end and (timing.catchup or due_at > now)
            if is_current and (ours is None or ours.logical_date != planned):
                here = f"is dated {ours.logical_date.isoformat()}" if ours else "does not come"
                self._job.report.warnings.append(
                    f"Airflow last planned a run of {self._dag_id} dated {planned.isoformat()}, and the next here "
                    f"{here}. Unless its file has changed since, see `tradewind explain {self._dag_id}`."
                )
        return ours.logical_date if ours else None
