"""A task that starts a run of another DAG."""

import time
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from tradewind.authoring.arguments import NOTSET, as_datetime
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowSkipException,
    DagRunNotFound,
    InvalidArgument,
)
from tradewind.authoring.runtime import ask
from tradewind.authoring.timezone import coerce_datetime, utcnow
from tradewind.model.calls import TriggerRun
from tradewind.model.links import TaskLink, literal_text
from tradewind.model.runs import Run
from tradewind.model.states import Dialect, RunState
from tradewind.operators.defaults import is_deferrable
from tradewind.operators.links import XCOM_RUN_ID, TriggerDagRunLink
from tradewind.operators.other_dags import runs_of
from tradewind.operators.trigger_api import as_conf, clash_with, dag_named, secrets_in, stored_date
from tradewind.operators.triggers.other_dags import DagStateTrigger

XCOM_LOGICAL_DATE_ISO = "trigger_logical_date_iso"

_FIRST_PAUSE_SECONDS = 0.05
_PAUSE_GROWTH = 1.25


class DagIsPaused(AirflowException):
    def __init__(self, dag_id: str) -> None:
        super().__init__(dag_id)
        self.dag_id = dag_id

    def __str__(self) -> str:
        return f"{self.dag_id} is paused. Unpause it, or remove fail_when_dag_is_paused."


@dataclass
class DagRunOrder:
    """What Airflow 1.10's `python_callable` is given to fill in. It returns it, or None for no run."""

    run_id: str | None = None
    payload: Any = None


