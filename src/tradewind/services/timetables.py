"""The dates of any DAG's runs. A built-in schedule is worked out here, and a custom timetable is asked in a worker."""

import asyncio
from datetime import datetime
from itertools import takewhile

from tradewind.engine.dialects import GUESS
from tradewind.model.states import Dialect
from tradewind.model.timetables import ManualDates, NextRuns, RunsBetween, TimetableAnswer, TimetableQuestion, Topic
from tradewind.model.timing import Interval, ManualRun, PlannedRun
from tradewind.scheduler.consultations import require_answer
from tradewind.schedules.timing import Timing
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag


def runs_after(
    installation: Installation,
    dag: KnownDag,
    last: Interval | None,
    most: int,
    now: datetime,
    dialect: Dialect | None = None,
) -> list[PlannedRun]:
    """The scheduled runs that follow the one that covered `last`. A custom timetable reads the real clock."""
    timing = Timing(dag.spec.timing, dialect) if dialect else dag.timing
    if timing.is_custom:
        return list(_ask(installation, dag, NextRuns(last, most), dialect).runs) if most else []
    runs: list[PlannedRun] = []
    while len(runs) < most and (planned := timing.next_run(runs[-1].interval if runs else last, now)):
        runs.append(planned)
    return runs


def runs_until_not_due(installation: Installation, dag: KnownDag, last: Interval | None, most: int) -> list[PlannedRun]:
    """A custom timetable's runs that are due, and the one after them."""
    return list(_ask(installation, dag, NextRuns(last, most, until_not_due=True)).runs)


def last_due_interval(
    installation: Installation, dag: KnownDag, last: Interval | None, now: datetime
) -> Interval | None:
    """Where a custom timetable stands once all the runs that are due are passed over."""
    while True:
        runs = runs_until_not_due(installation, dag, last, 100_000)
        due = list(takewhile(lambda run: run.run_after <= now, runs))
        last = due[-1].interval if due else last
        if not due or len(due) < len(runs):
            return last


def runs_between(
    installation: Installation, dag: KnownDag, start: datetime, end: datetime, most: int
) -> list[PlannedRun]:
    """A custom timetable's runs, past or to come."""
    return list(_ask(installation, dag, RunsBetween(start, end, most)).runs)


def custom_backfill_runs(
    installation: Installation, dag: KnownDag, start: datetime, end: datetime, most: int, now: datetime
) -> tuple[PlannedRun, ...]:
    return tuple(dag.timing.fit_for_backfill(runs_between(installation, dag, start, end, most), start, end, now))


def manual_run(installation: Installation, dag: KnownDag, logical_date: datetime | None, now: datetime) -> ManualRun:
    if not dag.timing.is_custom:
        return dag.timing.manual_run(logical_date, now)
    manual = _ask(installation, dag, ManualDates(logical_date, now)).manual
    assert manual is not None
    return manual


def _ask(installation: Installation, dag: KnownDag, about: Topic, dialect: Dialect | None = None) -> TimetableAnswer:
    question = TimetableQuestion(dag.dag_id, dag.record.fileloc, dialect or dag.dialect or GUESS, about)
    return asyncio.run(require_answer(question, installation.store, installation.settings))
