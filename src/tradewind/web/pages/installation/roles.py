"""Roles."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response

from tradewind.model.access import Permission, Role
from tradewind.model.errors import TradewindError
from tradewind.services.access import roles, users
from tradewind.services.access.rights import BUILT_IN_ROLES, ONE_DAG, RUNS_OF_ONE_DAG
from tradewind.web.access import Action, Resource, Viewer, requires, url_of
from tradewind.web.pages.installation.common import Lines, Text, sheet, submit
from tradewind.web.pages.rendering import done, render

router = APIRouter(prefix="/users/roles")

Reader = Annotated[Viewer, requires(Action.READ, Resource.ROLE)]
Creator = Annotated[Viewer, requires(Action.CREATE, Resource.ROLE)]
Editor = Annotated[Viewer, requires(Action.EDIT, Resource.ROLE)]
Deleter = Annotated[Viewer, requires(Action.DELETE, Resource.ROLE)]

_SUMMARIES = {
    "Admin": "Everything, with users, roles and the audit log.",
    "Op": "As User, and backfills, pools, variables and connections.",
    "User": "As Viewer, and pauses, triggers, clears and marks.",
    "Viewer": "Reads every DAG, with its runs and logs.",
    "Public": "Nothing.",
}


def _role(
    grant: Annotated[list[str], Form(default_factory=list)], name: Text = "", reads: Lines = "", edits: Lines = ""
) -> Role:
    """Each `grant` is an action, a space and a resource."""
    granted: set[Permission] = set()
    for action, _, resource in (text.partition(" ") for text in grant):
        granted |= roles.permissions_named([action], [resource])
    for actions, dag_ids in (([Action.READ], reads), ([Action.READ, Action.EDIT], edits)):
        granted |= roles.permissions_named(actions, [ONE_DAG + each for each in dag_ids.replace(",", " ").split()])
    return Role(name.strip(), frozenset(granted))


Typed = Annotated[Role, Depends(_role)]


def _form(role: Role, *, is_new: bool) -> dict[str, Any]:
    granted = roles.actions_by_resource(role)
    of_dags = [name for name in granted if name.startswith((ONE_DAG, RUNS_OF_ONE_DAG))]
    return {
        "role": role,
        "granted": granted,
        "resources": [*Resource, *of_dags],
        "actions": list(Action),
        "is_new": is_new,
        "is_built_in": not is_new and role.name in BUILT_IN_ROLES,
    }


def _note(viewer: Viewer, role: Role) -> None:
    viewer.note(role=role.name, permissions=roles.actions_by_resource(role))


@router.get("")
def list_roles(request: Request, viewer: Reader) -> Response:
    everyone, visible = users.list_users(viewer.installation), viewer.visible_dag_ids()
    named = roles.dags_granting(viewer.installation)
    found = {role.name: role for role in roles.list_roles(viewer.installation)}
    rows = [
        {
            "name": name,
            "role": found.get(name),
            "summary": _SUMMARIES.get(name),
            "users": sum(name in user.roles for user in everyone),
            "dag_ids": [dag_id for dag_id in named.get(name, ()) if visible is None or dag_id in visible],
        }
        for name in dict.fromkeys([*found, *named])
    ]
    return render(request, viewer, "installation/roles.html", rows=rows)


@router.get("/new")
def new_role_form(request: Request, viewer: Creator, name: str = "") -> Response:
    return sheet(request, viewer, "role.html", **_form(Role(name), is_new=True))


@router.post("/new")
def create_role(request: Request, viewer: Creator, role: Typed) -> Response:
    _note(viewer, role)

    def create() -> str:
        if not roles.create_roles(viewer.installation, [role]):
            raise TradewindError(f"There is a role {role.name} already. Edit that one, or give another name.")
        return f"Added {role.name}."

    return submit(request, viewer, create, "/users/roles", "role.html", **_form(role, is_new=True))


@router.get("/edit")
def role_form(request: Request, viewer: Reader, name: str) -> Response:
    return sheet(request, viewer, "role.html", **_form(roles.find_role(viewer.installation, name), is_new=False))


@router.post("/edit")
def edit_role(request: Request, viewer: Editor, role: Typed) -> Response:
    _note(viewer, role)

    def edit() -> str:
        roles.replace_role(viewer.installation, role)
        return f"Saved {role.name}."

    return submit(request, viewer, edit, "/users/roles", "role.html", **_form(role, is_new=False))


@router.post("/delete")
def delete_role(request: Request, viewer: Deleter, name: str) -> Response:
    viewer.note(role=name)
    roles.delete_roles(viewer.installation, [name])
    return done(request, viewer, f"Deleted {name}.", url_of(request, "/users/roles"))
