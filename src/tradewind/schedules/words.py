"""A schedule in words, as Airflow puts it."""

from typing import assert_never

from tradewind.model.calendar_spec import CalendarSchedule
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
)
from tradewind.schedules.calendars.words import describe_calendar
from tradewind.schedules.cron_syntax import cron_fields, shown_cron
from tradewind.schedules.durations import as_delta


def summary_of(schedule: ScheduleSpec) -> str:
    """The short form, for a table's cell."""
    match schedule:
        case NoSchedule():
            return "None"
        case DefaultSchedule():
            return "Default"
        case OnceSchedule():
            return "@once"
        case ContinuousSchedule():
            return "@continuous"
        case CronSchedule() | CronIntervalSchedule():
            return shown_cron(schedule.expression)
        case CronTriggerSchedule():
            return ", ".join(map(shown_cron, schedule.expressions))
        case DeltaSchedule() | DeltaIntervalSchedule() | DeltaTriggerSchedule():
            return str(as_delta(schedule.delta))
        case EventsSchedule():
            return f"{len(schedule.events)} events" if schedule.description is None else schedule.description
        case CalendarSchedule():
            return describe_calendar(schedule)
        case CustomSchedule():
            return schedule.summary
        case _:
            assert_never(schedule)


def description_of(schedule: ScheduleSpec) -> str:
    """The long form. It is empty where the summary says all there is to say."""
    match schedule:
        case NoSchedule():
            return "Never, external triggers only"
        case DefaultSchedule():
            return "Daily in Airflow 2, otherwise never"
        case OnceSchedule():
            return "Once, as soon as possible"
        case ContinuousSchedule():
            return "As frequently as possible, but only one run at a time."
        case CronSchedule() | CronIntervalSchedule():
            return _describe_cron(schedule.expression)
        case CronTriggerSchedule():
            return ", ".join(map(_describe_cron, schedule.expressions))
        case DeltaSchedule() | DeltaIntervalSchedule() | DeltaTriggerSchedule():
            return ""
        case EventsSchedule(description=str(description)):
            return description
        case EventsSchedule(events):
            if not events:
                return "No events"
            return f"{len(events)} events between {events[0].isoformat()} and {events[-1].isoformat()}"
        case CalendarSchedule():
            return describe_calendar(schedule)
        case CustomSchedule():
            return schedule.description
        case _:
            assert_never(schedule)


def _describe_cron(expression: str) -> str:
    from cron_descriptor import ExpressionDescriptor, FormatError, MissingFieldError, Options  # type: ignore[import-untyped]

    fields = cron_fields(expression)
    # cron-descriptor would read a sixth field as Quartz does, with the seconds first.
    if len(fields) != 5:
        return ""
    try:
        options = Options(use_24hour_time_format=True, locale_code="en_US")
        return str(ExpressionDescriptor(" ".join(fields), options).get_description())
    except (FormatError, MissingFieldError):
        return ""
