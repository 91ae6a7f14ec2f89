"""Turns what a route raises into an answer: JSON for the API, a page for a browser."""

import logging
from collections.abc import Mapping
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from tradewind.model.errors import LogStorageError, NotFoundError, TradewindError, UnavailableError
from tradewind.services.access.logins import TooManyLogins, WrongLogin
from tradewind.web import api, pages
from tradewind.web.access import site_of, url_of

SAFETY_HEADERS = {
    # Inline styles place bars and nodes. With nothing to be loaded from elsewhere, they can carry nothing away.
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
        "img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_FOR_PROGRAMS = ("/api/", "/auth/token", "/metrics", "/health", "/execution/")

log = logging.getLogger(__name__)


def answer_error(request: Request, error: Exception) -> Response:
    status, message, headers = _describe(error)
    path = request.scope["path"].removeprefix(site_of(request).settings.prefix)
    if path.startswith(_FOR_PROGRAMS) and not (status == 401 and _is_navigation(request)):
        response = api.show_error(request, status, message, error)
    elif status == 401 and request.method == "GET" and request.headers.get("Sec-Fetch-Mode", "navigate") == "navigate":
        query = request.scope["query_string"].decode("latin-1")
        back = quote(path) + (f"?{query}" if query else "")
        return RedirectResponse(
            url_of(request, "/login" + (f"?{urlencode({'next': back})}" if back != "/" else "")), 303
        )
    else:
        response = pages.show_error(request, status, message)
    # The answer to a fault of ours does not pass through the guard.
    response.headers.update({**SAFETY_HEADERS, **headers})
    return response


def _is_navigation(request: Request) -> bool:
    return request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"


def _describe(error: Exception) -> tuple[int, str, Mapping[str, str]]:
    match error:
        case HTTPException():
            return error.status_code, error.detail, error.headers or {}
        case RequestValidationError():
            # Without the value that was sent, which may be a password.
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            return 400, "; ".join(faults), {}
        case TooManyLogins():
            return 429, str(error), {"Retry-After": str(error.wait_seconds)}
        case WrongLogin():
            return 401, str(error), {"WWW-Authenticate": "Bearer"}
        case NotFoundError():
            return 404, str(error), {}
        case LogStorageError():
            # The cause names the storage, which is not for every user.
            log.error("%s", error)
            return 503, "The storage of logs cannot be reached just now. The web server's log has the cause.", {}
        case UnavailableError():
            return 503, "The database cannot be used just now. Try again shortly.", {}
        case TradewindError():
            return 400, str(error), {}
    return 500, "Tradewind failed to answer. The web server's log has the cause.", {}
