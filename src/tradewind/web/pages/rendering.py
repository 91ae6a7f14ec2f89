"""Turns a template into a response. Every template gets `viewer`, `url` (Links) and `clock` (Clock)."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from tradewind.model.waits import Subject
from tradewind.model.words import counted
from tradewind.web.access import Action, Resource, Viewer
from tradewind.web.pages.links import Links
from tradewind.web.pages.times import Clock, duration

_templates = Environment(
    loader=PackageLoader("tradewind.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"Action": Action, "Resource": Resource, "subject": Subject}
_templates.filters |= {
    "counted": counted,
    "duration": duration,
    "state_word": lambda state: str(state or "no status").replace("_", " "),
}


def render(request: Request, viewer: Viewer | None, template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    """With no viewer, the page has no navigation."""
    clock = Clock(request, viewer.installation.settings.default_timezone if viewer else "UTC")
    page = _templates.get_template(template).render(
        request=request, viewer=viewer, url=Links(request), clock=clock, **values
    )
    # Users' text may hold lone surrogates, as the name of a file does.
    return HTMLResponse(page.encode(errors="replace"), status, {"Cache-Control": "no-store"})


def done(request: Request, viewer: Viewer, message: str, onward: str, *, go: bool = False) -> HTMLResponse:
    """The answer to a `data-send` form. The message is shown in place, unless `go` leads to `onward` at once."""
    return render(request, viewer, "done.html", message=message, onward=onward, go=go)
