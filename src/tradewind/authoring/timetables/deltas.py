"""Durations: from what a DAG file writes to a spec, and to and from Airflow's serialized form."""

from datetime import timedelta
from typing import Any

import msgspec

from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import CalendarDelta, Duration


def as_duration(value: object) -> Duration | None:
    """None unless the value is a timedelta, a relativedelta, or the spec of one."""
    if isinstance(value, timedelta):
        # A pendulum Duration may count months, but Airflow keeps only its length.
        return value if type(value) is timedelta else timedelta(seconds=value.total_seconds())
    if isinstance(value, CalendarDelta):
        return value
    from dateutil.relativedelta import relativedelta

    if not isinstance(value, relativedelta):
        return None
    fields = {name: getattr(value, name) for name in CalendarDelta.__struct_fields__}
    if value.weekday is not None:
        fields["weekday"] = (value.weekday.weekday, value.weekday.n)
    return CalendarDelta(**fields)


def duration_argument(name: str, value: object) -> Duration:
    duration = as_duration(value)
    if duration is None:
        raise ScheduleError(f"A timetable's {name} cannot be {value!r}. Give a timedelta or a relativedelta.")
    return duration


def serialize_duration(duration: Duration) -> float | dict[str, Any]:
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    fields: dict[str, Any] = msgspec.to_builtins(duration)
    if duration.weekday is not None:
        fields["weekday"] = [part for part in duration.weekday if part is not None]
    return fields


def deserialize_duration(data: float | dict[str, Any]) -> Duration:
    if not isinstance(data, dict):
        return timedelta(seconds=data)
    if "weekday" in data:
        data = {**data, "weekday": (*data["weekday"], None)[:2]}
    return CalendarDelta(**data)
