"""Start dates that move, are partly ignored, or lie far back."""

import ast
from collections.abc import Iterator
from datetime import time, timedelta

from msgspec.structs import replace

from tradewind.model.schedule_spec import CronSchedule, DeltaIntervalSchedule, DeltaTriggerSchedule
from tradewind.schedules.durations import counts_months, nominal_length
from tradewind.schedules.timing import Timing
from tradewind.services.checks.findings import Finding, Rule
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import argument, last_name, text_of
from tradewind.services.simulation.outlook import COUNTED_EXACTLY, count_until, runs_ahead

MANY_RUNS = 200
_CLOCK_CALLS = {"now", "utcnow", "today", "yesterday", "tomorrow", "days_ago", "time_ns"}
_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)


def start_dates(subject: Subject) -> list[ast.expr]:
    """Every expression that is given to the DAG or one of its tasks as its start date."""
    tasks = [call for call in subject.calls() if argument(call, "task_id") or last_name(call) in ("task", "task_group")]
    dag_calls = [*subject.dag_calls, *_calls_of_factories(subject)]
    found = [argument(call, "start_date") for call in dag_calls]
    # An operator may have an argument of that name for its query, but then it is text.
    found += [value for call in tasks if (value := argument(call, "start_date")) and not _is_text(subject, value)]
    holders = [
        each.value
        for call in (*dag_calls, *tasks)
        for each in call.keywords
        if each.arg == "default_args" or (each.arg is None and call in dag_calls)
    ]
    reached = [node for holder in holders for node in subject.reach(holder)]
    names = {node.id for node in reached if isinstance(node, ast.Name)}
    for node in subject.nodes:
        match node:
            case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant("start_date"))], value) if name in names:
                found.append(value)
            case ast.Assign([ast.Attribute(ast.Name(name), "start_date")], value) if "dag" in name.lower():
                found.append(value)
            case ast.Call(ast.Attribute(ast.Name(name), "update")) if name in names:
                reached += [node, *node.args]
    for node in reached:
        if isinstance(node, ast.Dict) and not _is_in_params(subject, node):
            found += [value for key, value in zip(node.keys, node.values, strict=True) if text_of(key) == "start_date"]
        elif isinstance(node, ast.Call) and last_name(node) in ("dict", "update"):
            found.append(argument(node, "start_date"))
    return list(dict.fromkeys(filter(None, found)))


def _calls_of_factories(subject: Subject) -> list[ast.Call]:
    """The calls of functions that pass their `**kwargs` on to the DAG."""
    spreading = (call for call in subject.dag_calls if any(each.arg is None for each in call.keywords))
    scopes = map(subject.code.scope_of, spreading)
    names = {each.name for each in scopes if isinstance(each, ast.FunctionDef) and each.args.kwarg}
    return [call for call in subject.calls() if last_name(call) in names]


def _is_text(subject: Subject, value: ast.expr) -> bool:
    return any(last_name(node) in ("strftime", "isoformat", "to_date_string", "str") for node in subject.reach(value))


def _is_in_params(subject: Subject, node: ast.Dict) -> bool:
    outer = subject.code.parent(node)
    if isinstance(outer, ast.Dict):
        return text_of(outer.keys[outer.values.index(node)]) in ("params", "op_kwargs")
    return getattr(outer, "arg", None) in ("params", "op_kwargs")


def moving_start_date(subject: Subject) -> Iterator[Finding]:
    starts = [subject.spec.timing.start_date, *(task.start_date for task in subject.spec.tasks)]
    latest = max(filter(None, starts), default=None)
    if latest is None:
        return
    if subject.dag.timing.is_periodic:
        effect = "The first run may never fall due, runs that were missed are lost, and tasks drop out of older runs."
    elif latest > subject.now - _HOUR:
        effect = "A run gets only the tasks that start by its date, so it can succeed without running any."
    else:
        return
    for value in start_dates(subject):
        if clock := next(filter(_reads_clock, subject.reach(value)), None):
            message = f"`start_date` comes from `{last_name(clock)}()`, so it moves on as the file is read. {effect}"
            fix = f"Write a fixed date, such as `pendulum.datetime({subject.now.year}, 1, 1, tz='{subject.zone}')`, "
            finding = subject.finding(Rule.MOVING_START_DATE, value, message, f"{fix}with `catchup=False`.")
            yield finding._replace(anchors=(*finding.anchors, subject.code.place(clock)))


