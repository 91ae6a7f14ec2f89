"""XComs."""

import json
from functools import cache, partial
from typing import Annotated, Any

from fastapi import Response

from tradewind.model.errors import UsageError
from tradewind.model.queries import Query, equal
from tradewind.model.runs import NOT_MAPPED, TaskKey
from tradewind.services import searches, xcoms
from tradewind.services.lookup import KnownDag
from tradewind.services.xcoms import XComEntry
from tradewind.web.access import ALL_DAGS, Action, Resource, requires
from tradewind.web.api.inputs import Body, Index, Name
from tradewind.web.api.instances import Key
from tradewind.web.api.listing import Listing, bounds, exactly, patterns, same
from tradewind.web.api.routing import INSTANCE, V2, Call, Json, route
from tradewind.web.api.views import display_name

_READ = requires(Action.READ, Resource.XCOM)
_ALL = INSTANCE + "/xcomEntries"
_ONE = _ALL + "/{xcom_key:path}"
_XCOMS = Listing(
    exactly("xcom_key", "key"),
    exactly("map_index", kind=Index),
    exactly("map_index_filter", "map_index", Index),
    *patterns("xcom_key", "key"),
    *patterns("run_id"),
    *patterns("task_id"),
    *bounds("logical_date"),
    *bounds("run_after"),
    sorts=same("key", "dag_id", "run_id", "task_id", "map_index", "run_after") | {"timestamp": "written_at"},
    default_order=["dag_id", "task_id", "run_id", "map_index", "key"],
)


def _view(call: Call, entry: XComEntry, dag: KnownDag) -> Json:
    view = {name: getattr(entry, name) for name in ("key", "dag_id", "task_id", "map_index")}
    view["timestamp"] = entry.written_at
    if not call.is_v2:
        return view | {"execution_date": entry.logical_date or entry.run_after}
    return view | {
        "run_id": entry.run_id,
        "logical_date": entry.logical_date,
        "run_after": entry.run_after,
        "dag_display_name": display_name(dag.spec),
        "task_display_name": entry.task_id,
    }


@route("GET", _ALL, _READ)
def get_xcom_entries(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, query: Annotated[Query, _XCOMS.in_query()]
) -> Response:
    """List XComs, without their values. ~ stands for all DAGs, runs or tasks."""
    named = {"run_id": dag_run_id, "task_id": task_id}
    query = query.where(*(equal(field, value) for field, value in named.items() if value != ALL_DAGS))
    found = xcoms.find_xcoms(call.installation, call.narrowed(query, Resource.XCOM, dag_id))
    dag = cache(partial(searches.stored_dag, call.installation))
    return call.reply_with("xcom_entries", found, lambda entry: _view(call, entry, dag(entry.dag_id)))


def _with_value(call: Call, owner: TaskKey, key: str, *, as_text: bool = False) -> Response:
    entry, stored = xcoms.read_xcom(call.installation, owner, key)
    # Python's json writes NaN and the infinities, which are not JSON.
    value = str(json.loads(stored)) if as_text else json.loads(stored, parse_constant=str)
    return call.reply(_view(call, entry, searches.stored_dag(call.installation, owner.dag_id)) | {"value": value})


@route("GET", _ONE, _READ)
def get_xcom_entry(
    call: Call, owner: Key, xcom_key: str, stringify: bool | None = None, deserialize: bool = False
) -> Response:
    """Get an XCom, as it is stored."""
    settings = call.installation.settings
    if deserialize and settings.sources.find("core", "xcom_backend"):
        raise UsageError("deserialize is not implemented for an xcom_backend, whose code runs only in tasks.")
    return _with_value(call, owner, xcom_key, as_text=not call.is_v2 if stringify is None else stringify)


class XComChange(Body):
    value: Any
    map_index: Index = NOT_MAPPED


class NewXCom(XComChange):
    key: Name


@route("POST", _ALL, requires(Action.CREATE, Resource.XCOM), only=V2, status=201)
def create_xcom_entry(call: Call, dag_id: str, dag_run_id: str, task_id: str, body: NewXCom) -> Response:
    """Add an XCom."""
    owner = TaskKey(dag_id, dag_run_id, task_id, body.map_index)
    call.viewer.note(key=body.key)
    xcoms.write_xcom(call.installation, owner, body.key, json.dumps(body.value), is_new=True)
    return _with_value(call, owner, body.key)


@route("PATCH", _ONE, requires(Action.EDIT, Resource.XCOM), only=V2)
def update_xcom_entry(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, xcom_key: str, body: XComChange
) -> Response:
    """Change an XCom."""
    owner = TaskKey(dag_id, dag_run_id, task_id, body.map_index)
    xcoms.write_xcom(call.installation, owner, xcom_key, json.dumps(body.value), is_new=False)
    return _with_value(call, owner, xcom_key)


@route("DELETE", _ONE, requires(Action.DELETE, Resource.XCOM), only=V2, status=204)
def delete_xcom_entry(call: Call, owner: Key, xcom_key: str) -> Response:
    """Delete an XCom."""
    xcoms.delete_xcom(call.installation, owner, xcom_key)
    return call.reply()
