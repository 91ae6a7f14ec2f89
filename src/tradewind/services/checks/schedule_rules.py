"""Schedules that never fire, drift, or meet a clock change or a year with unknown holidays."""

import ast
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from functools import cache
from itertools import pairwise

from msgspec.structs import replace

from tradewind.model.schedule_spec import (
    DeltaIntervalSchedule,
    DeltaSchedule,
    DeltaTriggerSchedule,
)
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.schedules.durations import as_delta, counts_months, nominal_length
from tradewind.schedules.moves import Moves
from tradewind.schedules.ticks import Ticks
from tradewind.schedules.timing import Timing
from tradewind.services.checks.findings import Finding, Rule
from tradewind.services.checks.schedule_places import about_schedule, cron_expressions, written_cron
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import last_name, number_of
from tradewind.services.simulation.outlook import count_until, runs_ahead

_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)
_LOOK_AHEAD_DAYS = 2 * 366
_DELTA_ORDER = ("days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")


def never_fires(subject: Subject) -> Iterator[Finding]:
    timing = subject.spec.timing
    if not subject.dag.timing.is_periodic or subject.dag.timing.is_custom:
        return
    start = timing.start_date or subject.now
    if Timing(replace(timing, start_date=start, catchup=True), subject.dialect).next_run(None, start):
        return
    if timing.end_date:
        message = (
            f"Its schedule has no run from its start, {subject.clock(start)}, to its end, "
            f"{subject.clock(timing.end_date)} in {subject.zone}. It will never run."
        )
        node, fix = subject.argument("end_date"), "Move `end_date` later, or `start_date` earlier."
    else:
        message = f"Its schedule names no time after {subject.clock(start)}. It will never run."
        node, fix = None, "Name a date that exists. For the last day of a month, use `month_end(...)` or L."
    yield subject.finding(Rule.NEVER_FIRES, node or subject.schedule_node, message, fix)


def clock_change(subject: Subject) -> Iterator[Finding]:
    timing = subject.spec.timing
    for zone, on_the_wall in Moves(timing, subject.dialect).wall_clocks:
        for change, old, new in _clock_changes(zone, max(subject.now, timing.start_date or subject.now)):
            first, end = change + min(old, new), change + max(old, new)
            tick = on_the_wall.at_or_after(first)
            if not tick or tick >= end or change > (timing.end_date or change) or _fires_all_day(on_the_wall, tick):
                continue
            effect = (
                f"does not exist in {zone}, so that run is at {tick + (new - old):%H:%M}"
                if new > old
                else f"comes twice in {zone}, and the run is at the second"
            )
            message = f"The clocks change on {tick:%Y-%m-%d}: {tick:%H:%M} {effect}."
            fix = f"Choose a time before {first:%H:%M} or from {end:%H:%M} on, or schedule it in UTC."
            written = (written_cron(subject, expression) for expression in cron_expressions(subject))
            node = next(filter(None, written), subject.schedule_node)
            yield about_schedule(subject, Rule.CLOCK_CHANGE, node, message, fix)
            return


def _fires_all_day(on_the_wall: Ticks, tick: datetime) -> bool:
    """Such a schedule is meant to follow the clock."""
    hours = (tick.replace(hour=hour, minute=0, second=0) for hour in range(24))
    firsts = ((hour, on_the_wall.at_or_after(hour)) for hour in hours)
    return sum(first is not None and first - hour < timedelta(hours=1) for hour, first in firsts) > 3


def holidays_unknown(subject: Subject) -> Iterator[Finding]:
    if not subject.dag.timing.is_calendar:
        return
    soon = subject.now + timedelta(days=90)
    try:
        count_until(runs_ahead(subject.dag, subject.now), soon, 2)
        count_until(runs_ahead(subject.dag, subject.now, soon), soon)
    except UncoveredYear as error:
        message = f"The scheduler will stop at the first run that it cannot date. {error}"
        fix = "Keep the DAG's runs within the years that are known, or list the holidays yourself."
        yield subject.finding(Rule.HOLIDAYS_UNKNOWN, subject.schedule_node, message, fix)


@cache
def _clock_changes(zone: tzinfo, since: datetime) -> list[tuple[datetime, timedelta, timedelta]]:
    """Each one's instant, and the offsets before and after it."""

    def offset(moment: datetime) -> timedelta:
        return moment.astimezone(zone).utcoffset() or timedelta(0)

    changes = []
    first = since.replace(minute=0, second=0, microsecond=0)
    for early, late in pairwise(first + timedelta(days) for days in range(_LOOK_AHEAD_DAYS)):
        if offset(early) != offset(late):
            quarters = (early + timedelta(minutes=minutes) for minutes in range(15, 24 * 60 + 1, 15))
            changes.append(
                (next(each for each in quarters if offset(each) != offset(early)), offset(early), offset(late))
            )
    return changes


def drifting_interval(subject: Subject) -> Iterator[Finding]:
    schedule, runs = subject.schedule, subject.sample_runs
    if not isinstance(schedule, DeltaSchedule | DeltaIntervalSchedule | DeltaTriggerSchedule) or len(runs) < 3:
        return
    delta, length = as_delta(schedule.delta), nominal_length(schedule.delta)
    first = runs[0].run_after.astimezone(subject.zone)
    at, examples = f"{first.minute} {first.hour}", runs[:3]
    start = subject.spec.timing.start_date
    if counts_months(schedule.delta) and start and start.day > 28 and not getattr(delta, "day", None):
        if schedule.delta.months % 12 == 0:  # type: ignore[union-attr]
            return
        drift, fix = f"slides off day {start.day} for good at the first shorter month", "`month_end(...)` or a cron"
    elif not counts_months(schedule.delta) and length > timedelta(hours=1) and _DAY % length and length % _DAY:
        drift, fix = "moves through the day", "a cron, or an interval that divides a day"
    elif not counts_months(schedule.delta) and length > _WEEK and length % _WEEK:
        is_monthly = length.days >= 28
        drift = f"moves through the {'month' if is_monthly else 'week'}"
        days = f"1 {'1' if length.days > 360 else '*'} *" if is_monthly else f"* * {first:%a}".upper()
        fix = f"a cron, such as `{at} {days}`"
    elif length >= _DAY and (
        moved := [run for run in runs if run.run_after.astimezone(subject.zone).time() != first.time()]
    ):
        drift, fix = "counts days of 24 hours, and moves when the clocks change", f"a cron, such as `{at} * * *`"
        examples = [runs[0], moved[0]]
    else:
        return
    message = (
        f"An interval of {str(delta).removesuffix(', 0:00:00')} {drift}. Runs are due on "
        f"{', '.join(subject.clock(run.run_after) for run in examples)} in {subject.zone}."
    )
    written = (each for each in subject.reach(subject.schedule_node) if _written_delta(each) == delta)
    node = next(written, subject.schedule_node)
    yield about_schedule(subject, Rule.DRIFTING_INTERVAL, node, message, f"To keep to the calendar, use {fix}.")


def _written_delta(node: ast.AST) -> timedelta | None:
    if not isinstance(node, ast.Call) or last_name(node) not in ("timedelta", "duration"):
        return None
    given = dict(zip(_DELTA_ORDER, node.args, strict=False)) | {each.arg or "": each.value for each in node.keywords}
    try:
        return timedelta(**{name: number_of(value) for name, value in given.items()})  # type: ignore[arg-type]
    except (TypeError, OverflowError):
        return None
