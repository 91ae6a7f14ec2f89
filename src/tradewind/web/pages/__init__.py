"""The pages."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

router = APIRouter()


def show_error(request: Request, status: int, message: str) -> Response:
    return PlainTextResponse(message, status)
