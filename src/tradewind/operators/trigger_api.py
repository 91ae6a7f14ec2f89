"""Starting a run of any DAG from Python."""

import json
import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from tradewind.authoring.arguments import Unsupported, utc_date
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.exceptions import DagNotFound, DagRunAlreadyExists, InvalidArgument
from tradewind.authoring.masking import forms_in_json
from tradewind.authoring.runtime import ask
from tradewind.authoring.timezone import as_stored, utcnow
from tradewind.model.calls import DagView, FindDag, TriggerRun
from tradewind.model.nesting import TOO_DEEP, is_too_deep
from tradewind.model.runs import Run

_POOLS = "managing pools from Python rather than with `tradewind pools`"


def dag_named(dag_id: str) -> DagView:
    dag = ask(FindDag(dag_id))
    if dag is None:
        raise DagNotFound(f"There is no DAG {dag_id!r}. `tradewind dags list` shows those that there are.")
    return dag


def as_conf(conf: Any) -> dict[str, Any] | None:
    """A run's conf as it will be stored, from a dict or the JSON text of one."""
    if not conf:
        return None
    try:
        text = conf if isinstance(conf, str) else json.dumps(dict(conf) if isinstance(conf, Mapping) else conf)
        stored = json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgument(f"`conf` must be a dict that JSON can hold, or the JSON text of one: {error}.") from None
    if not isinstance(stored, dict | None):
        raise InvalidArgument(f"`conf` must be a dict, not a {type(stored).__name__}.")
    if is_too_deep(stored):
        raise InvalidArgument(f"`conf` {TOO_DEEP}")
    return stored


def secrets_in(conf: dict[str, Any] | None) -> tuple[str, ...] | None:
    """So that the tasks of the run mask what this one knows to be secret."""
    return (tuple(sorted(set(forms_in_json(json.dumps(conf))))) or None) if conf else None


def stored_date(moment: datetime | str, name: str) -> datetime:
    stored = as_stored(utc_date(moment, name))
    assert stored is not None
    return stored


def clash_with(run: Run) -> DagRunAlreadyExists:
    dated = f", dated {run.logical_date.isoformat()}" if run.logical_date else ""
    error = DagRunAlreadyExists(f"{run.dag_id} already has the run {run.run_id}{dated}. Choose another id and date.")
    # Callers read the run from it.
    vars(error)["dag_run"] = DagRun(run)
    return error


def trigger_dag(
    dag_id: str,
    run_id: str | None = None,
    conf: Any = None,
    execution_date: datetime | None = None,
    replace_microseconds: bool = True,
    *,
    logical_date: datetime | None = None,
    run_after: datetime | None = None,
    triggered_by: object = None,
    triggering_user_name: str | None = None,
) -> DagRun:
    """Airflow only shows who triggered a run, so those two arguments change nothing."""
    dag_named(dag_id)
    requested_at, date = stored_date(run_after or utcnow(), "run_after"), logical_date or execution_date
    date = date and stored_date(date, "logical_date")
    if replace_microseconds:
        requested_at, date = requested_at.replace(microsecond=0), date and date.replace(microsecond=0)
    conf = as_conf(conf)
    answer = ask(
        TriggerRun(
            dag_id=dag_id,
            request_id=uuid.uuid4().hex,
            requested_at=requested_at,
            run_id=run_id or None,
            logical_date=date,
            conf=conf,
            conf_secrets=secrets_in(conf),
        )
    )
    if answer.already_existed:
        raise clash_with(answer.run)
    return DagRun(answer.run)


class Client:
    """Airflow's local API client, which ignores its arguments too."""

    get_pool = Unsupported(_POOLS)
    get_pools = Unsupported(_POOLS)
    create_pool = Unsupported(_POOLS)
    delete_pool = Unsupported(_POOLS)
    delete_dag = Unsupported("deleting a DAG from Python rather than with `tradewind dags delete`")

    def __init__(self, api_base_url: object = None, auth: object = None, session: object = None) -> None:
        pass

    def trigger_dag(self, dag_id: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        run = trigger_dag(dag_id, *args, **kwargs)
        shown = """conf dag_id data_interval_start data_interval_end end_date external_trigger logical_date run_type
            start_date state"""
        return {name: getattr(run, name) for name in shown.split()} | {"dag_run_id": run.run_id}
