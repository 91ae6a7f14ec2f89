"""The rule that every route declares: `requires(action, resource)`, or `public()`.

    @router.post("/dags/{dag_id}/trigger")
    def trigger(dag_id: str, viewer: Annotated[Viewer, requires(Action.CREATE, Resource.DAG_RUN)]) -> Response: ...

    @router.get("/health", dependencies=[public()])

A `dag_id` in the path is checked. A route with none, or with Airflow's "~" for all DAGs, lets in whoever may do this
for any DAG. It must narrow its answer by `viewer.visible_dag_ids()`, or call `viewer.check()` with the DAG it finds.
"""

import base64
import hmac
from dataclasses import dataclass, field
from typing import Any

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tradewind.config.web import WebSettings
from tradewind.model.access import Action, Resource, User
from tradewind.services.access.logins import Logins
from tradewind.services.access.passwords import as_bytes
from tradewind.services.access.rights import Rights, Rulebook
from tradewind.services.installation import Installation

__all__ = ["Action", "Resource", "Viewer", "logged_in", "public", "requires", "site_of", "url_of"]

SESSION_COOKIE = "tradewind_session"
# A change that is made with the cookie must carry `viewer.csrf_token` in this header or this form field.
CSRF_HEADER, CSRF_FIELD = "X-CSRF-Token", "csrf_token"
SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
ALL_DAGS = "~"


@dataclass(frozen=True)
class Site:
    """What all requests share."""

    installation: Installation
    settings: WebSettings
    logins: Logins
    rulebook: Rulebook


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def url_of(request: Request, path: str) -> str:
    """A path of ours, such as "/dags", as a browser must ask for it."""
    return site_of(request).settings.prefix + path


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


class NotLoggedIn(HTTPException):
    def __init__(self, detail: str = "Log in, or send basic auth or a token from POST /auth/token.") -> None:
        # Not Basic, for which a browser would open a dialog and then send the password unasked.
        super().__init__(401, detail, {"WWW-Authenticate": "Bearer"})


@dataclass
class Viewer:
    """Who is asking. It is also at `request.state.viewer`."""

    site: Site
    user: User
    rights: Rights
    # Of the session or bearer token. None with basic auth.
    token: str | None
    # What the audit log will say of this request. None if it changes nothing.
    notes: dict[str, object] | None = field(default=None, init=False)

    @property
    def installation(self) -> Installation:
        return self.site.installation

    @property
    def max_page_size(self) -> int:
        return self.site.settings.max_page_size

    @property
    def csrf_token(self) -> str:
        return hmac.new(as_bytes(self.token), b"csrf", "sha256").hexdigest() if self.token else ""

    def may(self, action: Action, resource: Resource, dag_id: str | None = None) -> bool:
        return self.rights.may(action, resource, dag_id)

    def check(self, action: Action, resource: Resource, dag_id: str | None = None) -> None:
        """Refuse the request unless this is allowed."""
        if not self.may(action, resource, dag_id):
            where = f" for {dag_id}" if dag_id else ""
            raise HTTPException(403, f"Your roles do not give {action} on {resource}{where}. Ask an admin for it.")

    def visible_dag_ids(self, resource: Resource = Resource.DAG, action: Action = Action.READ) -> frozenset[str] | None:
        """None for all."""
        return self.rights.dag_ids(action, resource)

    def note(self, **facts: object) -> None:
        """Add to this change's audit entry, as `note(dag_id=..., paused=True)`. Names only, never a user's values."""
        if self.notes is not None:
            self.notes |= facts

    def changes_nothing(self) -> None:
        """Leave this request out of the audit log, as for a dry run."""
        self.notes = None

    def again(self) -> "Viewer | None":
        """With the rights of this moment, or None once the login has ended. A stream asks before it sends more."""
        logins = self.site.logins
        user = logins.user_of(self.token) if self.token else logins.current(self.user)
        return Viewer(self.site, user, self.site.rulebook.rights_of(user), self.token) if user else None


@dataclass(frozen=True)
class Rule:
    # None lets in any user.
    permission: tuple[Action, Resource] | None

    async def __call__(self, request: Request) -> Viewer:
        is_change = request.method not in SAFE_METHODS
        csrf_token = await sent_csrf_token(request) if is_change else None
        return await run_in_threadpool(self._admit, request, csrf_token)

    def _admit(self, request: Request, csrf_token: str | None) -> Viewer:
        viewer: Viewer = getattr(request.state, "viewer", None) or _identify(request, csrf_token)
        request.state.viewer = viewer
        if self.permission:
            dag_id = request.path_params.get("dag_id")
            viewer.check(*self.permission, None if dag_id == ALL_DAGS else dag_id)
        return viewer


async def open_to_all() -> None:
    pass


def requires(action: Action, resource: Resource) -> Any:
    return Depends(Rule((action, resource)))


def logged_in() -> Any:
    """For what is a user's own, whatever the roles."""
    return Depends(Rule(None))


async def checks_attempts_keys() -> None:
    pass


def for_attempts() -> Any:
    """For the workers' API, whose routes check the key of each attempt that a request names."""
    return Depends(checks_attempts_keys)


def public() -> Any:
    return Depends(open_to_all)


async def sent_csrf_token(request: Request) -> str:
    if CSRF_HEADER in request.headers:
        return request.headers[CSRF_HEADER]
    return str((await request.form()).get(CSRF_FIELD, ""))


def _identify(request: Request, csrf_token: str | None) -> Viewer:
    """`csrf_token` is None for a request that only reads."""
    site = site_of(request)
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    scheme, cookie = scheme.lower(), request.cookies.get(SESSION_COOKIE)
    # The cookie is first, as a proxy in front may ask for a basic auth of its own.
    user = site.logins.user_of(cookie) if cookie and scheme != "bearer" else None
    has_cookie, token = user is not None, cookie if user else None
    if scheme == "bearer":
        token = credentials.strip()
        if not (user := site.logins.user_of(token)):
            raise NotLoggedIn("The token is wrong or has expired. Get a new one from POST /auth/token.")
    elif scheme == "basic" and not user:
        user = site.logins.check_password(*_basic_credentials(credentials), address_of(request))
    if user is None:
        raise NotLoggedIn
    viewer = Viewer(site, user, site.rulebook.rights_of(user), token)
    if csrf_token is not None:
        if has_cookie and not hmac.compare_digest(as_bytes(csrf_token), viewer.csrf_token.encode()):
            raise HTTPException(403, "The request has no valid CSRF token. Reload the page and try again.")
        viewer.notes = {}
    return viewer


def _basic_credentials(encoded: str) -> tuple[str, str]:
    try:
        username, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        raise NotLoggedIn("Basic auth must be USER:PASSWORD, as UTF-8 in base64.") from None
    return username, password
