"""Triggers that wait for runs and tasks of another DAG."""

from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime
from typing import Any

from tradewind.authoring.triggers import BaseTrigger, TriggerEvent
from tradewind.operators.other_dags import Awaited, runs_of
from tradewind.operators.triggers.polling import poll

_MODULE = "airflow.providers.standard.triggers.external_task"


class WorkflowTrigger(BaseTrigger):
    """Its event is {"status": ...}, with "success", "failed" or "skipped"."""

    def __init__(
        self,
        external_dag_id: str,
        run_ids: Sequence[str] | None = None,
        execution_dates: Sequence[datetime] | None = None,
        logical_dates: Sequence[datetime] | None = None,
        external_task_ids: Collection[str] | None = None,
        external_task_group_id: str | None = None,
        failed_states: Collection[str] | None = None,
        skipped_states: Collection[str] | None = None,
        allowed_states: Collection[str] | None = None,
        poke_interval: float = 2.0,
        soft_fail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.external_dag_id = external_dag_id
        self.run_ids, self.logical_dates = _names_and_dates(run_ids, logical_dates or execution_dates)
        self.external_task_ids = list(external_task_ids or ())
        self.external_task_group_id = external_task_group_id
        self.failed_states = _as_text(failed_states)
        self.skipped_states = _as_text(skipped_states)
        self.allowed_states = _as_text(allowed_states or ["success"])
        self.poke_interval = poke_interval
        self.soft_fail = soft_fail

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{_MODULE}.WorkflowTrigger", {
            "external_dag_id": self.external_dag_id,
            "run_ids": self.run_ids,
            "logical_dates": self.logical_dates,
            "external_task_ids": self.external_task_ids,
            "external_task_group_id": self.external_task_group_id,
            "failed_states": self.failed_states,
            "skipped_states": self.skipped_states,
            "allowed_states": self.allowed_states,
            "poke_interval": self.poke_interval,
            "soft_fail": self.soft_fail,
        }

    async def run(self) -> AsyncIterator[TriggerEvent]:
        awaited = Awaited(
            self.external_dag_id,
            self.external_task_ids,
            self.external_task_group_id,
            self.allowed_states,
            self.failed_states,
            self.skipped_states,
        )
        status = await poll(
            lambda: awaited.status(runs_of(self.external_dag_id, self.run_ids, self.logical_dates)), self.poke_interval
        )
        yield TriggerEvent({"status": status})


class DagStateTrigger(BaseTrigger):
    """Waits until each run is in one of `states`. Its event is what `serialize` gives, with each run's state by id."""

    def __init__(
        self,
        dag_id: str,
        states: Collection[str],
        run_ids: Sequence[str] | None = None,
        execution_dates: Sequence[datetime] | None = None,
        poll_interval: float = 5.0,
    ) -> None:
        super().__init__()
        self.dag_id = dag_id
        self.states = _as_text(states)
        self.run_ids, self.execution_dates = _names_and_dates(run_ids, execution_dates)
        self.poll_interval = poll_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{_MODULE}.DagStateTrigger", {
            "dag_id": self.dag_id,
            "states": self.states,
            "poll_interval": self.poll_interval,
            "run_ids": self.run_ids,
            "execution_dates": self.execution_dates,
        }

    async def run(self) -> AsyncIterator[TriggerEvent]:
        yield await poll(self._event, self.poll_interval)

    def _event(self) -> TriggerEvent | None:
        runs = runs_of(self.dag_id, self.run_ids, self.execution_dates)
        if not all(run and run.state in self.states for run in runs):
            return None
        path, arguments = self.serialize()
        return TriggerEvent((path, {run.run_id: run.state.value for run in runs if run} | arguments))


def _names_and_dates(run_ids: Sequence[Any] | None, dates: Sequence[datetime] | None) -> tuple[Any, Any]:
    """Airflow 2 takes the dates in the position where Airflow 3 takes the ids."""
    if run_ids and isinstance(run_ids[0], datetime):
        return None, list(run_ids)
    return list(run_ids) if run_ids else None, list(dates) if dates else None


def _as_text(states: Collection[str] | None) -> list[Any]:
    return [state and str(state) for state in states or ()]
