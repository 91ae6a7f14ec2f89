import random
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

import holidays
import msgspec
import pendulum
import pytest

from tests.engine.world import World, at, dag, task
from tradewind import DAG, Asset, AssetOrTimeSchedule
from tradewind.authoring.dag import DAG as AirflowDAG
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import CronSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval
from tradewind.model.waits import Reason
from tradewind.schedules import business_day_of_month, business_days, cron, every, month_end
from tradewind.schedules.calendars.rule_ticks import RuleTicks
from tradewind.schedules.cron_ticks import CronTicks
from tradewind.schedules.moves import Moves
from tradewind.schedules.timing import Timing
from tradewind.schedules.validity import check_can_fire

NOW = at("2026-06-15T12:00")
SEOUL = ZoneInfo("Asia/Seoul")


def spec(calendar, start=None, **more):
    start = start and at(start)
    return TimingSpec(calendar.spec(start), calendar.timezone or "UTC", start, **more)


def runs(calendar, start, end, dialect=Dialect.NATIVE):
    return list(Timing(spec(calendar, start), dialect).backfill_runs(at(start), at(end), at("2200-01-01")))


def local(calendar, start, end):
    zone = ZoneInfo(calendar.timezone or "UTC")
    return [f"{run.run_after.astimezone(zone):%m-%d %H:%M}" for run in runs(calendar, start, end)]


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.store.close()


@pytest.mark.parametrize("dialect", Dialect)
def test_a_month_end_run_covers_its_month_in_every_dialect(dialect):
    calendar = month_end(at="00:00", tz="Asia/Seoul")
    timing = Timing(spec(calendar), dialect)
    # The month is not over yet, but its run is due.
    [run] = timing.backfill_runs(at("2028-02-01"), at("2028-03-01"), at("2028-02-28T16:00"))
    february = Interval(datetime(2028, 2, 1, tzinfo=SEOUL), datetime(2028, 3, 1, tzinfo=SEOUL))
    assert (run.logical_date, run.interval) == (datetime(2028, 2, 29, tzinfo=SEOUL), february)
    assert timing.ds(run.logical_date) == "2028-02-29"
    assert timing.manual_run(at("2028-01-31T20:00"), NOW).interval == february
    assert timing.manual_run(run.logical_date, NOW).interval == february


def test_ticks_rolled_onto_one_day_make_one_run():
    daily = cron("0 9 * * *").rolled("next", holidays=["2025-03-10"])
    assert local(daily, "2025-03-07", "2025-03-13") == ["03-07 09:00", "03-11 09:00", "03-12 09:00"]


def test_the_run_after_an_excluded_day_covers_it():
    calendar = cron("0 6 * * *", tz="UTC").excluding(dates=["2027-01-01"])
    assert runs(calendar, "2027-01-01", "2027-01-03")[0].interval == Interval(at("2026-12-31T06"), at("2027-01-02T06"))
    joined = calendar | every(hours=12)
    assert local(joined, "2027-01-01", "2027-01-02T06:00") == [
        "01-01 00:00", "01-01 12:00", "01-02 00:00", "01-02 06:00",
    ]  # fmt: skip


def test_days_keep_their_time_of_day_and_hours_their_length():
    week = "2025-03-29T08:30", "2025-03-30T12:00"
    assert local(every(days=1, tz="Europe/Berlin"), *week) == ["03-29 09:30", "03-30 09:30"]
    assert local(every(hours=24, tz="Europe/Berlin"), *week) == ["03-29 09:30", "03-30 10:30"]


def test_weekends_and_days_worked_in_lieu():
    # China worked on Sunday 26 January 2025, and an exchange never does.
    assert local(business_days(holidays="CN"), "2025-01-25", "2025-01-29") == ["01-26 00:00", "01-27 00:00"]
    assert local(business_days(holidays="XSHG"), "2025-01-25", "2025-01-29") == ["01-27 00:00"]
    assert local(business_days(weekend=["Fri", "saturday"]), "2025-01-24", "2025-01-26") == ["01-26 00:00"]
    both = business_days(holidays=["us", "GB-ENG", date(2025, 5, 7)])
    assert local(both, "2025-05-05", "2025-05-08") == ["05-06 00:00", "05-08 00:00"]


