"""Records what a worker or a keeper reports. It needs no leader: the next step of whoever leads takes it up."""

import hashlib
import hmac
import os
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from tradewind.model.assignments import Assignment, Order, Reply, Report, Reports, Standing
from tradewind.model.runs import Outcome, TaskKey
from tradewind.model.states import TaskState
from tradewind.scheduler.oversized import fitting_outcome, fitting_xcoms
from tradewind.store.assignments import Work
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction
from tradewind.worker.alarms import CALLBACK_SECONDS

# How long a key may outlast its attempt, for the sake of its callbacks and their output.
AFTERMATH = timedelta(seconds=CALLBACK_SECONDS + 300)

Admission = Callable[[Assignment, Report], bool]


def digest_of_secret(secret: str) -> str:
    """A fast hash will do, as the secrets are long and random."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _fits(secret: str | None, digest: str | None) -> bool:
    return bool(secret and digest and hmac.compare_digest(digest_of_secret(secret), digest))


def holds(row: Assignment, key: str) -> bool:
    return _fits(key, row.key_digest) and (row.ended_at is None or datetime.now(UTC) - row.ended_at < AFTERMATH)


def admits_worker(row: Assignment, report: Report) -> bool:
    if row.claimed_at:
        return holds(row, report.key)
    is_offered = row.ended_at is None and row.state is TaskState.QUEUED
    return is_offered and bool(report.key) and _fits(report.token, row.token_digest)


def admits_keeper(row: Assignment, _: Report) -> bool:
    return row.queue is None


def hear(store: Store, sent: Reports, admits: Admission) -> tuple[list[Reply], bool]:
    """A reply to each report, and whether the leader has news."""
    for report in sent.reports:
        report.xcoms = fitting_xcoms(report.xcoms, store.database)
        report.outcome = report.outcome and fitting_outcome(report.outcome, store.database)
    with store.write() as transaction:
        return _hear(transaction, sent, admits)


def _hear(transaction: Transaction, sent: Reports, admits: Admission) -> tuple[list[Reply], bool]:
    assignments, now = transaction.assignments, transaction.head.clock()
    rows = assignments.find({report.attempt_id for report in sent.reports})
    # Of two reports on one attempt only the first counts, or both could claim it.
    admitted = [
        (row if (row := rows.pop(each.attempt_id, None)) and admits(row, each) else None) for each in sent.reports
    ]
    heard = [(row, report) for row, report in zip(admitted, sent.reports, strict=True) if row]
    claims: dict[str, str] = {}
    outcomes: dict[str, Outcome] = {}
    xcoms: dict[TaskKey, dict[str, str]] = {}
    for row, report in heard:
        if row.claimed_at is None:
            claims[row.attempt_id] = digest_of_secret(report.key)
        if row.ended_at is None and not row.has_outcome:
            if report.xcoms and row.is_wanted:
                xcoms[row.key] = report.xcoms
            if report.outcome:
                outcomes[row.attempt_id] = report.outcome
    assignments.claim(claims, sent.host, now)
    assignments.hear([row.attempt_id for row, _ in heard], now)
    transaction.xcoms.write(xcoms, datetime.now(UTC))
    assignments.end(outcomes)
    assignments.let_go([row.attempt_id for row, report in heard if report.lets_go])
    work = assignments.work([row.attempt_id for row, report in heard if report.token and row.is_wanted])
    if claims or outcomes:
        transaction.head.announce()
    return [_reply(row, work) for row in admitted], bool(claims or outcomes)


def _reply(row: Assignment | None, work: dict[str, Work]) -> Reply:
    if row is None:
        return Reply(Standing.REFUSED)
    order = _order(work[row.attempt_id]) if row.attempt_id in work else None
    return Reply(Standing.WANTED if row.is_wanted else Standing.UNWANTED, row.timeout_seconds, order)


def _order(work: Work) -> Order:
    folder = os.path.join(work.dags_folder, "")
    sources = {
        path.removeprefix(folder): digest
        for path, digest in work.sources.items()
        if path.startswith(folder) or path == work.fileloc
    }
    return Order(work.run, work.instance, work.fileloc.removeprefix(folder), sources, work.libraries)
