"""Which rows of a list someone wants, in which order, and which page of them."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
RowT = TypeVar("RowT", bound=Mapping[str, Any])


class Check(StrEnum):
    # The value is a collection, in which None stands for a field that is not set.
    AMONG = "among"
    NOT_AMONG = "not_among"
    # The value is a collection of SQL patterns, of which one has to match. Case does not count.
    LIKE = "like"
    STARTS_WITH = "starts_with"
    AT_LEAST = "gte"
    ABOVE = "gt"
    AT_MOST = "lte"
    BELOW = "lt"


COMPARISONS: dict[Check, Callable[[Any, Any], Any]] = {
    Check.AT_LEAST: operator.ge,
    Check.ABOVE: operator.gt,
    Check.AT_MOST: operator.le,
    Check.BELOW: operator.lt,
}


class Condition(NamedTuple):
    field: str
    test: Check
    value: Any

    def holds_for(self, found: Any) -> bool:
        if self.test in (Check.AMONG, Check.NOT_AMONG):
            return (found in self.value) == (self.test is Check.AMONG)
        if found is None:
            return False
        if self.test is Check.LIKE:
            return any(_is_like(found.lower(), pattern.lower()) for pattern in self.value)
        if self.test is Check.STARTS_WITH:
            return bool(found.startswith(tuple(self.value)))
        return bool(COMPARISONS[self.test](found, self.value))


def equal(field: str, value: object) -> Condition:
    return Condition(field, Check.AMONG, [value])


def _is_like(text: str, pattern: str) -> bool:
    # Through fnmatch, whose expressions cannot backtrack without end.
    from fnmatch import fnmatchcase

    return fnmatchcase(text, re.sub(r"[*?\[]", r"[\g<0>]", pattern).replace("%", "*").replace("_", "?"))


class Sort(NamedTuple):
    """What is not set comes last in a rising order."""

    field: str
    descending: bool = False


class Found(NamedTuple, Generic[T]):
    rows: list[T]
    # On all pages together.
    total: int


class Query(NamedTuple):
    conditions: tuple[Condition, ...] = ()
    order: tuple[Sort, ...] = ()
    limit: int = 100
    offset: int = 0

    def where(self, *conditions: Condition) -> "Query":
        return self._replace(conditions=self.conditions + conditions)

    def within(self, dag_ids: Iterable[str] | None, field: str = "dag_id") -> "Query":
        """None is all DAGs."""
        return self if dag_ids is None else self.where(Condition(field, Check.AMONG, set(dag_ids)))

    def over(self, rows: Iterable[RowT]) -> Found[RowT]:
        """For the lists that are short enough to be held in memory."""
        kept = [row for row in rows if all(each.holds_for(row[each.field]) for each in self.conditions)]
        for field, descending in reversed(self.order):
            kept.sort(key=partial(_sort_key, field), reverse=descending)
        return Found(kept[self.offset : self.offset + self.limit], len(kept))


def _sort_key(field: str, row: Mapping[str, Any]) -> tuple[bool, Any]:
    return row[field] is None, row[field]
