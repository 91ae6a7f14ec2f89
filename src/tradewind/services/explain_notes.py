"""What `explain` says beside the dates: the things about a schedule that people are surprised by."""

from datetime import datetime, timedelta, tzinfo

from msgspec.structs import replace

from tradewind.model.calendar_spec import BusinessDayOfMonth, BusinessDays, CalendarSchedule, MonthEnd, Rolled
from tradewind.model.errors import ScheduleError
from tradewind.model.runs import Run
from tradewind.model.schedule_spec import (
    CronIntervalSchedule,
    CronSchedule,
    CronTriggerSchedule,
    DeltaIntervalSchedule,
    DeltaSchedule,
    DeltaTriggerSchedule,
    ScheduleSpec,
    TimingSpec,
)
from tradewind.model.states import Dialect, RunType
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.dialects import resolved_schedule
from tradewind.schedules.instants import SECOND
from tradewind.schedules.phrases import span_in_words
from tradewind.schedules.plain_words import duration_in_words
from tradewind.schedules.timing import Timing
from tradewind.services.lookup import KnownDag
from tradewind.store.transaction import Transaction

_DIALECTS = {Dialect.AIRFLOW_2: "Airflow 2", Dialect.AIRFLOW_3: "Airflow 3", Dialect.NATIVE: "native"}
_MOST_PASSED_TICKS = 5


def wall_time(moment: datetime, zone: tzinfo) -> str:
    """As precise as it has to be."""
    local = moment.astimezone(zone).replace(tzinfo=None)
    return local.isoformat(" ", "auto" if local.second or local.microsecond else "minutes")


def _when(moment: datetime, zone: tzinfo) -> str:
    return f"{wall_time(moment, zone)} {zone}"


def _period(interval: Interval, zone: tzinfo) -> str:
    return f"{wall_time(interval.start, zone)} to {_when(interval.end, zone)}"


def facts_of(dag: KnownDag, words: str, zone: tzinfo) -> dict[str, str]:
    spec, timing = dag.spec.timing, dag.timing
    schedule = resolved_schedule(spec, timing.dialect)
    is_cron = isinstance(schedule, CronSchedule | CronIntervalSchedule | CronTriggerSchedule)
    facts = {"Schedule": f"{words} ({timing.summary})" if is_cron else words}
    if timing.is_periodic:
        facts["Zone"] = str(zone) + ("" if str(zone) == spec.timezone else f" (the DAG's own is {spec.timezone})")
    facts["Dialect"] = _DIALECTS[timing.dialect] + ("" if dag.dialect else " (a guess)")
    if dates := dates_in_words(spec, timing.dialect):
        facts["Dates"] = dates
    for label, moment in (("Start date", spec.start_date), ("End date", spec.end_date)):
        if moment:
            facts[label] = _when(moment, zone)
    if timing.is_periodic:
        facts["Catch-up"] = "On: every missed run is made" if timing.catchup else "Off: missed runs are passed over"
    return facts


def dates_in_words(spec: TimingSpec, dialect: Dialect) -> str:
    match resolved_schedule(spec, dialect):
        case CronIntervalSchedule() | DeltaIntervalSchedule():
            return "A run starts when its interval is over, and is dated by the interval's start"
        case CronTriggerSchedule(interval=reach) | DeltaTriggerSchedule(interval=reach) if reach != timedelta(0):
            return f"A run covers the {duration_in_words(reach, bare=True)} before it, and is dated where that begins"
        case CronTriggerSchedule() | DeltaTriggerSchedule():
            return "A run is dated when it starts, and its interval is empty"
        case CalendarSchedule((rule,)) if isinstance(rule.pattern, MonthEnd):
            return "A run is dated when it starts, and covers its whole month"
        case CronSchedule() | DeltaSchedule() | CalendarSchedule():
            return "A run is dated when it starts, and covers the time since the one before"
    return ""


def on_first_run(timing: Timing, runs: list[PlannedRun], now: datetime, zone: tzinfo) -> list[str]:
    start = timing.spec.start_date
    if not (runs and start) or timing.is_custom or not (start <= runs[0].logical_date < runs[0].run_after):
        return []
    first = runs[0]
    if first != Timing(replace(timing.spec, catchup=True), timing.dialect).next_run(None, now):
        return []
    return [
        "The first run comes an interval after the start date. That interval begins at "
        f"{_when(first.interval.start, zone)}, and a run starts only when its interval is over: "
        f"{span_in_words(first.run_after - first.interval.start)} later, at {_when(first.run_after, zone)}."
    ]


def on_ds(timing: Timing, zone: tzinfo, runs: list[PlannedRun]) -> list[str]:
    for run in runs:
        ds, local = timing.ds(run.logical_date), run.logical_date.astimezone(zone).date().isoformat()
        if ds != local:
            cure = " Use `local_ds` for the local day." if str(zone) == timing.spec.timezone else ""
            return [f"`ds` is not the day in {zone}: it is {ds} for the run that is dated {local} there.{cure}"]
    return []


