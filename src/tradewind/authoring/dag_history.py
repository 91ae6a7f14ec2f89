"""What a DAG object can tell of its own runs: those that are stored, and those that its schedule gives."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, cast

from pendulum import DateTime

from tradewind.authoring.airflow_database import RefusedMethod
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.runtime import ask
from tradewind.authoring.stored_models import get_last_dagrun
from tradewind.authoring.timetables import DagRunInfo, DataInterval, TimeRestriction
from tradewind.authoring.timezone import convert_to_utc, days_ago, utcnow
from tradewind.model.calls import FindDag
from tradewind.model.states import RunState
from tradewind.schedules.cron_syntax import shown_cron

if TYPE_CHECKING:
    from tradewind.authoring.dag import DAG
    from tradewind.authoring.task_instance import TaskInstance


class DagHistory:
    """A part of DAG."""

    dag_id: str

    clear = RefusedMethod()
    run = RefusedMethod()
    set_dag_runs_state = RefusedMethod()
    set_task_instance_state = RefusedMethod()
    sync_to_db = RefusedMethod()

    def _own(self, runs: Iterable[DagRun | None]) -> list[DagRun]:
        return [DagRun(run.record, cast("DAG", self)) for run in runs if run]

    def get_dagrun(
        self, execution_date: datetime | None = None, run_id: str | None = None, session: object = None
    ) -> DagRun | None:
        if not (execution_date or run_id):
            raise InvalidArgument("get_dagrun() needs `execution_date` or `run_id`.")
        return next(iter(self._own(DagRun.find(self.dag_id, run_id, execution_date))), None)

    def get_last_dagrun(self, session: object = None, include_externally_triggered: bool = False) -> DagRun | None:
        return next(iter(self._own([get_last_dagrun(self.dag_id, session, include_externally_triggered)])), None)

    def has_dag_runs(self, session: object = None, include_externally_triggered: bool = True) -> bool:
        return self.get_last_dagrun(session, include_externally_triggered) is not None

    def get_latest_execution_date(self, session: object = None) -> DateTime | None:
        last = self.get_last_dagrun(include_externally_triggered=True)
        return last.logical_date if last else None

    latest_execution_date = property(get_latest_execution_date)

    def get_dagruns_between(
        self, start_date: datetime | None, end_date: datetime | None, session: object = None
    ) -> list[DagRun]:
        return self._own(DagRun.find(self.dag_id, logical_start_date=start_date, logical_end_date=end_date))

    def get_active_runs(self) -> list[DateTime | None]:
        """The logical dates of the runs in progress."""
        return [run.logical_date for run in self._own(DagRun.find(self.dag_id, state=RunState.RUNNING))]

    def get_num_active_runs(
        self, external_trigger: bool | None = None, only_running: bool = True, session: object = None
    ) -> int:
        states = [RunState.RUNNING] if only_running else [RunState.RUNNING, RunState.QUEUED]
        return sum(len(DagRun.find(self.dag_id, state=state, external_trigger=external_trigger)) for state in states)

    def get_task_instances(
        self,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        state: Iterable[str | None] | str | None = None,
        session: object = None,
    ) -> list[TaskInstance]:
        """With no start, those of the last 30 days."""
        runs = self.get_dagruns_between(start_date or days_ago(30), end_date)
        return [ti for run in runs for ti in run.get_task_instances(state)]

    def get_is_paused(self, session: object = None) -> bool | None:
        stored = ask(FindDag(self.dag_id))
        return stored.paused if stored else None

    is_paused = property(get_is_paused)

    def get_is_active(self, session: object = None) -> bool | None:
        stored = ask(FindDag(self.dag_id))
        return stored.present if stored else None

    def get_run_data_interval(self, run: DagRun) -> DataInterval | None:
        start, end = run.data_interval_start, run.data_interval_end
        return DataInterval(start, end) if start and end else None

    def iter_dagrun_infos_between(
        self, earliest: datetime | None, latest: datetime, *, align: bool = True
    ) -> Iterator[DagRunInfo]:
        """Without `align`, the time from `earliest` to the first of them counts as a run too."""
        dag = cast("DAG", self)
        first, last = convert_to_utc(earliest or dag.timing().start_date), convert_to_utc(latest)
        if first is None:
            raise InvalidArgument(f"{dag!r} has no start date, so `earliest` is needed.")
        timetable, restriction = dag.timetable, TimeRestriction(first, last, catchup=True)
        info = timetable.next_dagrun_info(last_automated_data_interval=None, restriction=restriction)
        if not align and (info is None or info.logical_date != first):
            yield DagRunInfo.interval(first, info.data_interval.start if info else last)
        while info is not None:
            yield info
            info = timetable.next_dagrun_info(last_automated_data_interval=info.data_interval, restriction=restriction)

    def get_run_dates(self, start_date: datetime, end_date: datetime | None = None) -> list[DateTime]:
        return [info.logical_date for info in self.iter_dagrun_infos_between(start_date, end_date or utcnow())]

    def date_range(
        self, start_date: datetime, num: int | None = None, end_date: datetime | None = None
    ) -> list[datetime]:
        if num is not None:
            from tradewind.authoring.date_ranges import date_range

            return date_range(start_date, num=num, delta=self.normalized_schedule_interval)
        infos = self.iter_dagrun_infos_between(start_date, end_date or utcnow(), align=False)
        return [info.logical_date for info in infos]

    @property
    def normalized_schedule_interval(self) -> Any:
        schedule = cast("DAG", self).schedule_interval
        if isinstance(schedule, str):
            return None if schedule == "@once" else shown_cron(schedule)
        return schedule
