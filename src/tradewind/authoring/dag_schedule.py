"""When a DAG runs: its schedule, dates and zone, as its dialect reads them.

A file may show its dialect only after the DAG is made, so whatever depends on that is a property.
"""

from __future__ import annotations

from copy import copy
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import pendulum

from tradewind.authoring.arguments import (
    NOTSET,
    as_datetime,
)
from tradewind.authoring.assets import BaseAsset
from tradewind.authoring.collection import Collection
from tradewind.authoring.timetables import (
    AssetTriggeredTimetable,
    CalendarTimetable,
    CronDataIntervalTimetable,
    DagRunInfo,
    DataInterval,
    DeltaDataIntervalTimetable,
    TimeRestriction,
    Timetable,
    schedule_spec,
    timetable_for,
    timezone_name,
)
from tradewind.authoring.timetables.custom import CustomTiming
from tradewind.authoring.timezone import Zone, as_stored, convert_to_utc, default_timezone, parse_timezone
from tradewind.config.settings import current_settings
from tradewind.model.schedule_spec import DefaultSchedule, DeltaSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.schedules import Calendar

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator


class DagSchedule:
    """A part of DAG."""

    is_native = False

    dag_id: str
    fileloc: str
    default_args: dict[str, Any]
    task_dict: dict[str, BaseOperator]
    _collection: Collection
    _schedule: Any
    _catchup: bool | None

    def _set_dates(self, start_date: datetime | None, end_date: datetime | None) -> None:
        defaults = self.default_args
        named = self._zone_of_calendar()

        def read(value: datetime, name: str, zone: Zone | None) -> datetime:
            moment = as_datetime(value, name, zone)
            return pendulum.instance(moment, named) if named and moment.tzinfo is None else moment

        own = start_date and read(start_date, "start_date", named)
        inherited = defaults.get("start_date") and read(defaults["start_date"], "start_date", named)
        zone = named or (own and own.tzinfo) or (inherited and inherited.tzinfo) or default_timezone()
        self.timezone: Zone = zone if isinstance(zone, Zone) else parse_timezone(timezone_name(zone))
        self._start_date: datetime | None = convert_to_utc(own or None)
        self.end_date: datetime | None = end_date and convert_to_utc(read(end_date, "end_date", self.timezone))
        if inherited:
            defaults["start_date"] = convert_to_utc(inherited)
        if defaults.get("end_date"):
            defaults["end_date"] = convert_to_utc(read(defaults["end_date"], "end_date", self.timezone))

    @property
    def calendar(self) -> Calendar | None:
        """Its schedule, or the part of it that goes by time, if that is a calendar."""
        schedule = self._schedule.timetable if isinstance(self._schedule, AssetTriggeredTimetable) else self._schedule
        if type(schedule) is CalendarTimetable:
            return Calendar(schedule.spec.rules)
        return schedule if isinstance(schedule, Calendar) else None

    def _zone_of_calendar(self) -> Zone | None:
        """It overrules that of the start date, or a run's `ds` would not be the day that the calendar chose."""
        return parse_timezone(calendar.timezone) if (calendar := self.calendar) and calendar.timezone else None

    def _set_schedule(self, schedule: Any) -> None:
        self._schedule = schedule
        self.timezone = self._zone_of_calendar() or self.timezone

    @property
    def file_dialect(self) -> Dialect | None:
        """What the file itself shows, if anything."""
        if self.is_native:
            return Dialect.NATIVE
        return Dialect.AIRFLOW_3 if self.shows_airflow_3_by_omission else self._collection.dialect_shown(self.fileloc)

    @property
    def shows_airflow_3_by_omission(self) -> bool:
        """It has a schedule but no start date, which only Airflow 3 accepts, and nothing else tells."""
        return (
            self._schedule is not NOTSET
            and bool(self._schedule)
            and not (self._start_date or self.default_args.get("start_date") or self._catchup or self.is_native)
            and not any(task.start_date for task in self.task_dict.values())
            and current_settings().airflow_version is not Dialect.AIRFLOW_2
            and self._collection.dialect_shown(self.fileloc) is None
        )

    @property
    def dialect(self) -> Dialect:
        return self._collection.dialects.get(self.dag_id) or self.file_dialect or self._collection.fallback

    @property
    def schedule(self) -> Any:
        if self._schedule is NOTSET:
            return timedelta(days=1) if self.dialect is Dialect.AIRFLOW_2 else None
        return self._schedule

    @schedule.setter
    def schedule(self, schedule: Any) -> None:
        self._set_schedule(schedule)

    @property
    def names_a_schedule(self) -> bool:
        return self._schedule is not NOTSET

    @property
    def schedule_interval(self) -> Any:
        schedule = self.schedule
        return schedule.summary if isinstance(schedule, Timetable) else schedule

    @schedule_interval.setter
    def schedule_interval(self, schedule: Any) -> None:
        self._set_schedule(schedule)

    @property
    def timetable(self) -> Timetable:
        schedule = self._asset_timetable() or self.schedule
        if isinstance(schedule, AssetTriggeredTimetable) and self.calendar:
            schedule = copy(schedule)
            schedule.timetable = timetable_for(self._undated_timing(), self.dialect)
        return schedule if isinstance(schedule, Timetable) else timetable_for(self._undated_timing(), self.dialect)

    @timetable.setter
    def timetable(self, timetable: Timetable) -> None:
        self._set_schedule(timetable)

    @property
    def timetable_of_time(self) -> Timetable:
        """The one that makes runs by time, which may be inside one that assets trigger too."""
        timetable = self.timetable
        return timetable.timetable if isinstance(timetable, AssetTriggeredTimetable) else timetable

    def custom_timing(self, dialect: Dialect) -> CustomTiming:
        return CustomTiming(self.timetable_of_time, self.timing(), dialect)

    def _asset_timetable(self) -> AssetTriggeredTimetable | None:
        schedule = self._schedule
        if isinstance(schedule, BaseAsset | list | tuple | set | frozenset):
            return AssetTriggeredTimetable(schedule)
        return schedule if isinstance(schedule, AssetTriggeredTimetable) else None

    @property
    def asset_condition(self) -> BaseAsset | None:
        timetable = self._asset_timetable()
        return timetable.asset_condition if timetable else None

    @property
    def catchup(self) -> bool:
        chosen = self._chosen_catchup()
        return self.dialect is Dialect.AIRFLOW_2 if chosen is None else chosen

    @catchup.setter
    def catchup(self, catchup: bool) -> None:
        self._catchup = catchup

    def _chosen_catchup(self) -> bool | None:
        if self._catchup is not None:
            return bool(self._catchup)
        return None if self.dialect is Dialect.NATIVE else current_settings().catchup_by_default

    @property
    def start_date(self) -> datetime | None:
        if self._start_date is None and self.dialect is not Dialect.AIRFLOW_2:
            return self.default_args.get("start_date")
        return self._start_date

    @start_date.setter
    def start_date(self, start_date: datetime | None) -> None:
        self._start_date = convert_to_utc(start_date)

    def _undated_timing(self) -> TimingSpec:
        if calendar := self.calendar:
            start_date = self._start_date or self.default_args.get("start_date")
            return TimingSpec(calendar.spec(start_date), timezone_name(self.timezone))
        settings, is_airflow = current_settings(), self.dialect is not Dialect.NATIVE
        by_assets = self._asset_timetable()
        schedule = schedule_spec(
            by_assets.timetable if by_assets else timedelta(days=1) if self._schedule is NOTSET else self._schedule,
            cron_data_intervals=settings.create_cron_data_intervals if is_airflow else None,
            delta_data_intervals=settings.create_delta_data_intervals if is_airflow else None,
        )
        if self._schedule is NOTSET and isinstance(schedule, DeltaSchedule):
            schedule = DefaultSchedule(schedule.data_intervals)
        return TimingSpec(schedule, timezone_name(self.timezone))

    def timing(self) -> TimingSpec:
        """The schedule, with the span of logical dates in which any of the tasks runs."""
        tasks, undated = self.task_dict.values(), self._undated_timing()
        starts = [convert_to_utc(each) for each in (self.start_date, *(task.start_date for task in tasks)) if each]
        ends = [convert_to_utc(each) for each in (self.end_date, *(task.end_date for task in tasks)) if each]
        every_task_ends = all(task.end_date for task in tasks)
        latest = max(ends, default=None) if every_task_ends else convert_to_utc(self.end_date)
        return TimingSpec(
            undated.schedule,
            undated.timezone,
            as_stored(min(starts, default=None)),
            as_stored(latest),
            self._chosen_catchup(),
        )

    def next_dagrun_info(
        self, last_automated_dagrun: DataInterval | None, *, restricted: bool = True
    ) -> DagRunInfo | None:
        restriction = TimeRestriction(None, None, catchup=True)
        if restricted:
            timing = self.timing()
            restriction = TimeRestriction(
                convert_to_utc(timing.start_date), convert_to_utc(timing.end_date), self.catchup
            )
        return self.timetable.next_dagrun_info(
            last_automated_data_interval=last_automated_dagrun, restriction=restriction
        )

    def following_schedule(self, dttm: datetime) -> pendulum.DateTime | None:
        """The tick after `dttm`, or None if the schedule has no regular ticks."""
        timetable = self.timetable
        return timetable._get_next(dttm) if hasattr(timetable, "_get_next") else None

    def previous_schedule(self, dttm: datetime) -> pendulum.DateTime | None:
        """The tick before `dttm`. As in Airflow, it is None unless runs cover the periods between ticks."""
        timetable = self.timetable
        if isinstance(timetable, CronDataIntervalTimetable | DeltaDataIntervalTimetable | CalendarTimetable):
            return timetable._get_prev(dttm)
        return None