@pytest.mark.parametrize(
    "expression", ["30 2 * * *", "*/30 * * * *", "15 0-3,23 * * 0,6", "0 2 L * *", "0 1 * * 0#1 30"]
)
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "America/Nuuk", "America/Havana"])
def test_a_cron_calendar_has_the_ticks_of_the_plain_cron(expression, zone):
    plain, ours = CronTicks(expression, ZoneInfo(zone)), RuleTicks(cron(expression).rules[0], zone)
    for change in ("2024-03-10", "2024-03-31", "2024-04-06T12", "2024-10-05T12", "2024-10-27", "2024-11-03"):
        for minutes in range(-30, 400, 30):
            instant = at(change) + timedelta(minutes=minutes)
            assert (ours.after(instant), ours.before(instant)) == (plain.after(instant), plain.before(instant))


def test_runs_meet_exactly_across_edits():
    choices = [
        month_end(at="18:00", tz="Asia/Seoul"),
        month_end().rolled("next"),
        month_end().rolled("previous", holidays="US"),
        month_end(tz="America/Santiago") | cron("0 0 15 * *"),
        business_days(at="09:00", holidays="JP"),
        every(hours=31),
    ]
    generator, made = random.Random(5), []
    for _ in range(300):
        timing = Timing(spec(generator.choice(choices), "2001-01-01", catchup=True), Dialect.NATIVE)
        for _ in range(generator.randint(1, 3)):
            made.append(timing.next_run(made[-1].interval if made else None, NOW))
    for earlier, later in pairwise(made):
        assert earlier.interval.end == later.interval.start < later.interval.end
        assert earlier.logical_date < later.logical_date


def test_it_is_stored_and_read_back():
    calendar = every(days=3, counted_from="2025-01-01T09:30") | business_day_of_month(-2, holidays=["JP", "2025-01-06"])
    stored = spec(calendar.rolled("next").excluding("2025-02-03") | every(hours=5), "2025-01-01")
    assert msgspec.json.decode(msgspec.json.encode(stored), type=TimingSpec) == stored


@pytest.mark.parametrize(
    ("calendar", "words"),
    [
        (month_end(at="00:00", tz="Asia/Seoul"), "On the last day of each month at 00:00 (Asia/Seoul)"),
        (business_days(at="9:00", holidays="JP"), "On each business day at 09:00, not counting JP holidays"),
        (month_end(tz=timezone(timedelta(hours=9), "JST")), "On the last day of each month at 00:00 (+09:00)"),
        (month_end(tz=UTC), "On the last day of each month at 00:00 (UTC)"),
        (business_day_of_month(-2), "On the second to last business day of each month at 00:00"),
        (business_day_of_month(22), "On the 22nd business day of each month that has one at 00:00"),
        (
            cron("0 9 25 * *").rolled("previous", holidays="KR"),
            "At 09:00 on day 25 of the month, moved to the previous business day from weekends and KR holidays",
        ),
        (
            cron("0 6 * * *").excluding(dates=["2027-01-01"]) | every(hours=12),
            "At 06:00 every day, except on 2027-01-01; and every 12 hours",
        ),
        (cron("0 9 13 * FRI"), "At 09:00 on day 13 of the month, and also at 09:00 on Friday"),
        (cron("0 0 */10 * *"), "At 00:00 on day 1, 11, 21, and 31 of the month"),
        (cron("0 */7 * * *"), "At 00:00, 07:00, 14:00 and 21:00 every day"),
    ],
)
def test_words(calendar, words):
    assert str(calendar) == words


