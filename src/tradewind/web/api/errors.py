"""Errors in the shape that each version of the API gives them."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from tradewind.model.errors import ConflictError
from tradewind.web.access import url_of
from tradewind.web.api.routing import V1, V2, is_v2
from tradewind.worker.messages import storable

_MAX_MESSAGE_CHARACTERS = 5_000


def show_error(request: Request, status: int, message: str, error: Exception) -> Response:
    if isinstance(error, ConflictError):
        status = 409
    if message == HTTPStatus.NOT_FOUND.phrase:
        message = f"This endpoint is not implemented. See {url_of(request, V2 if is_v2(request) else V1)}/docs."
    message = storable(message, _MAX_MESSAGE_CHARACTERS)
    if not is_v2(request):
        problem = {"detail": message, "status": status, "title": HTTPStatus(status).phrase, "type": "about:blank"}
        return JSONResponse(problem, status, media_type="application/problem+json")
    if isinstance(error, RequestValidationError):
        # Without the value that was sent, which may be a password.
        faults = [{name: each[name] for name in ("type", "loc", "msg")} for each in error.errors()]
        return JSONResponse({"detail": faults}, 422)
    return JSONResponse({"detail": message}, status)
