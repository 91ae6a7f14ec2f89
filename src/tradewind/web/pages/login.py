"""Logging in and out, and a user's own password."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from tradewind.model.access import User
from tradewind.model.errors import TradewindError, UsageError
from tradewind.services.access import users
from tradewind.services.access.logins import TooManyLogins, WrongLogin
from tradewind.web.access import SESSION_COOKIE, Viewer, address_of, logged_in, public, site_of, url_of
from tradewind.web.pages.rendering import done, render

router = APIRouter()

Text = Annotated[str, Form()]

# To a browser, two slashes begin the name of another site, a backslash is a slash, and a tab is nothing.
_is_own_path = re.compile(r"/(?!/)[!-\[\]-~]*").fullmatch


@router.get("/login", dependencies=[public()])
@router.get("/login/", dependencies=[public()])
def login_form(request: Request, next: str = "/") -> Response:
    return _form(request, next)


@router.post("/login", dependencies=[public()])
def login(request: Request, username: Text = "", password: Text = "", next: Text = "/") -> Response:
    try:
        user = site_of(request).logins.check_password(username.strip(), password, address_of(request))
        return _with_session(request, user, RedirectResponse(url_of(request, next if _is_own_path(next) else "/"), 303))
    except WrongLogin as error:
        return _form(request, next, username, str(error), 401)
    except TooManyLogins as error:
        response = _form(request, next, username, str(error), 429)
        response.headers["Retry-After"] = str(error.wait_seconds)
        return response


@router.post("/logout")
def logout(request: Request, viewer: Annotated[Viewer, logged_in()]) -> Response:
    if viewer.token:
        viewer.site.logins.end_session(viewer.token)
    response = RedirectResponse(url_of(request, "/login"), 303)
    response.delete_cookie(SESSION_COOKIE, path=_cookie_path(request))
    return response


@router.get("/account")
def account(request: Request, viewer: Annotated[Viewer, logged_in()]) -> Response:
    return render(request, viewer, "account.html", error="")


@router.post("/account")
def change_own_password(
    request: Request, viewer: Annotated[Viewer, logged_in()], current: Text = "", password: Text = "", again: Text = ""
) -> Response:
    try:
        if password != again:
            raise UsageError("The two new passwords differ.")
        viewer.site.logins.check_password(viewer.user.username, current, address_of(request))
        user = users.set_password(viewer.installation, viewer.user.username, password)
    except TradewindError as error:
        problem = "The current password is wrong." if isinstance(error, WrongLogin) else str(error)
        return render(request, viewer, "account.html", 400, error=problem)
    # The page is left at once, as its CSRF token went with the old session.
    return _with_session(
        request, user, done(request, viewer, "Your password is changed.", url_of(request, "/"), go=True)
    )


def _form(request: Request, onward: str, username: str = "", error: str = "", status: int = 200) -> Response:
    is_new = users.first_password_file(site_of(request).installation).exists()
    return render(request, None, "login.html", status, onward=onward, username=username, error=error, is_new=is_new)


def _with_session(request: Request, user: User, response: Response) -> Response:
    site = site_of(request)
    lifetime = site.settings.session_lifetime
    response.set_cookie(
        SESSION_COOKIE,
        site.logins.begin_session(user, lifetime, "login", address_of(request)),
        max_age=int(lifetime.total_seconds()),
        path=_cookie_path(request),
        secure=request.scope["scheme"] == "https" or request.headers.get("Origin", "").startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response


def _cookie_path(request: Request) -> str:
    return url_of(request, "") or "/"
