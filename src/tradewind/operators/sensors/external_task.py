"""Waiting for another DAG."""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NoReturn

import msgspec

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import AirflowException, AirflowSkipException, InvalidArgument
from tradewind.authoring.runtime import ask
from tradewind.authoring.signatures import determine_kwargs
from tradewind.authoring.states import State
from tradewind.model.calls import FindDag, PushXCom
from tradewind.model.errors import did_you_mean
from tradewind.model.links import TaskLink, literal_text
from tradewind.model.runs import MARKER_KEY, MarkedTask
from tradewind.model.states import Dialect
from tradewind.operators.dates import date_of_run
from tradewind.operators.defaults import is_deferrable
from tradewind.operators.links import ExternalDagLink
from tradewind.operators.other_dags import Awaited, runs_of
from tradewind.operators.sensors.base import BaseSensorOperator
from tradewind.operators.trigger_api import stored_date
from tradewind.operators.triggers.other_dags import WorkflowTrigger

_AIRFLOW_2_POLL_SECONDS = 2.0


class AirflowExternalTaskSensorException(AirflowException):
    pass


class ExternalDagNotFoundError(AirflowExternalTaskSensorException):
    pass


class ExternalDagDeletedError(AirflowExternalTaskSensorException):
    pass


class ExternalTaskNotFoundError(AirflowExternalTaskSensorException):
    pass


class ExternalTaskGroupNotFoundError(AirflowExternalTaskSensorException):
    pass


class ExternalTaskFailedError(AirflowExternalTaskSensorException):
    pass


class ExternalTaskGroupFailedError(AirflowExternalTaskSensorException):
    pass


class ExternalDagFailedError(AirflowExternalTaskSensorException):
    pass


class DuplicateStateError(AirflowExternalTaskSensorException):
    pass


