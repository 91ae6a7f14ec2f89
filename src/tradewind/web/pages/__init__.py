"""The pages."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from tradewind.web.pages.rendering import render

router = APIRouter()


def show_error(request: Request, status: int, message: str) -> Response:
    viewer = getattr(request.state, "viewer", None)
    return render(request, viewer, "error.html", status, title=HTTPStatus(status).phrase, message=message)
