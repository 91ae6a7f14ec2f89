"""A value that is computed when it is first needed."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def once(compute: Callable[[], T]) -> Callable[[], T]:
    """As functools.cache, but cheap to set up, since most of these are never called."""
    results: list[T] = []

    def remembered() -> T:
        if not results:
            results.append(compute())
        return results[0]

    return remembered
