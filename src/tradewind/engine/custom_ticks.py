"""The ticks of a custom timetable. It is users' code, so its runs are asked for, and arrive as an event."""

from collections import deque
from datetime import datetime, timedelta

from tradewind.engine.ticks import Ticks
from tradewind.engine.turn import Turn
from tradewind.model.dag_spec import DagSpec
from tradewind.model.dags import DagRecord
from tradewind.model.states import Dialect
from tradewind.model.timetables import NextRuns, TimetableAnswer, TimetableQuestion
from tradewind.model.timing import PlannedRun
from tradewind.model.waits import Reason, Wait

_RUNS_PER_QUESTION = 256
# A timetable may read a calendar that changes while its code does not.
_ASK_AGAIN_AFTER = timedelta(minutes=5)
_FIRST_RETRY = timedelta(seconds=5)
# Without catch-up, a run that is later than this may have been overtaken by another.
_FRESH_FOR = timedelta(minutes=1)


class CustomTicks(Ticks):
    def __init__(self, record: DagRecord, spec: DagSpec, known_dialect: Dialect | None) -> None:
        super().__init__(record, spec, known_dialect)
        # The runs after the stored one. They are only a cache: after a crash they are asked for again.
        self._later: deque[PlannedRun] = deque()
        self._is_asking = False
        self._answered_at: datetime | None = None
        self._retry_after = _FIRST_RETRY
        self._retry_at: datetime | None = None

    def _question(self) -> TimetableQuestion:
        record = self._record
        about = NextRuns(record.cursor, _RUNS_PER_QUESTION, until_not_due=True)
        return TimetableQuestion(record.dag_id, record.fileloc, self._known_dialect, about, self._basis)

    def coming(self, turn: Turn) -> PlannedRun | None:
        return self._record.next_run if self._record.next_run_basis == self._basis else None

    def wait(self, turn: Turn) -> Wait | None:
        if self._depends_on_guess:
            return super().wait(turn)
        planned, fault = self.coming(turn), self._record.timetable_fault
        is_known = self._record.next_run_basis == self._basis
        if planned and planned.run_after <= turn.now:
            if (
                self.timing.catchup
                or turn.now - max(planned.run_after, self._answered_at or planned.run_after) < _FRESH_FOR
            ):
                return None
            is_known = False
        ask_at = self._retry_at or (
            self._answered_at + _ASK_AGAIN_AFTER if is_known and self._answered_at else turn.now
        )
        if ask_at <= turn.now and not self._is_asking:
            self._is_asking = True
            turn.changes.questions.append(self._question())
        until = None if self._is_asking else ask_at
        if is_known and (wait := super().wait(turn)):
            return Wait(wait.reason, wait.message, min(filter(None, (wait.until, until)), default=None))
        if fault:
            return Wait(Reason.TIMETABLE_FAILED, f"Its timetable failed, and will be asked again. {fault}", until)
        return Wait(Reason.TIMETABLE_ASKED, "Its timetable is being asked for the next run.", until)

    def answered(self, turn: Turn, question: TimetableQuestion, answer: TimetableAnswer) -> None:
        self._is_asking = False
        record = self._record
        if question != self._question() or record.paused:
            return
        before = record.next_run, record.next_run_basis, record.timetable_fault
        if answer.fault and not answer.runs:
            record.timetable_fault = answer.fault
            self._retry_at = turn.now + self._retry_after
            self._retry_after = min(2 * self._retry_after, _ASK_AGAIN_AFTER)
        else:
            record.timetable_fault, self._retry_at, self._retry_after = None, None, _FIRST_RETRY
            self._answered_at, self._depends_on_guess = turn.now, answer.depends_on_dialect
            if not self._depends_on_guess:
                self._plan(turn, deque(answer.runs))
        if before != (record.next_run, record.next_run_basis, record.timetable_fault):
            turn.changes.save_dag(record)

    def _plan(self, turn: Turn, runs: deque[PlannedRun]) -> None:
        stored, fresh = self.coming(turn), runs.popleft() if runs else None
        # A timetable that looks at the clock no longer offers a tick that has passed. That must not cost its run.
        if stored and stored.run_after <= turn.now and not (fresh and fresh.run_after <= turn.now):
            self._later.clear()
        else:
            self._record.next_run, self._record.next_run_basis, self._later = fresh, self._basis, runs

    def _due(self, turn: Turn) -> PlannedRun | None:
        return self._record.next_run

    def take(self, turn: Turn) -> PlannedRun | None:
        planned = super().take(turn)
        if self._later:
            self._record.next_run, self._record.next_run_basis = self._later.popleft(), self._basis
            turn.changes.save_dag(self._record)
        return planned
