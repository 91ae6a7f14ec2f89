"""An import from start to end, and the switch that may follow it."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Protocol

import sqlalchemy as sa

from tradewind.migrate.airflow import defaults
from tradewind.migrate.airflow.accounts import bring_accounts
from tradewind.migrate.airflow.cuts import cuts
from tradewind.migrate.airflow.dags import DagImport, was_active
from tradewind.migrate.airflow.database import AirflowDatabase, View
from tradewind.migrate.airflow.events import Events
from tradewind.migrate.airflow.job import Job
from tradewind.migrate.airflow.leftovers import count_leftovers
from tradewind.migrate.airflow.liveness import Liveness
from tradewind.migrate.airflow.logs import LogCopier
from tradewind.migrate.airflow.origin import Origin
from tradewind.migrate.airflow.report import Report
from tradewind.migrate.airflow.resources import bring_resources
from tradewind.model.errors import ConflictError, NotFoundError, did_you_mean
from tradewind.model.words import counted, listed
from tradewind.services import lookup
from tradewind.services.access import audit
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag

_MOST_OBSTACLES = 5


class Order(NamedTuple):
    # With none, all.
    dag_ids: list[str]
    switch: bool = False
    dry_run: bool = False
    logs: bool = True


class Progress(Protocol):
    def begin(self, runs: int) -> None: ...

    def advance(self, runs: int) -> None: ...


def import_airflow(installation: Installation, origin: Origin, order: Order, progress: Progress) -> Report:
    with only_import(installation) as scratch, closing(AirflowDatabase(origin, scratch)) as database:
        report = Report(source=database.name, airflow_version=database.dialect.value, dry_run=order.dry_run)
        _Import(Job(installation, origin, report), database, order).run(progress)
    report.brought, report.unchanged = +report.brought, +report.unchanged
    return report


@contextmanager
def only_import(installation: Installation) -> Iterator[Path]:
    """Gives an empty private folder. What a killed import has left in it is removed by the next."""
    run = installation.settings.home.run
    with (run / "import.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConflictError("Another import or hand-back is running in this home. Wait for it to end.") from None
        scratch = run / "import"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


class _Import:
    def __init__(self, job: Job, database: AirflowDatabase, order: Order) -> None:
        self._job, self._database, self._order, self._report = job, database, order, job.report
        with job.installation.store.read() as transaction:
            self._before = transaction.imports.dags()
        self._dags: dict[str, KnownDag] = {}
        self._import_errors: dict[str, str] = {}

    def run(self, progress: Progress) -> None:
        job, order = self._job, self._order
        with self._database.view() as view:
            run_counts, is_current = _run_counts(view), _current_dags(view)
            chosen = self._chosen({*run_counts, *is_current})
            if order.switch:
                self._refuse_obstacles(view, [dag_id for dag_id in chosen if order.dag_ids or dag_id in is_current])
            # First, as DAG files may read variables and connections, and are read by the settings.
            defaults.pin_stated(job, view)
            bring_resources(job, view)
            bring_accounts(job, view)
        self._read_files(chosen)
        chosen += [dag_id for dag_id in sorted(run_counts.keys() - chosen) if self._root_of(dag_id) in chosen]
        taken = self._to_take_over(chosen, is_current)
        progress.begin(sum(run_counts.get(dag_id, 0) for dag_id in chosen))
        with self._database.view() as view:
            Events(job, view).bring_all()
            count_leftovers(job, view)
            logs = self._log_copier(view)
        for dag_id in chosen:
            with self._database.view() as view:
                if dag_id in taken:
                    self._refuse_obstacles(view, [dag_id])
                self._report.dags.append(DagImport(job, view, dag_id).bring(logs, progress.advance))
        self._switch(taken)
        self._name_cuts(is_current, would_move=set(chosen) if order.dag_ids else set())
        if not job.is_dry:
            detail = f"switched {listed(taken)}" if taken else ""
            audit.record_command(job.installation, "import-airflow", self._database.name, detail)

    def _chosen(self, known: set[str]) -> list[str]:
        for dag_id in self._order.dag_ids:
            if dag_id not in known:
                raise NotFoundError(f"Airflow has no DAG {dag_id!r}.{did_you_mean(dag_id, known)}")
        return sorted(set(self._order.dag_ids) or known)

    def _root_of(self, dag_id: str) -> str:
        """The DAG inside a SubDagOperator goes wherever its parent does."""
        dag = self._dags.get(dag_id)
        return self._root_of(dag.spec.parent_dag_id) if dag and dag.spec.parent_dag_id else dag_id

    def _is_switched(self, dag_id: str) -> bool:
        return dag_id in self._before and self._before[dag_id].switched_at is not None

    def _refuse_obstacles(self, view: View, dag_ids: list[str]) -> None:
        liveness = Liveness(self._job.origin, view)
        by_cause: dict[str, list[str]] = {}
        for dag_id in dag_ids:
            if not self._is_switched(dag_id) and (obstacle := liveness.obstacle(dag_id)):
                by_cause.setdefault(obstacle, []).append(dag_id)
        if by_cause:
            causes = [f"{listed(ids)}: {cause}." for cause, ids in by_cause.items()]
            more = f" There are {len(causes) - _MOST_OBSTACLES:,} more." if len(causes) > _MOST_OBSTACLES else ""
            raise ConflictError(f"No DAG was switched. {' '.join(causes[:_MOST_OBSTACLES])}{more}")

    def _read_files(self, chosen: list[str]) -> None:
        def differences() -> list[defaults.Difference]:
            listing = lookup.list_dags(self._job.installation)
            self._dags, self._import_errors = {dag.dag_id: dag for dag in listing.dags}, listing.import_errors
            with self._database.view() as view:
                return defaults.differences(view, [dag for dag in listing.dags if not self._is_switched(dag.dag_id)])

        found = differences()
        if defaults.pin_evident(self._job, found):
            found = differences()
        for key, wanted in sorted({(each.key, each.wanted) for each in found}):
            dag_ids = [each.dag_id for each in found if (each.key, each.wanted) == (key, wanted)]
            message = (
                f"Airflow ran {listed(dag_ids)} as with [scheduler] {key} = {wanted}, and our settings say otherwise. "
                f"Set TRADEWIND__SCHEDULER__{key.upper()}={wanted} for Tradewind's scheduler and commands."
            )
            if self._order.switch and not set(dag_ids).isdisjoint(chosen):
                raise ConflictError(f"No DAG was switched. {message}")
            self._report.warnings.append(message)
        if self._import_errors:
            self._report.warnings.append(
                f"{counted(len(self._import_errors), 'DAG file')} cannot be loaded. See `tradewind check`."
            )

    def _to_take_over(self, chosen: list[str], is_current: set[str]) -> list[str]:
        folder = self._job.installation.settings.dags_folder
        lacking = [dag_id for dag_id in chosen if dag_id not in self._dags]
        if named := [dag_id for dag_id in lacking if self._order.switch and self._order.dag_ids]:
            raise NotFoundError(
                f"No DAG was switched, as no file in {folder} makes {listed(named)}. See `tradewind check`."
            )
        if needed := [dag_id for dag_id in lacking if dag_id in is_current]:
            self._report.warnings.append(
                f"No file in {folder} makes {listed(needed)}. Their history is here, but only Airflow can run them."
            )
        if not self._order.switch:
            return []
        return [dag_id for dag_id in chosen if dag_id in self._dags and not self._is_switched(dag_id)]

    def _log_copier(self, view: View) -> LogCopier | None:
        origin = self._job.origin
        if self._order.logs and origin.logs_folder:
            return LogCopier(self._job, view, origin.logs_folder)
        if not self._order.logs:
            why = "--no-logs was given"
        elif origin.flag("logging", "remote_logging"):
            why = "they are in Airflow's remote storage: copy that to a folder, and give --logs-folder"
        else:
            why = "Airflow's log folder was not found: give --logs-folder"
        self._report.leave("logs of runs", why, count=view.count("dag_run"))
        return None

    def _switch(self, dag_ids: list[str]) -> None:
        """In one commit, so that no producer runs while its consumer is still paused."""
        outcomes = [each for each in self._report.dags if each.dag_id in dag_ids and not each.switched]
        for outcome in outcomes:
            is_wanted = (
                self._order.dag_ids or not outcome.paused_in_airflow or was_active(self._before.get(outcome.dag_id))
            )
            outcome.switched, outcome.paused = True, not is_wanted
        if outcomes and not self._job.is_dry:
            with self._job.installation.changing(*dag_ids) as transaction:
                for outcome in outcomes:
                    record, imported = transaction.dags.record(outcome.dag_id), transaction.imports.dag(outcome.dag_id)
                    if record and imported:
                        record.paused, imported.switched_at = outcome.paused, datetime.now(UTC)
                        transaction.dags.save([record])
                        transaction.imports.save_dag(imported)
        if active := [each.dag_id for each in outcomes if not each.paused_in_airflow]:
            self._report.warnings.append(
                f"Airflow is stopped, but has {listed(active)} unpaused. Pause them there before it starts again."
            )
        if resting := [each.dag_id for each in outcomes if each.paused]:
            self._report.warnings.append(
                f"Still paused, as in Airflow: {listed(resting)}. `tradewind dags unpause` starts each."
            )

    def _name_cuts(self, is_current: set[str], would_move: set[str]) -> None:
        here = {*filter(self._is_switched, self._before), *(each.dag_id for each in self._report.dags if each.switched)}
        here |= would_move
        self._report.cuts = cuts([dag.spec for dag in self._dags.values()], here, is_current - here)


def _run_counts(view: View) -> dict[str, int]:
    dag_id = view["dag_run"]["dag_id"]
    return {row[0]: row[1] for row in view.rows(sa.select(dag_id, sa.func.count()).group_by(dag_id))}


def _current_dags(view: View) -> set[str]:
    """Those that Airflow still finds in a file."""
    return {row.dag_id for row in view.find("dag", "dag_id is_active is_stale") if row.is_active or row.is_stale == 0}
