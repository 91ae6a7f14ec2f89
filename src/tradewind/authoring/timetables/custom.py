"""Puts questions to a timetable that the user wrote, and checks what it answers."""

from collections.abc import Iterator
from datetime import datetime
from inspect import signature
from typing import Any

from msgspec.structs import replace

from tradewind.authoring.states import DagRunType
from tradewind.authoring.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from tradewind.authoring.timetables.built_in import BuiltInTimetable, as_data_interval, as_pendulum
from tradewind.model.errors import ScheduleError
from tradewind.model.schedule_spec import NoSchedule, TimingSpec
from tradewind.model.states import Dialect, RunType
from tradewind.model.timing import Interval, ManualRun, PlannedRun
from tradewind.schedules.instants import in_utc
from tradewind.schedules.timing import Timing

# Leaves room for what is added to an id that another run has.
_LONGEST_RUN_ID = 230


class CustomTiming:
    """What `Timing` is to a built-in schedule."""

    def __init__(self, timetable: Timetable, spec: TimingSpec, dialect: Dialect) -> None:
        self._timetable, self._spec, self._dialect = timetable, spec, dialect
        self._name = type(timetable).__name__
        self._plain = Timing(replace(spec, schedule=NoSchedule()), dialect)

    def runs_after(self, last: Interval | None) -> Iterator[PlannedRun]:
        start, end = (
            as_pendulum(in_utc(each)) if each else None for each in (self._spec.start_date, self._spec.end_date)
        )
        return self._runs(last, TimeRestriction(start, end, self._plain.catchup), RunType.SCHEDULED)

    def runs_between(self, start: datetime, end: datetime) -> Iterator[PlannedRun]:
        restriction = TimeRestriction(as_pendulum(in_utc(start)), as_pendulum(in_utc(end)), catchup=True)
        for run in self._runs(None, restriction, RunType.BACKFILL):
            # Many timetables do not heed the latest date, and would go on for ever.
            if run.logical_date > end:
                return
            yield run

    def manual_run(self, logical_date: datetime | None, now: datetime) -> ManualRun:
        manual = self._plain.manual_run(logical_date, now)
        if manual.logical_date:
            given = self._timetable.infer_manual_data_interval(run_after=as_pendulum(manual.logical_date))
            manual = replace(manual, interval=self._interval(given, "infer_manual_data_interval"))
        return replace(manual, run_id=self._run_id(RunType.MANUAL, manual))

    def _runs(self, last: Interval | None, restriction: TimeRestriction, run_type: RunType) -> Iterator[PlannedRun]:
        if isinstance(self._timetable, BuiltInTimetable):
            self._timetable._dialect = self._dialect
        info = DagRunInfo(as_pendulum(last.end), as_data_interval(last)) if last else None
        while self._timetable.can_be_scheduled:
            given = self._timetable.next_dagrun_info_v2(last_dagrun_info=info, restriction=restriction)
            if given is None:
                return
            run = self._planned(given)
            if last and (
                run.interval.start == last.start or (run.interval.end, run.interval.start) < (last.end, last.start)
            ):
                raise ScheduleError(
                    f"{self._name} does not advance: after {_shown(last)} it gives {_shown(run.interval)}. "
                    "Each data interval must start at a new date and end no earlier than the last."
                )
            yield replace(run, run_id=self._run_id(run_type, run))
            last, info = run.interval, DagRunInfo(as_pendulum(run.run_after), as_data_interval(run.interval))

    def _planned(self, info: object) -> PlannedRun:
        if not isinstance(info, DagRunInfo):
            raise ScheduleError(f"{self._name}.next_dagrun_info must return a DagRunInfo or None, not {info!r}.")
        if info.partition_key or info.partition_date:
            raise ScheduleError(f"{self._name} gives partitions, which only CronPartitionTimetable may.")
        run_after = self._instant(info.run_after, "next_dagrun_info")
        interval = self._interval(info.data_interval, "next_dagrun_info")
        return PlannedRun(interval.start, interval, run_after)

    def _interval(self, given: object, method: str) -> Interval:
        if not isinstance(given, DataInterval):
            raise ScheduleError(f"{self._name}.{method} must give a DataInterval, not {given!r}.")
        interval = Interval(self._instant(given.start, method), self._instant(given.end, method))
        if interval.start > interval.end:
            raise ScheduleError(f"{self._name}.{method} gave {_shown(interval)}, which ends before it starts.")
        return interval

    def _instant(self, given: object, method: str) -> datetime:
        if not isinstance(given, datetime) or given.utcoffset() is None:
            raise ScheduleError(f"{self._name}.{method} gave {given!r}. Give a datetime that has a time zone.")
        return in_utc(given)

    def _run_id(self, run_type: RunType, run: PlannedRun | ManualRun) -> str | None:
        """None leaves the id to the dialect."""
        generate = self._timetable.generate_run_id
        if type(self._timetable).generate_run_id is Timetable.generate_run_id:
            return None
        dates = {"logical_date": run.logical_date, "run_after": run.run_after}
        # Each Airflow passes one of the two. A timetable that was written for the other gets what it names.
        wanted = {
            "run_after" if self._dialect is Dialect.AIRFLOW_3 else "logical_date",
            *signature(generate).parameters,
        }
        arguments: dict[str, Any] = {name: date and as_pendulum(date) for name, date in dates.items() if name in wanted}
        interval = as_data_interval(run.interval) if run.interval else None
        run_id = generate(run_type=DagRunType(run_type.value), data_interval=interval, **arguments)
        if not (isinstance(run_id, str) and 0 < len(run_id) <= _LONGEST_RUN_ID and run_id.isprintable()):
            raise ScheduleError(
                f"{self._name}.generate_run_id gave {run_id!r}. Give one line of up to {_LONGEST_RUN_ID} characters."
            )
        return str(run_id)


def _shown(interval: Interval) -> str:
    return f"{interval.start.isoformat()} to {interval.end.isoformat()}"
