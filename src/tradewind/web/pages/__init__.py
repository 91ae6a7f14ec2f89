"""The pages."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from tradewind.web.pages import calendar, dag_actions, dag_list, dag_texts, events, grid, repairs, run_drawings, tasks
from tradewind.web.pages.rendering import render

router = APIRouter()
for _part in (dag_list, grid, run_drawings, calendar, dag_texts, tasks, dag_actions, repairs, events):
    router.include_router(_part.router)


def show_error(request: Request, status: int, message: str) -> Response:
    viewer = getattr(request.state, "viewer", None)
    title = HTTPStatus(status).phrase
    if status == HTTPStatus.NOT_FOUND and message == title:
        message = "There is no page at this address."
    return render(request, viewer, "error.html", status, title=title, message=message)
