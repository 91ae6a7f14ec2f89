"""Crons and intervals that do not fire when they seem to say."""

import ast
import calendar
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from itertools import pairwise

from msgspec.structs import replace

from tradewind.model.calendar_spec import CalendarSchedule, Cron
from tradewind.model.schedule_spec import (
    CronIntervalSchedule,
    CronSchedule,
    CronTriggerSchedule,
    DeltaIntervalSchedule,
    DeltaSchedule,
    DeltaTriggerSchedule,
)
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.schedules.cron_syntax import cron_fields, parsed_cron, tidy_cron
from tradewind.schedules.cron_ticks import CronTicks
from tradewind.schedules.durations import as_delta, counts_months, nominal_length
from tradewind.schedules.moves import Moves
from tradewind.schedules.ticks import Ticks
from tradewind.schedules.timing import Timing
from tradewind.services.checks.findings import Finding, Rule
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import last_name, number_of, text_of
from tradewind.services.simulation.outlook import count_until, runs_ahead

_MINUTE, _HOUR, _DAY_OF_MONTH, _MONTH, _DAY_OF_WEEK = range(5)
_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)
_LOOK_AHEAD_DAYS = 2 * 366
_GUARD = re.compile(
    r"monthrange|days_in_month|end_of|last_?day|month_?end|\beom\b|^day$|^month$|ShortCircuit|short_circuit|branch"
    r"|SkipException|run_if|skip_if|\bdate\b.*(tomorrow|1 ?day)|\.day\b|%-?d\b",
    re.IGNORECASE,
)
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


def cron_traps(subject: Subject) -> Iterator[Finding]:
    for expression in _expressions(subject):
        node = _written(subject, expression) or subject.schedule_node
        cron = _Cron(subject, expression)
        traps = {
            Rule.MONTH_END_GUARD: cron.month_end_guard(),
            Rule.SKIPS_SHORT_MONTHS: cron.skips_short_months(),
            Rule.BOTH_DAY_FIELDS: cron.both_day_fields(),
            Rule.DRIFTING_INTERVAL: cron.uneven_step(),
        }
        yield from (_about_schedule(subject, rule, node, *trap) for rule, trap in traps.items() if trap)


def _written(subject: Subject, expression: str) -> ast.AST | None:
    nodes = subject.reach(subject.schedule_node)
    return next((each for each in nodes if tidy_cron(text_of(each) or "") == expression), None)


def _about_schedule(subject: Subject, rule: Rule, node: ast.AST | None, message: str, fix: str) -> Finding:
    finding = subject.finding(rule, node, message, fix)
    given = subject.schedule_node
    return finding._replace(anchors=finding.anchors + (subject.code.anchors(given) if given else ()))


def _expressions(subject: Subject) -> tuple[str, ...]:
    match subject.schedule:
        case CronSchedule(expression) | CronIntervalSchedule(expression):
            return (expression,)
        case CronTriggerSchedule(expressions):
            return expressions
        case CalendarSchedule(rules):
            return tuple(rule.pattern.expression for rule in rules if isinstance(rule.pattern, Cron))
    return ()


