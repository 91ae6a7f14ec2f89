"""Triggers that wait for an instant."""

from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import Any

from tradewind.authoring.arguments import utc_date
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.timezone import is_naive, utcnow
from tradewind.authoring.triggers import BaseTrigger, TaskSuccessEvent, TriggerEvent

# A long sleep would overshoot if the machine is suspended or its clock is set.
_LONGEST_SLEEP_SECONDS = 60


class DateTimeTrigger(BaseTrigger):
    """Its event holds the moment."""

    def __init__(
        self,
        moment: datetime | None = None,
        *,
        target_time: datetime | str | None = None,
        end_from_trigger: bool = False,
    ) -> None:
        super().__init__()
        given = target_time if moment is None else moment
        if given is None or (moment is not None and target_time is not None):
            raise InvalidArgument("DateTimeTrigger needs either `moment` or `target_time`.")
        if moment is not None and (not isinstance(moment, datetime) or is_naive(moment)):
            raise InvalidArgument(f"`moment` must be a datetime with a time zone, not {moment!r}.")
        self.moment = utc_date(given, "target_time")
        self.end_from_trigger = end_from_trigger

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"moment": self.moment, "end_from_trigger": self.end_from_trigger}
        return "airflow.providers.standard.triggers.temporal.DateTimeTrigger", arguments

    def timed_event(self) -> tuple[datetime, TriggerEvent] | None:
        # A subclass with a `run` of its own does more than wait.
        return (self.moment, self._event()) if type(self).run is DateTimeTrigger.run else None

    async def run(self) -> AsyncIterator[TriggerEvent]:
        import asyncio

        while (seconds := self.moment.timestamp() - utcnow().timestamp()) > 0:
            await asyncio.sleep(min(seconds, _LONGEST_SLEEP_SECONDS))
        yield self._event()

    def _event(self) -> TriggerEvent:
        return TaskSuccessEvent() if self.end_from_trigger else TriggerEvent(self.moment)


class TimeDeltaTrigger(DateTimeTrigger):
    """Counts from when it is made. It is stored as a DateTimeTrigger, so a restart does not begin the wait again."""

    def __init__(self, delta: timedelta, *, end_from_trigger: bool = False) -> None:
        super().__init__(utcnow() + delta, end_from_trigger=end_from_trigger)
