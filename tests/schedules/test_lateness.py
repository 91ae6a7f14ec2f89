"""Which runs are made when the scheduler gets to a planned run late."""

from datetime import timedelta

import pytest
from dateutil.relativedelta import relativedelta

from tests.schedules.builders import at, runs_made, span, timing
from tradewind.authoring.timetables import CronTriggerTimetable, EventsTimetable
from tradewind.model.states import Dialect

DAY = timedelta(days=1)


@pytest.mark.parametrize("dialect", Dialect)
def test_unpausing_an_old_daily_dag_makes_one_run(dialect: Dialect) -> None:
    assert len(runs_made(timing(DAY, dialect, catchup=False), "2025-03-05T14:00", "2025-03-05T23:59")) == 1


def test_airflow_2_puts_a_duration_on_whole_multiples_since_1970() -> None:
    daily = timing(DAY, start="2020-01-01T09:30", catchup=False)
    made = runs_made(daily, "2025-03-05T14:00", "2025-03-06T00:00:01", "2025-03-09T11:00")
    assert [run.logical_date for run in made] == [at("2025-03-04"), at("2025-03-05"), at("2025-03-08")]


def test_a_short_outage_over_a_tick_loses_nothing() -> None:
    nine = timing(CronTriggerTimetable("0 9 * * *", timezone="UTC"), catchup=False)
    made = runs_made(nine, "2025-03-05T08:59:50", "2025-03-05T09:00:20", "2025-03-05T10:00", last=span("2025-03-04T09"))
    assert [run.logical_date for run in made] == [at("2025-03-05T09:00")]


@pytest.mark.parametrize("dialect", Dialect)
def test_a_long_outage_makes_only_the_latest_run(dialect: Dialect) -> None:
    made = runs_made(timing("0 9 * * *", dialect, catchup=False), "2025-03-01T10:00", "2025-03-09T08:00")
    assert [run.run_after for run in made] == [at("2025-03-01T09:00"), at("2025-03-08T09:00")]


@pytest.mark.parametrize("dialect", Dialect)
def test_catchup_makes_the_planned_run_however_late(dialect: Dialect) -> None:
    daily = timing("@daily", dialect, catchup=True)
    planned = daily.next_run(None, at("2020-01-01"))
    assert planned
    assert daily.run_due(planned, None, at("2025-01-01")) == planned


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize("schedule", ["@daily", DAY, relativedelta(days=1)])
def test_the_last_run_is_made_though_the_end_date_has_passed(schedule: object, dialect: Dialect) -> None:
    daily = timing(schedule, dialect, start="2025-03-01", end="2025-03-04T12:00", catchup=False)
    made = runs_made(daily, "2025-02-01", "2025-06-01T07:00")
    assert [run.logical_date for run in made] == [at("2025-03-04")]


def test_a_duration_in_airflow_3_does_not_drift() -> None:
    hourly = timing(timedelta(hours=1), Dialect.AIRFLOW_3)
    made = runs_made(hourly, "2025-03-05T10:07", "2025-03-05T11:07:03", "2025-03-05T12:30", "2025-03-05T17:00")
    assert [run.logical_date for run in made] == [at(f"2025-03-05T{hour}:07") for hour in (10, 11, 12, 16)]


def test_an_event_is_not_lost_to_lateness() -> None:
    events = EventsTimetable([at("2025-03-05"), at("2025-03-06"), at("2025-03-07"), at("2025-03-20")])
    made = runs_made(timing(events, catchup=False), "2025-03-01", "2025-03-05T00:00:02", "2025-03-08")
    assert [run.logical_date for run in made] == [at("2025-03-05"), at("2025-03-07")]


@pytest.mark.parametrize("dialect", Dialect)
def test_once_runs_once(dialect: Dialect) -> None:
    made = runs_made(timing("@once", dialect, catchup=False), "2025-03-01", "2025-03-02")
    assert [run.logical_date for run in made] == [at("2020-01-01")]


def test_a_continuous_run_reaches_from_the_last_one_to_now() -> None:
    made = runs_made(timing("@continuous", start="2025-03-01"), "2025-02-01", "2025-03-02", "2025-03-02T00:05")
    assert [run.interval for run in made] == [span("2025-03-01", "2025-03-02"), span("2025-03-02", "2025-03-02T00:05")]


def test_continuous_runs_have_distinct_dates_and_stop_at_the_end_date() -> None:
    continuous = timing("@continuous", start="2025-03-01", end="2025-03-03")
    first, second = runs_made(continuous, "2025-03-01", "2025-03-02", "2025-03-04")
    assert first.logical_date < second.logical_date
    assert second.interval == span("2025-03-01", "2025-03-02")
