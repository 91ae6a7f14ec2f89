"""The timetable of listed instants."""

from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any, Self

import pendulum
from pendulum import DateTime

from tradewind.authoring.timetables.built_in import BuiltInTimetable
from tradewind.authoring.timetables.zones import aware
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import EventsSchedule
from tradewind.schedules.instants import in_utc


class EventsTimetable(BuiltInTimetable[EventsSchedule]):
    def __init__(
        self,
        event_dates: Iterable[datetime],
        restrict_to_events: bool = False,
        presorted: bool = False,
        description: str | None = None,
    ) -> None:
        # `presorted` is only a hint, and sorting a sorted list costs no more than checking it would.
        self.spec = EventsSchedule(tuple(sorted(map(_event, event_dates))), bool(restrict_to_events), description)

    def __repr__(self) -> str:
        return self.summary

    @property
    def event_dates(self) -> list[DateTime]:
        return [pendulum.instance(event) for event in self.spec.events]

    @property
    def restrict_to_events(self) -> bool:
        return self.spec.restrict_to_events

    def serialize(self) -> dict[str, Any]:
        return {
            "event_dates": [event.isoformat() for event in self.spec.events],
            "restrict_to_events": self.restrict_to_events,
            "description": self.description,
            "_summary": self.summary,
        }

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        # The two are the same only where the user gave a description.
        description = data.get("description") if data.get("description") == data.get("_summary") else None
        events = map(datetime.fromisoformat, data["event_dates"])
        return cls(events, data["restrict_to_events"], description=description)


def _event(moment: object) -> datetime:
    """A plain datetime that keeps its UTC offset, which the description shows."""
    if not isinstance(moment, datetime):
        raise ScheduleError(f"The event {moment!r} is not a datetime. Write it as pendulum.datetime(2030, 1, 31, 9).")
    moment = aware(moment)
    offset = moment.utcoffset()
    # JSON has no room for the seconds of an offset, which zones had before they were standardised.
    keeps_offset = offset and offset.total_seconds() % 60 == 0
    return in_utc(moment).astimezone(timezone(offset)) if offset and keeps_offset else in_utc(moment)
