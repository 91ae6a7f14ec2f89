"""What the built-in timetables share: each holds a schedule spec and leaves all arithmetic to a cadence."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Generic, Self, TypeVar

import pendulum
from pendulum import DateTime

from tradewind.authoring.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from tradewind.authoring.timetables.zones import aware
from tradewind.model.schedule_spec import ScheduleSpec, TimingSpec
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval
from tradewind.schedules.cadences.base import Cadence, Window
from tradewind.schedules.dialects import cadence_of
from tradewind.schedules.instants import in_utc
from tradewind.schedules.words import description_of, summary_of

SpecT = TypeVar("SpecT", bound=ScheduleSpec)


class BuiltInTimetable(Timetable, Generic[SpecT]):
    spec: SpecT
    # A timetable that a file builds itself belongs to no DAG yet, and answers as the newest Airflow does.
    _dialect = Dialect.AIRFLOW_3
    # Matters to a plain cron string alone; the other specs name their own zone.
    _dag_timezone = "UTC"
    _run_info = DagRunInfo

    @classmethod
    def of(cls, spec: SpecT, dialect: Dialect, dag_timezone: str) -> Self:
        timetable = cls.__new__(cls)
        timetable.spec, timetable._dialect, timetable._dag_timezone = spec, dialect, dag_timezone
        return timetable

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self.serialize() == other.serialize()

    def __hash__(self) -> int:
        return hash(self.summary)

    def __repr__(self) -> str:
        return f"<{self.type_name}: {self.summary}>"

    @property
    def summary(self) -> str:
        return summary_of(self.spec)

    @cached_property
    def description(self) -> str:  # type: ignore[override]
        return description_of(self.spec)

    def _cadence(self) -> Cadence:
        return cadence_of(TimingSpec(self.spec, self._dag_timezone), self._dialect)

    def infer_manual_data_interval(self, run_after: DateTime) -> DataInterval:
        return as_data_interval(self._cadence().manual_interval(in_utc(aware(run_after))))

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        earliest, latest = (each and in_utc(aware(each)) for each in restriction[:2])
        given = last_automated_data_interval
        last = Interval(in_utc(aware(given[0])), in_utc(aware(given[1]))) if given else None
        run = self._cadence().next_run(last, Window(earliest, latest, restriction.catchup), datetime.now(UTC))
        return None if run is None else self._run_info(as_pendulum(run.run_after), as_data_interval(run.interval))


def as_pendulum(instant: datetime) -> DateTime:
    return pendulum.instance(instant.replace(tzinfo=pendulum.UTC))


def as_data_interval(interval: Interval) -> DataInterval:
    return DataInterval(as_pendulum(interval.start), as_pendulum(interval.end))
