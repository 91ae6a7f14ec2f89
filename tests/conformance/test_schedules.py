"""The dates of scheduled, backfilled and manual runs, against the tables recorded from Airflow."""

import msgspec
import pendulum
import pytest
import time_machine

from tests.conformance.schedule_cases import Case, cases, dag_arguments, dialect_of, instant, last_interval, row
from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.authoring.specs import describe
from tradewind.authoring.timetables import DataInterval
from tradewind.model.dag_spec import DagSpec
from tradewind.model.errors import ScheduleError
from tradewind.model.states import RunType
from tradewind.model.timing import PlannedRun
from tradewind.schedules.timing import Timing

RUNS_PER_CASE = 4


def dag_of(case: Case) -> DAG:
    with collecting(__file__, dialects={}, fallback=dialect_of(case)):
        return DAG("example", **dag_arguments(case))


def timing_of(case: Case) -> Timing:
    """What the scheduler works from: the DAG's spec, read back from the store."""
    stored = msgspec.json.encode(describe(dag_of(case)))
    return Timing(msgspec.json.decode(stored, type=DagSpec).timing, dialect_of(case))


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
    dag, rows = dag_of(case), []
    last = DataInterval(*map(pendulum.parse, case["last"])) if case.get("last") else None
    with time_machine.travel(instant(case["now"]), tick=False):
        while len(rows) < RUNS_PER_CASE and (info := dag.next_dagrun_info(last)):
            rows.append(row(info.logical_date, *info.data_interval, info.run_after))
            last = info.data_interval
    assert rows == [run[:4] for run in case["runs"]]


@pytest.mark.parametrize("case", refused("schedules"))
def test_refused_schedules(case: Case) -> None:
    with pytest.raises(ScheduleError, match="is not valid"):
        timing_of(case)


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
