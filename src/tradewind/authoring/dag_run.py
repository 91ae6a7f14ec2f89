"""`dag_run`: a run as users' code sees it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Any

from pendulum import DateTime

from tradewind.authoring.airflow_database import Note, RefusedMethod
from tradewind.authoring.exceptions import DagNotFound, InvalidArgument
from tradewind.authoring.masking import mask_secret
from tradewind.authoring.runtime import ask
from tradewind.authoring.states import DagRunType
from tradewind.authoring.timezone import as_stored, in_zone, utc
from tradewind.model.calls import FindRuns, FindTaskInstances
from tradewind.model.runs import NOT_MAPPED, Run
from tradewind.model.states import Dialect, RunState, RunType

if TYPE_CHECKING:
    from tradewind.authoring.asset_events import Event
    from tradewind.authoring.dag import DAG
    from tradewind.authoring.task_instance import TaskInstance


class DagRun:
    id = RefusedMethod()
    set_state = RefusedMethod()
    update_state = RefusedMethod()
    verify_integrity = RefusedMethod()
    clear_number = RefusedMethod("Use `ti.try_number`, which goes on counting after a clear.")
    note = Note("Pass the text in the run's conf, and read `dag_run.conf`.")

    def __init__(self, record: Run | None = None, dag: DAG | None = None, **columns: object) -> None:
        if columns or not isinstance(record, Run):
            raise InvalidArgument("A DagRun cannot be made by hand. Use context['dag_run'] or DagRun.find().")
        for secret in record.conf_secrets or ():
            mask_secret(secret)
        self.record = record
        self.dag = dag
        self._zone: tzinfo = dag.timezone if dag and (record.dialect is Dialect.NATIVE or dag.calendar) else utc
        self.dag_id, self.run_id, self.state, self.conf = record.dag_id, record.run_id, record.state, record.conf
        self.run_type = DagRunType(record.run_type.value)
        is_triggered = record.run_type in (RunType.MANUAL, RunType.OPERATOR_TRIGGERED) or bool(dag and dag.parent_dag)
        self.external_trigger = is_triggered and not (record.is_test and record.dialect is Dialect.AIRFLOW_2)
        self.partition_key, self.partition_date = record.partition_key, self.localize(record.partition_date)
        # A cron's partition is stored under its tick, which keeps it from running twice. Airflow gives it no date.
        is_dated = record.partition_key is None or record.run_type not in (RunType.SCHEDULED, RunType.BACKFILL)
        self.logical_date = self.execution_date = self.localize(record.logical_date if is_dated else None)
        self.data_interval_start = self.localize(record.interval_start if is_dated else None)
        self.data_interval_end = self.localize(record.interval_end if is_dated else None)

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} @ {self.logical_date}: {self.run_id}, state:{self.state}>"

    def localize(self, moment: datetime | None) -> DateTime | None:
        """The instant in the zone in which this run's dialect shows dates."""
        return None if moment is None else in_zone(moment, self._zone)

    @property
    def run_after(self) -> DateTime:
        return in_zone(self.record.run_after, self._zone)

    @property
    def queued_at(self) -> DateTime:
        return in_zone(self.record.queued_at, self._zone)

    @property
    def start_date(self) -> DateTime | None:
        return self.localize(self.record.started_at)

    @property
    def end_date(self) -> DateTime | None:
        return self.localize(self.record.ended_at)

    @property
    def is_backfill(self) -> bool:
        return self.record.run_type is RunType.BACKFILL

    @property
    def consumed_asset_events(self) -> list[Event]:
        from tradewind.authoring.asset_events import events_behind

        return events_behind(self.record, self.dag)

    consumed_dataset_events = consumed_asset_events

    def get_state(self) -> RunState:
        return self.state

    def refresh_from_db(self, session: object = None) -> None:
        for record in ask(FindRuns(self.dag_id, (self.run_id,))):
            self.record, self.state = record, record.state

    def get_dag(self) -> DAG:
        if self.dag is None:
            raise DagNotFound(f"The DAG {self.dag_id!r} is not loaded. Only the running task's own DAG is.")
        return self.dag

    def get_task_instances(
        self, state: Iterable[str | None] | str | None = None, session: object = None
    ) -> list[TaskInstance]:
        states = [state] if isinstance(state, str) else list(state or ())
        return [each for each in self.instances_of(None) if not states or each.state in states]

    def get_task_instance(
        self, task_id: str, session: object = None, *, map_index: int = NOT_MAPPED
    ) -> TaskInstance | None:
        return next((each for each in self.instances_of((task_id,)) if each.map_index == map_index), None)

    def instances_of(self, task_ids: tuple[str, ...] | None) -> list[TaskInstance]:
        from tradewind.authoring.task_instance import TaskInstance

        tasks = self.dag.task_dict if self.dag else {}
        records = ask(FindTaskInstances(self.dag_id, self.run_id, task_ids))
        return [TaskInstance(record, self, tasks.get(record.task_id)) for record in records]

    def get_previous_dagrun(self, state: str | None = None, session: object = None) -> DagRun | None:
        """The latest run with an earlier logical date. A run that has no such date has none before it."""
        if self.record.logical_date is None:
            return None
        just_before = self.record.logical_date - timedelta.resolution
        runs = ask(FindRuns(self.dag_id, state=RunState(state) if state else None, latest=just_before, limit=1))
        return DagRun(runs[0], self.dag) if runs else None

    @classmethod
    def find(
        cls,
        dag_id: str | Iterable[str] | None = None,
        run_id: str | Iterable[str] | None = None,
        execution_date: datetime | Iterable[datetime] | None = None,
        state: str | None = None,
        external_trigger: bool | None = None,
        no_backfills: bool = False,
        run_type: str | None = None,
        session: object = None,
        *,
        execution_start_date: datetime | None = None,
        execution_end_date: datetime | None = None,
        logical_date: datetime | Iterable[datetime] | None = None,
        logical_start_date: datetime | None = None,
        logical_end_date: datetime | None = None,
    ) -> list[DagRun]:
        """The matching runs, oldest first. Each date argument has Airflow 2's name and Airflow 3's."""
        wanted = logical_date or execution_date
        dates: list[Any] = [as_stored(each) for each in ([wanted] if isinstance(wanted, datetime) else wanted or ())]
        earliest = as_stored(logical_start_date or execution_start_date) or min(dates, default=None)
        latest = as_stored(logical_end_date or execution_end_date) or max(dates, default=None)
        runs = [
            cls(record)
            for each in ([None] if dag_id is None else as_ids(dag_id) or ())
            for record in ask(FindRuns(each, as_ids(run_id), RunState(state) if state else None, earliest, latest))
            if wanted is None or record.logical_date in dates
        ]
        return [
            run
            for run in sorted(runs, key=lambda run: run.record.logical_date or run.record.run_after)
            if external_trigger in (None, run.external_trigger)
            and run_type in (None, run.run_type)
            and not (no_backfills and run.is_backfill)
        ]


def as_ids(ids: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if ids is None:
        return None
    return (ids,) if isinstance(ids, str) else tuple(ids)
