"""`ti`: one task in one run, as users' code sees it."""

from __future__ import annotations

import getpass
import os
import socket
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlencode

from pendulum import DateTime

from tradewind.authoring.airflow_database import Note, RefusedMethod
from tradewind.authoring.asset_events import OutletEvents
from tradewind.authoring.configuration import conf
from tradewind.authoring.context import Context
from tradewind.authoring.dag_run import DagRun, as_ids
from tradewind.authoring.exceptions import AirflowException, DagRunNotFound, InvalidArgument
from tradewind.authoring.logging_mixin import LoggingMixin
from tradewind.authoring.runtime import RunOrder, TryOrder, ask, in_process, is_in_worker
from tradewind.authoring.sequences import LazySequence
from tradewind.authoring.timezone import as_stored, convert_to_utc
from tradewind.authoring.xcom_json import from_json, to_json, with_secrets_marked
from tradewind.model import runs
from tradewind.model.calls import FindTaskInstances, PullXComs, PushXCom, XCom
from tradewind.model.runs import NOT_MAPPED, RETURN_VALUE_KEY
from tradewind.model.states import Dialect, RunState, TaskState

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator
    from tradewind.authoring.expansions import Share


class TaskInstanceKey(NamedTuple):
    dag_id: str
    task_id: str
    run_id: str
    try_number: int = 1
    map_index: int = NOT_MAPPED


def _made_by_hand(
    task: BaseOperator | None, run_id: str | None, date: datetime | None, map_index: int
) -> tuple[runs.TaskInstance, DagRun]:
    """A test gets a new run if there is none. In an installation it is only a way to read a stored instance."""
    if task is None or (is_in_worker() and not (run_id or date)):
        raise InvalidArgument("A TaskInstance needs a task, and `execution_date` or `run_id`. Or use context['ti'].")
    if not is_in_worker():
        run = in_process().by_hand.make_run(task.dag, RunOrder(run_id, as_stored(convert_to_utc(date)), reuses=True))
    elif stored := task.dag.get_dagrun(None if run_id else date, run_id):
        run = stored.record
    else:
        raise DagRunNotFound(f"{task.dag!r} has no run {run_id or date}. DagRun.find() gives those that it has.")
    records = ask(FindTaskInstances(run.dag_id, run.run_id, (task.task_id,)))
    if not records:
        raise InvalidArgument(f"The run {run.run_id} is outside the dates of {task!r}. Choose a date within them.")
    for record in records:
        if record.map_index == map_index:
            return record, DagRun(run, task.dag)
    raise InvalidArgument(f"{task!r} has no map index {map_index} in {run.run_id}. Pass one of its own as `map_index`.")


