"""Airflow's timetables, as views of `tradewind.schedules`, and the reading of a DAG's `schedule` argument."""

from tradewind.authoring.timetables.assets import AssetOrTimeSchedule, AssetTriggeredTimetable
from tradewind.authoring.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from tradewind.authoring.timetables.calendars import CalendarTimetable
from tradewind.authoring.timetables.conversion import schedule_spec, timetable_for
from tradewind.authoring.timetables.events import EventsTimetable
from tradewind.authoring.timetables.periodic import (
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    DeltaDataIntervalTimetable,
    DeltaTriggerTimetable,
    MultipleCronTriggerTimetable,
)
from tradewind.authoring.timetables.simple import ContinuousTimetable, NullTimetable, OnceTimetable
from tradewind.authoring.timetables.zones import timezone_name

__all__ = [
    "AssetOrTimeSchedule",
    "AssetTriggeredTimetable",
    "CalendarTimetable",
    "ContinuousTimetable",
    "CronDataIntervalTimetable",
    "CronTriggerTimetable",
    "DagRunInfo",
    "DataInterval",
    "DeltaDataIntervalTimetable",
    "DeltaTriggerTimetable",
    "EventsTimetable",
    "MultipleCronTriggerTimetable",
    "NullTimetable",
    "OnceTimetable",
    "TimeRestriction",
    "Timetable",
    "schedule_spec",
    "timetable_for",
    "timezone_name",
]
