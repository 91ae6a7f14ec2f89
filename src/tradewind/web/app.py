"""The web application."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from tradewind.config.web import WebSettings
from tradewind.model.errors import TradewindError
from tradewind.services.access.logins import Logins
from tradewind.services.access.rights import Rulebook
from tradewind.services.execution import Execution
from tradewind.services.installation import Installation
from tradewind.version import __version__
from tradewind.web import api, execution, pages, tokens
from tradewind.web.access import Site
from tradewind.web.errors import answer_error
from tradewind.web.guard import Guard
from tradewind.web.pages import login, old_links
from tradewind.web.pages.installation import router as installation_pages


def create_app(installation: Installation, settings: WebSettings | None = None) -> FastAPI:
    settings = settings or WebSettings.read(installation.settings)
    installation.is_server = True
    site = Site(installation, settings, Logins(installation), Rulebook(installation))
    # FastAPI's own docs need no login and load from a CDN, and its redirects trust the Host header.
    app = FastAPI(title="Tradewind", version=__version__, openapi_url=None, redirect_slashes=False)
    app.state.site = site
    app.state.execution = Execution(installation)
    app.add_middleware(Guard, site=site)
    for kind in (HTTPException, RequestValidationError, TradewindError, Exception):
        app.add_exception_handler(kind, answer_error)
    # First, as routes are tried in order and these are the busiest.
    app.include_router(execution.router, include_in_schema=False)
    app.include_router(tokens.router)
    app.include_router(api.router)
    for router in (login.router, pages.router, installation_pages, old_links.router):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")), name="static")
    return app
