"""Code that sees another day than the DAG's own zone has."""

import ast
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise

from tradewind.model.states import Dialect
from tradewind.model.timing import PlannedRun
from tradewind.services.checks.findings import Finding, Rule
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import Function, last_name, text_of
from tradewind.services.checks.templates import templates_of
from tradewind.services.checks.utc_days import DayUse, day_taken_from, day_uses

_SEASONS = [timedelta(days) for days in range(0, 365, 30)]
_MACHINE_ZONE_CALLS = {"local_timezone", "get_local_timezone", "tzlocal", "get_localzone"}
_CONVERSIONS = {"astimezone", "in_timezone", "in_tz", "now", "today"}


def _differ(one: tzinfo, other: tzinfo, now: datetime) -> bool:
    moments = (now + season for season in _SEASONS)
    return any(moment.astimezone(one).utcoffset() != moment.astimezone(other).utcoffset() for moment in moments)


def ds_not_local_day(subject: Subject) -> Iterator[Finding]:
    has_local_dates = subject.dialect is Dialect.NATIVE or subject.dag.timing.is_calendar
    if has_local_dates or not _differ(subject.zone, UTC, subject.now):
        return
    for use in day_uses(subject):
        instants = _instants(use, subject.sample_runs)
        gaps = [(each.astimezone(subject.zone).date() - each.date()).days for each in instants]
        # Someone who adds the very day that is missing has seen the trap.
        if not any(gaps) or all(gap == use.moment.days_later for gap in gaps):
            continue
        instant, gap = next((instant, gap) for instant, gap in zip(instants, gaps, strict=True) if gap)
        message = (
            f"{use.spelling} is taken in UTC, so it is a day {'early' if gap > 0 else 'late'} in "
            f"{'every run' if all(gaps) else 'some runs'}: {subject.clock(instant)} in {subject.zone} counts as "
            f"{instant:%Y-%m-%d}."
        )
        name = {"execution_date": "logical_date", "next_execution_date": "data_interval_end"}.get(use.moment.name)
        fix = f"Use `{name or use.moment.name}.in_timezone('{subject.zone}')` before taking the day"
        has_local_ds = (name or use.moment.name) == "logical_date" and str(subject.zone) == subject.spec.timing.timezone
        fix += ", or use `local_ds`." if has_local_ds else "."
        yield subject.finding(Rule.DS_NOT_LOCAL_DAY, use.origin, message, fix, subject.code.place(use.node))


def _instants(use: DayUse, runs: list[PlannedRun]) -> list[datetime]:
    if use.moment.name == "data_interval_end":
        return [run.interval.end for run in runs]
    if use.moment.name == "next_execution_date":
        return [later.logical_date for _, later in pairwise(runs)]
    return [run.logical_date for run in runs]


def installation_zone(subject: Subject, default_zone: tzinfo) -> Iterator[Finding]:
    if not _differ(subject.zone, default_zone, subject.now):
        return
    fix = f"Name the DAG's zone, as in `logical_date.in_timezone('{subject.zone}')`."
    is_local = _differ(subject.zone, UTC, subject.now)
    in_tasks = [node for node in subject.nodes if isinstance(node, ast.expr)]
    in_tasks += [node for tree, _ in templates_of(subject) for node in ast.walk(tree) if isinstance(node, ast.expr)]
    for node in in_tasks:
        if _reads_installation_zone(subject, node):
            message = (
                f"This reads the installation's zone, {default_zone}, but the DAG runs in {subject.zone}. "
                "It will see another hour and often another day, and nothing will fail."
            )
            yield subject.finding(Rule.INSTALLATION_ZONE, node, message, fix)
        elif is_local and _reads_machine_zone(subject, node):
            message = (
                f"This reads the zone of the machine that runs the task, but the DAG runs in {subject.zone}. "
                "Where they differ it will see another day, and nothing will fail."
            )
            yield subject.finding(Rule.INSTALLATION_ZONE, node, message, fix)


def _reads_installation_zone(subject: Subject, node: ast.expr) -> bool:
    match node:
        case ast.Name(_, ast.Load()):
            return _imported_as(subject, node) == "airflow.settings.TIMEZONE"
        case ast.Attribute(owner, "TIMEZONE"):
            return "airflow.settings" in (_imported_as(subject, owner), ast.unparse(owner))
        case ast.Call(_, [_], []) if last_name(node) in ("make_naive", "make_aware"):
            function = node.func.value if isinstance(node.func, ast.Attribute) else node.func
            return _imported_as(subject, function).startswith("airflow.")
        case ast.Call(_, arguments, keywords):
            texts = {text_of(each) for each in (*arguments, *(keyword.value for keyword in keywords))}
            return {"core", "default_timezone"} <= texts or "AIRFLOW__CORE__DEFAULT_TIMEZONE" in texts
        case ast.Subscript(_, key, ast.Load()):
            return text_of(key) == "AIRFLOW__CORE__DEFAULT_TIMEZONE"
    return False


def _imported_as(subject: Subject, node: ast.expr) -> str:
    for each in subject.code.bindings(node) if isinstance(node, ast.Name) else ():
        if isinstance(each, ast.alias):
            return ".".join(filter(None, [getattr(subject.code.parent(each), "module", None), each.name]))
    return ""


def _reads_machine_zone(subject: Subject, node: ast.expr) -> bool:
    name = last_name(node)
    if isinstance(node, ast.Call):
        if name in _MACHINE_ZONE_CALLS or (name in _CONVERSIONS and "local" in map(text_of, node.args)):
            return True
        if name == "astimezone" and not node.args and not node.keywords:
            return True
        if (
            name == "today"
            and _is_naive_clock(subject, node)
            and last_name(getattr(node.func, "value", None)) == "date"
        ):
            return _runs_in_a_task(subject, node)
    value = day_taken_from(node)
    return value is not None and _is_naive_clock(subject, value) and _runs_in_a_task(subject, node)


def _is_naive_clock(subject: Subject, node: ast.AST) -> bool:
    if isinstance(node, ast.Name) and len(bindings := subject.code.bindings(node)) == 1:
        node = bindings[0]
    if isinstance(node, ast.BinOp) and "hours" not in ast.unparse(node.right):
        node = node.left
    match node:
        case ast.Call(ast.Attribute(owner, "now" | "today"), [], []):
            return last_name(owner) in ("datetime", "date", "pendulum", "dt")
    return False


def _runs_in_a_task(subject: Subject, node: ast.AST) -> bool:
    """A start date that is read from the clock has a rule of its own."""
    around = list(subject.code.ancestors(node))
    if any(getattr(each, "arg", None) == "start_date" for each in around):
        return False
    return any(isinstance(each, Function) for each in around)
