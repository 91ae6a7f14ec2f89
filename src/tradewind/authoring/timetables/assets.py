"""The timetables of DAGs that updates of assets trigger."""

from collections.abc import Iterable
from functools import cached_property

from pendulum import DateTime

from tradewind.authoring.assets import BaseAsset, all_of
from tradewind.authoring.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from tradewind.authoring.timetables.calendars import CalendarTimetable
from tradewind.authoring.timetables.simple import NullTimetable
from tradewind.model.errors import ScheduleError
from tradewind.schedules import Calendar

Assets = BaseAsset | Iterable[BaseAsset]


class AssetTriggeredTimetable(Timetable):
    periodic = False
    description = "Triggered by assets"

    def __init__(self, assets: Assets | None = None, *, datasets: Assets | None = None) -> None:
        self.asset_condition = self.dataset_condition = all_of(assets or datasets or ())
        # What makes runs beside the assets.
        self.timetable: Timetable = NullTimetable()

    @property
    def summary(self) -> str:
        return "Asset"

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        return self.timetable.infer_manual_data_interval(run_after=run_after)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        return self.timetable.next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )


class AssetOrTimeSchedule(AssetTriggeredTimetable):
    def __init__(
        self, *, timetable: Timetable | Calendar, assets: Assets | None = None, datasets: Assets | None = None
    ) -> None:
        if isinstance(timetable, Calendar):
            timetable = CalendarTimetable(timetable)
        if not isinstance(timetable, Timetable) or isinstance(timetable, AssetTriggeredTimetable):
            raise ScheduleError(f"`timetable` must be one of time, such as CronTriggerTimetable, not {timetable!r}.")
        if timetable.partitioned:
            raise ScheduleError("AssetOrTimeSchedule does not take a partitioned timetable. Give each a DAG.")
        super().__init__(assets, datasets=datasets)
        self.timetable = timetable
        self.periodic, self.active_runs_limit = timetable.periodic, timetable.active_runs_limit

    @cached_property
    def description(self) -> str:  # type: ignore[override]
        return f"Triggered by assets or {self.timetable.description}"

    @property
    def summary(self) -> str:
        return f"Asset or {self.timetable.summary}"
