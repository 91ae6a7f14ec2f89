"""Removing old history, in steps so short that a scheduler can go on beside it."""

import os
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from tradewind.model.errors import NotFoundError, UsageError, did_you_mean
from tradewind.services.installation import Installation
from tradewind.services.run_logs import log_store, remove_logs
from tradewind.store.history import OF_RUNS
from tradewind.store.transaction import Transaction

T = TypeVar("T")

RUNS_PER_COMMIT = 20
_INSTANCES_PER_COMMIT = 80
_ENTRIES_PER_COMMIT = 200
_EVENTS, _AUDIT = "asset_event", "audit_entry"
_OUR_TABLES = {
    **{name: name for name in (*OF_RUNS, _EVENTS, _AUDIT)},
    "dag_run": "run",
    "dataset_event": _EVENTS,
    "log": _AUDIT,
    "task_fail": "attempt",
    "task_instance_history": "attempt",
    "task_reschedule": "attempt",
}
# Airflow's tables whose like we lack, or which never hold old rows here.
_NOTHING_TO_CLEAN = frozenset(
    """
    _xcom_archive callback callback_request celery_taskmeta celery_tasksetmeta connection_test_request dag dag_version
    deadline import_error job partitioned_asset_key_log revoked_token session sla_miss trigger
    """.split()  # noqa: SIM905
)


class Cleaning(NamedTuple):
    before: datetime
    tables: frozenset[str]
    # Empty is all of them.
    dag_ids: Collection[str]
    excluded_dag_ids: Collection[str]
    archives: bool
    removes_logs: bool
    batch_size: int

    def takes(self, dag_id: str) -> bool:
        return (not self.dag_ids or dag_id in self.dag_ids) and dag_id not in self.excluded_dag_ids

    @property
    def tables_of_runs(self) -> list[str]:
        """With those whose rows go with theirs."""
        return [name for name in OF_RUNS if any(name in OF_RUNS.get(named, ()) for named in self.tables)]


def tables_named(names: Collection[str]) -> frozenset[str]:
    """Ours for Airflow's. With no names, all."""
    for name in names:
        if name not in _OUR_TABLES and name not in _NOTHING_TO_CLEAN:
            hint = did_you_mean(name, _OUR_TABLES) or f" Choose from {', '.join(sorted(_OUR_TABLES))}."
            raise UsageError(f"There is no table {name!r} to clean.{hint}")
    return frozenset(ours for name, ours in _OUR_TABLES.items() if not names or name in names)


def count(installation: Installation, cleaning: Cleaning) -> Counter[str]:
    """How many rows of each table would go."""
    counts = Counter(dict.fromkeys(cleaning.tables_of_runs, 0))
    for dag_id, run_ids in _batches_of_runs(installation, cleaning):
        with installation.store.read() as transaction:
            counts.update({name: transaction.history.count(name, dag_id, run_ids) for name in cleaning.tables_of_runs})
    if _EVENTS in cleaning.tables:
        counts[_EVENTS] = len(_event_ids(installation, cleaning))
    if old_entries := len(_audit_ids(installation, cleaning)):
        counts[_AUDIT] = old_entries
    return counts


def clean(installation: Installation, cleaning: Cleaning) -> tuple[Counter[str], Path | None]:
    """Gives how many rows of each table went, and the file that holds them now."""
    archive = _Archive(installation.settings.home.state / "archive" if cleaning.archives else None)
    for dag_id, batch in _batches_of_runs(installation, cleaning):
        if cleaning.removes_logs:
            # Once a run's rows are gone nothing leads to its logs, so an outage must show before that.
            log_store(installation).check()
        with short_write(installation) as transaction:
            # One of them may have been cleared since it was listed.
            run_ids = transaction.history.runs_at_rest(dag_id, cleaning.before, batch)
            archive.add({name: transaction.history.rows(name, dag_id, run_ids) for name in cleaning.tables_of_runs})
            for name in cleaning.tables_of_runs:
                transaction.dags.forget_unused_versions(transaction.history.remove(name, dag_id, run_ids))
        for run_id in run_ids if cleaning.removes_logs else ():
            remove_logs(installation, dag_id, run_id)
    if _EVENTS in cleaning.tables:
        for batch in in_batches(_event_ids(installation, cleaning), cleaning.batch_size):
            with short_write(installation) as transaction:
                events = transaction.history.spent_events(cleaning.before, batch)
                archive.add({_EVENTS: events})
                transaction.history.remove_events([event["id"] for event in events])
    for ids in in_batches(_audit_ids(installation, cleaning), _ENTRIES_PER_COMMIT):
        with short_write(installation) as transaction:
            archive.add({_AUDIT: transaction.audit.rows(ids)})
            transaction.audit.remove(ids)
    return archive.counts, archive.path if archive.counts.total() else None


