"""Airflow's timetable interface, and the values that pass through it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from pendulum import DateTime


class DataInterval(NamedTuple):
    start: DateTime
    end: DateTime

    @classmethod
    def exact(cls, at: DateTime) -> Self:
        return cls(at, at)


class TimeRestriction(NamedTuple):
    """A DAG's start date, end date and catch-up. Both dates are included."""

    earliest: DateTime | None
    latest: DateTime | None
    catchup: bool


class DagRunInfo(NamedTuple):
    run_after: DateTime
    data_interval: DataInterval
    # Airflow 3 has these for partitioned timetables. Here the engine works them out, as it makes the run.
    partition_date: DateTime | None = None
    partition_key: str | None = None

    @classmethod
    def exact(cls, at: DateTime) -> Self:
        return cls(at, DataInterval(at, at))

    @classmethod
    def interval(cls, start: DateTime, end: DateTime) -> Self:
        return cls(end, DataInterval(start, end))

    @property
    def logical_date(self) -> DateTime:
        return self.data_interval.start


class Timetable:
    """Says when a DAG runs and what each run covers."""

    periodic: bool = True
    can_be_scheduled: bool = True
    active_runs_limit: int | None = None
    partitioned: bool = False
    run_ordering: Sequence[str] = ("data_interval_end", "logical_date")
    description: str = ""

    @property
    def summary(self) -> str:
        return self.type_name

    @property
    def type_name(self) -> str:
        return type(self).__name__

    def serialize(self) -> dict[str, Any]:
        return {}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> "Timetable":
        return cls()

    def validate(self) -> None:
        """Raise if the timetable cannot be used."""

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        raise NotImplementedError(f"{self.type_name} must define infer_manual_data_interval.")

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        raise NotImplementedError(f"{self.type_name} must define next_dagrun_info.")

    def next_dagrun_info_v2(
        self, *, last_dagrun_info: DagRunInfo | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        last = None if last_dagrun_info is None else last_dagrun_info.data_interval
        return self.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)

    def generate_run_id(
        self,
        *,
        run_type: str,
        logical_date: datetime | None = None,
        run_after: datetime | None = None,
        data_interval: DataInterval | None = None,
        **extra: object,
    ) -> str:
        """Airflow 2 passes `logical_date` and Airflow 3 `run_after`. The run is named by the one that is given."""
        named_by = run_after or logical_date
        if named_by is None:
            raise TypeError("generate_run_id() needs a date. Pass run_after or logical_date.")
        return f"{getattr(run_type, 'value', run_type)}__{named_by.isoformat()}"
