"""The first runs after a DAG's schedule or start date is edited."""

from datetime import timedelta

import pytest
from dateutil.relativedelta import relativedelta

from tests.schedules.builders import at, next_runs, span, timing
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.dag import DAG
from tradewind.authoring.specs import describe
from tradewind.authoring.timetables import CronTriggerTimetable
from tradewind.model.states import Dialect
from tradewind.schedules.timing import Timing

NOW = at("2025-03-20")


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize("schedule", ["@daily", timedelta(days=1)])
def test_a_start_date_moved_later_makes_no_runs_before_it(schedule: object, dialect: Dialect) -> None:
    moved = timing(schedule, dialect, start="2025-03-10", catchup=True)
    [run] = next_runs(moved, 1, NOW, last=span("2025-03-03", "2025-03-04"))
    assert run.logical_date == at("2025-03-10")


def test_a_start_date_in_default_args_moved_later_makes_no_runs_before_it() -> None:
    with DAG("moved", schedule_interval="@daily", default_args={"start_date": at("2025-03-10")}) as dag:
        BaseOperator(task_id="work")
    [run] = next_runs(Timing(describe(dag).timing, Dialect.AIRFLOW_2), 1, NOW, last=span("2025-03-03", "2025-03-04"))
    assert run.logical_date == at("2025-03-10")


@pytest.mark.parametrize("dialect", [Dialect.AIRFLOW_2, Dialect.NATIVE])
@pytest.mark.parametrize("catchup", [True, False])
def test_a_short_interval_bridges_to_the_new_ticks(catchup: bool, dialect: Dialect) -> None:
    at_six = timing("0 6 * * *", dialect, catchup=catchup)
    runs = next_runs(at_six, 2, at("2025-03-04T01:00"), last=span("2025-03-03", "2025-03-04"))
    assert [run.interval for run in runs] == [
        span("2025-03-04", "2025-03-04T06"),
        span("2025-03-04T06", "2025-03-05T06"),
    ]


def test_a_coarser_schedule_does_not_go_back_to_its_own_last_tick() -> None:
    [run] = next_runs(timing("@monthly"), 1, NOW, last=span("2025-03-03", "2025-03-04"))
    assert (run.logical_date, run.interval) == (at("2025-03-04"), span("2025-03-04", "2025-04-01"))


def test_a_period_runs_though_a_trigger_run_has_taken_its_date() -> None:
    first, second = next_runs(timing("@daily"), 2, NOW, last=span("2025-03-05"))
    assert first.interval == span("2025-03-05", "2025-03-06")
    assert at("2025-03-05") < first.logical_date < at("2025-03-05T00:00:01")
    assert second.logical_date == at("2025-03-06")


def test_a_longer_look_back_skips_no_tick_and_reuses_no_date() -> None:
    three_days = CronTriggerTimetable("@daily", timezone="UTC", interval=timedelta(days=3))
    runs = next_runs(timing(three_days), 4, NOW, last=span("2025-03-05"))
    dates = [at("2025-03-05"), *(run.logical_date for run in runs)]
    assert dates == sorted(set(dates))
    assert [run.run_after.day for run in runs] == [6, 7, 8, 9]
    assert runs[-1].interval == span("2025-03-06", "2025-03-09")


def test_looking_back_a_month_from_the_end_of_march_reuses_no_date() -> None:
    a_month = CronTriggerTimetable("@daily", timezone="UTC", interval=relativedelta(months=1))
    runs = next_runs(timing(a_month, start="2025-03-28"), 5, NOW)
    assert [run.run_after.day for run in runs] == [28, 29, 30, 31, 1]
    assert len({run.logical_date for run in runs}) == 5