def _event_ids(installation: Installation, cleaning: Cleaning) -> list[str]:
    with installation.store.read() as transaction:
        events = transaction.history.spent_events(cleaning.before)
    return [event["id"] for event in events if cleaning.takes(event["source_dag_id"])]


def _audit_ids(installation: Installation, cleaning: Cleaning) -> list[int]:
    if _AUDIT not in cleaning.tables:
        return []
    with installation.store.read() as transaction:
        return [each for each, dag_id in transaction.audit.before(cleaning.before) if cleaning.takes(dag_id or "")]


def _batches_of_runs(installation: Installation, cleaning: Cleaning) -> Iterator[tuple[str, list[str]]]:
    with installation.store.read() as transaction:
        dag_ids = transaction.dags.ids()
    # A misspelt exclusion would cost the very history that it was to keep.
    for named in {*cleaning.dag_ids, *cleaning.excluded_dag_ids}.difference(dag_ids):
        raise NotFoundError(f"The database has no DAG {named!r}.{did_you_mean(named, dag_ids)}")
    for dag_id in filter(cleaning.takes, dag_ids):
        with installation.store.read() as transaction:
            run_ids = set(transaction.history.runs_at_rest(dag_id, cleaning.before)) - _kept(transaction, dag_id)
        for batch in short_batches(installation, dag_id, sorted(run_ids), cleaning.batch_size):
            yield dag_id, batch


def _kept(transaction: Transaction, dag_id: str) -> set[str | None]:
    """As in Airflow, the latest scheduled run. And each run that a task with depends_on_past will look back on."""
    kept = {transaction.history.latest_scheduled_run_id(dag_id)}
    if any(task.depends_on_past for _, spec in transaction.dags.with_specs([dag_id]) for task in spec.tasks):
        open_dates = [run.logical_date for run in transaction.runs.unfinished([dag_id]) if run.logical_date]
        for date in (*open_dates, datetime.max.replace(tzinfo=UTC)):
            previous = (transaction.runs.before(dag_id, date, manual_too=each) for each in (False, True))
            kept.update(run.run_id for run in previous if run)
    return kept


def short_batches(installation: Installation, dag_id: str, run_ids: list[str], most_runs: int) -> Iterator[list[str]]:
    """Fewer where the runs are large. A run is never split, so that none is seen half removed."""
    for candidates in in_batches(run_ids, most_runs):
        with installation.store.read() as transaction:
            sizes = transaction.history.sizes(dag_id, candidates)
        batch: list[str] = []
        room = _INSTANCES_PER_COMMIT
        for run_id in candidates:
            if batch and sizes.get(run_id, 0) > room:
                yield batch
                batch, room = [], _INSTANCES_PER_COMMIT
            batch.append(run_id)
            room -= sizes.get(run_id, 0)
        yield batch


def in_batches(ids: list[T], size: int) -> Iterator[list[T]]:
    return (ids[start : start + size] for start in range(0, len(ids), size))


@contextmanager
def short_write(installation: Installation) -> Iterator[Transaction]:
    """SQLite has no queue for writers, so each write is followed by as long a gap."""
    with installation.store.write() as transaction:
        began = time.monotonic()
        yield transaction
    time.sleep(time.monotonic() - began)


class _Archive:
    """Counts the rows that go and, given a folder, first keeps them there as JSON lines."""

    def __init__(self, folder: Path | None) -> None:
        self.counts: Counter[str] = Counter()
        self.path = folder and folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.getpid()}.jsonl.gz"

    def add(self, rows: dict[str, Iterable[dict[str, Any]]]) -> None:
        lines = [{"table": name, "row": row} for name, some in rows.items() for row in some]
        self.counts.update(str(line["table"]) for line in lines)
        if self.path and lines:
            import gzip

            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(gzip.compress(msgspec.json.Encoder().encode_lines(lines), compresslevel=1))
                file.flush()
                os.fsync(file.fileno())