def on_left_out(dag: KnownDag, last: Interval | None, first: PlannedRun, now: datetime, zone: tzinfo) -> list[str]:
    """The runs between the last one, or the start date, and the next."""
    timing, start = dag.timing, dag.spec.timing.start_date
    if timing.is_custom or not timing.is_periodic or not (last or start):
        return []
    if (
        last
        and last.start == last.end == first.interval.start != first.logical_date
        and first.logical_date < first.run_after
    ):
        return [
            f"No period is left out by the change of schedule: the next run covers {_period(first.interval, zone)}. "
            "It is dated a microsecond after that begins, since the last run has the date itself."
        ]
    unbroken = replace(timing.spec, catchup=True, start_date=last.start if last else start)
    try:
        owed = Timing(unbroken, timing.dialect).next_run(last, now)
    except ScheduleError:
        # The start date is in a year with no holiday data, which only catch-up would need.
        return []
    if owed is None or owed.run_after >= first.run_after:
        return []
    cause = "the start date is later" if start and start > owed.logical_date else "catch-up is off"
    since = last.end if last else owed.interval.start
    what = (
        f"the period from {_period(Interval(since, first.interval.start), zone)}"
        if owed.interval.start < owed.interval.end and since < first.interval.start
        else f"the runs from {_when(owed.run_after, zone)} up to the first one here"
    )
    return [f"Left out, as {cause}: {what}. `tradewind dags backfill` can make up for that."]


def on_due(dag: KnownDag, runs: list[PlannedRun], now: datetime) -> list[str]:
    due = sum(run.run_after <= now for run in runs)
    if not due:
        return []
    which = "The first run is" if due == 1 else "These runs are" if due == len(runs) else f"The first {due} runs are"
    more = " Give --after to see later ones." if due == len(runs) > 1 else ""
    return [f"{which} already due, and will start as soon as the DAG may run.{more}"]


def on_passed_ticks(transaction: Transaction, dag: KnownDag, now: datetime, zone: tzinfo) -> list[str]:
    """The ticks that made no run. Most often a backfill has covered the same period, and nothing is amiss."""
    found = []
    for tick in reversed(transaction.runs.passed_ticks(dag.dag_id)):
        interval = Interval(tick.interval_start, tick.interval_end)
        holder = transaction.runs.dated(dag.dag_id, tick.logical_date)
        if holder and _covers(holder, interval):
            continue
        date = _stand_in_date(dag, interval, now)
        stand_in = date and transaction.runs.dated(dag.dag_id, date)
        if not (stand_in and _covers(stand_in, interval)):
            found.append(
                f"Left out: the period from {_period(interval, zone)}. Its run would have been dated "
                f"{_when(tick.logical_date, zone)}, and {tick.taken_by} had taken that date.{_cure(dag, date)}"
            )
        if len(found) == _MOST_PASSED_TICKS:
            break
    return found[::-1]


def on_taken_date(transaction: Transaction, dag: KnownDag, run: PlannedRun, now: datetime, zone: tzinfo) -> list[str]:
    holder = transaction.runs.dated(dag.dag_id, run.logical_date)
    if holder is None:
        return []
    if holder.run_type is RunType.SCHEDULED or _covers(holder, run.interval):
        return [f"It exists already, as {holder.run_id} ({holder.state.value})."]
    covered = Interval(holder.interval_start or run.logical_date, holder.interval_end or run.logical_date)
    return [
        f"Left out: {holder.run_id} has taken its date, and covers {_period(covered, zone)} instead."
        + _cure(dag, _stand_in_date(dag, run.interval, now), " once the period is over" * (run.run_after > now))
    ]


def _covers(run: Run, interval: Interval) -> bool:
    start, end = run.interval_start, run.interval_end
    return interval.start == interval.end or bool(start and end and start <= interval.start and interval.end <= end)


def _stand_in_date(dag: KnownDag, interval: Interval, now: datetime) -> datetime | None:
    """A free logical date whose manual run covers exactly that period."""
    date = interval.end + SECOND
    return date if not dag.timing.is_custom and dag.timing.manual_run(date, now).interval == interval else None


def _cure(dag: KnownDag, date: datetime | None, when: str = "") -> str:
    return f" To cover it, run `tradewind dags trigger {dag.dag_id} -e {date.isoformat()}`{when}." if date else ""


def on_listed_holidays(schedule: ScheduleSpec, runs: list[PlannedRun]) -> list[str]:
    if not (runs and isinstance(schedule, CalendarSchedule)):
        return []
    lists = [
        each.days_off
        for rule in schedule.rules
        for each in (rule.pattern, *rule.adjustments)
        if isinstance(each, BusinessDays | BusinessDayOfMonth | Rolled)
    ]
    ends = [each.dates[-1] for each in lists if each.dates and not each.codes]
    if ends and min(ends).year < runs[-1].run_after.year:
        return [f"The list of holidays ends on {min(ends)}. In later years every weekday counts as a business day."]
    return []


def on_the_end(timing: Timing, runs: list[PlannedRun], count: int, zone: tzinfo) -> list[str]:
    if len(runs) == count or not (runs or timing.is_periodic):
        return []
    if end := timing.spec.end_date:
        return [f"There are no more runs: the end date is {_when(end, zone)}."]
    if timing.spec.start_date is None and timing.catchup and not runs:
        return ["There are no runs: catch-up is on, and there is no start date to catch up from."]
    return [f"The schedule has no {'more ' if runs else ''}runs{'' if runs else ' to come'}."]


def on_standing(dag: KnownDag) -> list[str]:
    found = []
    if dag.dialect is None:
        found.append(
            f"Nothing tells whether {dag.dag_id} was written for Airflow 2 or 3, so Airflow 2 is a guess. The "
            "scheduler makes no run whose dates depend on it. Set [core] airflow_version to choose."
        )
    if dag.record.paused:
        found.append(f"{dag.dag_id} is paused. It runs only after `tradewind dags unpause {dag.dag_id}`.")
    return found
