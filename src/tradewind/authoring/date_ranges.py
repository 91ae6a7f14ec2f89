"""Lists of dates, which old files loop over to make their tasks."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from dateutil.relativedelta import relativedelta

from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.timezone import default_timezone, make_aware, make_naive, utcnow
from tradewind.schedules.cron_syntax import shown_cron

Step = str | timedelta | relativedelta


def date_range(
    start_date: datetime, end_date: datetime | None = None, num: int | None = None, delta: Step | None = None
) -> list[datetime]:
    """From the start to `end_date` or now; or else `num` dates, which go back from the start if it is negative."""
    if not delta:
        return []
    if end_date and num:
        raise InvalidArgument("date_range() takes `end_date` or `num`. Remove one.")
    start = _aware(start_date)
    if num:
        return sorted(islice(_steps(start, delta, backwards=num < 0), abs(num)))
    end = _aware(end_date or utcnow())
    if end_date and end < start:
        raise InvalidArgument(f"date_range() cannot end at {end}, before its start. Swap the two dates.")
    return list(takewhile(lambda moment: moment <= end, _steps(start, delta, backwards=False)))


def _aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else make_aware(moment, default_timezone()) or moment


def _steps(moment: datetime, delta: Step, *, backwards: bool) -> Iterator[datetime]:
    if not isinstance(delta, str):
        step: Any = abs(delta)
        while True:
            yield moment
            moment = moment - step if backwards else moment + step
    from croniter import croniter

    yield moment
    cron = croniter(shown_cron(delta), make_naive(moment, moment.tzinfo), ret_type=datetime)
    for tick in cron.all_prev() if backwards else cron.all_next():
        yield make_aware(tick, moment.tzinfo) or tick
