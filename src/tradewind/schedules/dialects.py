"""What a schedule means in each dialect."""

from datetime import timedelta
from typing import assert_never

from tradewind.model.calendar_spec import CalendarSchedule, Crontab
from tradewind.model.schedule_spec import (
    ContinuousSchedule,
    CronIntervalSchedule,
    CronSchedule,
    CronTriggerSchedule,
    CustomSchedule,
    DefaultSchedule,
    DeltaIntervalSchedule,
    DeltaSchedule,
    DeltaTriggerSchedule,
    EventsSchedule,
    NoSchedule,
    OnceSchedule,
    ScheduleSpec,
    TimingSpec,
)
from tradewind.model.states import Dialect
from tradewind.model.zones import zone_named
from tradewind.schedules.cadences.base import Cadence
from tradewind.schedules.cadences.calendars import CalendarRuns
from tradewind.schedules.cadences.crontab import CrontabRuns
from tradewind.schedules.cadences.custom import Custom
from tradewind.schedules.cadences.periods import DeltaPeriods, Periods
from tradewind.schedules.cadences.simple import Continuous, Never, Once
from tradewind.schedules.cadences.triggers import Events, NativeTriggers, Triggers
from tradewind.schedules.cron_ticks import CronTicks
from tradewind.schedules.ticks import DeltaTicks, MergedTicks


def named_schedule(schedule: ScheduleSpec, dialect: Dialect) -> ScheduleSpec:
    """The schedule, or the dialect's default where the file names none."""
    if not isinstance(schedule, DefaultSchedule):
        return schedule
    return DeltaSchedule(timedelta(days=1), schedule.data_intervals) if dialect is Dialect.AIRFLOW_2 else NoSchedule()


def resolved_schedule(spec: TimingSpec, dialect: Dialect) -> ScheduleSpec:
    """The schedule, with a plain cron string or duration replaced by the timetable that Airflow makes of it."""
    schedule = named_schedule(spec.schedule, dialect)
    if dialect is Dialect.NATIVE or not isinstance(schedule, CronSchedule | DeltaSchedule):
        return schedule
    data_intervals = dialect is Dialect.AIRFLOW_2 if schedule.data_intervals is None else schedule.data_intervals
    if isinstance(schedule, DeltaSchedule):
        return DeltaIntervalSchedule(schedule.delta) if data_intervals else DeltaTriggerSchedule(schedule.delta)
    if data_intervals:
        return CronIntervalSchedule(schedule.expression, spec.timezone)
    return CronTriggerSchedule((schedule.expression,), spec.timezone)


def cadence_of(spec: TimingSpec, dialect: Dialect) -> Cadence:
    is_airflow_2 = dialect is Dialect.AIRFLOW_2
    match schedule := resolved_schedule(spec, dialect):
        case NoSchedule() | DefaultSchedule():
            return Never()
        case OnceSchedule():
            return Once(needs_start_date=is_airflow_2)
        case ContinuousSchedule():
            return Continuous(needs_start_date=is_airflow_2)
        case CronSchedule(expression):
            return NativeTriggers(CronTicks(expression, zone_named(spec.timezone)))
        case DeltaSchedule(delta):
            return NativeTriggers(DeltaTicks(delta))
        case CronIntervalSchedule(expression, timezone):
            return Periods(CronTicks(expression, zone_named(timezone)))
        case DeltaIntervalSchedule(delta):
            return DeltaPeriods(delta, months_from_start_date=not is_airflow_2)
        case CronTriggerSchedule(expressions, timezone, interval, run_immediately):
            return Triggers(
                MergedTicks([CronTicks(expression, zone_named(timezone)) for expression in expressions]),
                interval,
                # Airflow 2 has no such argument, and always runs the tick just past.
                run_immediately=True if is_airflow_2 and run_immediately is False else run_immediately,
                catchup_needs_start_date=is_airflow_2,
            )
        case DeltaTriggerSchedule(delta, interval):
            return Triggers(DeltaTicks(delta), interval, catchup_needs_start_date=is_airflow_2)
        case EventsSchedule():
            return Events(schedule)
        case CalendarSchedule(rules) if all(isinstance(rule.pattern, Crontab) for rule in rules):
            return CrontabRuns(schedule, spec.timezone)
        case CalendarSchedule():
            return CalendarRuns(schedule, spec.timezone)
        case CustomSchedule():
            return Custom(schedule)
        case _:
            assert_never(schedule)
