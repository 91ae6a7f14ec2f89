"""Users."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response

from tradewind.model.access import User
from tradewind.model.errors import TradewindError
from tradewind.services.access import roles, users
from tradewind.web.access import Action, Resource, Viewer, requires, url_of
from tradewind.web.pages.installation.common import PageNumber, Search, Text, one_page, sheet, submit
from tradewind.web.pages.rendering import done, render

router = APIRouter(prefix="/users")

Reader = Annotated[Viewer, requires(Action.READ, Resource.USER)]
Creator = Annotated[Viewer, requires(Action.CREATE, Resource.USER)]
Editor = Annotated[Viewer, requires(Action.EDIT, Resource.USER)]
Deleter = Annotated[Viewer, requires(Action.DELETE, Resource.USER)]


def _profile(
    role: Annotated[list[str], Form(default_factory=list)],
    username: Text = "",
    email: Text = "",
    firstname: Text = "",
    lastname: Text = "",
) -> users.Profile:
    return users.Profile(username.strip(), tuple(role), email.strip(), firstname.strip(), lastname.strip())


Typed = Annotated[users.Profile, Depends(_profile)]


def _form(viewer: Viewer, profile: users.Profile, *, is_new: bool) -> dict[str, Any]:
    names = [role.name for role in roles.list_roles(viewer.installation)]
    choices = dict.fromkeys([*names, *roles.dags_granting(viewer.installation)])
    return {"profile": profile, "role_names": list(choices), "is_new": is_new}


@router.get("")
def list_users(request: Request, viewer: Reader, q: Search = "", page: PageNumber = 1) -> Response:
    def text_of(user: User) -> str:
        return " ".join([user.username, user.first_name, user.last_name, user.email, *user.roles])

    found = one_page(users.list_users(viewer.installation), page, q, text_of)
    return render(request, viewer, "installation/users.html", **found)


@router.get("/new")
def new_user_form(request: Request, viewer: Creator) -> Response:
    return sheet(request, viewer, "user.html", **_form(viewer, users.Profile("", ("Viewer",)), is_new=True))


@router.post("/new")
def create_user(request: Request, viewer: Creator, profile: Typed, password: Text = "") -> Response:
    viewer.note(user=profile.username, roles=profile.roles)

    def create() -> str:
        if not users.create_user(viewer.installation, profile, password):
            raise TradewindError(f"There is a user {profile.username} already. Give another name.")
        return f"Added {profile.username}."

    return submit(request, viewer, create, "/users", "user.html", **_form(viewer, profile, is_new=True))


@router.get("/edit")
def user_form(request: Request, viewer: Editor, username: str) -> Response:
    profile = users.profile_of(users.find_user(viewer.installation, username))
    return sheet(request, viewer, "user.html", **_form(viewer, profile, is_new=False))


@router.post("/edit")
def edit_user(request: Request, viewer: Editor, profile: Typed, password: Text = "") -> Response:
    viewer.note(user=profile.username, roles=profile.roles, sets_password=bool(password))

    def edit() -> str:
        users.update_user(viewer.installation, profile, password or None, by=viewer.user)
        return f"Saved {profile.username}."

    return submit(request, viewer, edit, "/users", "user.html", **_form(viewer, profile, is_new=False))


@router.post("/delete")
def delete_user(request: Request, viewer: Deleter, username: str) -> Response:
    viewer.note(user=username)
    users.delete_user(viewer.installation, username, by=viewer.user)
    return done(request, viewer, f"Deleted {username}.", url_of(request, "/users"))
