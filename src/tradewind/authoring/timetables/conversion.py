"""Between a DAG's `schedule` argument, its spec and its timetable."""

from typing import Any

from tradewind.authoring.timetables.base import Timetable
from tradewind.authoring.timetables.built_in import BuiltInTimetable
from tradewind.authoring.timetables.calendars import CalendarTimetable
from tradewind.authoring.timetables.deltas import as_duration
from tradewind.authoring.timetables.events import EventsTimetable
from tradewind.authoring.timetables.partitioned import CronPartitionTimetable, PartitionedAtRuntime
from tradewind.authoring.timetables.periodic import (
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    DeltaDataIntervalTimetable,
    DeltaTriggerTimetable,
    MultipleCronTriggerTimetable,
    NativeTimetable,
)
from tradewind.authoring.timetables.simple import ContinuousTimetable, NullTimetable, OnceTimetable
from tradewind.model.calendar_spec import CalendarSchedule
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import (
    ContinuousSchedule,
    CronIntervalSchedule,
    CronSchedule,
    CronTriggerSchedule,
    CustomSchedule,
    DeltaIntervalSchedule,
    DeltaSchedule,
    DeltaTriggerSchedule,
    EventsSchedule,
    NoSchedule,
    OnceSchedule,
    ScheduleSpec,
    TimingSpec,
)
from tradewind.model.states import Dialect
from tradewind.schedules.cron_syntax import check_cron, tidy_cron
from tradewind.schedules.dialects import resolved_schedule
from tradewind.schedules.durations import check_advances

_TIMETABLE_OF: dict[type[ScheduleSpec], type[BuiltInTimetable[Any]]] = {
    NoSchedule: NullTimetable,
    OnceSchedule: OnceTimetable,
    ContinuousSchedule: ContinuousTimetable,
    CronSchedule: NativeTimetable,
    DeltaSchedule: NativeTimetable,
    CronIntervalSchedule: CronDataIntervalTimetable,
    DeltaIntervalSchedule: DeltaDataIntervalTimetable,
    CronTriggerSchedule: CronTriggerTimetable,
    DeltaTriggerSchedule: DeltaTriggerTimetable,
    EventsSchedule: EventsTimetable,
    CalendarSchedule: CalendarTimetable,
}
_BUILT_IN = {*_TIMETABLE_OF.values(), MultipleCronTriggerTimetable, CronPartitionTimetable, PartitionedAtRuntime}


def schedule_spec(
    schedule: object, *, cron_data_intervals: bool | None, delta_data_intervals: bool | None
) -> ScheduleSpec:
    """The spec of what was passed as `schedule`, given the two `create_*_data_intervals` settings."""
    if schedule is None:
        return NoSchedule()
    if isinstance(schedule, str):
        return _spec_of_text(tidy_cron(schedule), cron_data_intervals)
    if isinstance(schedule, Timetable):
        return _spec_of_timetable(schedule)
    duration = as_duration(schedule)
    if duration is None:
        raise ScheduleError(
            f"The schedule {schedule!r} ({type(schedule).__name__}) is not supported. Give a cron string, a preset "
            "such as '@daily', a timedelta, a relativedelta, a calendar, a timetable, assets, or None."
        )
    check_advances(duration)
    # Whatever its documentation says, Airflow 3 gives a duration data intervals when the cron setting is on.
    return DeltaSchedule(duration, cron_data_intervals or delta_data_intervals)


def _spec_of_text(expression: str, data_intervals: bool | None) -> ScheduleSpec:
    if expression == "@once":
        return OnceSchedule()
    if expression == "@continuous":
        return ContinuousSchedule()
    check_cron(expression)
    return CronSchedule(expression, data_intervals)


def _spec_of_timetable(timetable: Timetable) -> ScheduleSpec:
    timetable.validate()
    # A subclass of a built-in timetable is a custom one too, or its overrides would never be called.
    if not isinstance(timetable, BuiltInTimetable) or type(timetable) not in _BUILT_IN:
        if timetable.partitioned:
            raise ScheduleError(
                f"{type(timetable).__name__} is a partitioned timetable of your own, which Tradewind does not support. "
                "Use CronPartitionTimetable, or name the keys in a task with add_partitions()."
            )
        return CustomSchedule(str(timetable.summary), str(timetable.description or ""), bool(timetable.periodic))
    spec: ScheduleSpec = timetable.spec
    return spec


def timetable_for(timing: TimingSpec, dialect: Dialect) -> Timetable:
    """The timetable that a DAG with this timing shows, of the class that its Airflow would choose."""
    spec = resolved_schedule(timing, dialect)
    if isinstance(spec, CronTriggerSchedule) and len(spec.expressions) > 1:
        return MultipleCronTriggerTimetable.of(spec, dialect, timing.timezone)
    return _TIMETABLE_OF[type(spec)].of(spec, dialect, timing.timezone)
