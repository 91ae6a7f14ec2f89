"""What holds for any schedule, zone and instant."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from croniter import croniter
from dateutil.relativedelta import relativedelta
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.schedules.builders import at, next_runs, timing
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import CronSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.schedules.cron_syntax import check_cron
from tradewind.schedules.cron_ticks import CronTicks
from tradewind.schedules.timing import Timing
from tradewind.schedules.validity import is_commonplace

seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)

CLOCK_CHANGES = [
    ("UTC", at("2024-02-29")),
    ("America/New_York", at("2024-03-10T07")),
    ("America/New_York", at("2024-11-03T06")),
    ("America/Santiago", at("2024-04-07T03")),
    ("America/Santiago", at("2024-09-08T04")),
    ("Australia/Lord_Howe", at("2024-04-06T15")),
    ("Australia/Lord_Howe", at("2024-10-05T15:30")),
    ("Antarctica/Troll", at("2024-10-27T01")),
    ("Pacific/Apia", at("2011-12-30T10")),
]
FAR_FUTURE = at("2100-01-01")

clock_changes = st.sampled_from(CLOCK_CHANGES)
offsets = st.integers(-3000, 600).map(lambda minutes: timedelta(minutes=minutes))
crons = st.tuples(
    st.sampled_from(["0", "30", "10,50", "*/20"]),
    st.sampled_from(["*", "0", "1", "2", "1-3", "23", "*/6"]),
    st.sampled_from(["* * *", "* * *", "* * 1-5", "* * 0", "L * *", "1,15 * *"]),
).map(" ".join)
durations = st.integers(1, 5000).map(lambda minutes: timedelta(minutes=minutes)) | st.just(relativedelta(months=1))
schedules = crons | durations
dialects = st.sampled_from(Dialect)


@seeded
@given(
    clock_changes,
    st.sets(st.sampled_from(range(0, 60, 10)), min_size=1, max_size=3),
    st.sets(st.sampled_from([0, 1, 2, 3, 12, 23]), min_size=1) | st.just(set(range(24))),
)
def test_ticks_follow_the_clock_change_rules(change: tuple[str, datetime], minutes: set[int], hours: set[int]) -> None:
    zone, first, last = ZoneInfo(change[0]), change[1] - timedelta(hours=30), change[1] + timedelta(hours=30)
    grid = [change[1] + timedelta(minutes=step) for step in range(-4000, 4000, 10)]
    if len(hours) == 24:
        expected = {instant for instant in grid if instant.astimezone(zone).minute in minutes}
    else:
        named = [wall.replace(tzinfo=zone) for wall in grid if wall.hour in hours and wall.minute in minutes]
        expected = {max(wall.replace(fold=fold).astimezone(UTC) for fold in (0, 1)) for wall in named}
    ticks = CronTicks(f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *", zone)
    for earlier, later in pairwise(sorted(instant for instant in expected if first <= instant <= last)):
        between = earlier + (later - earlier) / 2
        assert ticks.after(earlier) == ticks.after(between) == later
        assert ticks.before(later) == ticks.before(between) == earlier


@seeded
@given(
    clock_changes,
    offsets,
    st.sampled_from([Dialect.AIRFLOW_2, Dialect.NATIVE]),
    st.lists(st.tuples(schedules, clock_changes, st.integers(1, 3)), min_size=2, max_size=5),
)
def test_edits_leave_no_overlap_and_no_gap(
    change: tuple[str, datetime],
    offset: timedelta,
    dialect: Dialect,
    edits: list[tuple[object, tuple[str, datetime], int]],
) -> None:
    runs = []
    for schedule, (zone, _), count in edits:
        edited = timing(schedule, dialect, start=change[1] + offset, zone=zone, catchup=True)
        runs += next_runs(edited, count, FAR_FUTURE, runs[-1].interval if runs else None)
    assert len(runs) == sum(count for *_, count in edits)
    for earlier, later in pairwise(runs):
        assert earlier.interval.end == later.interval.start < later.interval.end
        assert earlier.logical_date < later.logical_date


@seeded
@given(clock_changes, offsets, dialects, schedules)
def test_a_backfill_makes_the_runs_that_catchup_makes(
    change: tuple[str, datetime], offset: timedelta, dialect: Dialect, schedule: object
) -> None:
    zone, start = change[0], change[1] + offset
    caught_up = next_runs(timing(schedule, dialect, start=start, zone=zone, catchup=True), 8, FAR_FUTURE)
    unrelated_dates = timing(schedule, dialect, start="2050-01-01", zone=zone, catchup=False)
    assert list(unrelated_dates.backfill_runs(start, caught_up[-1].logical_date, FAR_FUTURE)) == caught_up


@seeded
@given(clock_changes, offsets, dialects, schedules, st.integers(0, 100_000))
def test_without_catchup_lateness_makes_one_run_and_leaves_none_due(
    change: tuple[str, datetime], offset: timedelta, dialect: Dialect, schedule: object, minutes_late: int
) -> None:
    zone, start = change[0], change[1] + offset
    lazy = timing(schedule, dialect, start=start, zone=zone, catchup=False)
    [planned] = next_runs(lazy, 1, start)
    now = planned.run_after + timedelta(minutes=minutes_late)
    run = lazy.run_due(planned, None, now)
    assert run
    assert planned.run_after <= run.run_after <= now
    [following] = next_runs(lazy, 1, now, run.interval)
    assert following.run_after > now


values = st.integers(0, 61).map(str) | st.sampled_from(["jan", "DEC", "Mon", "sun", "foo", "L", "*"])
terms = st.builds("{}{}{}".format, values, st.just("") | values.map("-{}".format), st.sampled_from(["", "/0", "/5"]))


@settings(seeded, max_examples=500)
@given(st.integers(0, 4), st.lists(terms, min_size=1, max_size=2).map(",".join))
def test_the_quick_check_accepts_what_croniter_accepts(position: int, field: str) -> None:
    expression = " ".join(field if other == position else "*" for other in range(5))
    try:
        check_cron(expression)
    except ScheduleError:
        assert not croniter.is_valid(expression)
    else:
        assert croniter.is_valid(expression)


def ordinary_field(least, most, *words):
    value = st.sampled_from([*map(str, range(least, most + 1)), *words])
    span = st.just("*") | value | st.tuples(value, value).map("-".join)
    term = span | st.tuples(span, st.integers(1, 99).map(str)).map("/".join)
    return st.lists(term, min_size=1, max_size=2).map(",".join)


@seeded
@given(
    st.tuples(
        *(ordinary_field(0, 59), ordinary_field(0, 23), ordinary_field(1, 31)),
        *(ordinary_field(1, 12, "feb", "dec"), ordinary_field(0, 7, "sun", "sat")),
    ).map(" ".join),
    clock_changes,
    st.sampled_from([at("1970-01-01"), at("2024-02-29"), at("2199-12-31")]),
    st.booleans(),
    dialects,
)
def test_a_commonplace_schedule_needs_no_trial(expression, change, start, catchup, dialect):
    zone, now = change
    spec = TimingSpec(CronSchedule(expression), zone, start, catchup=catchup)
    assert is_commonplace(spec)
    planned = Timing(spec, dialect).next_run(None, now)
    assert planned is None or planned.logical_date >= start
