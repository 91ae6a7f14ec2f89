"""What is checked once, when a file is loaded, because it costs too much to check in every task."""

from datetime import UTC, datetime

from tradewind.model.calendar_spec import CalendarSchedule, Cron
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import CronSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.schedules.calendars.holiday_data import UncoveredYear, check_code
from tradewind.schedules.calendars.rule_ticks import SEARCH_YEARS, RuleTicks
from tradewind.schedules.calendars.words import describe_calendar
from tradewind.schedules.cron_syntax import cron_fields, is_ordinary_cron
from tradewind.schedules.cron_ticks import CronTicks

_COMMON_YEARS = range(1970, 2200)
_BY_HAND = "For a DAG that is only triggered by hand, write schedule=None."


def is_commonplace(spec: TimingSpec) -> bool:
    """Whether finding its next run is known to succeed, and so need not be tried."""
    dates = filter(None, (spec.start_date, spec.end_date))
    is_plain = isinstance(spec.schedule, CronSchedule) and is_ordinary_cron(spec.schedule.expression)
    return is_plain and all(date.year in _COMMON_YEARS for date in dates)


def check_can_fire(spec: TimingSpec, dialect: Dialect | None, now: datetime) -> None:
    """Airflow loads a cron that never fires, and people write one to mean "never", so its files may keep theirs."""
    schedule = spec.schedule
    if isinstance(schedule, CronSchedule) and dialect is Dialect.NATIVE:
        check_cron_fires(schedule.expression, now)
    if not isinstance(schedule, CalendarSchedule):
        return
    for rule in schedule.rules:
        for code in (code for days_off in rule.days_off for code in days_off.codes):
            check_code(code)
        if isinstance(rule.pattern, Cron):
            check_cron_fires(rule.pattern.expression, now)
        if not _fires(RuleTicks(rule, spec.timezone), now):
            raise ScheduleError(
                f"The schedule {describe_calendar(CalendarSchedule((rule,)))!r} never fires: no such day comes "
                f"within {SEARCH_YEARS} years. Change its days or what it leaves out. {_BY_HAND}"
            )


def check_cron_fires(expression: str, now: datetime) -> None:
    ticks = CronTicks(expression, UTC)
    if not (ticks.after(now) or ticks.before(now)):
        _, _, day, month, weekday, *_ = cron_fields(expression)
        days = f"day of month {day!r}" + (f" with day of week {weekday!r}" if weekday != "*" else "")
        raise ScheduleError(
            f"The schedule {expression!r} never fires: month {month!r} has no {days}. "
            f"For a month's last day write L, or use month_end(). {_BY_HAND}"
        )


def _fires(ticks: RuleTicks, now: datetime) -> bool:
    pattern = ticks.rule.pattern
    # Only a cron that names its years can have fired and be over.
    may_be_over = isinstance(pattern, Cron) and len(cron_fields(pattern.expression)) == 7
    try:
        return bool(ticks.after(now) or (may_be_over and ticks.before(now)))
    except UncoveredYear:
        # That is reported for the runs that need the year.
        return True
