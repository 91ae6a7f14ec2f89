"""The leader's executor. It sends each attempt to a queue or to this machine, and follows those that run elsewhere.

On a database server this machine's attempts are assigned too, with a heartbeat and a permit as a worker's are: the next
leader may be at home elsewhere, and can then tell them from attempts that never started.
"""

import math
import secrets
import time
from datetime import datetime, timedelta

from tradewind.config.celery import broker_address, uses_celery
from tradewind.engine.core import Engine
from tradewind.engine.turn import Turn
from tradewind.model.assignments import Assignment, Sighting
from tradewind.model.changes import StartAttempt
from tradewind.model.runs import Outcome, Result, TaskInstance
from tradewind.scheduler.local_executor import LocalExecutor
from tradewind.scheduler.remote.broker import Ticket
from tradewind.scheduler.remote.desk import AFTERMATH, digest_of_secret
from tradewind.scheduler.remote.guard_duty import KEEPER_COMMAND, GuardDuty
from tradewind.scheduler.remote.publisher import Publisher
from tradewind.store.assignments import NewAssignment
from tradewind.store.transaction import Transaction
from tradewind.worker import permits
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.permits import Permits

# After a takeover or an outage, how long machines get to be heard before any is judged. The timeout, if that is less.
_HEARING_SECONDS = 30
# A longer gap between two rounds means that the leader or the database was away.
_LONGEST_GAP_SECONDS = 6
# Some databases' clocks give whole seconds.
_CLOCK_STEP = timedelta(seconds=1)
_NEVER_STARTED = Outcome(result=Result.NEVER_STARTED)


