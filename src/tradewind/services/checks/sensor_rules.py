"""Sensors that wait for a run or a task which the other DAG never has."""

import ast
import re
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import takewhile

from tradewind.model.dag_spec import TaskSpec
from tradewind.model.errors import did_you_mean
from tradewind.model.schedule_spec import NoSchedule
from tradewind.schedules.dialects import named_schedule
from tradewind.services.checks.findings import Finding, Rule
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import argument, last_name, text_of
from tradewind.services.lookup import KnownDag
from tradewind.services.simulation.outlook import runs_ahead

_MAY_SKIP = re.compile(r"branch|short_?circuit|LatestOnly", re.IGNORECASE)


def misaligned_sensors(subject: Subject, dags: Mapping[str, KnownDag]) -> Iterator[Finding]:
    links = (task.link for dag in dags.values() for task in dag.spec.tasks)
    # A trigger that sets a date can give a DAG runs at dates that its schedule does not have.
    given_dates = {link.dag_id for link in links if link and link.kind == "trigger" and link.date != "now"}
    for task in subject.spec.tasks:
        link = task.link
        if not link or link.kind != "sensor" or link.date != "offset" or link.dag_id in given_dates:
            continue
        target = dags.get(link.dag_id or "")
        if target and not target.timing.is_custom and subject.sample_runs:
            yield from _judge(subject, task, target, timedelta(seconds=link.offset_seconds))


def sensors_of_unknown_tasks(subject: Subject, dags: Mapping[str, KnownDag]) -> Iterator[Finding]:
    for task in subject.spec.tasks:
        link = task.link
        if not link or link.kind != "sensor" or not (target := dags.get(link.dag_id or "")):
            continue
        task_ids = {each.task_id for each in target.spec.tasks}
        group_ids = {each.group_id for each in target.spec.groups}
        wanted = [("task", each, task_ids) for each in link.task_ids or ()]
        wanted += [("group", link.group_id, group_ids)] if link.group_id else []
        for kind, name, known in wanted:
            if name not in known:
                message = f"{task.task_id} waits for the {kind} {name!r}, which {target.dag_id} does not have."
                fix = f"Name a {kind} of {target.dag_id}.{did_you_mean(name, known)}"
                yield subject.finding(Rule.SENSOR_UNKNOWN_TASK, _call_of(subject, task), message, fix)


def _call_of(subject: Subject, task: TaskSpec) -> ast.Call | None:
    calls = [call for call in subject.calls() if "Sensor" in last_name(call)]
    call = next((each for each in calls if text_of(argument(each, "task_id")) == task.task_id.rpartition(".")[2]), None)
    return call or next((each for each in calls if argument(each, "external_dag_id")), None)


def _judge(subject: Subject, task: TaskSpec, target: KnownDag, offset: timedelta) -> Iterator[Finding]:
    call = _call_of(subject, task)
    opening = f"{task.task_id} waits for a run of {target.dag_id} with {'its own date' if not offset else 'a set date'}"
    if not target.timing.is_periodic:
        is_manual = isinstance(named_schedule(target.spec.timing.schedule, subject.dialect), NoSchedule)
        how = "assets start it" if target.spec.asset_condition else "it is triggered" if is_manual else "it starts"
        message = f"{opening}, but that DAG's runs are dated when {how}. The sensor will wait until it times out."
        fix = "Schedule this DAG on an asset that the other updates, or give both the same schedule."
        yield subject.finding(Rule.SENSOR_MISALIGNED, call, message, fix)
        return
    dates = [run.logical_date for run in subject.sample_runs]
    # A few dates before the other DAG's start are a matter of the first day, not of the schedules.
    begins = target.spec.timing.start_date
    dates = [date for date in dates if begins is None or date - offset >= begins]
    unmet = [
        date for date in dates if date - offset not in _dates_until(target, date - offset, subject.now, timedelta())
    ]
    soft_fails = call is not None and argument(call, "soft_fail") is not None
    if not unmet or (len(unmet) < len(dates) and (soft_fails or _may_be_skipped(subject, task))):
        return
    message = (
        f"{opening}, and {'there never is one' if unmet == dates else 'at times there is none'}. The run dated "
        f"{subject.clock(unmet[0])} in {subject.zone} looks in vain for {subject.clock(unmet[0] - offset)}."
    )
    yield subject.finding(Rule.SENSOR_MISALIGNED, call, message, _fix(subject, target, dates))


def _dates_until(dag: KnownDag, last: datetime, now: datetime, reach: timedelta) -> list[datetime]:
    """The DAG's logical dates up to `last`, from at least `reach` before it."""
    dates = (run.logical_date for run in runs_ahead(dag, now, last - reach))
    return list(takewhile(lambda date: date <= last, dates))


def _may_be_skipped(subject: Subject, task: TaskSpec) -> bool:
    above = set(task.upstream)
    for each in reversed(subject.spec.tasks):
        if each.task_id in above:
            if _MAY_SKIP.search(each.operator):
                return True
            above.update(each.upstream)
    return False


def _fix(subject: Subject, target: KnownDag, dates: list[datetime]) -> str:
    def lag(date: datetime) -> timedelta | None:
        reaches = (timedelta(hours=hours) for hours in (1, 25, 24 * 32))
        found = next(filter(None, (_dates_until(target, date, subject.now, reach) for reach in reaches)), None)
        return date - found[-1] if found else None

    lags = set(map(lag, dates))
    only = lags.pop() if len(lags) == 1 else None
    if only is None:
        return "No one `execution_delta` fits every run. Give an `execution_date_fn`, or schedule this DAG on an asset."
    if not only:
        return "Remove `execution_delta`: the two DAGs have the same dates."
    hours, seconds = divmod(int(only.total_seconds()), 3600)
    parts = {"hours": hours, "minutes": seconds // 60, "seconds": seconds % 60}
    return f"Set `execution_delta=timedelta({', '.join(f'{unit}={n}' for unit, n in parts.items() if n)})`."
