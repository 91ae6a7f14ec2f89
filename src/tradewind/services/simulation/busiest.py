"""The moments at which the most tasks want to run."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from tradewind.model.runs import TaskKey

_SECONDS_PER_HOUR = 3600


class Load(NamedTuple):
    running: int
    # They lack only a slot.
    waiting: int
    dag_ids: tuple[str, ...]


class BusyMoment(NamedTuple):
    first_at: datetime
    load: Load
    # In how many hours this same load was the peak.
    times: int


class Peaks:
    """Keeps the peak of each hour, so that one long rush does not fill the list."""

    def __init__(self) -> None:
        self._by_hour: dict[float, tuple[datetime, Load]] = {}

    def note(self, moment: datetime, running: Collection[TaskKey], waiting: Collection[TaskKey]) -> None:
        hour = moment.timestamp() // _SECONDS_PER_HOUR
        peak = self._by_hour.get(hour)
        if len(running) + len(waiting) > (peak[1].running + peak[1].waiting if peak else 0):
            dag_ids = {key.dag_id for keys in (running, waiting) for key in keys}
            self._by_hour[hour] = moment, Load(len(running), len(waiting), tuple(sorted(dag_ids)))

    def busiest(self, count: int) -> list[BusyMoment]:
        times = Counter(load for _, load in self._by_hour.values())
        first_at = {load: moment for moment, load in reversed(self._by_hour.values())}
        loads = sorted(times, key=lambda load: (-load.running - load.waiting, first_at[load]))
        return [BusyMoment(first_at[load], load, times[load]) for load in loads[:count]]