def _reads_clock(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name("time"), "time")):
            return True
    return isinstance(node, ast.Call) and last_name(node) in _CLOCK_CALLS


def _start_node(subject: Subject) -> ast.AST | None:
    return next(iter(start_dates(subject)), None)


def large_catchup(subject: Subject) -> Iterator[Finding]:
    if not (subject.dag.timing.catchup and subject.dag.timing.is_periodic) or subject.dag.timing.is_custom:
        return
    end = min(subject.now, subject.spec.timing.end_date or subject.now)
    count = count_until(runs_ahead(subject.dag, subject.now), end)
    if count >= MANY_RUNS:
        first = next(runs_ahead(subject.dag, subject.now))
        cause = "Catch-up is on" + (", as it is by default in Airflow 2" if subject.spec.timing.catchup is None else "")
        message = (
            f"{cause}, so {'about ' * (count >= COUNTED_EXACTLY)}{count:,} runs are due at once, "
            f"the first dated {subject.clock(first.logical_date)} in {subject.zone}."
        )
        fix = "Set `catchup=False` or a later `start_date`, or pass over them with `dags unpause --from-next`."
        yield subject.finding(Rule.LARGE_CATCHUP, subject.argument("catchup") or _start_node(subject), message, fix)


def ignored_start_time(subject: Subject) -> Iterator[Finding]:
    timing, schedule = subject.spec.timing, subject.schedule
    if timing.start_date is None:
        return
    start = timing.start_date.astimezone(subject.zone)
    has_hour = start.time() != time()
    cron = f"`{start.minute} {start.hour} * * *`"
    node = _start_node(subject)
    if isinstance(timing.schedule, CronSchedule) and timing.schedule.expression.startswith("@"):
        # Midnight in UTC is a bare date that was given a zone afterwards.
        if has_hour and timing.start_date.time() != time() and timing.schedule.expression != "@hourly":
            message = f"{timing.schedule.expression} runs at midnight, not at the {start:%H:%M} of `start_date`."
            fix = f"Put the time in the schedule, as in {cron}, or take it out of `start_date`."
            yield subject.finding(Rule.IGNORED_START_TIME, node, message, fix)
        return
    if not isinstance(schedule, DeltaIntervalSchedule | DeltaTriggerSchedule) or subject.dag.timing.catchup:
        return
    length = nominal_length(schedule.delta)
    if start > subject.now or length < _HOUR or subject.dag.record.cursor:
        return
    is_weekly = not length % _WEEK
    if is_weekly:
        cron = f"`{start.minute} {start.hour} * * {start:%a}`".upper()
    elif length < _DAY:
        step = length // _HOUR
        cron = f"`{start.minute} {f'{start.hour % step}-23/{step}' if step > 1 else '*'} * * *`"
    elif counts_months(schedule.delta):
        cron = f"`{start.minute} {start.hour} {start.day} * *`"
    fix = f"Write the schedule as a cron, such as {cron}."
    if isinstance(schedule, DeltaTriggerSchedule):
        if has_hour and length >= _DAY:
            message = (
                f"With catch-up off the interval is counted from the moment at which the DAG is first scheduled, so "
                f"the {start:%H:%M} of `start_date` is ignored."
            )
            yield subject.finding(Rule.IGNORED_START_TIME, node, message, fix)
        return
    run = Timing(replace(timing, end_date=None), subject.dialect).next_run(None, max(subject.now, start + 2 * length))
    if run is None or (_DAY % length and length % _DAY):
        return
    tick = run.interval.start
    is_off = (tick - timing.start_date) % (_WEEK if is_weekly else min(length, _DAY))
    if is_off or (counts_months(schedule.delta) and tick.day != timing.start_date.day):
        wanted = start.strftime("%A at %H:%M" if is_weekly else "%Y-%m-%d %H:%M" if length > _DAY else "%H:%M")
        message = (
            f"With catch-up off the interval is counted from 1970-01-01 UTC, not from `start_date`. A run is due on "
            f"{subject.clock(run.run_after)} in {subject.zone}, and the start's {wanted} is ignored."
        )
        yield subject.finding(Rule.IGNORED_START_TIME, node, message, fix)
