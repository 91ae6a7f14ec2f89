"""Sensors that wait for a time."""

import time
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from datetime import time as TimeOfDay
from typing import Any, NoReturn

from tradewind.authoring.arguments import utc_date
from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.timezone import convert_to_utc, in_zone, utcnow
from tradewind.operators.dates import WeekDay, date_of_run
from tradewind.operators.defaults import is_deferrable
from tradewind.operators.sensors.base import BaseSensorOperator, waiting_since
from tradewind.operators.triggers.temporal import DateTimeTrigger


class _MomentSensor(BaseSensorOperator):
    """`start_from_trigger` and `trigger_kwargs` spare Airflow the start of a worker. Here they change nothing."""

    def __init__(
        self,
        *,
        end_from_trigger: bool = False,
        start_from_trigger: bool = False,
        trigger_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.end_from_trigger = end_from_trigger

    def _has_come(self, moment: datetime) -> bool:
        self.log.info("Waiting for %s", moment.isoformat())
        return utcnow() >= moment

    def _defer_until(self, moment: datetime) -> NoReturn:
        # The default timeout is for waits that may never end. This one's end is known, however far off.
        is_limited = self._names_a_timeout and (moment - utcnow()).total_seconds() > self.timeout
        self.defer(
            trigger=DateTimeTrigger(moment, end_from_trigger=self.end_from_trigger),
            method_name="execute_complete",
            timeout=timedelta(seconds=self.timeout) if is_limited else None,
        )

    def execute_complete(self, context: Context, event: Any = None) -> None:
        """The moment has come."""


class DateTimeSensor(_MomentSensor):
    template_fields: Collection[str] = ("target_time",)

    def __init__(self, *, target_time: str | datetime, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_time = target_time.isoformat() if isinstance(target_time, datetime) else target_time

    def poke(self, context: Context) -> bool:
        return self._has_come(utc_date(self.target_time, "target_time"))


class DateTimeSensorAsync(DateTimeSensor):
    def execute(self, context: Context) -> None:
        self._defer_until(utc_date(self.target_time, "target_time"))


class TimeSensor(_MomentSensor):
    """Waits for a time of day in the DAG's zone, on the day on which it begins to wait."""

    def __init__(self, *, target_time: TimeOfDay, deferrable: bool | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(target_time, TimeOfDay):
            raise InvalidArgument(f"`target_time` of {self!r} must be a time, such as time(9), not {target_time!r}.")
        self.target_time = target_time
        self.deferrable = is_deferrable(deferrable)
        self._began_at: datetime | None = None

    @property
    def target_datetime(self) -> datetime:
        zone = self.dag.timezone
        day = in_zone(self._began_at or utcnow(), zone).date()
        return convert_to_utc(datetime.combine(day, self.target_time, zone))

    def poke(self, context: Context) -> bool:
        return self._has_come(self.target_datetime)

    def execute(self, context: Context) -> None:
        self._began_at = waiting_since(context)
        if self.deferrable:
            self._defer_until(self.target_datetime)
        super().execute(context)


class TimeSensorAsync(TimeSensor):
    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("deferrable", True)
        super().__init__(**kwargs)


class TimeDeltaSensor(_MomentSensor):
    """Waits until `delta` after the end of the run's data interval or, if it has none, after it became due."""

    template_fields: Collection[str] = ("delta",)

    def __init__(self, *, delta: timedelta | int | str, deferrable: bool | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.delta = delta
        self.deferrable = is_deferrable(deferrable)

    def _target(self, context: Context) -> datetime:
        base: datetime = context.get("data_interval_end") or context["dag_run"].run_after
        return base + _as_span(self.delta, "delta")

    def poke(self, context: Context) -> bool:
        return self._has_come(self._target(context))

    def execute(self, context: Context) -> Any:
        if not self.deferrable:
            return super().execute(context)
        # Airflow's result is True only where there was no wait.
        return self._has_come(target := self._target(context)) or self._defer_until(target)


class TimeDeltaSensorAsync(TimeDeltaSensor):
    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("deferrable", True)
        super().__init__(**kwargs)


class WaitSensor(_MomentSensor):
    """Waits for `time_to_wait` from when it starts."""

    template_fields: Collection[str] = ("time_to_wait",)

    def __init__(self, *, time_to_wait: timedelta | int | str, deferrable: bool | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.time_to_wait = time_to_wait
        self.deferrable = is_deferrable(deferrable)

    def execute(self, context: Context) -> None:
        span = _as_span(self.time_to_wait, "time_to_wait")
        if self.deferrable or self.reschedule:
            self._defer_until(utcnow() + span)
        time.sleep(max(span.total_seconds(), 0))


class DayOfWeekSensor(BaseSensorOperator):
    def __init__(
        self,
        *,
        week_day: Any,
        use_task_logical_date: bool = False,
        use_task_execution_day: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self.use_task_logical_date = use_task_logical_date or use_task_execution_day
        if use_task_execution_day:
            self._note_old_argument("use_task_execution_day", self._dag)
        self._days = WeekDay.validate_week_day(week_day)

    def poke(self, context: Context) -> bool:
        if self.use_task_logical_date:
            return date_of_run(context).isoweekday() in self._days
        is_native = self.has_dag() and self.dag.is_native
        return (in_zone(utcnow(), self.dag.timezone) if is_native else utcnow()).isoweekday() in self._days


def _as_span(value: Any, name: str) -> timedelta:
    """A number, or the text of one that a template gave, counts minutes."""
    try:
        return timedelta(minutes=float(value)) if isinstance(value, str | int | float) else value
    except ValueError:
        raise InvalidArgument(f"`{name}` must be a timedelta or a number of minutes, not {value!r}.") from None
