"""Connections."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from tradewind.model import connection_forms
from tradewind.model.secrets import ConnectionRecord
from tradewind.services import connections, secret_edits
from tradewind.web.access import Action, Resource, Viewer, requires, url_of
from tradewind.web.pages.installation.common import Lines, PageNumber, Search, Text, one_page, sheet, submit, touched
from tradewind.web.pages.rendering import done, render

router = APIRouter(prefix="/connections")

Reader = Annotated[Viewer, requires(Action.READ, Resource.CONNECTION)]
Creator = Annotated[Viewer, requires(Action.CREATE, Resource.CONNECTION)]
Editor = Annotated[Viewer, requires(Action.EDIT, Resource.CONNECTION)]
Deleter = Annotated[Viewer, requires(Action.DELETE, Resource.CONNECTION)]


def _fields(
    conn_type: Text = "",
    description: Text = "",
    host: Text = "",
    port: Text = "",
    database: Text = "",
    login: Text = "",
    password: Text = "",
    extra: Lines = "",
) -> dict[str, str]:
    named = {"conn_type": conn_type.strip(), "description": description, "host": host.strip(), "port": port}
    named |= {"schema": database, "login": login, "password": password, "extra": extra}
    return {name: value for name, value in named.items() if value}


Fields = Annotated[dict[str, str], Depends(_fields)]


def _shown(viewer: Viewer, conn_id: str) -> ConnectionRecord:
    return connections.masked(viewer.installation, secret_edits.stored_connection(viewer.installation, conn_id))


@router.get("")
def list_connections(request: Request, viewer: Reader, q: Search = "", page: PageNumber = 1) -> Response:
    def text_of(each: ConnectionRecord) -> str:
        return " ".join(filter(None, [each.conn_id, each.conn_type, each.host, each.description]))

    found = one_page(connections.stored_connections(viewer.installation), page, q, text_of)
    found["rows"] = [connections.masked(viewer.installation, each) for each in found["rows"]]
    return render(request, viewer, "installation/connections.html", **found)


@router.get("/new")
def new_connection_form(request: Request, viewer: Creator) -> Response:
    return sheet(request, viewer, "connection.html", conn_id="", fields={}, is_new=True)


@router.post("/new")
def create_connection(request: Request, viewer: Creator, fields: Fields, conn_id: Text = "") -> Response:
    viewer.note(conn_id=conn_id)

    def create() -> str:
        connections.add_connection(viewer.installation, connection_forms.from_fields(conn_id.strip(), fields))
        return f"Added {conn_id}."

    return submit(
        request, viewer, create, "/connections", "connection.html", conn_id=conn_id, fields=fields, is_new=True
    )


@router.get("/edit")
def connection_form(request: Request, viewer: Editor, conn_id: str) -> Response:
    viewer.check(Action.READ, Resource.CONNECTION)
    shown = _shown(viewer, conn_id)
    fields = {name: value for name, value in connection_forms.fields_of(shown).items() if value is not None}
    return sheet(request, viewer, "connection.html", conn_id=conn_id, fields=fields, is_new=False)


@router.post("/edit")
def edit_connection(request: Request, viewer: Editor, conn_id: str, fields: Fields) -> Response:
    viewer.note(conn_id=conn_id)

    def edit() -> str:
        typed = connection_forms.from_fields(conn_id, fields)
        secret_edits.change_connection(viewer.installation, conn_id, touched(typed, _shown(viewer, conn_id), "extra"))
        return f"Saved {conn_id}."

    return submit(
        request, viewer, edit, "/connections", "connection.html", conn_id=conn_id, fields=fields, is_new=False
    )


@router.post("/delete")
def delete_connection(request: Request, viewer: Deleter, conn_id: str) -> Response:
    viewer.note(conn_id=conn_id)
    connections.delete_connection(viewer.installation, conn_id)
    return done(request, viewer, f"Deleted {conn_id}.", url_of(request, "/connections"))
