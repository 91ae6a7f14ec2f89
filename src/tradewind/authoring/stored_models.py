"""The read calls of Airflow's XCom and DagModel classes. Their columns are refused."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from tradewind.authoring.airflow_database import Table
from tradewind.authoring.context import get_current_context
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.runtime import ask
from tradewind.authoring.timezone import as_stored
from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.model import calls
from tradewind.model.runs import NOT_MAPPED, RETURN_VALUE_KEY
from tradewind.model.states import Dialect, RunType


class XCom(Table):
    XCOM_RETURN_KEY = RETURN_VALUE_KEY

    @staticmethod
    def get_one(
        execution_date: datetime | None = None,
        key: str | None = None,
        task_id: str | None = None,
        dag_id: str | None = None,
        include_prior_dates: bool = False,
        session: object = None,
        *,
        run_id: str | None = None,
        map_index: int | None = None,
    ) -> Any:
        if dag_id is None or (execution_date is None) == (run_id is None):
            raise InvalidArgument("XCom.get_one needs `dag_id`, and either `run_id` or `execution_date`.")
        found = _pull(dag_id, run_id, as_stored(execution_date), key, task_id, map_index, include_prior_dates)
        return from_json(found[0].json) if found else None

    @staticmethod
    def get_all(*, key: str, dag_id: str, task_id: str, run_id: str, include_prior_dates: bool = False) -> Any:
        found = _pull(dag_id, run_id, None, key, task_id, None, include_prior_dates)
        return [from_json(each.json) for each in sorted(found, key=lambda each: each.map_index)] or None

    @classmethod
    def get_value(cls, *, ti_key: Any, key: str | None = None, session: object = None) -> Any:
        return cls.get_one(None, key, ti_key.task_id, ti_key.dag_id, run_id=ti_key.run_id, map_index=ti_key.map_index)

    @staticmethod
    def set(
        key: str,
        value: Any,
        *,
        dag_id: str,
        task_id: str,
        run_id: str,
        map_index: int = NOT_MAPPED,
        session: object = None,
    ) -> None:
        ti = get_current_context()["ti"]
        if (dag_id, task_id, run_id, map_index) != (ti.dag_id, ti.task_id, ti.run_id, ti.map_index):
            raise InvalidArgument("A task can set only its own XComs. Use ti.xcom_push(key, value).")
        ti.xcom_push(key, value)

    @staticmethod
    def serialize_value(value: Any, **whose: object) -> Any:
        """In the plain form in which it is stored."""
        return json.loads(to_json(value, Dialect.AIRFLOW_3))

    @staticmethod
    def deserialize_value(result: Any) -> Any:
        return from_json(json.dumps(result.value))


class XComEncoder(json.JSONEncoder):
    def iterencode(self, o: Any, _one_shot: bool = False) -> Iterator[str]:
        return super().iterencode(XCom.serialize_value(o), _one_shot)


class XComDecoder(json.JSONDecoder):
    def decode(self, s: str, *_: object) -> Any:
        return from_json(s)


def _pull(
    dag_id: str,
    run_id: str | None,
    date: datetime | None,
    key: str | None,
    task_id: str | None,
    map_index: int | None,
    include_prior_dates: bool,
) -> list[calls.XCom]:
    if run_id is None or include_prior_dates:
        runs = ask(calls.FindRuns(dag_id, (run_id,) if run_id else None, earliest=date, latest=date, limit=1))
        if runs:
            run_id, date = runs[0].run_id, runs[0].logical_date or runs[0].run_after
    task_ids, indexes = (task_id,) if task_id else None, None if map_index is None else (map_index,)
    return ask(
        calls.PullXComs(dag_id, run_id or "", key or None, task_ids, indexes, date if include_prior_dates else None)
    )


def get_last_dagrun(
    dag_id: str,
    session: object = None,
    include_externally_triggered: bool = False,
    include_manually_triggered: bool = False,
) -> DagRun | None:
    """The run with the latest logical date."""
    with_manual, limit = include_externally_triggered or include_manually_triggered, 16
    while True:
        runs = ask(calls.FindRuns(dag_id, limit=limit))
        for run in runs:
            if run.logical_date and (with_manual or run.run_type is not RunType.MANUAL):
                return DagRun(run)
        if len(runs) < limit:
            return None
        limit *= 8


class DagModel(Table):
    def __init__(self, view: calls.DagView | None = None, **columns: object) -> None:
        if not isinstance(view, calls.DagView):
            super().__init__()
            return
        spec = view.spec
        self.dag_id, self.fileloc, self.description = spec.dag_id, view.fileloc, spec.description
        self.is_paused, self.is_active, self.is_stale = view.paused, view.present, not view.present
        self.owners = ", ".join(spec.owners)
        self.max_active_runs, self.max_active_tasks = spec.max_active_runs, spec.max_active_tasks

    def __getattr__(self, name: str) -> Any:
        return getattr(type(self), name)

    def __repr__(self) -> str:
        return f"<DAG: {self.dag_id}>"

    @classmethod
    def get_dagmodel(cls, dag_id: str, session: object = None) -> "DagModel | None":
        view = ask(calls.FindDag(dag_id))
        return cls(view) if view else None

    get_current = get_dagmodel

    def get_is_paused(self, *, session: object = None) -> bool:
        return self.is_paused

    def get_is_active(self, *, session: object = None) -> bool:
        return self.is_active

    def get_last_dagrun(self, session: object = None, *args: bool, **kwargs: bool) -> DagRun | None:
        return get_last_dagrun(self.dag_id, session, *args, **kwargs)
