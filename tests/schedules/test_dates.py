"""Dates that schedulers have got wrong, the native dialect, and the edges of the calendar."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from dateutil.relativedelta import MO, relativedelta

from tests.schedules.builders import at, next_runs, runs_made, span, timing
from tradewind.authoring.timetables import CronTriggerTimetable, MultipleCronTriggerTimetable
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import DeltaSchedule, TimingSpec
from tradewind.model.states import Dialect, RunType
from tradewind.model.timing import ManualRun
from tradewind.schedules.timing import Timing

NOW = at("2025-03-05T14:00")


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize(
    ("cron", "zone", "ticks"),
    [
        ("0 7-8 * * *", "America/Los_Angeles", ["2020-03-07T15", "2020-03-07T16", "2020-03-08T14", "2020-03-08T15"]),
        ("0 9 * * *", "Europe/London", ["2022-10-29T08", "2022-10-30T09", "2022-10-31T09"]),
        ("0 0 */10 * *", "UTC", ["2025-02-21", "2025-03-01", "2025-03-11"]),
        # 02:20 is missing and becomes 02:50, which is after 02:40.
        ("20,40 2 * * *", "Australia/Lord_Howe", ["2024-10-04T16:10", "2024-10-05T15:40", "2024-10-05T15:50"]),
        # Samoa had no 30 December.
        ("0 12 * * *", "Pacific/Apia", ["2011-12-29T22", "2011-12-30T22", "2011-12-31T22"]),
        ("0 9 * * *", "+05:30", ["2025-01-01T03:30", "2025-01-02T03:30"]),
    ],
)
def test_ticks(cron: str, zone: str, ticks: list[str], dialect: Dialect) -> None:
    runs = next_runs(timing(cron, dialect, start=ticks[0], zone=zone, catchup=True), len(ticks), NOW)
    assert [run.logical_date for run in runs] == list(map(at, ticks))


@pytest.mark.parametrize("restart", ["2022-10-30T00:30", "2022-10-30T01:30", "2022-10-30T08:30"])
def test_a_restart_on_the_night_the_clocks_go_back_adds_no_run(restart: str) -> None:
    nine = timing("0 9 * * *", zone="Europe/London", catchup=False)
    made = runs_made(nine, restart, "2022-10-30T08:45", "2022-10-30T12", last=span("2022-10-28T08", "2022-10-29T08"))
    assert [run.interval for run in made] == [span("2022-10-29T08", "2022-10-30T09")]


def test_a_manual_run_on_a_tick_covers_the_period_before_it() -> None:
    run = timing("20 */3 * * *").manual_run(at("2025-03-05T06:20"), NOW)
    assert run == ManualRun(at("2025-03-05T06:20"), span("2025-03-05T03:20", "2025-03-05T06:20"), NOW)


def test_a_manual_run_in_airflow_2_waits_for_its_logical_date() -> None:
    assert timing("@daily").manual_run(at("2030-01-01"), NOW).run_after == at("2030-01-01")


@pytest.mark.parametrize(
    ("run_immediately", "now", "first"),
    [
        (False, "2025-03-05T02:24", "2025-03-05"),
        (False, "2025-03-05T02:25", "2025-03-06"),
        (True, "2025-03-05T23:00", "2025-03-05"),
        (timedelta(hours=12), "2025-03-05T12:00", "2025-03-05"),
        (timedelta(hours=1), "2025-03-05T01:01", "2025-03-06"),
    ],
)
def test_run_immediately_chooses_the_first_run(run_immediately: bool | timedelta, now: str, first: str) -> None:
    daily = CronTriggerTimetable("@daily", timezone="UTC", run_immediately=run_immediately)
    [run] = next_runs(timing(daily, Dialect.AIRFLOW_3, start=None), 1, at(now))
    assert run.logical_date == at(first)


def test_of_several_crons_the_one_within_the_end_date_still_runs() -> None:
    both = MultipleCronTriggerTimetable("@daily", "0 6 1 * *", timezone="UTC")
    runs = next_runs(timing(both, Dialect.AIRFLOW_3, end="2025-03-03"), 2, NOW)
    assert [run.logical_date for run in runs] == [at("2025-03-01T06:00")]


class TestNative:
    def test_a_run_is_dated_and_named_by_its_tick_and_covers_the_period_before(self) -> None:
        native = timing("0 9 * * *", Dialect.NATIVE)
        [run] = next_runs(native, 1, NOW)
        assert not native.catchup
        assert run.logical_date == run.run_after == at("2025-03-05T09")
        assert run.interval == span("2025-03-04T09", "2025-03-05T09")
        assert (
            native.run_id(RunType.SCHEDULED, run.logical_date, run.run_after) == "scheduled__2025-03-05T09:00:00+00:00"
        )

    def test_a_duration_keeps_the_start_dates_time_of_day(self) -> None:
        runs = next_runs(timing(timedelta(days=1), Dialect.NATIVE, start="2020-01-01T09:30"), 2, NOW)
        assert [run.logical_date for run in runs] == [at("2025-03-05T09:30"), at("2025-03-06T09:30")]

    def test_a_manual_run_is_dated_now_and_reaches_back_to_the_previous_tick(self) -> None:
        run = timing("0 9 * * *", Dialect.NATIVE).manual_run(None, NOW)
        assert run == ManualRun(NOW, span("2025-03-05T09", "2025-03-05T14"), NOW)

    def test_a_backfill_stops_at_now_and_refuses_the_future(self) -> None:
        native = timing("@daily", Dialect.NATIVE)
        runs = native.backfill_runs(at("2025-03-04"), at("2025-03-09"), NOW)
        assert [run.logical_date for run in runs] == [at("2025-03-04"), at("2025-03-05")]
        with pytest.raises(ScheduleError, match="not in the past"):
            native.backfill_runs(at("2025-03-06"), at("2025-03-09"), NOW)


@pytest.mark.timeout(10)
@pytest.mark.parametrize("dialect", Dialect)
class TestBoundedTime:
    @pytest.mark.parametrize(
        ("schedule", "period"),
        [
            ("* * * * *", timedelta(minutes=1)),
            (timedelta(seconds=1), timedelta(seconds=1)),
            (relativedelta(minutes=1, second=0), timedelta(minutes=1)),
            (relativedelta(days=1, weekday=MO), timedelta(days=7)),
            (relativedelta(months=1), timedelta(days=31)),
        ],
    )
    def test_decades_are_skipped_at_once(self, schedule: object, period: timedelta, dialect: Dialect) -> None:
        old = timing(schedule, dialect, start="1970-01-01", catchup=False, zone="Europe/Berlin")
        [planned] = next_runs(old, 1, at("1970-01-01"))
        run = old.run_due(planned, None, NOW)
        assert run
        assert NOW - period <= run.run_after <= NOW

    @pytest.mark.parametrize("catchup", [True, False])
    def test_a_cron_that_never_fires_can_only_be_triggered(self, catchup: bool, dialect: Dialect) -> None:
        never = timing("0 0 30 2 *", dialect, catchup=catchup, zone="Europe/Berlin")
        assert never.next_run(None, NOW) is None
        assert list(never.backfill_runs(at("2020-01-01"), NOW, NOW)) == []
        assert never.manual_run(NOW, NOW).interval == span("2025-03-05T14:00")

    @pytest.mark.parametrize("schedule", ["@yearly", timedelta(days=365), relativedelta(years=1)])
    def test_a_schedule_ends_with_the_calendar(self, schedule: object, dialect: Dialect) -> None:
        late = timing(schedule, dialect, start="9997-01-01T05:00", catchup=True, zone="America/New_York")
        assert len(next_runs(late, 9, NOW)) == (2 if dialect is Dialect.AIRFLOW_2 else 3)

    @pytest.mark.parametrize("schedule", ["@daily", timedelta(days=1)])
    def test_the_first_and_last_datetime_may_be_a_dags_dates(self, schedule: object, dialect: Dialect) -> None:
        start = datetime.min.replace(tzinfo=UTC)
        always = timing(schedule, dialect, start=start, end=str(datetime.max), catchup=False, zone="Asia/Tokyo")
        [run] = next_runs(always, 1, NOW)
        assert NOW - timedelta(days=1) < run.run_after <= NOW

    def test_a_backfill_is_lazy(self, dialect: Dialect) -> None:
        runs = timing("* * * * *", dialect).backfill_runs(at("1970-01-01"), at("9999-01-01"), NOW)
        assert [run.logical_date for run in islice(runs, 2)] == [at("1970-01-01T00:00"), at("1970-01-01T00:01")]

    def test_a_stored_duration_that_stands_still_is_refused(self, dialect: Dialect) -> None:
        with pytest.raises(ScheduleError, match="does not move time forward"):
            Timing(TimingSpec(DeltaSchedule(timedelta(0))), dialect)
