"""What the `holidays` library knows of a country, subdivision or exchange. It is imported on first use."""

import warnings
from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tradewind.model.errors import ScheduleError, did_you_mean
from tradewind.schedules.calendars.months import days_from

if TYPE_CHECKING:
    from holidays import HolidayBase


class UncoveredYear(ScheduleError):
    """Whether a day of that year is a holiday is not known."""

    def __init__(self, code: str, year: int) -> None:
        first, last = _years_covered(code)
        self.year, self.is_too_early = year, year < first
        remedy = f"Start in {first} or later" if self.is_too_early else "Upgrade the `holidays` package"
        super().__init__(
            f"The holidays of {code} are known from {first} to {last}, and not for {year}. "
            f"{remedy}, or give the holidays as a list of dates."
        )


class HolidayYear(NamedTuple):
    names: dict[date, str]
    # Without the weekend days that are worked to make up for a holiday.
    weekend_days: frozenset[date]


def check_code(code: str) -> None:
    _entity(code)


@lru_cache(maxsize=2048)
def holiday_year(code: str, year: int) -> HolidayYear:
    found = _holidays(code, year)
    if found is None:
        raise UncoveredYear(code, year)
    # A day that is worked in December can make up for one in January, and is listed with that.
    near = (_holidays(code, year + step) for step in (-1, 0, 1))
    worked = {day for each in near if each is not None for day in each.weekend_workdays}
    days = days_from(date(year, 1, 1), date(year, 12, 31))
    return HolidayYear(dict(found), frozenset(filter(found.is_weekend, days)) - worked)


@cache
def _years_covered(code: str) -> tuple[int, int]:
    entity = _entity(code)[0]
    years = range(entity.start_year, entity.end_year + 1)
    first, last = (next(year for year in order if _holidays(code, year) is not None) for order in (years, years[::-1]))
    return first, last


@lru_cache(maxsize=16)
def _holidays(code: str, year: int) -> "HolidayBase | None":
    """None for a year that the library lacks, in whole or in part. It would answer with too few holidays."""
    entity, subdivision = _entity(code)
    if not entity.start_year <= year <= entity.end_year:
        return None
    undated = []

    class Watched(entity):  # type: ignore[misc,valid-type]
        # Lunar feasts come from tables that may end before `end_year`, and only this hook sees one go missing.
        def _add_eastern_calendar_holiday(self, name: str, dated: tuple[date | None, bool], **more: object) -> object:
            if dated[0] is None:
                undated.append(name)
            return super()._add_eastern_calendar_holiday(name, dated, **more)

    with warnings.catch_warnings(action="ignore"):
        found: HolidayBase = Watched(subdiv=subdivision, years=year, expand=False, language="en_US")
    return None if undated else found


@cache
def _entity(code: str) -> "tuple[type[HolidayBase], str | None]":
    """The library's class for what the code stands for, and its subdivision."""
    import holidays
    from holidays.registry import COUNTRIES, FINANCIAL

    names = {name: each[1] for each in (*FINANCIAL.values(), *COUNTRIES.values()) for name in each}
    head, has_subdivision, tail = code.partition("-")
    name = next((names[each] for each in reversed(names) if each.casefold() == head.casefold()), None)
    if name is None:
        hint = did_you_mean(head, names) or " Give a country such as 'JP' or 'US-CA', or an exchange such as 'NYSE'."
        raise ScheduleError(f"There are no holidays for {head!r}.{hint}")
    entity = getattr(holidays, name).get_entity()
    if not has_subdivision:
        return entity, None
    subdivisions = {each: each for each in entity.subdivisions} | entity.subdivisions_aliases
    for spelling, subdivision in subdivisions.items():
        if spelling.casefold() == tail.casefold():
            return entity, subdivision
    hint = did_you_mean(tail, subdivisions).replace("mean '", f"mean '{head}-")
    choices = f" It has {', '.join(entity.subdivisions)}." if subdivisions else f" Write {head!r} alone."
    raise ScheduleError(f"The holidays of {head} have no subdivision {tail!r}.{hint or choices}")