class _Cron:
    """Each trap gives what will happen and the fix, or None."""

    def __init__(self, subject: Subject, expression: str) -> None:
        self._subject, self._expression = subject, expression
        self._fields = cron_fields(expression)
        self._expanded = parsed_cron(expression).expanded

    def _numbers(self, field: int) -> list[int]:
        return sorted(each for each in self._expanded[field] if isinstance(each, int))

    def _is_open(self, field: int) -> bool:
        return self._fields[field] in ("*", "?", "*/1")

    def _with(self, field: int, text: str) -> str:
        return " ".join(text if index == field else each for index, each in enumerate(self._fields))

    def _month_end(self) -> str:
        hour, minute = (min(self._numbers(field), default=0) for field in (_HOUR, _MINUTE))
        return f'`month_end(at="{hour:02}:{minute:02}", tz="{self._subject.zone}")` from tradewind.schedules'

    def month_end_guard(self) -> tuple[str, str] | None:
        days = set(self._numbers(_DAY_OF_MONTH))
        if not ({30, 31} <= days <= set(range(27, 32)) and 28 in days and self._is_open(_DAY_OF_WEEK)):
            return None
        words = (text_of(node) or last_name(node) for node in self._subject.nodes if not self._is_label(node))
        if not any(map(_GUARD.search, words)):
            return None
        return (
            f"`{self._expression}` makes up to {len(days)} runs a month and leaves a guard to skip all but the last. "
            "If the guard sees another zone's day, the month is never closed and nothing fails.",
            f"Use {self._month_end()}, and remove the guard. It makes one run a month.",
        )

    def _is_label(self, node: ast.AST) -> bool:
        """Text that only names or describes something."""
        outer = self._subject.code.parent(node)
        is_name = not re.search(r"[\s{]", text_of(node) or " ") and "%" not in (text_of(node) or "")
        return is_name or isinstance(outer, ast.Expr) or getattr(outer, "arg", None) in ("description", "doc_md")

    def skips_short_months(self) -> tuple[str, str] | None:
        days, text = self._numbers(_DAY_OF_MONTH), self._fields[_DAY_OF_MONTH]
        late = [day for day in days if day > 28]
        if not late or 28 in days or re.search("[/lL]", text) or not self._is_open(_DAY_OF_WEEK):
            return None
        months = self._numbers(_MONTH) or range(1, 13)
        short = [month for month in months if calendar.monthrange(2025, month)[1] < late[0]]
        # With no other month it is a leap day on purpose, or never fires.
        if not short or len(short) == len(months):
            return None
        names = ", ".join(calendar.month_name[month] for month in short) + " (but for leap years)" * (late[0] == 29)
        last_day = self._with(_DAY_OF_MONTH, ",".join([*(str(day) for day in days if day <= 28), "L"]))
        return (
            f"`{self._expression}` has no run for day {late[0]} in {names}.",
            f"For each month's last day write `{last_day}`, or use {self._month_end()}.",
        )

    def both_day_fields(self) -> tuple[str, str] | None:
        if self._is_open(_DAY_OF_MONTH) or self._is_open(_DAY_OF_WEEK):
            return None
        whole = CronTicks(self._expression, UTC)
        halves = [CronTicks(self._with(field, "*"), UTC) for field in (_DAY_OF_MONTH, _DAY_OF_WEEK)]
        moment = self._subject.now
        for _ in range(62):
            tick = whole.after(moment)
            if tick is None:
                return None
            if any(half.at_or_after(tick) != tick for half in halves):
                return (
                    f"`{self._expression}` runs when its day of month OR its day of week matches, not only when both "
                    f"do: on {tick:%a %Y-%m-%d}, for one.",
                    "Write * for one of them. A month's first Monday is `MON#1`, and its first working day is "
                    "`business_day_of_month(1, ...)`.",
                )
            moment = tick.replace(hour=23, minute=59, second=59)
        return None

    def uneven_step(self) -> tuple[str, str] | None:
        for field, unit, whole, cycle in (
            (_MINUTE, "minutes", "hour", 60),
            (_HOUR, "hours", "day", 24),
            (_DAY_OF_MONTH, "days", "month", 31),
            (_MONTH, "months", "year", 12),
        ):
            match = re.fullmatch(r"\*/(\d+)", self._fields[field])
            step = int(match[1]) if match else 1
            if cycle % step and (field != _DAY_OF_MONTH or self._is_open(_DAY_OF_WEEK)):
                values = self._numbers(field)
                shown = ", ".join(map(str, values if len(values) <= 6 else [*values[:2], "...", values[-1]]))
                is_days = field == _DAY_OF_MONTH
                even = f"`every(days={step})` from tradewind.schedules" if is_days else f"a step that divides {cycle}"
                return (
                    f"`{self._fields[field]}` is not every {step} {unit}. It starts over each {whole}, and so names "
                    f"{shown}.",
                    f"For even gaps use {even}. If those are meant, list them.",
                )
        return None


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
            written = (_written(subject, expression) for expression in _expressions(subject))
            node = next(filter(None, written), subject.schedule_node)
            yield _about_schedule(subject, Rule.CLOCK_CHANGE, node, message, fix)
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
    yield _about_schedule(subject, Rule.DRIFTING_INTERVAL, node, message, f"To keep to the calendar, use {fix}.")


def _written_delta(node: ast.AST) -> timedelta | None:
    if not isinstance(node, ast.Call) or last_name(node) not in ("timedelta", "duration"):
        return None
    given = dict(zip(_DELTA_ORDER, node.args, strict=False)) | {each.arg or "": each.value for each in node.keywords}
    try:
        return timedelta(**{name: number_of(value) for name, value in given.items()})  # type: ignore[arg-type]
    except (TypeError, OverflowError):
        return None
