"""A calendar behind Airflow's timetable interface."""

from datetime import datetime
from typing import Any, Self

import msgspec

from tradewind.authoring.timetables.periodic import PeriodicTimetable, RunInfoDatedByTick
from tradewind.model.calendar_spec import CalendarSchedule
from tradewind.schedules import Calendar


class CalendarTimetable(PeriodicTimetable[CalendarSchedule]):
    _run_info = RunInfoDatedByTick

    def __init__(self, calendar: Calendar, timezone: str = "UTC", start_date: datetime | None = None) -> None:
        self.spec, self._dag_timezone = calendar.spec(start_date), calendar.timezone or timezone

    def serialize(self) -> dict[str, Any]:
        return {"calendar": msgspec.to_builtins(self.spec), "timezone": self._dag_timezone}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(Calendar(msgspec.convert(data["calendar"], CalendarSchedule).rules), data["timezone"])
