"""What Celery workers ask of the installation. It keeps no state, so any web server will do, whoever leads."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import UTC, datetime

from tradewind.model.assignments import PROTOCOL, Assignment, Greeting, Reply, Report, Reports, Request, Standing
from tradewind.model.calls import DeleteState, EndedTry, GetState, PushLateXCom, SetState
from tradewind.model.errors import UnavailableError
from tradewind.scheduler.calls import Calls
from tradewind.scheduler.leadership import tell_leader
from tradewind.scheduler.remote import desk
from tradewind.scheduler.remote.outages import Outage
from tradewind.services.installation import Installation
from tradewind.services.run_logs import log_store
from tradewind.worker.logs import log_name
from tradewind.worker.messages import Answer, Reported

# Storage that has failed is left alone this long, so that waiting for it slows no claim and no outcome.
_STORAGE_REST_SECONDS = 5
_STORAGE_THREADS = 16
# The same for storage that hangs. What it stores later is found when the piece is sent again.
_STORAGE_WAIT_SECONDS = 3

log = logging.getLogger(__name__)


class Execution:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._store = installation.store
        self._calls = Calls(installation.store, installation.settings)
        self._storage_threads = ThreadPoolExecutor(_STORAGE_THREADS)
        self._storage_outage = Outage("The log storage")
        self._storage_rests_until = 0.0
        self._overdue: set[Future[int | None]] = set()

    def greeting(self) -> Greeting:
        with self._store.read() as transaction:
            namespace = transaction.assignments.namespace()
        if namespace is None:
            with self._store.write() as transaction:
                namespace = transaction.assignments.ensure_namespace()
        return Greeting(PROTOCOL, namespace, datetime.now(UTC))

    def holder(self, attempt_id: str, key: str) -> Assignment | None:
        """The attempt, if this key acts for it."""
        with self._store.read() as transaction:
            row = transaction.assignments.find([attempt_id]).get(attempt_id)
        return row if row and desk.holds(row, key) else None

    def hear(self, sent: Reports) -> list[Reply]:
        # A stranger must not get to take the writers' lock, and logs must not be stored under it.
        with self._store.read() as transaction:
            rows = transaction.assignments.find({report.attempt_id for report in sent.reports})
        admitted = [
            (row, each) for each in sent.reports if (row := rows.get(each.attempt_id)) and desk.admits_worker(row, each)
        ]
        if not admitted:
            return [Reply(Standing.REFUSED) for _ in sent.reports]
        logged = self._store_logs([(row, report) for row, report in admitted if report.log and row.claimed_at])
        for report in sent.reports:
            if report.log and (logged.get(report.attempt_id) or 0) < report.log.offset + len(report.log.data):
                report.lets_go = False
        replies, is_news = desk.hear(self._store, sent, desk.admits_worker)
        if is_news and self._store.database.is_sqlite:
            tell_leader(self._installation.settings.home, Reported())
        for report, reply in zip(sent.reports, replies, strict=True):
            if reply.standing is not Standing.REFUSED:
                reply.logged_bytes = logged.get(report.attempt_id)
        return replies

    def _store_logs(self, parts: list[tuple[Assignment, Report]]) -> dict[str, int | None]:
        if not (parts and log_store(self._installation).is_remote):
            return {part[0].attempt_id: self._store_log(part) for part in parts}
        if self._overdue:
            return {}
        storing = {self._storage_threads.submit(self._store_log, part): part[0].attempt_id for part in parts}
        done, overdue = wait(storing, _STORAGE_WAIT_SECONDS)
        for each in overdue:
            self._overdue.add(each)
            each.add_done_callback(self._overdue.discard)
        return {storing[each]: each.result() for each in done}

    def _store_log(self, sent: tuple[Assignment, Report]) -> int | None:
        row, part = sent[0], sent[1].log
        if part is None or time.monotonic() < self._storage_rests_until:
            return None
        name = log_name(row.key, row.try_number)
        try:
            size = log_store(self._installation).append(
                name, row.attempt_id, part.offset, part.data, is_last=part.is_last
            )
        except UnavailableError as error:
            self._storage_outage.goes_on(error)
            self._storage_rests_until = time.monotonic() + _STORAGE_REST_SECONDS
            return None
        self._storage_outage.is_over()
        return size

    def answer(self, request: Request) -> Answer | None:
        """None if the key does not act for the attempt."""
        row, call = self.holder(request.attempt_id, request.key), request.call
        if row is None:
            return None
        if (
            isinstance(call, GetState | SetState | DeleteState)
            and not isinstance(call.owner, str)
            and call.owner != row.key
        ):
            return Answer(refusal="On a worker, a task can use only its own state store.")
        if isinstance(call, PushLateXCom) and call.after != EndedTry(row.key, row.try_number, row.attempt_id):
            return Answer(refusal="On a worker, a callback can push only the XComs of its own try.")
        return self._calls.answer_now(call)
