"""What holds for every request, before and after its route."""

import ipaddress
import json
import logging
from urllib.parse import urlsplit

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tradewind.config.celery import EXECUTION_PATH
from tradewind.config.web import MAX_BODY_BYTES
from tradewind.model.errors import UnavailableError
from tradewind.services.access import audit
from tradewind.web.access import ALL_DAGS, SAFE_METHODS, Site, Viewer, address_of
from tradewind.web.errors import SAFETY_HEADERS, answer_error

_TOO_LARGE = f"The request is larger than {MAX_BODY_BYTES >> 20} MiB. Send less at once."

log = logging.getLogger(__name__)


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site
        self._base_url = urlsplit(site.settings.base_url.lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        self._place_under_prefix(scope)
        request = Request(scope)
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > getattr(request.state, "max_body_bytes", MAX_BODY_BYTES):
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SAFETY_HEADERS.items():
                    headers.setdefault(name, value)
                # A file that has an ETag is ours, and may be kept. All else is some user's data.
                headers.setdefault("Cache-Control", "no-cache" if "etag" in headers else "no-store")
                await self._audit(request, message["status"])
            await send(message)

        try:
            self._check(request)
        except HTTPException as refusal:
            await answer_error(request, refusal)(scope, receive, send_guarded)
            return
        try:
            await self._app(scope, receive_within_limit, send_guarded)
        except Exception:
            await self._audit(request, 500)
            raise

    def _place_under_prefix(self, scope: Scope) -> None:
        """Some proxies pass the prefix on, and some take it off."""
        if prefix := self._site.settings.prefix:
            scope["root_path"] = prefix
            if scope["path"] == prefix:
                scope["path"], scope["raw_path"] = f"{prefix}/", f"{prefix}/".encode()
            elif not scope["path"].startswith(f"{prefix}/"):
                scope["path"], scope["raw_path"] = prefix + scope["path"], prefix.encode() + scope["raw_path"]

    def _check(self, request: Request) -> None:
        host = request.headers.get("Host", "").lower()
        if self._site.settings.is_loopback and not self._is_own_host(host):
            raise HTTPException(400, "This host name is not known here. To use it, put it in [webserver] base_url.")
        if request.method not in SAFE_METHODS and self._is_from_another_site(request, host):
            raise HTTPException(403, "A page of another site may not make changes here.")
        length = request.headers.get("Content-Length", "")
        # The workers' API takes more from whoever holds an attempt.
        is_for_workers = request.scope["path"].startswith(f"{self._site.settings.prefix}{EXECUTION_PATH}/")
        if length.isdecimal() and int(length) > MAX_BODY_BYTES and not is_for_workers:
            raise HTTPException(413, _TOO_LARGE)
        if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
            raise HTTPException(400, "An address cannot hold a NUL character.")

    def _is_own_host(self, host: str) -> bool:
        """Any site can point a name of its own at 127.0.0.1, and its pages could then read ours."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name != self._base_url.hostname and name.rpartition(".")[2] != "localhost":
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return True

    def _is_from_another_site(self, request: Request, host: str) -> bool:
        """This covers what a CSRF token cannot: the login itself, and basic auth that a browser remembers."""
        if relation := request.headers.get("Sec-Fetch-Site"):
            return relation not in ("same-origin", "none")
        origin = request.headers.get("Origin")
        return origin is not None and origin.lower().partition("://")[2] not in {host, self._base_url.netloc} - {""}

    async def _audit(self, request: Request, status: int) -> None:
        viewer: Viewer | None = getattr(request.state, "viewer", None)
        if viewer is None or viewer.notes is None:
            return
        notes, viewer.notes = viewer.notes, None
        dag_id = notes.pop("dag_id", None) or request.path_params.get("dag_id")
        entry = audit.entry(
            viewer.user.username,
            request.scope["route"].name.replace("_", " "),
            f"{request.method} {request.scope['path'].removeprefix(self._site.settings.prefix)}",
            dag_id=None if dag_id in (None, ALL_DAGS) else str(dag_id),
            status=status,
            address=address_of(request),
            detail=json.dumps(notes, ensure_ascii=False, default=str) if notes else "",
        )
        try:
            await run_in_threadpool(audit.record, self._site.installation, entry)
        except UnavailableError as error:
            # The answer stands: told of a failure, a client would do again what has been done.
            log.error("Left out of the audit log: %r. %s", entry, error)
