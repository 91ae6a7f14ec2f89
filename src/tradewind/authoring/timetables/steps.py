"""Lets a subclass of a built-in timetable move its ticks by overriding Airflow's private steps."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from tradewind.authoring.timetables.built_in import as_pendulum
from tradewind.schedules.instants import in_utc
from tradewind.schedules.ticks import Ticks


class SteppedTicks(Ticks):
    def __init__(self, timetable: Any) -> None:
        self._timetable = timetable

    def after(self, instant: datetime) -> datetime:
        return _step(self._timetable._get_next, instant)

    def before(self, instant: datetime) -> datetime:
        return _step(self._timetable._get_prev, instant)

    def at_or_after(self, instant: datetime) -> datetime:
        return _step(self._timetable._align_to_next, instant)

    def at_or_before(self, instant: datetime) -> datetime:
        return _step(self._timetable._align_to_prev, instant)


def _step(method: Callable[[datetime], datetime], instant: datetime) -> datetime:
    return in_utc(method(as_pendulum(instant)))
