"""Whether so many tasks are starting that the next would only wait for a core.

The leader then lets events gather, since one step for several tasks costs little more than a step for one.
"""

from collections import deque
from collections.abc import Callable

GATHER_SECONDS = 0.015
_STARTING_PER_CORE = 4
# A process that is older may be waiting for something else, and not be using a core.
_STARTING_SECONDS = 0.15


class Crowding:
    def __init__(self, cores: int) -> None:
        self._latest: deque[tuple[float, Callable[[], bool]]] = deque(maxlen=_STARTING_PER_CORE * cores)

    def launched(self, has_exited: Callable[[], bool], now: float) -> None:
        self._latest.append((now, has_exited))

    def is_crowded(self, now: float) -> bool:
        if len(self._latest) != self._latest.maxlen or now - self._latest[0][0] > _STARTING_SECONDS:
            return False
        return sum(has_exited() for _, has_exited in self._latest) < len(self._latest) / 4