class TriggerDagRunOperator(BaseOperator):
    template_fields: Collection[str] = (
        "trigger_dag_id",
        "trigger_run_id",
        "logical_date",
        "conf",
        "wait_for_completion",
        "skip_when_already_exists",
    )
    ui_color = "#ffefeb"
    operator_extra_links: Collection[Any] = (TriggerDagRunLink(),)

    def __init__(
        self,
        *,
        trigger_dag_id: str,
        trigger_run_id: str | None = None,
        conf: Any = None,
        logical_date: Any = NOTSET,
        run_after: datetime | str | None = None,
        reset_dag_run: bool = False,
        wait_for_completion: bool = False,
        poke_interval: float = 60,
        allowed_states: Iterable[str] | None = None,
        failed_states: Iterable[str] | None = None,
        skip_when_already_exists: bool = False,
        fail_when_dag_is_paused: bool = False,
        note: str | None = None,
        deferrable: bool | None = None,
        openlineage_inject_parent_info: bool = True,
        execution_date: datetime | str | None = None,
        python_callable: Callable[[Context, DagRunOrder], DagRunOrder | None] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if execution_date is not None:
            logical_date = execution_date
            self._note_old_argument("execution_date", self._dag)
        if python_callable is not None:
            self._note_old_argument("python_callable", self._dag)
        self.trigger_dag_id = trigger_dag_id
        self.trigger_run_id = trigger_run_id
        self.conf = conf
        self.logical_date = logical_date
        self.run_after = run_after
        self.reset_dag_run = reset_dag_run
        self.wait_for_completion = wait_for_completion
        self.poke_interval = poke_interval
        self.allowed_states = _run_states(allowed_states or [RunState.SUCCESS])
        self.failed_states = _run_states([RunState.FAILED] if failed_states is None else failed_states)
        self.skip_when_already_exists = skip_when_already_exists
        self.fail_when_dag_is_paused = fail_when_dag_is_paused
        self.note = note
        self.deferrable = is_deferrable(deferrable)
        self.python_callable = python_callable

    @classmethod
    def _link_from(cls, arguments: Mapping[str, Any], *, is_mapped: bool) -> TaskLink:
        link = TaskLink(kind="trigger", dag_id=literal_text(arguments.get("trigger_dag_id")))
        date = arguments.get("execution_date") or arguments.get("logical_date", NOTSET)
        if date is None or date is NOTSET:
            return replace(link, date="computed" if is_mapped else "now")
        return replace(link, date="templated" if isinstance(date, str) and not literal_text(date) else "computed")

    @property
    def execution_date(self) -> Any:
        return None if self.logical_date is NOTSET else self.logical_date

    @execution_date.setter
    def execution_date(self, date: Any) -> None:
        self.logical_date = date

    def execute(self, context: Context) -> None:
        dialect = self.dag.dialect if self.has_dag() else Dialect.AIRFLOW_2
        date = self._date_of_new_run(dialect)
        order: DagRunOrder | None = DagRunOrder(self.trigger_run_id, self.conf)
        if self.python_callable is not None:
            order = DagRunOrder(self.trigger_run_id or f"trig__{(date or utcnow()).isoformat()}", self.conf)
            order = self.python_callable(context, order)
        if not order:
            self.log.info("`python_callable` returned no order, so no run is made.")
            return
        run = self._trigger(order, date, dialect)
        self.trigger_run_id = run.run_id
        context["ti"].xcom_push(XCOM_RUN_ID, run.run_id)
        if dialect is Dialect.AIRFLOW_2 and run.logical_date:
            context["ti"].xcom_push(XCOM_LOGICAL_DATE_ISO, run.logical_date.isoformat())
        if _is_on(self.wait_for_completion):
            self._wait_for(run.run_id)

    def _date_of_new_run(self, dialect: Dialect) -> datetime | None:
        if self.logical_date is NOTSET:
            return None if self.run_after else utcnow()
        if self.logical_date is None:
            return utcnow() if dialect is Dialect.AIRFLOW_2 else None
        return coerce_datetime(as_datetime(self.logical_date, "logical_date"))

    def _trigger(self, order: DagRunOrder, date: datetime | None, dialect: Dialect) -> Run:
        if dag_named(self.trigger_dag_id).paused:
            if self.fail_when_dag_is_paused:
                raise DagIsPaused(self.trigger_dag_id)
            self.log.warning("%s is paused. Its run will not start until it is unpaused.", self.trigger_dag_id)
        due, request_id = stored_date(self.run_after or utcnow(), "run_after"), uuid.uuid4().hex
        # With no date to tell them apart, two runs that are due at the same instant need something else.
        usual_id = f"manual__{(date or due).isoformat()}" + ("" if date else f"_{request_id[:8]}")
        conf = as_conf(order.payload)
        answer = ask(
            TriggerRun(
                dag_id=self.trigger_dag_id,
                request_id=request_id,
                requested_at=due,
                run_id=str(order.run_id or usual_id),
                logical_date=date and stored_date(date, "logical_date"),
                conf=conf,
                conf_secrets=secrets_in(conf),
                reset="all_tasks" if self.reset_dag_run else "nothing",
                is_by_operator=dialect is Dialect.AIRFLOW_3,
                is_awaited=_is_on(self.wait_for_completion),
            )
        )
        if answer.already_existed:
            clash = clash_with(answer.run)
            if _is_on(self.skip_when_already_exists):
                raise AirflowSkipException(f"{self.trigger_dag_id} already has the run {answer.run.run_id}.")
            raise AirflowFailException(str(clash)) if dialect is Dialect.AIRFLOW_3 else clash
        self.log.info("Triggered %s of %s. %s", answer.run.run_id, self.trigger_dag_id, self.note or "")
        return answer.run

    def _wait_for(self, run_id: str) -> None:
        if self.deferrable:
            states = self.allowed_states + self.failed_states
            trigger = DagStateTrigger(self.trigger_dag_id, states, [run_id], poll_interval=self.poke_interval)
            self.defer(trigger=trigger, method_name="execute_complete")
        # Short at first, so that a quick run is not waited for a whole `poke_interval`.
        pause = _FIRST_PAUSE_SECONDS
        while True:
            [run] = runs_of(self.trigger_dag_id, [run_id], None)
            if run is None:
                raise DagRunNotFound(f"The run {run_id} of {self.trigger_dag_id} was deleted before it ended.")
            if self._is_over(run_id, run.state):
                return
            time.sleep(pause := min(pause * _PAUSE_GROWTH, self.poke_interval))

    def execute_complete(self, context: Context, event: tuple[str, dict[str, Any]]) -> None:
        _, found = event
        [self.trigger_run_id] = [run_id] = found["run_ids"]
        self._is_over(run_id, found[run_id])

    def _is_over(self, run_id: str, state: str) -> bool:
        if state in self.failed_states:
            raise AirflowException(f"The run {run_id} of {self.trigger_dag_id} reached the state {state}.")
        return state in self.allowed_states


def _run_states(states: Iterable[str]) -> list[RunState]:
    try:
        return [RunState(state) for state in states]
    except ValueError:
        raise InvalidArgument(f"{states!r} is not a list of a run's states, which are {', '.join(RunState)}.") from None


def _is_on(switch: object) -> bool:
    """A template renders False as text, which would count as true."""
    return switch.strip().lower() not in ("", "false", "0", "none") if isinstance(switch, str) else bool(switch)
