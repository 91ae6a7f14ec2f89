"""The local days on which a calendar's rule fires, and what weekends and holidays did to them."""

from abc import ABC, abstractmethod
from datetime import UTC, date, datetime, time
from functools import lru_cache

from tradewind.model.calendar_spec import DaysOff, Direction
from tradewind.schedules.calendars.arguments import WEEKDAYS
from tradewind.schedules.calendars.holiday_data import holiday_year
from tradewind.schedules.calendars.months import DAY, days_from, last_of_month
from tradewind.schedules.calendars.words import day_in_words
from tradewind.schedules.cron_syntax import cron_fields
from tradewind.schedules.cron_ticks import CronTicks
from tradewind.schedules.phrases import listed

_USUAL_WEEKEND = (5, 6)


class Closures:
    """With several codes, a day is open only if it is open in all."""

    def __init__(self, days_off: DaysOff) -> None:
        self._codes = days_off.codes
        self._dates = frozenset(days_off.dates)
        self._weekend = _USUAL_WEEKEND if days_off.weekend is None and not self._codes else days_off.weekend

    def is_weekend(self, day: date) -> bool:
        if self._weekend is not None:
            return day.weekday() in self._weekend
        return any(day in holiday_year(code, day.year).weekend_days for code in self._codes)

    def holiday(self, day: date) -> str | None:
        for code in self._codes:
            if name := holiday_year(code, day.year).names.get(day):
                return name
        return "a listed date" if day in self._dates else None

    def is_open(self, day: date) -> bool:
        return not (self.is_weekend(day) or self.holiday(day))

    def named(self, day: date) -> str:
        holiday = self.holiday(day)
        return f"{day_in_words(day)} ({holiday})" if holiday else f"{WEEKDAYS[day.weekday()]} {day}"


class Days(ABC):
    @abstractmethod
    def __contains__(self, day: date) -> bool: ...

    def origin(self, day: date) -> date:
        """The latest day whose tick came to be on this one."""
        return day

    def moves_to(self, day: date) -> list[str]:
        """In words, how this day came to have a tick that belonged elsewhere."""
        return []

    def loss_on(self, day: date) -> str | None:
        """The day and the cause, if a holiday or an exclusion took its tick away."""
        return None


class MonthEnds(Days):
    def __contains__(self, day: date) -> bool:
        return (day + DAY).day == 1


class EveryNthDay(Days):
    def __init__(self, step: int, one_of_them: date) -> None:
        self._step, self._one_of_them = step, one_of_them

    def __contains__(self, day: date) -> bool:
        return (day - self._one_of_them).days % self._step == 0


class CronDays(Days):
    def __init__(self, expression: str) -> None:
        _, _, day, month, weekday, *finer = cron_fields(expression)
        self._at_midnight = " ".join(["0", "0", day, month, weekday, *(["0", finer[1]] if finer[1:] else [])])

    def __contains__(self, day: date) -> bool:
        return self._at_midnight == "0 0 * * *" or day in _days_of_cron(self._at_midnight, day.year)


@lru_cache(maxsize=2048)
def _days_of_cron(expression: str, year: int) -> frozenset[date]:
    ticks, days = CronTicks(expression, UTC), set()
    tick = ticks.at_or_after(datetime.combine(date(year, 1, 1), time(), UTC))
    while tick and tick.year == year and tick.date() not in days:
        days.add(tick.date())
        tick = ticks.after(tick)
    return frozenset(days)


class OpenDays(Days):
    def __init__(self, closures: Closures) -> None:
        self._closures = closures

    def __contains__(self, day: date) -> bool:
        return self._closures.is_open(day)

    def loss_on(self, day: date) -> str | None:
        return None if self._closures.is_weekend(day) or day in self else self._closures.named(day)


class NthOpenDay(Days):
    def __init__(self, number: int, closures: Closures) -> None:
        self._number, self._closures = number, closures
        self._chosen_in = lru_cache(maxsize=8)(self._choose)

    def __contains__(self, day: date) -> bool:
        return day == self._chosen_in(day.replace(day=1))

    def moves_to(self, day: date) -> list[str]:
        weekdays = [each for each in self._counted(day) if not self._closures.is_weekend(each)]
        passed = [
            self._closures.named(each) for each in weekdays[: weekdays.index(day)] if self._closures.holiday(each)
        ]
        return [f"Moved by {listed(passed)}."] if passed else []

    def _counted(self, day: date) -> list[date]:
        month = days_from(day.replace(day=1), last_of_month(day))
        return month if self._number > 0 else month[::-1]

    def _choose(self, first: date) -> date | None:
        open_days = list(filter(self._closures.is_open, self._counted(first)))
        return open_days[abs(self._number) - 1] if abs(self._number) <= len(open_days) else None


class RolledDays(Days):
    def __init__(self, days: Days, direction: Direction, closures: Closures) -> None:
        self._days, self._closures = days, closures
        self._back = DAY if direction == "previous" else -DAY

    def __contains__(self, day: date) -> bool:
        return self._closures.is_open(day) and (day in self._days or bool(self._rolled_onto(day)))

    def origin(self, day: date) -> date:
        return max(map(self._days.origin, self._sources(day)))

    def moves_to(self, day: date) -> list[str]:
        moves = [move for source in self._sources(day) for move in self._days.moves_to(source)]
        if rolled := [self._closures.named(each) for each in sorted(self._rolled_onto(day))]:
            moves.append(f"{'Also stands for' if day in self._days else 'Moved from'} {listed(rolled)}.")
        return moves

    def loss_on(self, day: date) -> str | None:
        return self._days.loss_on(day)

    def _sources(self, day: date) -> list[date]:
        return self._rolled_onto(day) + ([day] if day in self._days else [])

    def _rolled_onto(self, day: date) -> list[date]:
        rolled = []
        while not self._closures.is_open(day := day + self._back):
            if day in self._days:
                rolled.append(day)
        return rolled


class RemainingDays(Days):
    def __init__(self, days: Days, closures: Closures) -> None:
        self._days, self._closures = days, closures

    def __contains__(self, day: date) -> bool:
        return day in self._days and self._closures.is_open(day)

    def origin(self, day: date) -> date:
        return self._days.origin(day)

    def moves_to(self, day: date) -> list[str]:
        return self._days.moves_to(day)

    def loss_on(self, day: date) -> str | None:
        if day not in self._days:
            return self._days.loss_on(day)
        return OpenDays(self._closures).loss_on(day)
