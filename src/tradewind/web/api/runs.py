"""Runs."""

from typing import Annotated, Any, ClassVar, Literal

from fastapi import Response
from pydantic import model_validator

from tradewind.model.errors import UsageError
from tradewind.model.queries import Query
from tradewind.model.states import RunState, RunType
from tradewind.model.timing import Interval
from tradewind.services import run_states, runs, searches
from tradewind.web.access import ALL_DAGS, Action, Resource, requires
from tradewind.web.api.inputs import Body, Fields, Instant, Mask, Name
from tradewind.web.api.listing import Listing, bounds, containing, one_of, patterns, same
from tradewind.web.api.routing import DAG, RUN, Call, route
from tradewind.web.api.views import run_view

_READ = requires(Action.READ, Resource.DAG_RUN)
_FOR_ASSETS = {RunType.DATASET_TRIGGERED, RunType.ASSET_TRIGGERED}

DATE_FILTERS = (
    *bounds("logical_date"),
    *bounds("execution_date", "logical_date"),
    *bounds("run_after"),
    *bounds("start_date", "started_at"),
    *bounds("end_date", "ended_at"),
    *bounds("duration", kind=float),
)
SORTS = same("dag_id", "run_id", "state", "logical_date", "run_after", "duration") | {
    "dag_run_id": "run_id",
    "execution_date": "logical_date",
    "start_date": "started_at",
    "end_date": "ended_at",
    "data_interval_start": "interval_start",
    "data_interval_end": "interval_end",
}
_SORTS = SORTS | same("run_type", "queued_at") | {"id": "queued_at"}
_FILTERS = (*DATE_FILTERS, containing("conf_contains", "conf"))
_RUNS = Listing(
    *_FILTERS,
    *patterns("run_id"),
    *patterns("dag_id"),
    *patterns("partition_key"),
    one_of("state", kind=RunState),
    one_of("run_type", kind=RunType, read=lambda sent: {*sent, *(_FOR_ASSETS if _FOR_ASSETS & {*sent} else ())}),
    sorts=_SORTS,
    default_order=["id"],
)
_BATCH = Listing(
    *_FILTERS, one_of("dag_ids", "dag_id"), one_of("states", "state", RunState), sorts=_SORTS, default_order=["id"]
)


@route("GET", DAG + "/dagRuns", _READ)
def get_dag_runs(call: Call, dag_id: str, query: Annotated[Query, _RUNS.in_query()], fields: Fields) -> Response:
    """List the runs of a DAG, or with ~ of all."""
    if dag_id != ALL_DAGS:
        searches.stored_dag(call.installation, dag_id)
    found = searches.find_runs(call.installation, call.narrowed(query, Resource.DAG_RUN, dag_id))
    return call.reply_with("dag_runs", found, lambda info: fields(run_view(call, info)))


@route("POST", DAG + "/dagRuns/list", _READ)
def get_dag_runs_batch(call: Call, dag_id: str, query: Annotated[Query, _BATCH.in_body("RunSearch")]) -> Response:
    """List runs, with the filters in the body."""
    found = searches.find_runs(call.installation, call.narrowed(query, Resource.DAG_RUN, dag_id))
    return call.reply_with("dag_runs", found, lambda info: run_view(call, info))


@route("GET", RUN, _READ)
def get_dag_run(call: Call, dag_id: str, dag_run_id: str, fields: Fields) -> Response:
    """Get a run."""
    return call.reply(fields(run_view(call, searches.stored_run(call.installation, dag_id, dag_run_id))))


class Trigger(Body):
    lacking: ClassVar = {"note": ("",), "run_after": (), "partition_key": ()}

    dag_run_id: Name | None = None
    logical_date: Instant | None = None
    execution_date: Instant | None = None
    data_interval_start: Instant | None = None
    data_interval_end: Instant | None = None
    conf: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _check_dates(self) -> "Trigger":
        if self.logical_date and self.execution_date and self.logical_date != self.execution_date:
            raise ValueError("logical_date and execution_date are the same thing. Give one")
        start, end = self.data_interval_start, self.data_interval_end
        if (start is None) != (end is None) or (start and end and start > end):
            raise ValueError("give both data_interval_start and data_interval_end, in that order, or neither")
        return self


@route("POST", DAG + "/dagRuns", requires(Action.CREATE, Resource.DAG_RUN))
def trigger_dag_run(call: Call, dag_id: str, body: Trigger) -> Response:
    """Trigger a run."""
    start, end = body.data_interval_start, body.data_interval_end
    run = runs.trigger(
        call.installation,
        searches.runnable_dag(call.installation, dag_id),
        logical_date=body.logical_date or body.execution_date,
        run_id=body.dag_run_id or None,
        conf=body.conf,
        whole_seconds=False,
        interval=Interval(start, end) if start and end else None,
    )
    call.viewer.note(run_id=run.run_id)
    # As it was made: a scheduler may have finished it by now.
    info = searches.stored_run(call.installation, dag_id, run.run_id)._replace(run=run)
    return call.reply(run_view(call, info))


class RunPatch(Body):
    lacking: ClassVar = {"note": ()}

    state: Literal["queued", "success", "failed"] | None = None


@route("PATCH", RUN, requires(Action.EDIT, Resource.DAG_RUN))
def set_dag_run_state(call: Call, dag_id: str, dag_run_id: str, body: RunPatch, mask: Mask) -> Response:
    """Set a run's state, and those of its tasks to match."""
    if not (state := body.changes(mask).get("state")):
        raise UsageError("Give a state: queued, success or failed.")
    call.viewer.note(state=state)
    searches.stored_run(call.installation, dag_id, dag_run_id)
    run_states.set_run_state(call.installation, dag_id, dag_run_id, RunState(state))
    return call.reply(run_view(call, searches.stored_run(call.installation, dag_id, dag_run_id)))


@route("DELETE", RUN, requires(Action.DELETE, Resource.DAG_RUN), status=204)
def delete_dag_run(call: Call, dag_id: str, dag_run_id: str) -> Response:
    """Delete a run that is not in progress."""
    run_states.delete_run(call.installation, dag_id, dag_run_id)
    return call.reply()
