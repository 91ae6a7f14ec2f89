"""The dates of scheduled, backfilled and manual runs, against the tables recorded from Airflow."""

import msgspec
import pytest
import time_machine

from tests.conformance.schedule_cases import Case, cases, dag_arguments, dialect_of, instant, last_interval, row
from tradewind.authoring.timetables import TimeRestriction, schedule_spec, timetable_for, timezone_name
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import RunType
from tradewind.model.timing import PlannedRun
from tradewind.schedules.instants import in_utc
from tradewind.schedules.timing import Timing

RUNS_PER_CASE = 4


def stored_spec(case: Case) -> TimingSpec:
    arguments = dag_arguments(case)
    start, end = (case.get(name) and in_utc(instant(case[name])) for name in ("start_date", "end_date"))
    schedule = schedule_spec(arguments["schedule"], cron_data_intervals=None, delta_data_intervals=None)
    spec = TimingSpec(schedule, timezone_name(case["timezone"] or "UTC"), start, end, case.get("catchup"))
    return msgspec.json.decode(msgspec.json.encode(spec), type=TimingSpec)


def timing_of(case: Case) -> Timing:
    return Timing(stored_spec(case), dialect_of(case))


def run_row(timing: Timing, run_type: RunType, run: PlannedRun) -> list[str | None]:
    run_id = timing.run_id(run_type, run.logical_date, run.run_after)
    return row(run.logical_date, run.interval.start, run.interval.end, run.run_after, run_id)


def accepted(table: str) -> list[object]:
    return [parameter for parameter in cases(table) if "error" not in parameter.values[0]]


def refused(table: str) -> list[object]:
    return [parameter for parameter in cases(table) if "error" in parameter.values[0]]


@pytest.mark.parametrize("case", accepted("schedules"))
def test_scheduled_runs(case: Case) -> None:
    timing, last, rows = timing_of(case), last_interval(case), []
    while len(rows) < RUNS_PER_CASE and (run := timing.next_run(last, instant(case["now"]))):
        rows.append(run_row(timing, RunType.SCHEDULED, run))
        last = run.interval
    assert rows == case["runs"]


@pytest.mark.parametrize("case", accepted("schedules"))
def test_scheduled_runs_through_the_timetable(case: Case) -> None:
    spec = stored_spec(case)
    timetable = timetable_for(spec, dialect_of(case))
    restriction = TimeRestriction(spec.start_date, spec.end_date, timing_of(case).catchup)
    last, rows = case.get("last") and tuple(map(instant, case["last"])), []
    with time_machine.travel(instant(case["now"]), tick=False):
        while len(rows) < RUNS_PER_CASE and (
            info := timetable.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
        ):
            rows.append(row(info.logical_date, *info.data_interval, info.run_after))
            last = info.data_interval
    assert rows == [run[:4] for run in case["runs"]]


@pytest.mark.parametrize("case", refused("schedules"))
def test_refused_schedules(case: Case) -> None:
    with pytest.raises(ScheduleError, match="is not valid"):
        stored_spec(case)


@pytest.mark.parametrize("case", accepted("backfills"))
def test_backfill_runs(case: Case) -> None:
    timing = timing_of(case)
    runs = timing.backfill_runs(instant(case["from"]), instant(case["to"]), instant(case["now"]))
    assert [run_row(timing, RunType.BACKFILL, run) for run in runs] == case["runs"]


@pytest.mark.parametrize("case", refused("backfills"))
def test_refused_backfills(case: Case) -> None:
    timing = timing_of(case)
    with pytest.raises(ScheduleError, match="backfill"):
        timing.backfill_runs(instant(case["from"]), instant(case["to"]), instant(case["now"]))


@pytest.mark.parametrize("case", cases("manual"))
def test_manual_run(case: Case) -> None:
    timing = timing_of(case)
    run = timing.manual_run(case["logical_date"] and instant(case["logical_date"]), instant(case["now"]))
    start, end = (run.interval.start, run.interval.end) if run.interval else (None, None)
    # Airflow 2 records no run-after date.
    run_after = run.run_after if case["dialect"] == "trigger" else None
    run_id = timing.run_id(RunType.MANUAL, run.logical_date, run.run_after)
    assert row(run.logical_date, start, end, run_after, run_id) == case["run"]
