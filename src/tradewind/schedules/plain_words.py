"""Any schedule in plain words. `words` has Airflow's wording, which leaves some schedules without any."""

from datetime import timedelta
from typing import assert_never

from msgspec.structs import replace

from tradewind.model.assets import AliasRef, AllOf, AssetCondition, AssetRef
from tradewind.model.calendar_spec import CalendarSchedule
from tradewind.model.schedule_spec import (
    CalendarDelta,
    ContinuousSchedule,
    CronIntervalSchedule,
    CronSchedule,
    CronTriggerSchedule,
    CustomSchedule,
    DefaultSchedule,
    DeltaIntervalSchedule,
    DeltaSchedule,
    DeltaTriggerSchedule,
    Duration,
    EventsSchedule,
    NoSchedule,
    OnceSchedule,
    ScheduleSpec,
)
from tradewind.schedules.calendars.words import describe_calendar
from tradewind.schedules.durations import as_delta
from tradewind.schedules.phrases import amounts_in_words, cron_in_words, listed, span_in_words, uncapitalized


def schedule_in_words(schedule: ScheduleSpec, assets: AssetCondition | None = None) -> str:
    """`schedule` is one that a dialect has resolved."""
    if assets is None:
        return _time_in_words(schedule)
    by_assets = f"After an update of {_assets_in_words(assets)}"
    is_timed = not isinstance(schedule, NoSchedule | DefaultSchedule)
    return f"{_time_in_words(schedule)}; and {uncapitalized(by_assets)}" if is_timed else by_assets


def duration_in_words(duration: Duration, *, bare: bool = False) -> str:
    if isinstance(duration, timedelta):
        return span_in_words(duration, bare=bare)
    units = ("year", "month", "day", "hour", "minute", "second")
    amounts = {unit: getattr(duration, f"{unit}s") for unit in units}
    if replace(duration, **{f"{unit}s": 0 for unit in units}) != CalendarDelta():
        return f"step of {as_delta(duration)!r}"
    return amounts_in_words(amounts, bare=bare)


def _time_in_words(schedule: ScheduleSpec) -> str:
    match schedule:
        case NoSchedule() | DefaultSchedule():
            return "Only when it is triggered"
        case OnceSchedule():
            return "Once, at its start date"
        case ContinuousSchedule():
            return "Again and again, each run starting when the one before has ended"
        case CronSchedule() | CronIntervalSchedule():
            return cron_in_words(schedule.expression)
        case CronTriggerSchedule():
            first, *others = map(cron_in_words, schedule.expressions)
            return "; and ".join([first, *map(uncapitalized, others)])
        case DeltaSchedule() | DeltaIntervalSchedule() | DeltaTriggerSchedule():
            return f"Every {duration_in_words(schedule.delta, bare=True)}"
        case EventsSchedule(events):
            words = f"At {amounts_in_words({'listed time': len(events)})}"
            return f"{words}: {schedule.description}" if schedule.description else words
        case CalendarSchedule():
            return describe_calendar(schedule)
        case CustomSchedule(summary, description):
            return f"{description} (the timetable {summary})" if description else f"As the timetable {summary} says"
        case _:
            assert_never(schedule)


def _assets_in_words(condition: AssetCondition, *, is_nested: bool = False) -> str:
    if isinstance(condition, AssetRef):
        return str(condition.name or condition.uri)
    if isinstance(condition, AliasRef):
        return f"an asset behind the alias {condition.name}"
    has_several = len(condition.parts) > 1
    parts = [_assets_in_words(part, is_nested=is_nested or has_several) for part in condition.parts]
    words = listed(parts, "and" if isinstance(condition, AllOf) else "or")
    return f"({words})" if is_nested and has_several else words
