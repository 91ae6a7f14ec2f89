"""Sequences whose items are fetched, decoded or computed only when they are read."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any


class LazySequence(Sequence[Any]):
    """Compares and prints as a list, and is stored in an XCom as one."""

    def __init__(self, length: int, item_at: Callable[[int], Any]) -> None:
        self._positions = range(length)
        self._item_at = item_at

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self._item_at(each) for each in self._positions[index]]
        return self._item_at(self._positions[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._item_at, self._positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | LazySequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def is_mappable(value: object) -> bool:
    return isinstance(value, Sequence | dict) and not isinstance(value, str | bytes)


def items_of(value: Any) -> Sequence[Any]:
    """What a task that is mapped over the value gets. A dict gives pairs."""
    if not is_mappable(value):
        raise ValueError(f"Only a list or a dict can be mapped over, not a {type(value).__name__}.")
    return list(value.items()) if isinstance(value, dict) else value


def zipped(parts: Sequence[Sequence[Any]], *, longest: bool, fill: object) -> LazySequence:
    length = (max if longest else min)(map(len, parts))
    return LazySequence(length, lambda at: tuple(part[at] if at < len(part) else fill for part in parts))


def concatenated(parts: Sequence[Sequence[Any]]) -> LazySequence:
    starts = [0, *accumulate(map(len, parts))]

    def item_at(position: int) -> Any:
        number = bisect_right(starts, position) - 1
        return parts[number][position - starts[number]]

    return LazySequence(starts[-1], item_at)