@pytest.mark.parametrize(
    ("calendar", "day", "note"),
    [
        (cron("0 9 25 * *").rolled("previous", holidays="KR"), "2025-12-24", "from Thu 2025-12-25 (Christmas Day)."),
        (business_days(holidays="JP"), "2025-01-14", "Before it, no run on Mon 2025-01-13 (Coming of Age Day)."),
        (business_day_of_month(-1, holidays="NYSE"), "2024-03-28", "Moved by Fri 2024-03-29 (Good Friday)."),
        (month_end(at="02:30", tz="Europe/Berlin"), "2024-03-31", "the clocks skip 02:30, so it is moved to 03:30."),
        (cron("30 2 * * *", tz="Europe/Berlin"), "2024-10-27", "02:30 comes twice. This is the second."),
        (every(hours=24, tz="Europe/Berlin", counted_from="2024-01-01T12:00"), "2024-03-31", "the local time moves"),
    ],
)  # fmt: skip
def test_a_moved_run_says_what_moved_it(calendar, day, note):
    timing, moves = Timing(spec(calendar), Dialect.NATIVE), Moves(spec(calendar), Dialect.NATIVE)
    run = timing.next_run(Interval(at(day) - timedelta(hours=1), at(day) - timedelta(hours=1)), at("2000-01-01"))
    [found] = moves.of(run, timing.tick_before(run.run_after))
    assert note in found


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: month_end(tz="Asia/Soul"), "no time zone 'Asia/Soul'. Did you mean 'Asia/Seoul'?"),
        (lambda: month_end(at="24:00"), "The hour of at='24:00' is not from 0 to 23. Did you mean '23:59'?"),
        (lambda: month_end(at="6pm"), "is not a time of day"),
        (lambda: cron("0 25 * * *"), "Did you mean '23'?"),
        (lambda: cron("0 9 * * MON-FRY"), "Did you mean 'MON-FRI'?"),
        (lambda: cron("@once"), "Write schedule='@once'"),
        (lambda: cron("@daily").rolled("prev"), "Did you mean 'previous'?"),
        (lambda: cron("@daily").excluding(dates=["2027-02-30"]), "no day 30 in that month. Did you mean '2027-02-28'?"),
        (lambda: cron("@daily").excluding(dates=["2027-13-01"]), "no month 13. Did you mean '2027-12-01'?"),
        (lambda: cron("@daily") | "@hourly", "joins only another calendar"),
        (lambda: business_days(holidays="NYSEE"), "no holidays for 'NYSEE'. Did you mean 'NYSE'?"),
        (lambda: business_days(holidays="US-CAL"), "no subdivision 'CAL'. Did you mean 'US-"),
        (lambda: business_days(holidays=holidays.US()), "not an object of `holidays`"),
        (lambda: business_days(weekend="Fryday"), "Did you mean 'Friday'?"),
        (lambda: business_day_of_month(0), "Count from 1"),
        (lambda: every(), "is not a step"),
        (lambda: every(hours=-1), "every(hours=-1) is not a step"),
        (lambda: every(hours=1).rolled("next"), "cannot be rolled"),
        (lambda: cron("0 0 30 2 *") | month_end(), "never fires: month '2' has no day of month '30'"),
        (lambda: business_day_of_month(24), "never fires"),
        (lambda: cron("0 9 25 12 *").excluding(holidays="US"), "never fires"),
        (lambda: every(weeks=1, counted_from="2025-01-04").excluding(weekend="Sat"), "never fires"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ScheduleError, match=re.escape(message)):
        check_can_fire(spec(build()), Dialect.AIRFLOW_2, NOW)


def test_only_an_airflow_file_may_keep_a_cron_that_never_fires():
    never = TimingSpec(CronSchedule("0 0 30 2 *"))
    check_can_fire(never, Dialect.AIRFLOW_2, NOW)
    with pytest.raises(ScheduleError, match="never fires"):
        check_can_fire(never, Dialect.NATIVE, NOW)


