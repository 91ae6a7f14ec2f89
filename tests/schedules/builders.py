"""Short ways to write timings and instants in tests."""

from datetime import UTC, datetime

from tradewind.authoring.timetables import schedule_spec
from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.timing import Timing


def at(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def span(start: str, end: str | None = None) -> Interval:
    return Interval(at(start), at(end or start))


def timing(
    schedule: object,
    dialect: Dialect = Dialect.AIRFLOW_2,
    *,
    start: str | datetime | None = "2020-01-01",
    end: str | None = None,
    catchup: bool | None = None,
    zone: str = "UTC",
) -> Timing:
    spec = schedule_spec(schedule, cron_data_intervals=None, delta_data_intervals=None)
    start_date = at(start) if isinstance(start, str) else start
    return Timing(TimingSpec(spec, zone, start_date, at(end) if end else None, catchup), dialect)


def next_runs(timing: Timing, count: int, now: datetime, last: Interval | None = None) -> list[PlannedRun]:
    runs: list[PlannedRun] = []
    while len(runs) < count and (run := timing.next_run(last, now)):
        runs.append(run)
        last = run.interval
    return runs


def runs_made(timing: Timing, *wakeups: str, last: Interval | None = None) -> list[PlannedRun]:
    """The runs that a scheduler makes if it is awake only at these instants."""
    made = []
    planned = timing.next_run(last, at(wakeups[0]))
    for now in map(at, wakeups):
        while planned and planned.run_after <= now:
            if run := timing.run_due(planned, last, now):
                made.append(run)
                last = run.interval
            planned = timing.next_run(last, now)
    return made
