"""Cron strings that do not mean what they seem to say."""

import ast
import calendar
import re
from collections.abc import Iterator
from datetime import UTC

from tradewind.schedules.cron_syntax import cron_fields, parsed_cron
from tradewind.schedules.cron_ticks import CronTicks
from tradewind.services.checks.findings import Finding, Rule
from tradewind.services.checks.schedule_places import about_schedule, cron_expressions, written_cron
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import last_name, text_of

_MINUTE, _HOUR, _DAY_OF_MONTH, _MONTH, _DAY_OF_WEEK = range(5)
_GUARD = re.compile(
    r"monthrange|days_in_month|end_of|last_?day|month_?end|\beom\b|^day$|^month$|ShortCircuit|short_circuit|branch"
    r"|SkipException|run_if|skip_if|\bdate\b.*(tomorrow|1 ?day)|\.day\b|%-?d\b",
    re.IGNORECASE,
)


def cron_traps(subject: Subject) -> Iterator[Finding]:
    for expression in cron_expressions(subject):
        node = written_cron(subject, expression) or subject.schedule_node
        cron = _Cron(subject, expression)
        traps = {
            Rule.MONTH_END_GUARD: cron.month_end_guard(),
            Rule.SKIPS_SHORT_MONTHS: cron.skips_short_months(),
            Rule.BOTH_DAY_FIELDS: cron.both_day_fields(),
            Rule.DRIFTING_INTERVAL: cron.uneven_step(),
        }
        yield from (about_schedule(subject, rule, node, *trap) for rule, trap in traps.items() if trap)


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