class ExternalTaskSensor(BaseSensorOperator):
    """Waits for tasks, a group or the whole of another DAG's run that has this run's logical date.

    `execution_delta` is taken from that date. `execution_date_fn` turns it into another, or into a list of them.
    """

    operator_extra_links: Collection[Any] = (ExternalDagLink(),)
    template_fields: Collection[str] = (
        "external_dag_id",
        "external_task_id",
        "external_task_ids",
        "external_task_group_id",
    )
    ui_color = "#4db7db"

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str | None = None,
        external_task_ids: Collection[str] | None = None,
        external_task_group_id: str | None = None,
        allowed_states: Iterable[str] | None = None,
        skipped_states: Iterable[str] | None = None,
        failed_states: Iterable[str] | None = None,
        execution_delta: timedelta | None = None,
        execution_date_fn: Callable[..., Any] | None = None,
        check_existence: bool = False,
        poll_interval: float | None = None,
        deferrable: bool | None = None,
        **kwargs: Any,
    ) -> None:
        if poll_interval is not None:
            kwargs.setdefault("poke_interval", poll_interval)
        super().__init__(**kwargs)
        if (external_task_id is not None) + bool(external_task_ids) + (external_task_group_id is not None) > 1:
            raise InvalidArgument(
                f"{self!r} has more than one of external_task_id, external_task_ids and external_task_group_id. "
                "Keep one."
            )
        if execution_delta is not None and execution_date_fn is not None:
            raise InvalidArgument(f"{self!r} has both execution_delta and execution_date_fn. Keep one.")
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.external_task_ids = (external_task_ids or None) if external_task_id is None else [external_task_id]
        self.external_task_group_id = external_task_group_id
        self.allowed_states = list(allowed_states or ["success"])
        self.skipped_states = list(skipped_states or ())
        self.failed_states = list(failed_states or ())
        self.execution_delta = execution_delta
        self.execution_date_fn = execution_date_fn
        self.check_existence = check_existence
        self.poll_interval = poll_interval
        self.deferrable = is_deferrable(deferrable)
        self._has_checked_existence = False
        self._check_states()

    @classmethod
    def _link_from(cls, arguments: Mapping[str, Any], *, is_mapped: bool) -> TaskLink:
        one, group = arguments.get("external_task_id"), arguments.get("external_task_group_id")
        named = arguments.get("external_task_ids") or ([] if one is None else [one])
        are_known = isinstance(named, list | tuple | set) and all(map(literal_text, named))
        if (group and not literal_text(group)) or (is_mapped and not (named or group)):
            are_known = False
        delta = arguments.get("execution_delta")
        # Of a mapped sensor, the dates may be among what is mapped.
        has_offset = isinstance(delta, timedelta) or not (delta or is_mapped or arguments.get("execution_date_fn"))
        is_usual = all(getattr(cls, name) is getattr(ExternalTaskSensor, name) for name in ("_get_dttm_filter", "poke"))
        return TaskLink(
            kind="sensor",
            dag_id=literal_text(arguments.get("external_dag_id")),
            task_ids=tuple(sorted(map(str, named))) if are_known else None,
            group_id=literal_text(group),
            date="offset" if has_offset and is_usual else "computed",
            offset_seconds=delta.total_seconds() if isinstance(delta, timedelta) else 0,
        )

    def _check_states(self) -> None:
        states = self.allowed_states + self.skipped_states + self.failed_states
        is_for_tasks = self.external_task_ids or self.external_task_group_id
        possible = State.task_states if is_for_tasks else State.dag_states
        for state in states:
            if state not in possible:
                raise InvalidArgument(
                    f"{self!r} waits for the state {state!r}, which no {'task' if is_for_tasks else 'run'} has. "
                    f"Use a list of {', '.join(filter(None, possible))}."
                )
            if states.count(state) > 1:
                raise DuplicateStateError(
                    f"{self!r} names {str(state)!r} more than once in allowed_states, skipped_states and failed_states."
                )

    def _get_dttm_filter(self, context: Context) -> list[datetime]:
        """The logical dates waited for. Subclasses override this under Airflow's name."""
        date = date_of_run(context)
        if self.execution_date_fn is None:
            return [date - self.execution_delta if self.execution_delta else date]
        offered = context.copy()
        for name in ("execution_date", "logical_date"):
            offered.pop(name, None)
        offered["context"] = context
        chosen = self.execution_date_fn(date, **determine_kwargs(self.execution_date_fn, [date], offered))
        dates = list(chosen) if isinstance(chosen, list | tuple) else [chosen]
        if not all(isinstance(each, datetime) for each in dates):
            raise TypeError(f"`execution_date_fn` must return a datetime or a list of them, not {chosen!r}.")
        return dates

    def _task_ids(self) -> list[str]:
        if isinstance(self.external_task_ids, str):
            raise TypeError(f"`external_task_ids` must be a list. Write [{self.external_task_ids!r}].")
        return list(self.external_task_ids or ())

    def _subject(self) -> str:
        part = f"the group {self.external_task_group_id}" if self.external_task_group_id else None
        return f"{part or ', '.join(self._task_ids()) or 'the run'} of {self.external_dag_id}"

    def poke(self, context: Context) -> bool:
        dates = self._get_dttm_filter(context)
        self.log.info("Waiting for %s, dated %s", self._subject(), ", ".join(date.isoformat() for date in dates))
        if self.check_existence and not self._has_checked_existence:
            self._check_for_existence()
        awaited = Awaited(
            self.external_dag_id,
            self._task_ids(),
            self.external_task_group_id,
            self.allowed_states,
            self.failed_states,
            self.skipped_states,
        )
        runs = runs_of(self.external_dag_id, None, dates)
        if None in runs:
            self.log.info("%s has no run dated %s yet.", self.external_dag_id, dates[runs.index(None)].isoformat())
        status = awaited.status(runs)
        if status is not None:
            self._conclude(context, status, dates)
        return status is not None

    def execute(self, context: Context) -> Any:
        if self.deferrable and not self._answer_of_poke(context):
            self._defer(context)
        return None if self.deferrable else super().execute(context)

    def _defer(self, context: Context) -> NoReturn:
        usual_interval = _AIRFLOW_2_POLL_SECONDS if self._is_in(Dialect.AIRFLOW_2) else self.poke_interval
        trigger = WorkflowTrigger(
            self.external_dag_id,
            logical_dates=self._get_dttm_filter(context),
            external_task_ids=self._task_ids(),
            external_task_group_id=self.external_task_group_id,
            allowed_states=self.allowed_states,
            failed_states=self.failed_states,
            skipped_states=self.skipped_states,
            poke_interval=self.poll_interval or usual_interval,
        )
        # Airflow 2 sets no limit here, and Airflow 3 reads 0 as none.
        is_limited = self.timeout and (self._names_a_timeout or not self._is_in(Dialect.AIRFLOW_2))
        self.defer(trigger=trigger, method_name="execute_complete", timeout=self.timeout if is_limited else None)

    def execute_complete(self, context: Context, event: dict[str, str]) -> None:
        self._conclude(context, event["status"], self._get_dttm_filter(context))

    def _is_in(self, dialect: Dialect) -> bool:
        return self.has_dag() and self.dag.dialect is dialect

    def _conclude(self, context: Context, status: str, dates: list[datetime]) -> None:
        if self._is_in(Dialect.AIRFLOW_3):
            run_ids = sorted({run.run_id for run in runs_of(self.external_dag_id, None, dates) if run})
            context["ti"].xcom_push("external_run_ids", run_ids)
        if status == "success":
            return
        message = f"It waited for {self._subject()}, which reached one of the {status}_states."
        if status == "skipped" or self.soft_fail:
            raise AirflowSkipException(message)
        if self.external_task_group_id:
            raise ExternalTaskGroupFailedError(message)
        raise ExternalTaskFailedError(message) if self.external_task_ids else ExternalDagFailedError(message)

    def _check_for_existence(self) -> None:
        dag_id, group_id = self.external_dag_id, self.external_task_group_id
        dag = ask(FindDag(dag_id))
        if dag is None:
            raise ExternalDagNotFoundError(f"There is no DAG {dag_id!r}.")
        if not dag.present:
            raise ExternalDagDeletedError(f"The DAG {dag_id!r} is gone from its file, or the file does not load.")
        tasks, groups = [task.task_id for task in dag.spec.tasks], [group.group_id for group in dag.spec.groups]
        for task_id in self._task_ids():
            if task_id not in tasks:
                raise ExternalTaskNotFoundError(f"{dag_id} has no task {task_id!r}.{did_you_mean(task_id, tasks)}")
        if group_id and group_id not in groups:
            raise ExternalTaskGroupNotFoundError(f"{dag_id} has no group {group_id!r}.{did_you_mean(group_id, groups)}")
        self._has_checked_existence = True


class ExternalTaskMarker(BaseOperator):
    """Marks that a task of another DAG depends on this point of this one."""

    operator_extra_links: Collection[Any] = (ExternalDagLink(),)
    template_fields: Collection[str] = ("external_dag_id", "external_task_id", "logical_date")
    ui_color = "#4db7db"

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str,
        logical_date: str | datetime | None = None,
        execution_date: str | datetime | None = None,
        recursion_depth: int = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if recursion_depth <= 0:
            raise InvalidArgument(f"`recursion_depth` of {self!r} must be 1 or more.")
        if execution_date is not None:
            self._note_old_argument("execution_date", self._dag)
        date = logical_date or execution_date
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        # None stands for this run's own date.
        self.logical_date = date.isoformat() if isinstance(date, datetime) else date
        self.recursion_depth = recursion_depth

    def execute(self, context: Context) -> None:
        # Its fields are templates, which are users' code. So it is here, and not by a clear, that they are rendered.
        date = stored_date(self.logical_date or date_of_run(context), "logical_date")
        target = MarkedTask(self.external_dag_id, self.external_task_id, date, self.recursion_depth)
        ask(PushXCom(MARKER_KEY, msgspec.json.encode(target).decode()))
