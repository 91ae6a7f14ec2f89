"""Gives jsonschema's matches a time limit.

Replacing its keywords would not do: `additionalProperties` and `unevaluatedProperties` match patterns too, and a part
of a schema that has a `$schema` gets the stock keywords back. So its modules are given a stand-in for `re`.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from jsonschema import _keywords, _legacy_keywords, _utils

from tradewind.model.patterns import Pattern

_PATTERNS_KEPT = 16

# Others in the process, such as a user's own tests, get `re` as it is.
_compile: ContextVar[Callable[[str], Pattern | re.Pattern[str]]] = ContextVar("compile", default=re.compile)


class _TimedRe:
    def search(self, pattern: str, text: str) -> object:
        return _compile.get()(pattern).search(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(re, name)


for _module in (_keywords, _legacy_keywords, _utils):
    vars(_module)["re"] = _TimedRe()


@contextmanager
def timing_patterns() -> Iterator[None]:
    token = _compile.set(lru_cache(_PATTERNS_KEPT)(Pattern))
    try:
        yield
    finally:
        _compile.reset(token)
