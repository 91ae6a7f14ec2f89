"""The timetables of None, "@once" and "@continuous"."""

from tradewind.authoring.timetables.built_in import BuiltInTimetable
from tradewind.model.schedule_spec import ContinuousSchedule, NoSchedule, OnceSchedule


class NullTimetable(BuiltInTimetable[NoSchedule]):
    spec = NoSchedule()
    periodic = False
    can_be_scheduled = False
    run_ordering = ("logical_date",)


class OnceTimetable(BuiltInTimetable[OnceSchedule]):
    spec = OnceSchedule()
    periodic = False
    run_ordering = ("logical_date",)


class ContinuousTimetable(BuiltInTimetable[ContinuousSchedule]):
    spec = ContinuousSchedule()
    periodic = False
    active_runs_limit = 1
    run_ordering = ("logical_date",)
