"""When to look at each of many things again."""

import heapq
from collections.abc import Iterator
from datetime import datetime


class Alarms:
    """One alarm for each name. One that is moved leaves an entry in the heap, which is passed over."""

    def __init__(self) -> None:
        self._moment_of: dict[str, datetime] = {}
        self._heap: list[tuple[datetime, str]] = []

    def set(self, name: str, moment: datetime | None) -> None:
        if moment is None:
            self._moment_of.pop(name, None)
        elif self._moment_of.get(name) != moment:
            self._moment_of[name] = moment
            heapq.heappush(self._heap, (moment, name))
            if len(self._heap) > 2 * len(self._moment_of) + 64:
                self._heap = sorted((when, each) for each, when in self._moment_of.items())

    def earliest(self) -> datetime | None:
        while self._heap and self._moment_of.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def take_due(self, now: datetime) -> Iterator[str]:
        while (moment := self.earliest()) and moment <= now:
            name = heapq.heappop(self._heap)[1]
            del self._moment_of[name]
            yield name
