"""Time: when runs are due and what they cover. No I/O and no clock.

The names here are the calendars that a DAG file gives as `schedule`.
"""

from tradewind.schedules.calendars.building import (
    Calendar,
    business_day_of_month,
    business_days,
    cron,
    crontab,
    every,
    month_end,
)

__all__ = ["Calendar", "business_day_of_month", "business_days", "cron", "crontab", "every", "month_end"]
