"""One step of the leader: feed the engine, commit what it decides, then act. It waits for nothing itself."""

import logging
from collections.abc import Callable, Collection
from datetime import datetime
from typing import NamedTuple, Protocol

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.engine.core import DagFault, Engine
from tradewind.engine.turn import Policy, Turn
from tradewind.model.callbacks import Callback, Occasion
from tradewind.model.changes import Changes, Deferred, StartAttempt
from tradewind.model.dags import DagSnapshot
from tradewind.model.deferrals import Resumption
from tradewind.model.runs import Outcome, TaskInstance
from tradewind.model.timetables import TimetableAnswer, TimetableQuestion
from tradewind.store.journal import Journal
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction
from tradewind.worker.messages import storable

_LONGEST_FAULT = 1000

log = logging.getLogger(__name__)


def policy_from(settings: Settings, airflow: AirflowHome, *, backfills_only: bool = False) -> Policy:
    return Policy(
        parallelism=settings.parallelism,
        max_retry_delay_seconds=settings.max_task_retry_delay,
        ambient_dialect=airflow.dialect,
        backfills_only=backfills_only,
    )


class Deposed(Exception):
    """Another process has taken the lead."""


class Executor(Protocol):
    def offer(self, attempt_id: str) -> None:
        """Before the commit: make the attempt claimable, so that a later leader can always revoke it."""

    def start(self, start: StartAttempt) -> None: ...

    def stop(self, attempt_id: str) -> None: ...

    def forget(self, attempt_id: str, /) -> None:
        """The attempt's end is committed."""

    def adopt(self, live: dict[str, TaskInstance]) -> None:
        """These are all the live attempts there are. Report each one's end."""


class Assigner(Protocol):
    """Keeps the rows of attempts that may run out of a leader's sight. Its calls come in this order in each step."""

    def begin(self) -> None:
        """Before the transaction."""

    def review(self, transaction: Transaction, turn: Turn, engine: Engine, *, has_news: bool) -> None:
        """Tell the engine what has become of them. `has_news` says whether anyone else has written."""

    def assign(self, transaction: Transaction, starts: list[StartAttempt]) -> None: ...

    def committed(self) -> None: ...


class CallbackRunner(Protocol):
    def call_back(self, callback: Callback) -> None:
        """Run it unless it has been already, and report it as taken. It may be handed over more than once."""

    def forget(self, callback_id: str, /) -> None:
        """It is recorded as taken."""


class TriggerRunner(Protocol):
    def watch(self, deferrals: dict[str, Deferred | None], *, is_complete: bool) -> None:
        """Run these triggers, and stop those given as None. With `is_complete`, stop all others too."""


class TimetableRunner(Protocol):
    def ask(self, question: TimetableQuestion) -> None:
        """Report one answer, whatever happens. A question may be put again while it is open."""


class Workers(NamedTuple):
    attempts: Executor
    callbacks: CallbackRunner
    triggers: TriggerRunner
    # Only a leader that makes scheduled runs needs it.
    timetables: TimetableRunner | None = None
    assigner: Assigner | None = None


