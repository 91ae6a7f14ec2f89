"""Calendars against a day-by-day walk that shares no code with them."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo

import holidays
import pytest

from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import Dialect
from tradewind.schedules import business_day_of_month, business_days, cron, every, month_end
from tradewind.schedules.timing import Timing

DAY = timedelta(days=1)
DAYS = [date(1999, 11, 1) + number * DAY for number in range((date(2051, 3, 1) - date(1999, 11, 1)).days)]
# Each time of day is one that the zone's clocks skip or repeat, if they change. The weekend is stated here too.
PLACES = [
    ("Asia/Seoul", "00:00", "KR", (5, 6)),
    ("Asia/Tokyo", "09:00", "JP", (5, 6)),
    ("America/New_York", "02:30", "NYSE", (5, 6)),
    ("Europe/Berlin", "02:30", "DE-BY", (5, 6)),
    ("Asia/Jerusalem", "02:15", "IL", (4, 5)),
    ("Australia/Lord_Howe", "02:10", "AU-NSW", (5, 6)),
    ("America/Santiago", "00:00", "CL", (5, 6)),
    ("America/Nuuk", "23:30", "GL", (5, 6)),
    ("Pacific/Apia", "12:00", "NZ", (5, 6)),
]


def instant(day, at, zone):
    """The last instant at which the clock shows that time, or else that time by the clock of before the jump."""
    wall = datetime.combine(day, time.fromisoformat(at))
    around = [(wall.replace(tzinfo=UTC) + shift).astimezone(zone).utcoffset() for shift in (-2 * DAY, 2 * DAY)]
    readings = [(wall - offset).replace(tzinfo=UTC) for offset in around]
    return max((each for each in readings if each.astimezone(zone).replace(tzinfo=None) == wall), default=readings[0])


def cases(name, at, code, weekend):
    """Each calendar with its days."""
    entity, _, subdivision = code.partition("-")
    closed = set(getattr(holidays, entity)(subdiv=subdivision or None, years=range(1999, 2052)))
    working = [day for day in DAYS if day.weekday() not in weekend and day not in closed]
    is_working = set(working).__contains__
    months = [list(days) for _, days in groupby(working, key=lambda day: day.month)]
    ends = [day for day, following in pairwise(DAYS) if following.day == 1]
    clock = f"{int(at[3:])} {int(at[:2])}"

    def roll(day, step):
        while not is_working(day) and DAYS[0] < day < DAYS[-1]:
            day += step
        return day

    here = {"at": at, "tz": name}
    yield month_end(**here), ends
    yield month_end(**here).rolled("next", holidays=code), [roll(day, DAY) for day in ends]
    yield business_days(**here, holidays=code), working
    yield business_day_of_month(-1, **here, holidays=code), [month[-1] for month in months]
    yield (
        cron(f"{clock} 1,2 * *", tz=name).rolled("previous", holidays=code),
        [roll(day, -DAY) for day in DAYS if day.day <= 2],
    )
    yield (
        every(weeks=2, **here, counted_from="2000-01-02").excluding(holidays=code)
        | business_day_of_month(3, **here, holidays=code),
        [day for day in DAYS[DAYS.index(date(1999, 11, 7)) :: 14] if day not in closed] + [each[2] for each in months],
    )


@pytest.mark.parametrize(("name", "at", "code", "weekend"), PLACES)
def test_from_2000_to_2050(name, at, code, weekend):
    zone = ZoneInfo(name)
    start, end = (datetime(year, 1, 1, tzinfo=zone).astimezone(UTC) for year in (2000, 2051))
    for calendar, days in cases(name, at, code, weekend):
        ticks = sorted({instant(day, at, zone) for day in days})
        timing = Timing(TimingSpec(calendar.spec(), name), Dialect.AIRFLOW_2)
        runs = list(timing.backfill_runs(start, end, end))
        assert [run.run_after for run in runs] == [tick for tick in ticks if start <= tick <= end], calendar
        assert all(run.logical_date == run.run_after for run in runs)
        assert all(earlier.interval.end == later.interval.start for earlier, later in pairwise(runs)), calendar
        if str(calendar).startswith("On the last day"):
            firsts = [instant(day, "00:00", zone) for day in DAYS if day.day == 1]
            assert {(run.interval.start, run.interval.end) for run in runs} <= set(pairwise(firsts))
        else:
            assert {(run.interval.start, run.interval.end) for run in runs} <= set(pairwise(ticks))
