"""The place of a custom timetable among the cadences. Its dates come from a worker, never from here."""

from datetime import datetime
from typing import NoReturn

from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import CustomSchedule
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.cadences.base import Cadence, Window


class Custom(Cadence):
    def __init__(self, schedule: CustomSchedule) -> None:
        self.is_periodic = schedule.is_periodic
        self._summary = schedule.summary

    def next_run(self, last: Interval | None, window: Window, now: datetime) -> NoReturn:
        self._refuse()

    def run_due(self, planned: PlannedRun, last: Interval | None, window: Window, now: datetime) -> NoReturn:
        self._refuse()

    def manual_interval(self, logical_date: datetime) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise ScheduleError(f"The schedule has just changed to the custom timetable {self._summary}. Try again.")
