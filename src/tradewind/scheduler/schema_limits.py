"""Gives jsonschema a time limit, for each match of a pattern and for a check as a whole.

Replacing its keywords would not do: `additionalProperties` and `unevaluatedProperties` match patterns too, and a part
of a schema that has a `$schema` gets the stock keywords back. So what those keywords call is given stand-ins, which
act only within `limited`. Others in the process, such as a user's own tests, get jsonschema as it is.
"""

import re
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any

from jsonschema import FormatChecker, _keywords, _legacy_keywords, _utils, validators

from tradewind.model.errors import TradewindError
from tradewind.model.patterns import Pattern

MAX_CHECK_SECONDS = 2
# The check of a format cannot be interrupted. That of a longer text is left to the run's tasks.
_LONGEST_FORMATTED = 10_000
_PATTERNS_KEPT = 16
_DRAFTS = ("3", "4", "6", "7", "201909", "202012")


class SlowCheck(TradewindError):
    pass


class _Limits:
    def __init__(self) -> None:
        self.compile = lru_cache(_PATTERNS_KEPT)(Pattern)
        # By the thread's own time, so that a busy machine refuses no more than an idle one.
        self._deadline = time.thread_time() + MAX_CHECK_SECONDS

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise SlowCheck


_limits: ContextVar[_Limits | None] = ContextVar("limits", default=None)


@contextmanager
def limited() -> Iterator[None]:
    token = _limits.set(_Limits())
    try:
        yield
    finally:
        _limits.reset(token)


class ShortFormats(FormatChecker):
    def check(self, instance: object, format: str) -> None:
        if not (isinstance(instance, str) and len(instance) > _LONGEST_FORMATTED):
            super().check(instance, format)


class _TimedRe:
    def search(self, pattern: str, text: str) -> object:
        if (limits := _limits.get()) is None:
            return re.search(pattern, text)
        limits.check_time()
        return limits.compile(pattern).search(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(re, name)


def _stand_in(owner: object, name: str, instead: Callable[..., Any] | None = None) -> None:
    """Have the function look at the time first. `instead` is given the stock function and its arguments."""
    stock = getattr(owner, name, None)
    if stock is None:
        return

    @wraps(stock)
    def timed(*arguments: Any, **named: Any) -> Any:
        if limits := _limits.get():
            limits.check_time()
            if instead:
                return instead(stock, *arguments, **named)
        return stock(*arguments, **named)

    setattr(owner, name, timed)


def _are_unique(stock: Callable[[list[Any]], bool], items: list[Any]) -> bool:
    """The stock function compares every pair of what it cannot sort."""
    limits, seen = _limits.get(), set()
    assert limits

    def key_of(value: Any) -> Hashable:
        limits.check_time()
        if isinstance(value, dict):
            return frozenset((name, key_of(each)) for name, each in value.items())
        if isinstance(value, list | tuple):
            return tuple(map(key_of, value))
        # In JSON, true is not 1.
        return (bool, value) if isinstance(value, bool) else value

    try:
        for item in items:
            if (key := key_of(item)) in seen:
                return False
            seen.add(key)
    except TypeError:
        # A test's conf may hold what JSON cannot.
        return stock(items)
    return True


def _as_set(stock: Callable[..., list[Any]], *arguments: Any, **named: Any) -> set[Any]:
    """Each item or property is then looked for in it."""
    return set(stock(*arguments, **named))


for _module in (_keywords, _legacy_keywords, _utils):
    vars(_module)["re"] = _TimedRe()
    _stand_in(_module, "equal")
    _stand_in(_module, "uniq", _are_unique)
    _stand_in(_module, "find_evaluated_item_indexes_by_schema", _as_set)
    _stand_in(_module, "find_evaluated_property_keys_by_schema", _as_set)
for _draft in _DRAFTS:
    for _method in ("descend", "iter_errors"):
        _stand_in(getattr(validators, f"Draft{_draft}Validator"), _method)