class Dispatcher:
    def __init__(self, local: LocalExecutor, *, is_shared: bool) -> None:
        """`is_shared` says whether a scheduler with another home can reach the database."""
        home = local.settings.home
        self._local = local
        self._is_shared = is_shared
        self._broker = broker_address(local.settings) if uses_celery(local.settings) else None
        self._publisher: Publisher | None = None
        self._files, self._permits, self._guard = (
            AttemptFiles(home.attempts),
            Permits(home),
            GuardDuty(home, KEEPER_COMMAND),
        )
        self._to_adopt: dict[str, TaskInstance] | None = None
        self._to_revoke: set[str] = set()
        self._has_rows = False
        self._namespace = ""
        self._shortest_timeout = local.settings.heartbeat_timeout
        self._last_round = self._in_touch_since = time.monotonic()
        # The database's clock less our steady one, and when that last leapt.
        self._clock_offset: float | None = None
        self._leapt_at = -math.inf
        # Of the step that is under way.
        self._began = 0.0
        self._tokens: dict[str, str] = {}
        self._renewed: list[str] = []

    @property
    def uses_workers(self) -> bool:
        return self._broker is not None

    def seconds_to_step(self) -> float | None:
        """When a step is next needed for our sake."""
        return 0 if self._to_revoke else self._seconds_to_round()

    def _seconds_to_round(self) -> float | None:
        if not self._has_rows:
            return None
        return max(self._last_round + permits.beat_seconds(self._shortest_timeout) - time.monotonic(), 0)

    def begin(self) -> None:
        self._began, self._tokens, self._renewed = permits.now(), {}, []

    def adopt(self, live: dict[str, TaskInstance]) -> None:
        self._to_adopt = live

    def review(self, transaction: Transaction, turn: Turn, engine: Engine, *, has_news: bool) -> None:
        assignments, live = transaction.assignments, self._to_adopt
        rows = assignments.find() if live is not None else {}
        self._has_rows |= bool(rows)
        if has_news and self._has_rows:
            self._take_news(transaction, turn, engine)
        if live is not None:
            self._take_over(live, rows)
        if self._to_revoke:
            unclaimed = [key for key, row in assignments.find(self._to_revoke).items() if row.claimed_at is None]
            self._end(transaction, turn, engine, dict.fromkeys(unclaimed, _NEVER_STARTED))
            self._to_revoke = set()
        if self._seconds_to_round() == 0:
            self._make_round(transaction, turn, engine)

    def _take_news(self, transaction: Transaction, turn: Turn, engine: Engine) -> None:
        for attempt_id, claimed_at, outcome in transaction.assignments.take_news():
            if self._publisher:
                self._publisher.drop(attempt_id, is_claimed=True)
            engine.attempt_claimed(turn, attempt_id, claimed_at)
            if outcome:
                engine.attempt_ended(turn, attempt_id, outcome)

    def _take_over(self, live: dict[str, TaskInstance], rows: dict[str, Assignment]) -> None:
        mine = self._permits.of_this_machine() if rows else {}
        own = {key for key in live if key not in rows or key in mine or self._files.has_outcome(key)}
        self._local.adopt({key: live[key] for key in own}, others=live)
        if mine:
            self._guard.ensure(self._shortest_timeout)
        # Only whoever made a token knows it, so these start afresh. That costs no try.
        self._to_revoke |= {key for key in live.keys() - own if not (self._publisher and key in self._publisher)}
        self._to_adopt = None

    def _make_round(self, transaction: Transaction, turn: Turn, engine: Engine) -> None:
        assignments, moment = transaction.assignments, time.monotonic()
        if moment - self._last_round > _LONGEST_GAP_SECONDS:
            self._in_touch_since = moment
        self._last_round = moment
        rows, now = assignments.find(), transaction.head.clock()
        self._watch_for_leap(now.timestamp() - moment, moment)
        self._renewed = [key for key in rows if self._local.watches(key)]
        assignments.hear(self._renewed, now)
        silent = {
            key: row
            for key, row in rows.items()
            if row.heard_at
            and now - row.heard_at > timedelta(seconds=row.timeout_seconds) + _CLOCK_STEP
            and moment - self._in_touch_since >= min(row.timeout_seconds, _HEARING_SECONDS)
            and moment - self._leapt_at >= row.timeout_seconds
            and not self._local.watches(key)
        }
        # The rows do not show what this step has ended, but the engine takes no second outcome.
        self._end(transaction, turn, engine, {key: _lost(row) for key, row in silent.items() if row.ended_at is None})
        spent = [
            key
            for key, row in rows.items()
            if row.ended_at and (row.key_digest is None or key in silent or now - row.ended_at > AFTERMATH)
        ]
        assignments.remove(spent)
        assignments.save_sightings(_sightings(rows))
        timeouts = [row.timeout_seconds for row in rows.values()]
        self._shortest_timeout = min([self._local.settings.heartbeat_timeout, *timeouts])
        self._has_rows = bool(rows)
        if self._publisher:
            # Their DAG was deleted.
            for attempt_id in self._publisher.attempt_ids() - rows.keys():
                self._publisher.drop(attempt_id, is_claimed=False)

    def _watch_for_leap(self, offset: float, moment: float) -> None:
        """A clock that is set forward ages every heartbeat, while the permits that they earned run on."""
        if self._clock_offset is None:
            self._in_touch_since = moment
        elif offset - self._clock_offset > _CLOCK_STEP.total_seconds():
            self._leapt_at = moment
        self._clock_offset = offset

    def _end(self, transaction: Transaction, turn: Turn, engine: Engine, outcomes: dict[str, Outcome]) -> None:
        for attempt_id, outcome in outcomes.items():
            engine.attempt_ended(turn, attempt_id, outcome)
            if self._publisher:
                self._publisher.drop(attempt_id, is_claimed=False)
        transaction.assignments.remove(outcomes)

    def assign(self, transaction: Transaction, starts: list[StartAttempt]) -> None:
        settings = self._local.settings
        folder, timeout = str(settings.dags_folder), settings.heartbeat_timeout
        now: datetime | None = None
        added = []
        for start in starts:
            row = NewAssignment(start.attempt_id, start.fileloc, folder, timeout)
            if start.queue is not None:
                token = self._tokens[start.attempt_id] = secrets.token_urlsafe(32)
                added.append(row._replace(queue=start.queue, token_digest=digest_of_secret(token)))
            elif self._is_shared:
                now = now or transaction.head.clock()
                # First, so that a keeper who finds the permit while we are held up has an offer to revoke.
                self._local.offer(start.attempt_id)
                self._permits.grant(start.attempt_id, self._began, timeout)
                added.append(row._replace(claimed_at=now, heard_at=now))
        if now:
            self._guard.ensure(timeout)
        if self._tokens and self._broker and not self._publisher:
            self._namespace = transaction.assignments.ensure_namespace()
        if added and not self._has_rows:
            self._has_rows = True
            self._last_round = self._in_touch_since = time.monotonic()
        transaction.assignments.add(added)

    def committed(self) -> None:
        for attempt_id in self._renewed:
            self._permits.renew(attempt_id, self._began)
        if self._renewed and self._is_shared:
            self._guard.ensure(self._shortest_timeout)

    def offer(self, attempt_id: str) -> None:
        if attempt_id not in self._tokens and not self._is_shared:
            self._local.offer(attempt_id)

    def start(self, start: StartAttempt) -> None:
        if start.queue is None or self._broker is None:
            self._local.start(start, is_guarded=self._is_shared)
            return
        self._publisher = self._publisher or Publisher(self._broker, self._namespace)
        self._publisher.add(
            start.queue, Ticket(start.attempt_id, self._tokens[start.attempt_id], start.calls_back_first)
        )

    def stop(self, attempt_id: str) -> None:
        """One that runs elsewhere learns of it from the reply to its next heartbeat."""
        self._local.stop(attempt_id)
        if self._publisher and attempt_id in self._publisher:
            self._to_revoke.add(attempt_id)

    def forget(self, attempt_id: str) -> None:
        self._local.forget(attempt_id)

    def close(self) -> None:
        self._local.close()
        self._guard.close()
        if self._publisher:
            self._publisher.close()


def _lost(row: Assignment) -> Outcome:
    who = "scheduler's machine" if row.queue is None else "worker on"
    reason = f"The {who} {row.host} was not heard for {row.timeout_seconds} s, so the task was given up for lost."
    return Outcome(result=Result.FAILED, reason=reason)


def _sightings(rows: dict[str, Assignment]) -> list[Sighting]:
    latest: dict[str, Sighting] = {}
    for row in rows.values():
        if row.queue and row.heard_at and (row.queue not in latest or latest[row.queue].heard_at < row.heard_at):
            latest[row.queue] = Sighting(row.queue, row.host, row.heard_at)
    return list(latest.values())
