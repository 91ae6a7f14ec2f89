"""Removing old history, in steps so short that a scheduler can go on beside it."""

import os
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from tradewind.model.errors import NotFoundError, UsageError, did_you_mean
from tradewind.services.installation import Installation
from tradewind.services.run_logs import log_store, remove_logs
from tradewind.store.history import OF_RUNS
from tradewind.store.transaction import Transaction

T = TypeVar("T")
U = TypeVar("U")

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
        counts[_EVENTS] = sum(map(len, _batches_of_events(installation, cleaning)))
    if old_entries := sum(map(len, _batches_of_entries(installation, cleaning))):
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
        for batch in _batches_of_events(installation, cleaning):
            with short_write(installation) as transaction:
                events = transaction.history.spent_events(cleaning.before, batch)
                archive.add({_EVENTS: events})
                transaction.history.remove_events([event["id"] for event in events])
    for ids in _batches_of_entries(installation, cleaning):
        with short_write(installation) as transaction:
            archive.add({_AUDIT: transaction.audit.rows(ids)})
            transaction.audit.remove(ids)
    return archive.counts, archive.path if archive.counts.total() else None


def _batches_of_events(installation: Installation, cleaning: Cleaning) -> Iterator[list[str]]:
    for page in _pages(installation, lambda read, after: read.history.next_spent_events(cleaning.before, after), ""):
        yield from in_batches([each for each, dag_id in page.items() if cleaning.takes(dag_id)], cleaning.batch_size)


def _batches_of_entries(installation: Installation, cleaning: Cleaning) -> Iterator[list[int]]:
    if _AUDIT not in cleaning.tables:
        return
    for page in _pages(installation, lambda read, after: read.audit.next_before(cleaning.before, after), 0):
        ids = [each for each, dag_id in page.items() if cleaning.takes(dag_id or "")]
        yield from in_batches(ids, _ENTRIES_PER_COMMIT)


def runs_at_rest(installation: Installation, dag_id: str, before: datetime | None) -> Iterator[list[str]]:
    """Their ids, a page at a time."""

    def read_page(transaction: Transaction, after: str) -> dict[str, None]:
        return dict.fromkeys(transaction.history.next_runs_at_rest(dag_id, before, after))

    return map(list, _pages(installation, read_page, ""))


def _pages(
    installation: Installation, read_page: Callable[[Transaction, T], Mapping[T, U]], after: T
) -> Iterator[Mapping[T, U]]:
    """Each in a read of its own, so that neither memory nor SQLite's write-ahead log grows with the history."""
    while True:
        with installation.store.read() as transaction:
            page = read_page(transaction, after)
        if not page:
            return
        yield page
        *_, after = page


def _batches_of_runs(installation: Installation, cleaning: Cleaning) -> Iterator[tuple[str, list[str]]]:
    with installation.store.read() as transaction:
        dag_ids = transaction.dags.ids()
    # A misspelt exclusion would cost the very history that it was to keep.
    for named in {*cleaning.dag_ids, *cleaning.excluded_dag_ids}.difference(dag_ids):
        raise NotFoundError(f"The database has no DAG {named!r}.{did_you_mean(named, dag_ids)}")
    for dag_id in filter(cleaning.takes, dag_ids):
        for page in runs_at_rest(installation, dag_id, cleaning.before):
            with installation.store.read() as transaction:
                kept = _kept(transaction, dag_id)
            run_ids = [each for each in page if each not in kept]
            for batch in short_batches(installation, dag_id, run_ids, cleaning.batch_size):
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
        """One at a time, since each may hold a large XCom."""
        lines = self._counted(rows)
        if not self.path:
            deque(lines, maxlen=0)
        elif first := next(lines, None):
            import gzip

            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with self.path.open("ab") as file:
                with gzip.GzipFile(filename="", mode="wb", compresslevel=1, fileobj=file) as packed:
                    packed.writelines(msgspec.json.encode(line) + b"\n" for line in chain([first], lines))
                file.flush()
                os.fsync(file.fileno())

    def _counted(self, rows: dict[str, Iterable[dict[str, Any]]]) -> Iterator[dict[str, Any]]:
        for name, some in rows.items():
            for row in some:
                self.counts[name] += 1
                yield {"table": name, "row": row}
