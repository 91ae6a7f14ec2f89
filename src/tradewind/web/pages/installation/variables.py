"""Variables."""

from typing import Annotated

from fastapi import APIRouter, Request, Response

from tradewind.model.secrets import VariableRecord
from tradewind.services import secret_edits, variables
from tradewind.web.access import Action, Resource, Viewer, requires, url_of
from tradewind.web.pages.installation.common import Lines, PageNumber, Search, Text, one_page, sheet, submit, touched
from tradewind.web.pages.rendering import done, render

router = APIRouter(prefix="/variables")

Reader = Annotated[Viewer, requires(Action.READ, Resource.VARIABLE)]
Creator = Annotated[Viewer, requires(Action.CREATE, Resource.VARIABLE)]
Editor = Annotated[Viewer, requires(Action.EDIT, Resource.VARIABLE)]
Deleter = Annotated[Viewer, requires(Action.DELETE, Resource.VARIABLE)]


def _shown(viewer: Viewer, key: str) -> VariableRecord:
    return secret_edits.masked_variable(viewer.installation, secret_edits.stored_variable(viewer.installation, key))


@router.get("")
def list_variables(request: Request, viewer: Reader, q: Search = "", page: PageNumber = 1) -> Response:
    installation = viewer.installation
    found = one_page(
        variables.stored_variables(installation), page, q, lambda each: f"{each.key} {each.description or ''}"
    )
    found["rows"] = [secret_edits.masked_variable(installation, each) for each in found["rows"]]
    return render(request, viewer, "installation/variables.html", **found)


@router.get("/new")
def new_variable_form(request: Request, viewer: Creator) -> Response:
    return sheet(request, viewer, "variable.html", variable=VariableRecord("", ""), is_new=True)


@router.post("/new")
def create_variable(
    request: Request, viewer: Creator, key: Text = "", value: Lines = "", description: Lines = ""
) -> Response:
    typed = VariableRecord(key.strip(), value, description or None)
    viewer.note(key=typed.key)

    def create() -> str:
        secret_edits.add_variable(viewer.installation, typed, may_replace=False)
        return f"Added {typed.key}."

    return submit(request, viewer, create, "/variables", "variable.html", variable=typed, is_new=True)


@router.get("/edit")
def variable_form(request: Request, viewer: Editor, key: str) -> Response:
    viewer.check(Action.READ, Resource.VARIABLE)
    return sheet(request, viewer, "variable.html", variable=_shown(viewer, key), is_new=False)


@router.post("/edit")
def edit_variable(request: Request, viewer: Editor, key: str, value: Lines = "", description: Lines = "") -> Response:
    typed = VariableRecord(key, value, description or None)
    viewer.note(key=key)

    def edit() -> str:
        secret_edits.change_variable(viewer.installation, key, touched(typed, _shown(viewer, key), "value"))
        return f"Saved {key}."

    return submit(request, viewer, edit, "/variables", "variable.html", variable=typed, is_new=False)


@router.post("/delete")
def delete_variable(request: Request, viewer: Deleter, key: str) -> Response:
    viewer.note(key=key)
    if not variables.delete_variable(viewer.installation, key):
        raise variables.unknown_variable(viewer.installation, key)
    return done(request, viewer, f"Deleted {key}.", url_of(request, "/variables"))
