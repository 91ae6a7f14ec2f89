"""A DAG's schedule cursor, and the runs that its ticks make."""

import hashlib
from functools import cached_property

import msgspec

from tradewind.engine.dialects import GUESS
from tradewind.engine.turn import Turn
from tradewind.model.dag_spec import DagSpec
from tradewind.model.dags import DagRecord, PassedTick
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval, PlannedRun
from tradewind.model.waits import Reason, Wait
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.schedules.timing import Timing


class Ticks:
    def __init__(self, record: DagRecord, spec: DagSpec, known_dialect: Dialect | None) -> None:
        self._record = record
        self._spec = spec
        self._known_dialect = known_dialect
        self._depends_on_guess = False

    @cached_property
    def timing(self) -> Timing:
        return Timing(self._spec.timing, self._known_dialect or GUESS)

    @cached_property
    def _basis(self) -> str:
        source = msgspec.json.encode((self._spec.timing, self._known_dialect))
        return hashlib.blake2b(source, digest_size=16).hexdigest()

    def coming(self, turn: Turn) -> PlannedRun | None:
        """The next scheduled run, due or not. It is planned once and stored, so lateness does not move it."""
        record = self._record
        if record.next_run_basis != self._basis and not self._depends_on_guess:
            planned = self.timing.next_run(record.cursor, turn.now)
            if self._known_dialect is None:
                other = Timing(self._spec.timing, Dialect.AIRFLOW_3).next_run(record.cursor, turn.now)
                self._depends_on_guess = other != planned
            if not self._depends_on_guess:
                record.next_run, record.next_run_basis = planned, self._basis
                turn.changes.save_dag(record)
        return None if self._depends_on_guess else record.next_run

    def wait(self, turn: Turn) -> Wait | None:
        try:
            planned = self.coming(turn)
            if planned and planned.run_after <= turn.now and self.timing.is_calendar:
                # Without catch-up, taking the tick looks for later ones, which may lie in such a year too.
                self._due(turn)
        except UncoveredYear as error:
            return Wait(Reason.HOLIDAYS_UNKNOWN, f"Its next run cannot be told. {error}")
        if self._depends_on_guess:
            return Wait(
                Reason.DIALECT_UNKNOWN,
                "Airflow 2 and 3 give its runs different dates, and nothing tells which it was written for.",
            )
        if planned is None:
            return Wait(Reason.NO_MORE_RUNS, "Its schedule has no more runs.")
        if planned.run_after > turn.now:
            return Wait(Reason.NOT_DUE, f"Its next run is due at {planned.run_after.isoformat()}.", planned.run_after)
        return None

    def pass_over_due(self, turn: Turn) -> None:
        """Move the cursor to the latest tick that is due, making no run."""
        record = self._record
        planned = self.timing.next_run(record.cursor, turn.now)
        if (
            planned
            and planned.run_after <= turn.now
            and (due := self.timing.latest_due(planned, record.cursor, turn.now))
        ):
            record.cursor = due.interval
            record.next_run = record.next_run_basis = None
            turn.changes.save_dag(record)

    def _due(self, turn: Turn) -> PlannedRun | None:
        record = self._record
        return record.next_run and self.timing.run_due(record.next_run, record.cursor, turn.now)

    def take(self, turn: Turn) -> PlannedRun | None:
        """Move the cursor over the tick that is due. Gives its dates, unless another run already has them."""
        record = self._record
        planned = self._due(turn)
        record.cursor = _cursor_at(planned) if planned else record.cursor
        record.next_run = record.next_run_basis = None
        turn.changes.save_dag(record)
        if planned is None:
            return None
        if taken := turn.history.run_dated(record.dag_id, planned.logical_date):
            interval = planned.interval
            tick = PassedTick(record.dag_id, planned.logical_date, interval.start, interval.end, taken.run_id)
            turn.changes.pass_tick(tick)
            return None
        return planned


def _cursor_at(planned: PlannedRun) -> Interval:
    start, end = planned.interval.start, planned.interval.end
    return Interval(start, end, end_is_taken=start < end == planned.logical_date)