class TaskInstance(LoggingMixin):
    _logger_name = "airflow.task"

    clear_xcom_data = RefusedMethod()
    error = RefusedMethod()
    handle_failure = RefusedMethod()
    set_state = RefusedMethod()
    job_id = RefusedMethod("Use `ti.id`, which names this try.")
    note = Note("Keep the text in an XCom, with ti.xcom_push().")
    queued_dttm = RefusedMethod("Use `ti.start_date`, or `dag_run.queued_at`.")

    def __init__(
        self,
        record: runs.TaskInstance | BaseOperator | None = None,
        dag_run: DagRun | datetime | None = None,
        task: BaseOperator | None = None,
        *,
        run_id: str | None = None,
        execution_date: datetime | None = None,
        map_index: int = NOT_MAPPED,
    ) -> None:
        """Users make one as in Airflow 2: TaskInstance(task, execution_date) or TaskInstance(task, run_id=...)."""
        if not (isinstance(record, runs.TaskInstance) and isinstance(dag_run, DagRun)):
            task = task if record is None or isinstance(record, runs.TaskInstance) else record
            date = dag_run if isinstance(dag_run, datetime) else execution_date
            record, dag_run = _made_by_hand(task, run_id, date, map_index)
        self.record, self.dag_run, self.task = record, dag_run, task
        self.dag_id, self.run_id, self.task_id = record.dag_id, record.run_id, record.task_id
        self.map_index, self.state = record.map_index, record.state
        self.try_number, self.max_tries = record.try_number, record.max_tries
        self.pool, self.pool_slots = record.pool, record.pool_slots
        self.logical_date = self.execution_date = dag_run.logical_date
        self.test_mode = False
        # The ids of the tasks that this one leaves out.
        self.skips: set[str] = set()
        self.outlet_events = OutletEvents()
        # Its part of what it is mapped over, once that has been worked out.
        self.share: Share | None = None
        self.rendered_map_index = record.label
        # Its fields are being rendered to be shown, perhaps before any upstream task has run.
        self.is_preview = False
        # Only the instance that this process runs has one.
        self.context: Context | None = None

    def __repr__(self) -> str:
        return f"<TaskInstance: {self.dag_id}.{self.task_id} {self.run_id} [{self.state}]>"

    @property
    def key(self) -> TaskInstanceKey:
        return TaskInstanceKey(self.dag_id, self.task_id, self.run_id, self.try_number, self.map_index)

    @property
    def id(self) -> str | None:
        return self.record.attempt_id

    @property
    def start_date(self) -> DateTime | None:
        return self.dag_run.localize(self.record.started_at)

    @property
    def first_poked_at(self) -> DateTime | None:
        """When a sensor that has given up its process first poked in this try."""
        return self.dag_run.localize(self.record.first_poked_at)

    @property
    def end_date(self) -> DateTime | None:
        return self.dag_run.localize(self.record.ended_at)

    @property
    def duration(self) -> float | None:
        started, ended = self.record.started_at, self.record.ended_at
        return (ended - started).total_seconds() if started and ended else None

    @property
    def operator(self) -> str | None:
        return self.task.task_type if self.task else None

    @property
    def operator_name(self) -> str | None:
        return self.task.operator_name if self.task else None

    @property
    def task_display_name(self) -> str:
        return self.task.task_display_name if self.task else self.task_id

    @property
    def queue(self) -> str | None:
        return self.task.queue if self.task else None

    @property
    def hostname(self) -> str | None:
        return None if self.context is None else socket.gethostname()

    @property
    def unixname(self) -> str | None:
        return None if self.context is None else getpass.getuser()

    @property
    def pid(self) -> int | None:
        return None if self.context is None else os.getpid()

    @property
    def priority_weight(self) -> int | None:
        return self.task.priority_weight_total if self.task else None

    @property
    def executor_config(self) -> Mapping[str, Any]:
        return self.task.executor_config if self.task else {}

    @property
    def prev_attempted_tries(self) -> int:
        return self.try_number

    @property
    def next_try_number(self) -> int:
        return self.try_number + 1

    @property
    def next_method(self) -> str | None:
        return self.record.deferral.method if self.record.deferral else None

    @property
    def _page_of_run(self) -> str:
        base = conf.get("api" if self.dag_run.record.dialect is Dialect.AIRFLOW_3 else "webserver", "base_url")
        # A server decodes a path before it routes it, so these two are escaped twice.
        run = quote(self.run_id.replace("%", "%25").replace("/", "%2F"), safe="")
        return f"{base.rstrip('/')}/dags/{self.dag_id}/runs/{run}"

    @property
    def log_url(self) -> str:
        index = f"/mapped/{self.map_index}" if self.map_index >= 0 else ""
        return f"{self._page_of_run}/tasks/{self.task_id}{index}"

    @property
    def mark_success_url(self) -> str:
        query = urlencode({"task_id": self.task_id, "map_index": self.map_index, "state": TaskState.SUCCESS})
        return f"{self._page_of_run}/mark?{query}"

    def is_eligible_to_retry(self) -> bool:
        return self.try_number <= self.max_tries

    def current_state(self) -> TaskState | None:
        stored = self.dag_run.get_task_instance(self.task_id, map_index=self.map_index)
        return stored.state if stored else None

    def get_dagrun(self) -> DagRun:
        return self.dag_run

    def run(
        self,
        verbose: bool = True,
        ignore_all_deps: bool = False,
        ignore_depends_on_past: bool = False,
        *,
        ignore_task_deps: bool = False,
        ignore_ti_state: bool = False,
        mark_success: bool = False,
        test_mode: bool = False,
        session: object = None,
    ) -> None:
        """In a test: one try, in this process. It does nothing if the task has succeeded or still has to wait."""
        if self.task is None or is_in_worker():
            raise InvalidArgument("ti.run() is for tests, and needs `ti.task`. In a DAG, let the scheduler run it.")
        ignores_past = ignore_all_deps or ignore_depends_on_past
        order = TryOrder(ignore_ti_state, ignore_all_deps or ignore_task_deps, ignores_past, mark_success, test_mode)
        try:
            in_process().by_hand.run_task(self.task, self.dag_run.record, order)
        finally:
            self.refresh_from_db()

    def refresh_from_db(self, session: object = None) -> None:
        if stored := self.dag_run.get_task_instance(self.task_id, map_index=self.map_index):
            self.record, self.state = stored.record, stored.state
            self.try_number, self.max_tries = stored.try_number, stored.max_tries

    def get_template_context(self, session: object = None) -> Context:
        if self.context is None and self.task and not is_in_worker():
            from tradewind.authoring.run_context import build_context

            self.context = build_context(
                self.task, self.dag_run.record, self.record, test_mode=False, extra_params=None
            )
        if self.context is None:
            raise AirflowException(f"{self!r} is not the task that is running, so it has no context.")
        return self.context.copy()

    def render_templates(self, context: Context | None = None) -> BaseOperator:
        own = self.get_template_context()
        task: BaseOperator = own["task"]
        task.render_template_fields(own if context is None else context)
        return task

    def get_previous_dagrun(self, state: str | None = None) -> DagRun | None:
        return self.dag_run.get_previous_dagrun(state)

    def get_previous_ti(self, state: str | None = None, session: object = None) -> TaskInstance | None:
        """This task in the run before. In Airflow 2 `state` is that of the run, and in Airflow 3 that of the task."""
        by_run = self.dag_run.record.dialect is Dialect.AIRFLOW_2
        run = self.dag_run.get_previous_dagrun(state if by_run else None)
        while run is not None:
            earlier = run.get_task_instance(self.task_id, map_index=self.map_index)
            if by_run or (earlier is not None and state in (None, earlier.state)):
                return earlier
            run = run.get_previous_dagrun()
        return None

    @property
    def previous_ti(self) -> TaskInstance | None:
        return self.get_previous_ti()

    @property
    def previous_ti_success(self) -> TaskInstance | None:
        return self.get_previous_ti(RunState.SUCCESS)

    def get_previous_execution_date(self, state: str | None = None) -> DateTime | None:
        earlier = self.get_previous_ti(state)
        return earlier.logical_date if earlier else None

    def get_previous_start_date(self, state: str | None = None) -> DateTime | None:
        earlier = self.get_previous_ti(state)
        return earlier.start_date if earlier else None

    @staticmethod
    def get_dagrun_state(dag_id: str, run_id: str) -> RunState | None:
        return next((run.state for run in DagRun.find(dag_id, run_id)), None)

    @staticmethod
    def get_dr_count(
        dag_id: str,
        logical_dates: Iterable[datetime] | None = None,
        run_ids: Iterable[str] | None = None,
        states: Iterable[str] | None = None,
    ) -> int:
        wanted = set(states or ())
        return sum(not wanted or run.state in wanted for run in DagRun.find(dag_id, run_ids, logical_dates))

    @staticmethod
    def get_task_states(
        dag_id: str,
        *,
        task_ids: Iterable[str] | None = None,
        logical_dates: Iterable[datetime] | None = None,
        run_ids: Iterable[str] | None = None,
        map_index: int | None = None,
    ) -> dict[str, dict[str, TaskState | None]]:
        """The states by run id, then by task id. A mapped task's id has its index after it, as in `load_3`."""
        return {
            run.run_id: {
                ti.task_id if ti.map_index == NOT_MAPPED else f"{ti.task_id}_{ti.map_index}": ti.state
                for ti in run.instances_of(as_ids(task_ids) or None)
                if map_index in (None, ti.map_index)
            }
            for run in DagRun.find(dag_id, run_ids, logical_dates)
        }

    @staticmethod
    def get_ti_count(dag_id: str, *, states: Iterable[str] | None = None, **filters: Any) -> int:
        wanted = set(states or ())
        by_run = TaskInstance.get_task_states(dag_id, **filters)
        return sum(not wanted or state in wanted for tasks in by_run.values() for state in tasks.values())

    def xcom_push(self, key: str, value: Any, execution_date: datetime | None = None) -> None:
        if self.context is None and is_in_worker():
            raise AirflowException(f"{self!r} is not the task that is running. A task can push only its own XComs.")
        if not isinstance(key, str) or not key:
            raise InvalidArgument(f"An XCom's key must be a string that is not empty, not {key!r}.")
        if execution_date is not None and as_stored(execution_date) != self.dag_run.record.logical_date:
            raise InvalidArgument("An XCom belongs to the run that pushes it. Remove `execution_date`.")
        json = with_secrets_marked(to_json(value, self.dag_run.record.dialect))
        if is_in_worker():
            ask(PushXCom(str(key), json))
        else:
            in_process().by_hand.push_xcom(self.record.key, str(key), json)

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str | None = RETURN_VALUE_KEY,
        include_prior_dates: bool = False,
        *,
        map_indexes: int | Iterable[int] | None = None,
        default: Any = None,
        run_id: str | None = None,
    ) -> Any:
        """One task's value, or a list for several in the order asked.

        With no task id, Airflow 2 reads the latest from any task, and the other dialects this task's own. Airflow 2
        leaves out of a list the tasks that have no value, where the others put `default`. A mapped task has a list of
        values, which Airflow 3 unwraps if there is only one.
        """
        run = self.dag_run.record
        is_airflow_2 = run.dialect is Dialect.AIRFLOW_2
        if task_ids is None and not is_airflow_2:
            task_ids = self.task_id
        ids = as_ids(task_ids)
        one_index = map_indexes is None or isinstance(map_indexes, int)
        indexes = tuple(map_indexes) if isinstance(map_indexes, Iterable) else map_indexes
        if isinstance(indexes, int):
            indexes = (indexes,)
        prior_to = (run.logical_date or run.run_after) if include_prior_dates else None
        found = ask(PullXComs(dag_id or self.dag_id, run_id or self.run_id, key or None, ids, indexes, prior_to))
        if one_index and (task_ids is None or isinstance(task_ids, str)):
            if not found:
                return default
            is_only = len(found) == 1 and run.dialect is Dialect.AIRFLOW_3
            if indexes is not None or found[0].map_index == NOT_MAPPED or is_only:
                return from_json(found[0].json)
            return _decoded_when_read(sorted(found, key=lambda each: (each.task_id, each.map_index)))
        by_task: dict[str, dict[int, list[XCom]]] = {}
        for xcom in found:
            by_task.setdefault(xcom.task_id, {}).setdefault(xcom.map_index, []).append(xcom)
        values: list[Any] = []
        for task_id in sorted(by_task) if ids is None else ids:
            by_index = by_task.get(task_id, {})
            for index in (sorted(by_index) or [NOT_MAPPED]) if indexes is None else indexes:
                if index in by_index:
                    values.extend(from_json(xcom.json) for xcom in by_index[index])
                elif not is_airflow_2:
                    values.append(default)
        return values

    def pull_every_index(self, task_id: str, key: str) -> Sequence[Any]:
        """The values of a mapped task of this run, in order. Indexes that have none are left out."""
        found = ask(PullXComs(self.dag_id, self.run_id, key, (task_id,)))
        return _decoded_when_read(sorted(found, key=lambda each: each.map_index))


def _decoded_when_read(xcoms: Sequence[XCom]) -> Sequence[Any]:
    return LazySequence(len(xcoms), lambda at: from_json(xcoms[at].json))
