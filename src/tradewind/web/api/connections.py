"""Stored connections. Secrets are shown as stars."""

from typing import Annotated, ClassVar

from fastapi import Response
from msgspec.structs import asdict
from pydantic import Field

from tradewind.model.errors import UsageError
from tradewind.model.queries import Query
from tradewind.model.secrets import ConnectionRecord
from tradewind.services import connections, secret_edits
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.inputs import Body, Count, Mask
from tradewind.web.api.listing import Listing, patterns, same
from tradewind.web.api.routing import CREATED, Call, Json, route

_READ = requires(Action.READ, Resource.CONNECTION)
_ONE = "/connections/{connection_id}"
_CONNECTIONS = Listing(
    *patterns("connection_id"),
    sorts=same("connection_id", "conn_type", "description", "host", "port")
    | dict.fromkeys(["id", "conn_id"], "connection_id"),
)


class ConnectionPatch(Body):
    lacking: ClassVar = {"team_name": ()}

    connection_id: str | None = None
    conn_type: str | None = None
    description: str | None = None
    host: str | None = None
    login: str | None = None
    schema_: str | None = Field(None, alias="schema")
    port: Count | None = None
    password: str | None = None
    extra: str | None = None


class Connection(ConnectionPatch):
    connection_id: str
    conn_type: str


def _view(call: Call, record: ConnectionRecord) -> Json:
    view = asdict(connections.masked(call.installation, record))
    view = {"connection_id": view.pop("conn_id"), **view}
    if call.is_v2:
        return view | {"team_name": None}
    del view["password"]
    return view


@route("GET", "/connections", _READ)
def get_connections(call: Call, query: Annotated[Query, _CONNECTIONS.in_query()]) -> Response:
    """List connections."""
    found = query.over(_view(call, each) for each in connections.stored_connections(call.installation))
    return call.reply_with("connections", found, dict)


@route("GET", _ONE, _READ)
def get_connection(call: Call, connection_id: str) -> Response:
    """Get a connection."""
    return call.reply(_view(call, secret_edits.stored_connection(call.installation, connection_id)))


@route("POST", "/connections", requires(Action.CREATE, Resource.CONNECTION), status=CREATED)
def create_connection(call: Call, body: Connection) -> Response:
    """Add a connection."""
    fields = body.changes(())
    record = ConnectionRecord(conn_id=fields.pop("connection_id"), **fields)
    call.viewer.note(connection_id=record.conn_id)
    connections.add_connection(call.installation, record)
    return call.reply(_view(call, record))


@route("PATCH", _ONE, requires(Action.EDIT, Resource.CONNECTION))
def patch_connection(call: Call, connection_id: str, body: ConnectionPatch, mask: Mask) -> Response:
    """Change a connection. Stars that are sent back keep the secret that they stand for."""
    if body.connection_id not in (None, connection_id):
        raise UsageError("The connection_id in the body is not the one in the path. A connection cannot be renamed.")
    changes = {name: value for name, value in body.changes(mask).items() if name != "connection_id"}
    call.viewer.note(fields=sorted(changes))
    return call.reply(_view(call, secret_edits.change_connection(call.installation, connection_id, changes)))


@route("DELETE", _ONE, requires(Action.DELETE, Resource.CONNECTION), status=204)
def delete_connection(call: Call, connection_id: str) -> Response:
    """Delete a connection."""
    connections.delete_connection(call.installation, connection_id)
    return call.reply()
