"""The dates of a DAG's runs: scheduled, backfilled and manual."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import takewhile

from msgspec.structs import replace

from tradewind.model.calendar_spec import CalendarSchedule
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import CustomSchedule, TimingSpec
from tradewind.model.states import Dialect, RunType
from tradewind.model.timing import Interval, ManualRun, PlannedRun
from tradewind.model.zones import zone_named
from tradewind.schedules.cadences.base import Window
from tradewind.schedules.cadences.periods import Periods
from tradewind.schedules.cadences.triggers import Triggers
from tradewind.schedules.dialects import cadence_of, named_schedule
from tradewind.schedules.instants import in_utc
from tradewind.schedules.words import description_of, summary_of


class Timing:
    """A schedule read in a dialect. It takes instants in any zone and gives them in UTC.

    `last` is always the data interval of the latest scheduled run.
    """

    def __init__(self, spec: TimingSpec, dialect: Dialect) -> None:
        self._schedule = named_schedule(spec.schedule, dialect)
        self.spec, self.dialect = spec, dialect
        self._cadence = cadence_of(spec, dialect)
        self.catchup = dialect is Dialect.AIRFLOW_2 if spec.catchup is None else spec.catchup
        self.is_periodic = self._cadence.is_periodic
        self.is_calendar = isinstance(spec.schedule, CalendarSchedule)
        # Its dates cannot be had from here.
        self.is_custom = isinstance(spec.schedule, CustomSchedule)
        self._window = Window(
            spec.start_date and in_utc(spec.start_date), spec.end_date and in_utc(spec.end_date), self.catchup
        )

    @property
    def summary(self) -> str:
        return summary_of(self._schedule)

    @property
    def description(self) -> str:
        return description_of(self._schedule)

    def next_run(self, last: Interval | None, now: datetime) -> PlannedRun | None:
        """The next scheduled run, due or not. None if the schedule has ended."""
        return self._cadence.next_run(_interval_in_utc(last), self._window, in_utc(now))

    def run_due(self, planned: PlannedRun, last: Interval | None, now: datetime) -> PlannedRun | None:
        """The run to make now that `planned`, an earlier result of `next_run`, is due.

        That is `planned`, however late, unless catch-up is off and later runs are due too; then it is the latest of
        them. Asking `next_run` again would lose a tick to a short outage, and let a duration drift.
        """
        due = self._cadence.run_due(planned, _interval_in_utc(last), self._window, in_utc(now))
        return due if due and (self.catchup or now - due.run_after <= self._cadence.longest_delay) else None

    def latest_due(self, planned: PlannedRun, last: Interval | None, now: datetime) -> PlannedRun | None:
        """The last of the runs from `planned` on that are due, whether or not catch-up is on."""
        if not self.catchup:
            return self._cadence.run_due(planned, _interval_in_utc(last), self._window, in_utc(now))
        # With a start date that leaves it no run of its own, a duration keeps its ticks. Otherwise it would
        # move to those that Airflow counts from 1970 where catch-up is off.
        return Timing(replace(self.spec, catchup=False, start_date=now), self.dialect).latest_due(planned, last, now)

    def runs_due_after(
        self, instant: datetime, planned: PlannedRun | None, last: Interval | None
    ) -> Iterator[PlannedRun]:
        """The runs from `planned` on that are due after the instant, if each is made on time."""
        if planned and planned.run_after <= instant:
            planned = self.latest_due(planned, last, instant)
        while planned:
            if planned.run_after > instant:
                yield planned
            planned = self.next_run(planned.interval, instant)

    def tick_before(self, instant: datetime) -> datetime | None:
        return self._cadence.ticks.before(in_utc(instant)) if isinstance(self._cadence, Periods | Triggers) else None

    def ds(self, logical_date: datetime) -> str:
        """The day that the run's templates see."""
        is_local = self.is_calendar or self.dialect is Dialect.NATIVE
        return logical_date.astimezone(zone_named(self.spec.timezone) if is_local else UTC).date().isoformat()

    def backfill_runs(self, start: datetime, end: datetime, now: datetime) -> Iterator[PlannedRun]:
        """The runs from `start` to `end`, both included, oldest first. The DAG's own dates do not limit them."""
        start, end, now = in_utc(start), in_utc(end), in_utc(now)
        return self.fit_for_backfill(self._runs_within(Window(start, end, catchup=True), now), start, end, now)

    def fit_for_backfill(
        self, runs: Iterable[PlannedRun], start: datetime, end: datetime, now: datetime
    ) -> Iterator[PlannedRun]:
        """Those of a range's runs that the dialect backfills."""
        if self.dialect is Dialect.AIRFLOW_2:
            return iter(runs)
        self._check_backfill(start, end, now)
        return takewhile(lambda run: min(run.interval.end, run.run_after) < now, runs)

    def manual_run(self, logical_date: datetime | None, now: datetime) -> ManualRun:
        now = in_utc(now)
        if logical_date is None and self.dialect is Dialect.AIRFLOW_3:
            return ManualRun(None, None, now)
        logical_date = in_utc(logical_date or now)
        # Airflow 2 holds a run back until its logical date.
        run_after = now if self.dialect is Dialect.AIRFLOW_3 else max(now, logical_date)
        return ManualRun(logical_date, self._cadence.manual_interval(logical_date), run_after)

    def run_id(self, run_type: RunType, logical_date: datetime | None, run_after: datetime) -> str:
        named_by = run_after if self.dialect is Dialect.AIRFLOW_3 else logical_date or run_after
        return f"{run_type.value}__{in_utc(named_by).isoformat()}"

    def _runs_within(self, window: Window, now: datetime) -> Iterator[PlannedRun]:
        run = self._cadence.next_run(None, window, now)
        while run:
            yield run
            run = self._cadence.next_run(run.interval, window, now) if self.is_periodic else None

    def _check_backfill(self, start: datetime, end: datetime, now: datetime) -> None:
        if not self.is_periodic:
            raise ScheduleError(
                f"A DAG whose schedule is {self.summary} has no periods to backfill. Use `dags trigger` to run it."
            )
        if start > end:
            raise ScheduleError(
                f"The backfill starts at {start.isoformat()}, after its end at {end.isoformat()}. Swap the two dates."
            )
        if start >= now:
            raise ScheduleError(
                f"The backfill starts at {start.isoformat()}, which is not in the past. Give an earlier start date."
            )


def _interval_in_utc(interval: Interval | None) -> Interval | None:
    return interval and Interval(in_utc(interval.start), in_utc(interval.end), interval.end_is_taken)
