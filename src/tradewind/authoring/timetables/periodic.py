"""The timetables of cron strings and durations."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pendulum import DateTime

from tradewind.authoring.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from tradewind.authoring.timetables.built_in import BuiltInTimetable, SpecT, as_pendulum
from tradewind.authoring.timetables.deltas import deserialize_duration, duration_argument, serialize_duration
from tradewind.authoring.timetables.steps import SteppedTicks
from tradewind.authoring.timetables.zones import aware, serialize_zone, timezone_name
from tradewind.authoring.timezone import parse_timezone
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import (
    CronIntervalSchedule,
    CronSchedule,
    CronTriggerSchedule,
    DeltaIntervalSchedule,
    DeltaSchedule,
    DeltaTriggerSchedule,
    Duration,
)
from tradewind.model.states import Dialect
from tradewind.schedules.cadences.base import Cadence, Window
from tradewind.schedules.cadences.periods import Periods
from tradewind.schedules.cadences.triggers import Triggers
from tradewind.schedules.cron_syntax import check_cron, shown_cron, tidy_cron
from tradewind.schedules.durations import as_delta, check_advances
from tradewind.schedules.instants import in_utc
from tradewind.schedules.ticks import Ticks

if TYPE_CHECKING:
    from dateutil.relativedelta import relativedelta


class PeriodicTimetable(BuiltInTimetable[SpecT]):
    """Adds the steps between ticks. Airflow marks them private, but DAG files and subclasses use them."""

    # Cached, so that a subclass may set attributes of these names for itself.
    @cached_property
    def _expression(self) -> str:
        return shown_cron(self._field("expression", "expressions"))

    @cached_property
    def _timezone(self) -> tzinfo:
        return parse_timezone(self._field("timezone"))

    @cached_property
    def _delta(self) -> object:
        return as_delta(self._field("delta"))

    @cached_property
    def _interval(self) -> object:
        return as_delta(self._field("interval"))

    def _field(self, name: str, plural: str = "") -> Any:
        return getattr(self.spec, plural)[0] if hasattr(self.spec, plural) else getattr(self.spec, name)

    def _overrides(self, *names: str) -> bool:
        return any(getattr(type(self), name) is not getattr(PeriodicTimetable, name) for name in names)

    def _cadence(self) -> Cadence:
        cadence = super()._cadence()
        if self._overrides("_get_next", "_get_prev", "_align_to_next", "_align_to_prev"):
            assert isinstance(cadence, Periods | Triggers)
            cadence.ticks = SteppedTicks(self)
        return cadence

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        if not restriction.catchup and self._overrides("_skip_to_latest"):
            restriction = TimeRestriction(self._skip_to_latest(restriction.earliest), restriction.latest, catchup=True)
        return super().next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )

    def _skip_to_latest(self, earliest: DateTime | None) -> DateTime | None:
        """Where the first run starts if catch-up is off."""
        run = self._cadence().next_run(None, Window(earliest and in_utc(earliest), None, False), datetime.now(UTC))
        return as_pendulum(run.interval.start) if run else None

    def _get_next(self, current: datetime) -> DateTime:
        return self._step(self._ticks().after, current)

    def _get_prev(self, current: datetime) -> DateTime:
        return self._step(self._ticks().before, current)

    def _align_to_next(self, current: datetime) -> DateTime:
        if self._overrides("_get_next", "_get_prev") and not hasattr(self.spec, "delta"):
            is_tick = self._get_prev(following := self._get_next(current)) == current
            return as_pendulum(in_utc(current)) if is_tick else following
        return self._step(self._ticks().at_or_after, current)

    def _align_to_prev(self, current: datetime) -> DateTime:
        if self._overrides("_get_next", "_get_prev") and not hasattr(self.spec, "delta"):
            is_tick = self._get_next(previous := self._get_prev(current)) == current
            return as_pendulum(in_utc(current)) if is_tick else previous
        return self._step(self._ticks().at_or_before, current)

    def _ticks(self) -> Ticks:
        cadence = super()._cadence()
        assert isinstance(cadence, Periods | Triggers)
        return cadence.ticks

    def _step(self, find: Callable[[datetime], datetime | None], current: datetime) -> DateTime:
        tick = find(in_utc(aware(current)))
        if tick is None:
            raise ScheduleError(f"The schedule {self.summary!r} has no tick on that side of {current}. Check its days.")
        return as_pendulum(tick)


class CronDataIntervalTimetable(PeriodicTimetable[CronIntervalSchedule]):
    """Each run covers the period between two ticks, and starts when that is over."""

    def __init__(self, cron: str, timezone: str | int | tzinfo) -> None:
        self.spec = CronIntervalSchedule(_cron_argument(cron), timezone_name(timezone))

    def validate(self) -> None:
        check_cron(self.spec.expression)

    def serialize(self) -> dict[str, Any]:
        return {"expression": shown_cron(self.spec.expression), "timezone": serialize_zone(self.spec.timezone)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["expression"], data["timezone"])


class DeltaDataIntervalTimetable(PeriodicTimetable[DeltaIntervalSchedule]):
    """Each run covers one `delta`, and starts when that is over."""

    def __init__(self, delta: "Duration | relativedelta") -> None:
        self.spec = DeltaIntervalSchedule(duration_argument("delta", delta))

    def validate(self) -> None:
        check_advances(self.spec.delta)

    def serialize(self) -> dict[str, Any]:
        return {"delta": serialize_duration(self.spec.delta)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(deserialize_duration(data["delta"]))


class DeltaTriggerTimetable(PeriodicTimetable[DeltaTriggerSchedule]):
    """A run starts every `delta`, and covers the `interval` before it."""

    def __init__(self, delta: "Duration | relativedelta", *, interval: "Duration | relativedelta" = timedelta(0)):
        self.spec = DeltaTriggerSchedule(duration_argument("delta", delta), duration_argument("interval", interval))

    def validate(self) -> None:
        check_advances(self.spec.delta)

    def serialize(self) -> dict[str, Any]:
        return {"delta": serialize_duration(self.spec.delta), "interval": serialize_duration(self.spec.interval)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(deserialize_duration(data["delta"]), interval=deserialize_duration(data["interval"]))


class _CronTriggers(PeriodicTimetable[CronTriggerSchedule]):
    def __init__(
        self,
        *crons: str,
        timezone: str | int | tzinfo,
        interval: "Duration | relativedelta" = timedelta(0),
        run_immediately: bool | timedelta | None = False,
    ) -> None:
        if not crons:
            raise ScheduleError(f"{self.type_name} was given no cron string. Give at least one.")
        if isinstance(run_immediately, timedelta):
            run_immediately = timedelta(seconds=run_immediately.total_seconds())
        else:
            run_immediately = run_immediately is True
        self.spec = CronTriggerSchedule(
            tuple(map(_cron_argument, crons)),
            timezone_name(timezone),
            duration_argument("interval", interval),
            run_immediately,
        )

    def validate(self) -> None:
        for expression in self.spec.expressions:
            check_cron(expression)

    def _serialize_options(self) -> dict[str, Any]:
        grace = self.spec.run_immediately
        return {
            "timezone": serialize_zone(self.spec.timezone),
            "interval": serialize_duration(self.spec.interval),
            "run_immediately": grace.total_seconds() if isinstance(grace, timedelta) else grace,
        }

    @staticmethod
    def _deserialize_options(data: dict[str, Any]) -> dict[str, Any]:
        grace = data.get("run_immediately") or False
        return {
            "timezone": data["timezone"],
            "interval": deserialize_duration(data["interval"]),
            "run_immediately": grace if isinstance(grace, bool) else timedelta(seconds=grace),
        }


class CronTriggerTimetable(_CronTriggers):
    """A run starts at each tick, and covers the `interval` before it.

    `run_immediately` says whether a new DAG with no start date runs the tick that has just passed: always (True), if
    that is no older than a timedelta, or (False) if it is no older than five minutes or a tenth of the period.
    """

    def __init__(
        self,
        cron: str,
        *,
        timezone: str | int | tzinfo,
        interval: "Duration | relativedelta" = timedelta(0),
        run_immediately: bool | timedelta | None = False,
    ) -> None:
        super().__init__(cron, timezone=timezone, interval=interval, run_immediately=run_immediately)

    def serialize(self) -> dict[str, Any]:
        return {"expression": shown_cron(self.spec.expressions[0]), **self._serialize_options()}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["expression"], **cls._deserialize_options(data))


class MultipleCronTriggerTimetable(_CronTriggers):
    """As CronTriggerTimetable, at the ticks of several cron strings. A tick that they share makes one run."""

    def serialize(self) -> dict[str, Any]:
        return {"expressions": list(map(shown_cron, self.spec.expressions)), **self._serialize_options()}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(*data["expressions"], **cls._deserialize_options(data))


class RunInfoDatedByTick(DagRunInfo):
    @property
    def logical_date(self) -> DateTime:
        return self.run_after


class NativeTimetable(PeriodicTimetable[CronSchedule | DeltaSchedule]):
    """What a native DAG makes of a cron string or a duration. Airflow has no timetable like it."""

    _run_info = RunInfoDatedByTick

    def __init__(self, schedule: "str | Duration | relativedelta", timezone: str | int | tzinfo = "UTC") -> None:
        self._dialect, self._dag_timezone = Dialect.NATIVE, timezone_name(timezone)
        if isinstance(schedule, str):
            self.spec = CronSchedule(tidy_cron(schedule))
        else:
            self.spec = DeltaSchedule(duration_argument("schedule", schedule))

    def serialize(self) -> dict[str, Any]:
        if isinstance(self.spec, DeltaSchedule):
            return {"delta": serialize_duration(self.spec.delta)}
        return {"expression": shown_cron(self.spec.expression), "timezone": serialize_zone(self._dag_timezone)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return (
            cls(deserialize_duration(data["delta"])) if "delta" in data else cls(data["expression"], data["timezone"])
        )


def _cron_argument(cron: object) -> str:
    if not isinstance(cron, str):
        raise ScheduleError(f"A timetable's cron cannot be {cron!r}. Give a string such as '30 9 * * 1-5'.")
    return tidy_cron(cron)