class Leader:
    def __init__(
        self,
        store: Store,
        term: int,
        workers: Workers,
        policy: Policy,
        default_pool_slots: int,
        new_attempt_id: Callable[[], str],
    ) -> None:
        self.engine: Engine | None = None
        self._store = store
        self._term = term
        self._executor, self._callbacks, self._triggers, self._timetables, self._assigner = workers
        self._new_attempt_id = new_attempt_id
        self._revision = -1
        # The DAGs that are set aside, each with its fault. One that changes after `_changes_seen` gets a new chance.
        self._set_aside: dict[str, str] = {}
        self._changes_seen = -1
        # Kept until they are committed, so that an outage of the database loses none.
        self._outcomes: dict[str, Outcome] = {}
        self._pushes: dict[str, dict[str, str]] = {}
        self._resumptions: dict[str, Resumption] = {}
        self._taken_callbacks: set[str] = set()
        self._answers: dict[TimetableQuestion, TimetableAnswer] = {}
        self.configure(policy, default_pool_slots)

    def configure(self, policy: Policy, default_pool_slots: int) -> None:
        self._policy, self._default_pool_slots = policy, default_pool_slots
        self.engine = None

    def attempt_ended(self, attempt_id: str, outcome: Outcome) -> None:
        self._outcomes[attempt_id] = outcome

    def xcoms_pushed(self, attempt_id: str, values: dict[str, str]) -> None:
        self._pushes.setdefault(attempt_id, {}).update(values)

    def trigger_fired(self, deferral_id: str, resumption: Resumption) -> None:
        self._resumptions.setdefault(deferral_id, resumption)

    def timetable_answered(self, question: TimetableQuestion, answer: TimetableAnswer) -> None:
        self._answers[question] = answer

    def callback_taken(self, callback_id: str) -> None:
        self._taken_callbacks.add(callback_id)

    @property
    def has_unrecorded(self) -> bool:
        return bool(self._outcomes or self._pushes or self._resumptions or self._taken_callbacks)

    def has_news(self) -> bool:
        """Whether anyone else has written something that a step should take up."""
        with self._store.read() as transaction:
            return transaction.head.term_and_revision() != (self._term, self._revision)

    def step(self, clock: Callable[[], datetime]) -> datetime | None:
        """Gives the instant at which the next step is due if no event comes first."""
        while True:
            try:
                return self._step(clock)
            except DagFault as fault:
                log.exception("%s is set aside until it is changed, because of a fault in Tradewind", fault.dag_id)
                if fault.dag_id in self._set_aside:
                    raise
                self._set_aside[fault.dag_id] = storable(repr(fault.__cause__), _LONGEST_FAULT)

    def _step(self, clock: Callable[[], datetime]) -> datetime | None:
        engine, self.engine = self.engine, None
        previous = engine
        if self._assigner:
            self._assigner.begin()
        # If anything fails from here on the engine stays dropped, and the next step starts as a new leader would.
        with self._store.write() as transaction:
            term, revision = transaction.head.term_and_revision()
            if term != self._term:
                raise Deposed
            # Read once the lock is held, which can take long.
            now = clock()
            journal = Journal(transaction, now)
            turn = Turn(now, journal, journal.changes)
            has_news = engine is None or revision != self._revision
            if engine is None or has_news:
                self._forgive_changed(transaction, revision)
                engine = self._catch_up(engine, transaction, turn)
            # Before our own outcomes: a keeper that has reported one removes its files, which then show nothing.
            if self._assigner:
                self._assigner.review(transaction, turn, engine, has_news=has_news)
            for attempt_id, values in self._pushes.items():
                engine.xcoms_pushed(turn, attempt_id, values)
            for attempt_id, outcome in self._outcomes.items():
                engine.attempt_ended(turn, attempt_id, outcome)
            for deferral_id, resumption in self._resumptions.items():
                engine.trigger_fired(turn, deferral_id, resumption)
            for question, answer in self._answers.items():
                engine.timetable_answered(turn, question, answer)
            transaction.callbacks.remove(self._taken_callbacks)
            inherited = [] if engine is previous else transaction.callbacks.pending()
            engine.decide(turn)
            journal.flush()
            if self._assigner:
                self._assigner.assign(transaction, turn.changes.starts)
            for start in turn.changes.starts:
                self._executor.offer(start.attempt_id)
        if self._assigner:
            self._assigner.committed()
        self.engine, self._revision = engine, revision
        recorded, taken = self._outcomes, self._taken_callbacks
        self._outcomes, self._pushes, self._resumptions, self._taken_callbacks = {}, {}, {}, set()
        self._answers = {}
        self._act(turn.changes, recorded)
        self._triggers.watch(engine.take_changed_deferrals(), is_complete=engine is not previous)
        for callback_id in taken:
            self._callbacks.forget(callback_id)
        for callback in inherited + turn.changes.callbacks:
            self._callbacks.call_back(callback)
        return engine.next_alarm(now)

    def _forgive_changed(self, transaction: Transaction, revision: int) -> None:
        for dag_id in transaction.head.dags_announced_after(self._changes_seen) if self._set_aside else ():
            self._set_aside.pop(dag_id, None)
        self._changes_seen = revision

    def _load(self, engine: Engine, turn: Turn, snapshot: DagSnapshot) -> None:
        record = snapshot.record
        # Stored, so that `why` can tell of it.
        if record.fault != self._set_aside.get(record.dag_id):
            record.fault = self._set_aside.get(record.dag_id)
            turn.changes.save_dag(record)
        engine.load(turn, snapshot)

    def _catch_up(self, engine: Engine | None, transaction: Transaction, turn: Turn) -> Engine:
        policy = self._policy.for_folder(transaction.dags.dialects_shown_by_files())
        if engine and engine.policy.ambient_dialect == policy.ambient_dialect:
            for snapshot in transaction.snapshots(transaction.head.dags_announced_after(self._revision)):
                self._load(engine, turn, snapshot)
        else:
            engine = Engine(policy, self._new_attempt_id)
            for snapshot in transaction.snapshots():
                self._load(engine, turn, snapshot)
            self._executor.adopt(engine.live_attempts())
        engine.set_pools(transaction.pools.all(self._default_pool_slots))
        return engine

    def _act(self, changes: Changes, recorded: Collection[str]) -> None:
        for start in changes.starts:
            self._executor.start(start)
        for attempt_id in changes.stops:
            self._executor.stop(attempt_id)
        for attempt_id in recorded:
            self._executor.forget(attempt_id)
        if self._timetables:
            for question in changes.questions:
                self._timetables.ask(question)
        for callback in changes.callbacks:
            if callback.occasion is Occasion.SILENCE:
                log.warning("%s is silent. %s", callback.dag_id, callback.reason)
        if log.isEnabledFor(logging.INFO):
            _log_changes(changes)


def _log_changes(changes: Changes) -> None:
    for ended in changes.ended_attempts:
        dag_id, run_id, task_id, _ = ended.instance.key
        reason = f" ({ended.reason})" if ended.reason else ""
        log.info("%s %s task %s: %s%s", dag_id, run_id, task_id, ended.result.replace("_", " "), reason)
    for run in changes.ended_runs:
        log.info("%s %s run: %s", run.dag_id, run.run_id, run.state)
    for tick in changes.passed_ticks:
        log.info(
            "%s makes no run dated %s: %s has that date", tick.dag_id, tick.logical_date.isoformat(), tick.taken_by
        )
