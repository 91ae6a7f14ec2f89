"""Brings one DAG's runs in short writes, each of which is whole, and overwrites none that Tradewind has touched."""

from collections import Counter
from collections.abc import Callable, Iterator

from tradewind.migrate.airflow import runs
from tradewind.migrate.airflow.database import View, instant
from tradewind.migrate.airflow.events import Events
from tradewind.migrate.airflow.job import Job, digest_of
from tradewind.migrate.airflow.logs import LogCopier
from tradewind.migrate.airflow.runs import Found, RunReader
from tradewind.model.dag_spec import DagSpec
from tradewind.model.imports import ImportMark
from tradewind.model.states import FINISHED_RUN_STATES
from tradewind.store.imports import PastRun
from tradewind.store.transaction import Transaction

RUN = "run"
_ROWS_PER_COMMIT = 500
_LOGS = "logs"
_EMPTY = ("EmptyOperator", "DummyOperator")


def state_digest(past: PastRun) -> str:
    """Changes when a run is cleared, marked or run on."""
    instances = sorted(
        (each.task_id, each.map_index, each.state or "", each.try_number, each.max_tries) for each in past.instances
    )
    return digest_of([past.run.state, past.run.queued_at, past.run.ended_at, instances])


class History:
    def __init__(
        self, job: Job, view: View, spec: DagSpec, events: Events, logs: LogCopier | None, *, runs_here: bool
    ) -> None:
        self._job, self._view, self._spec, self._logs, self._runs_here = job, view, spec, logs, runs_here
        self._dag_id = spec.dag_id
        self._reader = RunReader(job, view, spec, events)
        self._empty_tasks = {task.task_id for task in spec.tasks if task.is_empty}

    def bring(self, advance: Callable[[int], None]) -> None:
        table = self._view["dag_run"]
        for page in self._view.pages(table.select(runs.COLUMNS).where(table["dag_id"] == self._dag_id), table["id"]):
            found = self._reader.survey(page)
            with self._job.installation.store.read() as transaction:
                marks = transaction.imports.marks(RUN, self._dag_id, [row.run_id for row in page])
            pending = [each for each in found if not self._is_done(each, marks.get(each.row.run_id))]
            advance(len(found) - len(pending))
            self._reader.weigh_values(pending)
            for batch in _batches(pending):
                self._bring_batch(batch)
                advance(len(batch))
                for each in batch:
                    del each.past

    def _is_done(self, found: Found, mark: ImportMark | None) -> bool:
        if mark and mark.source == found.digest and not self._wants_logs(mark):
            self._job.report.unchanged["runs"] += 1
            self._report_leftovers(mark)
            return True
        return False

    def _wants_logs(self, mark: ImportMark) -> bool:
        may_be_found = self._job.origin.is_logs_folder_given and any(what == _LOGS for what, _, _ in mark.leftovers)
        if self._logs is None:
            return False
        return may_be_found or not mark.has_logs or self._logs.has_unshipped(self._dag_id, mark.name)

    def _bring_batch(self, batch: list[Found]) -> None:
        self._reader.read(batch)
        with self._job.step() as transaction:
            kept = self._write(transaction, batch)
        if self._logs and kept:
            for found, mark in kept:
                self._copy_logs(self._logs, found, mark)
            if not self._job.is_dry:
                with self._job.step() as transaction:
                    transaction.imports.save_marks([mark for _, mark in kept])
        for _, mark in kept:
            self._report_leftovers(mark)

    def _write(self, transaction: Transaction, batch: list[Found]) -> list[tuple[Found, ImportMark]]:
        """Gives the runs that are now here as Airflow has them."""
        imports, report = transaction.imports, self._job.report
        dates = {each.row.run_id: instant(each.row.logical_date) for each in batch if each.row.logical_date}
        holders = imports.run_ids_by_date(self._dag_id, list(dates.values()))
        concerned = {*holders.values(), *(each.row.run_id for each in batch)}
        ours, marks = imports.runs(self._dag_id, concerned), imports.marks(RUN, self._dag_id, concerned)
        untouched = {name for name, past in ours.items() if name in marks and marks[name].written == state_digest(past)}
        kept, new, outdated = [], [], set()
        for found in batch:
            run_id, mark = found.row.run_id, marks.get(found.row.run_id)
            in_its_place = {run_id, holders.get(dates[run_id], run_id) if run_id in dates else run_id} & ours.keys()
            if mark and mark.source == found.digest:
                # Only its logs are wanting.
                report.unchanged["runs"] += 1
                kept += [(found, mark)] if run_id in ours else []
            elif mark and run_id not in ours:
                self._leave(found, "deleted here since an earlier import")
            elif mark and run_id not in untouched:
                self._leave(found, "changed here since an earlier import")
            elif not in_its_place <= untouched:
                self._leave(found, "Tradewind has its own run of that id or date")
            elif self._runs_here and found.past.run.state not in FINISHED_RUN_STATES:
                self._leave(found, "unfinished in Airflow, where the DAG no longer belongs")
            else:
                outdated |= in_its_place
                new.append(found)
        written = [(found, self._mark(found)) for found in new]
        for found in new:
            past, found.is_written = found.past, True
            report.brought.update({"runs": 1, "task instances": len(past.instances), "tries": len(past.tries)})
            report.brought.update({"XComs": len(past.xcoms), "notes": len(past.notes)})
        if new and not self._job.is_dry:
            unused = transaction.history.remove(RUN, self._dag_id, outdated) if outdated else set()
            versions: dict[int, str] = {}
            for found in new:
                if id(found.spec) not in versions:
                    versions[id(found.spec)] = transaction.dags.add_version(found.spec)
                found.past.run.dag_version = versions[id(found.spec)]
            imports.add_runs([found.past for found in new])
            imports.save_marks([mark for _, mark in written])
            transaction.dags.forget_unused_versions(unused)
            if outdated or any(found.past.run.state not in FINISHED_RUN_STATES for found in new):
                transaction.head.announce([self._dag_id])
        return kept + written

    def _mark(self, found: Found) -> ImportMark:
        return ImportMark(
            kind=RUN,
            dag_id=self._dag_id,
            name=found.row.run_id,
            source=found.digest,
            written=state_digest(found.past),
            leftovers=tuple((what, why, count) for (what, why), count in found.leftovers.items()),
        )

    def _copy_logs(self, logs: LogCopier, found: Found, mark: ImportMark) -> None:
        # By number, since before 2.10 Airflow kept no row for an earlier try.
        outcomes = Counter(
            logs.copy(found.past.run, found.row.log_template_id, instance, number, may_replace=found.is_written)
            or instance.task_id
            for instance in found.past.instances
            for number in range(1, instance.try_number + 1)
        )
        self._job.report.brought[_LOGS] += outcomes.pop(True, 0)
        needs_no_log = self._empty_tasks | {task.task_id for task in found.spec.tasks if task.operator in _EMPTY}
        missing = sum(count for task_id, count in outcomes.items() if task_id not in needs_no_log)
        is_remote = self._job.origin.flag("logging", "remote_logging")
        why = "only in Airflow's remote storage" if is_remote else "not in Airflow's log folder, or not readable"
        others = (each for each in mark.leftovers if each[0] != _LOGS)
        mark.has_logs, mark.leftovers = True, (*others, *([(_LOGS, why, missing)] if missing else []))

    def _report_leftovers(self, mark: ImportMark) -> None:
        for what, why, count in mark.leftovers:
            self._job.report.leave(what, why, f"{self._dag_id} {mark.name}", count)

    def _leave(self, found: Found, why: str) -> None:
        self._job.report.leave("runs", why, f"{self._dag_id} {found.row.run_id}")


def _batches(pending: list[Found]) -> Iterator[list[Found]]:
    batch: list[Found] = []
    weight = 0
    for found in pending:
        if batch and weight + found.weight > _ROWS_PER_COMMIT:
            yield batch
            batch, weight = [], 0
        batch.append(found)
        weight += found.weight
    if batch:
        yield batch