class TestYearsWithNoHolidayData:
    LAST = holidays.JP.end_year

    @pytest.mark.parametrize(("code", "year"), [("JP", LAST + 1), ("JP", 1940), ("IN", 2090), ("XNSE", 2090)])
    def test_they_are_an_error(self, code, year):
        with pytest.raises(ScheduleError, match=f"holidays of {code} are known from .* not for {year}"):
            runs(business_days(holidays=code), f"{year}-03-01", f"{year}-04-01")

    def test_the_years_that_are_known_run_from_end_to_end(self):
        calendar, first = business_days(at="09:00", holidays="JP"), holidays.JP.start_year
        assert runs(calendar, f"{first}-01-01", f"{first}-01-09")[0].interval.start == at(f"{first}-01-01")
        assert local(calendar, f"{self.LAST}-12-31", f"{self.LAST}-12-31T23:59") == ["12-31 09:00"]

    def test_without_catch_up_an_early_start_date_does_not_matter(self):
        timing = Timing(spec(business_days(holidays="JP"), "1900-01-01"), Dialect.NATIVE)
        assert timing.next_run(None, NOW).run_after == at("2026-06-15")

    @pytest.mark.parametrize("is_down", [False, True])
    def test_they_hold_up_only_that_dag(self, world, is_down):
        world.now = at(f"{self.LAST}-12-30T12:00")
        timings = {"d": business_days(holidays="JP"), "other": cron("@daily")}
        for name, calendar in timings.items():
            world.save(dag(task("a"), dag_id=name, timing=spec(calendar, f"{self.LAST}-12-30", catchup=False))).drain()
        if is_down:
            world.now += timedelta(days=7)
            world.restart()
            world.settle().drain()
        else:
            world.wait(days=7).drain()
        assert world.dates() == (["12-30"] if is_down else ["12-30", "12-31"])
        assert world.dates("other")[-1] == "01-06"
        wait = world.why()
        assert wait.reason is Reason.HOLIDAYS_UNKNOWN
        assert f"not for {self.LAST + 1}" in wait.message


@pytest.mark.parametrize("catchup", [True, False])
def test_the_scheduler_makes_one_run_a_month(world, catchup):
    world.save(dag(task("a"), timing=spec(month_end(at="09:00"), "2024-01-01", catchup=catchup))).drain()
    world.wait("2024-05-01").drain()
    assert world.dates() == ["01-31T09:00", "02-29T09:00", "03-31T09:00", "04-30T09:00"][0 if catchup else 1 :]
    assert [run.interval_start.day for run in world.runs()] == [1] * len(world.runs())


@pytest.mark.parametrize("kind", [DAG, AirflowDAG])
@pytest.mark.parametrize("with_assets", [False, True])
def test_a_dag_and_its_calendar_share_one_zone(kind, with_assets):
    def built(calendar, start_date):
        schedule = AssetOrTimeSchedule(timetable=calendar, assets=Asset("a")) if with_assets else calendar
        return kind("d", schedule=schedule, start_date=start_date, catchup=True)

    for each in (
        built(month_end(tz=SEOUL), datetime(2025, 1, 31)),
        built(month_end(tz="Asia/Seoul"), pendulum.datetime(2025, 1, 1, tz="America/New_York")),
        built(month_end(), datetime(2025, 1, 1, tzinfo=SEOUL)),
    ):
        info = each.next_dagrun_info(None)
        assert each.timing().timezone == "Asia/Seoul"
        assert info.logical_date == info.run_after == datetime(2025, 1, 30, 15, tzinfo=UTC)
        assert each.timetable.infer_manual_data_interval(run_after=info.run_after) == info.data_interval
        assert "last day of each month" in each.timetable.description


def test_building_a_dag_loads_no_library_of_holidays_or_cron():
    source = """
import sys
from tradewind import DAG, AssetOrTimeSchedule
from tradewind.schedules import business_days, cron
calendar = business_days(holidays="JP", tz="Asia/Tokyo") | cron("0 9 25 * *").rolled("next", holidays="KR")
DAG("d", schedule=calendar).timing()
AssetOrTimeSchedule(timetable=calendar, assets=[])
print(*{"holidays", "croniter", "cron_descriptor"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout == "\n"
