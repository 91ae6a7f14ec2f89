"""Health, version, import errors and the audit log."""

import json
from typing import Annotated

from fastapi import APIRouter, Response

from tradewind.model.access import AuditEntry
from tradewind.model.errors import NotFoundError, UnavailableError
from tradewind.model.queries import Check, Condition, Found, Query, equal
from tradewind.services import health, import_errors, searches
from tradewind.version import __version__
from tradewind.web.access import Action, Resource, public, requires
from tradewind.web.api.inputs import Moment, split
from tradewind.web.api.listing import Filter, Listing, exactly, one_of, patterns, same
from tradewind.web.api.routing import V1, V2, Call, Json, route
from tradewind.web.api.views import BUNDLE, number_for

router = APIRouter()

_READ_ERRORS, _READ_AUDIT = requires(Action.READ, Resource.IMPORT_ERROR), requires(Action.READ, Resource.AUDIT_LOG)
_ERRORS = Listing(
    *patterns("filename"),
    exactly("filename"),
    sorts=same("import_error_id", "timestamp", "filename") | {"id": "import_error_id"},
)
_EVENTS = Listing(
    exactly("dag_id"),
    exactly("event"),
    exactly("owner", "username"),
    *patterns("dag_id"),
    *patterns("event"),
    *patterns("owner", "username"),
    Filter("before", Moment | None, "at", Check.BELOW),
    Filter("after", Moment | None, "at", Check.ABOVE),
    one_of("included_events", "event", read=split),
    one_of("excluded_events", "event", read=split)._replace(test=Check.NOT_AMONG),
    sorts=same("id", "dag_id", "event") | {"event_log_id": "id", "when": "at", "dttm": "at", "owner": "username"},
)


@route("GET", "/health", public(), only=V1)
@route("GET", "/monitor/health", public(), only=V2)
def get_health(call: Call) -> Response:
    """Say whether the database answers and a scheduler leads. The status code is 200 either way."""
    try:
        lease, database = health.leading_scheduler(call.installation), "healthy"
    except UnavailableError:
        lease, database = None, "unhealthy"
    status, heartbeat = "healthy" if lease else "unhealthy", lease and health.renewed_at(lease)
    # The scheduler is all three.
    parts = {
        name: {"status": status, f"latest_{name}_heartbeat": heartbeat}
        for name in ("scheduler", "triggerer", "dag_processor")
    }
    return call.reply({"metadatabase": {"status": database}, **parts})


router.add_api_route("/health", get_health, status_code=200, dependencies=[public()])


@route("GET", "/version", public())
def get_version(call: Call) -> Response:
    """Get the release of Airflow whose API this is. git_version names Tradewind's own."""
    return call.reply({"version": call.pick("2.11.2", "3.3.2"), "git_version": f"tradewind {__version__}"})


def _errors(call: Call) -> list[Json]:
    return [
        {
            "import_error_id": number_for(file.path),
            "timestamp": file.parsed_at,
            "filename": file.path,
            "stack_trace": file.error,
            **({"bundle_name": BUNDLE} if call.is_v2 else {}),
        }
        for file in import_errors.broken_files(call.installation, call.viewer.visible_dag_ids())
    ]


@route("GET", "/importErrors", _READ_ERRORS)
def get_import_errors(call: Call, query: Annotated[Query, _ERRORS.in_query()]) -> Response:
    """List the files that do not load."""
    return call.reply_with("import_errors", query.over(_errors(call)), dict)


@route("GET", "/importErrors/{import_error_id}", _READ_ERRORS)
def get_import_error(call: Call, import_error_id: int) -> Response:
    """Get an import error."""
    for view in _errors(call):
        if view["import_error_id"] == import_error_id:
            return call.reply(view)
    raise NotFoundError(f"There is no import error {import_error_id}.")


def _entry_view(call: Call, entry: AuditEntry) -> Json:
    facts = {"target": entry.target, "status": entry.status, "address": entry.address, "detail": entry.detail}
    return {
        "event_log_id": entry.id,
        "when": entry.at,
        "dag_id": entry.dag_id,
        "event": entry.event,
        "owner": entry.username,
        "extra": json.dumps(facts),
        **dict.fromkeys(["task_id", "run_id", "map_index", "try_number", call.pick("execution_date", "logical_date")]),
    }


def _entries(call: Call, query: Query) -> Found[AuditEntry]:
    if (visible := call.viewer.visible_dag_ids()) is not None:
        query = query.where(Condition("dag_id", Check.AMONG, {*visible, None}))
    return searches.find_audit_entries(call.installation, query)


@route("GET", "/eventLogs", _READ_AUDIT)
def get_event_logs(call: Call, query: Annotated[Query, _EVENTS.in_query()]) -> Response:
    """List the audit log."""
    return call.reply_with("event_logs", _entries(call, query), lambda entry: _entry_view(call, entry))


@route("GET", "/eventLogs/{event_log_id:index}", _READ_AUDIT)
def get_event_log(call: Call, event_log_id: int) -> Response:
    """Get an entry of the audit log."""
    for entry in _entries(call, Query((equal("id", event_log_id),))).rows:
        return call.reply(_entry_view(call, entry))
    raise NotFoundError(f"The audit log has no entry {event_log_id}.")
