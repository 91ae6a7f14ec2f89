"""Backfills, which only version 2 has."""

from typing import Annotated, Any, ClassVar, Literal

from fastapi import Query as InQuery
from fastapi import Response
from pydantic import Field

from tradewind.model.backfills import Backfill, BackfillOrder, BackfillState, Reprocess
from tradewind.model.errors import NotFoundError
from tradewind.model.queries import Query
from tradewind.services import backfill_plans, backfills, searches
from tradewind.services.backfill_plans import Plan
from tradewind.services.lookup import KnownDag
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.inputs import MAX_INTEGER, Body, Instant, Name
from tradewind.web.api.listing import Listing, same
from tradewind.web.api.routing import V2, Call, Json, route
from tradewind.web.api.views import display_name

_READ, _EDIT = requires(Action.READ, Resource.BACKFILL), requires(Action.EDIT, Resource.BACKFILL)
_CREATE = requires(Action.CREATE, Resource.BACKFILL)
_ONE = "/backfills/{backfill_id:index}"
_BACKFILLS = Listing(sorts=same("id", "from_date", "to_date", "created_at", "completed_at"))
# The nearest of Airflow 3's three words, for a backfill that a command began.
_BEHAVIOURS = {
    Reprocess.NO_RUNS: "none",
    Reprocess.UNFINISHED_TASKS: "none",
    Reprocess.ALL_TASKS: "completed",
    Reprocess.FINISHED_RUNS: "completed",
}


def _view(backfill: Backfill, dag: KnownDag) -> Json:
    order = backfill.order
    return {
        "id": backfill.id,
        "dag_id": backfill.dag_id,
        "dag_display_name": display_name(dag.spec),
        "from_date": order.start,
        "to_date": order.end,
        "dag_run_conf": order.conf,
        "is_paused": backfill.state is BackfillState.PAUSED,
        "reprocess_behavior": _BEHAVIOURS.get(order.reprocess, "failed"),
        "max_active_runs": order.max_active_runs or dag.spec.max_active_runs,
        "created_at": backfill.created_at,
        "completed_at": backfill.ended_at,
        "updated_at": backfill.ended_at or backfill.created_at,
    }


def _allowed(call: Call, backfill_id: int, action: Action) -> Backfill:
    backfill = searches.stored_backfill(call.installation, backfill_id)
    if backfill is None or not call.viewer.may(Action.READ, Resource.DAG, backfill.dag_id):
        raise NotFoundError(f"There is no backfill {backfill_id}.")
    call.viewer.note(dag_id=backfill.dag_id)
    call.viewer.check(action, Resource.BACKFILL, backfill.dag_id)
    return backfill


def _one(call: Call, backfill_id: int, action: Action) -> Response:
    backfill = _allowed(call, backfill_id, action)
    return call.reply(_view(backfill, searches.stored_dag(call.installation, backfill.dag_id)))


@route("GET", "/backfills", _READ, only=V2)
def list_backfills(
    call: Call, dag_id: Annotated[Name, InQuery()], query: Annotated[Query, _BACKFILLS.in_query()]
) -> Response:
    """List a DAG's backfills."""
    call.viewer.check(Action.READ, Resource.BACKFILL, dag_id)
    dag = searches.stored_dag(call.installation, dag_id)
    views = (_view(each, dag) for each in searches.backfills_of(call.installation, dag_id))
    return call.reply_with("backfills", query.over(views), dict)


@route("GET", _ONE, _READ, only=V2)
def get_backfill(call: Call, backfill_id: int) -> Response:
    """Get a backfill."""
    return _one(call, backfill_id, Action.READ)


class NewBackfill(Body):
    without_effect: ClassVar = ("run_on_latest_version",)

    dag_id: Name
    from_date: Instant
    to_date: Instant
    run_backwards: bool = False
    dag_run_conf: dict[str, Any] | None = None
    reprocess_behavior: Literal["none", "failed", "completed"] = "none"
    max_active_runs: Annotated[int, Field(ge=1, le=MAX_INTEGER)] = 10


def _plan(call: Call, body: NewBackfill) -> Plan:
    call.viewer.note(dag_id=body.dag_id)
    call.viewer.check(Action.CREATE, Resource.BACKFILL, body.dag_id)
    order = BackfillOrder(
        start=body.from_date,
        end=body.to_date,
        conf=body.dag_run_conf or None,
        reprocess=Reprocess(body.reprocess_behavior),
        backwards=body.run_backwards,
        continue_on_failure=True,
        max_active_runs=body.max_active_runs,
    )
    return backfill_plans.plan(call.installation, searches.runnable_dag(call.installation, body.dag_id), order)


@route("POST", "/backfills", _CREATE, only=V2)
def create_backfill(call: Call, body: NewBackfill) -> Response:
    """Begin a backfill, which the scheduler works through."""
    plan = _plan(call, body)
    return call.reply(_view(backfills.begin(call.installation, plan, alone=True), plan.dag))


@route("POST", "/backfills/dry_run", _CREATE, only=V2)
def preview_backfill(call: Call, body: NewBackfill) -> Response:
    """List the dates that a backfill would run."""
    plan = _plan(call, body)
    call.viewer.changes_nothing()
    dates = [
        {"logical_date": each.planned.logical_date, "partition_key": None, "partition_date": None}
        for each in backfill_plans.preview(call.installation, plan)
        if not each.is_kept
    ]
    return call.reply({"backfills": dates, "total_entries": len(dates)})


@route("PUT", _ONE + "/pause", _EDIT, only=V2)
def pause_backfill(call: Call, backfill_id: int) -> Response:
    """Pause a backfill."""
    backfills.pause(call.installation, _allowed(call, backfill_id, Action.EDIT).id)
    return _one(call, backfill_id, Action.EDIT)


@route("PUT", _ONE + "/unpause", _EDIT, only=V2)
def unpause_backfill(call: Call, backfill_id: int) -> Response:
    """Let a backfill go on."""
    backfills.resume(call.installation, _allowed(call, backfill_id, Action.EDIT).id)
    return _one(call, backfill_id, Action.EDIT)


@route("PUT", _ONE + "/cancel", _EDIT, only=V2)
def cancel_backfill(call: Call, backfill_id: int) -> Response:
    """End a backfill, and fail the runs that it has in hand."""
    backfills.cancel(call.installation, _allowed(call, backfill_id, Action.EDIT).id)
    return _one(call, backfill_id, Action.EDIT)
