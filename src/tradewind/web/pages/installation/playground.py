"""The schedule playground: a cron string in words and in dates."""

from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response

from tradewind.model.errors import TradewindError
from tradewind.model.states import Dialect
from tradewind.services.explain import explain_expression
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.installation.common import Search
from tradewind.web.pages.rendering import render

router = APIRouter()

_RUNS_SHOWN = 10
_EXAMPLES = ("0 9 * * 1-5", "*/15 * * * *", "30 2 * * 0", "0 0 L * *", "0 6 * * 1#1", "@monthly")
_DIALECTS = ((Dialect.NATIVE, "Tradewind"), (Dialect.AIRFLOW_2, "Airflow 1 and 2"), (Dialect.AIRFLOW_3, "Airflow 3"))


@cache
def _zone_names() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))]


@router.get("/playground")
def playground(
    request: Request,
    viewer: Annotated[Viewer, requires(Action.READ, Resource.WEBSITE)],
    cron: Search = "",
    zone: Search = "",
    after: Search = "",
    dialect: Dialect = Dialect.NATIVE,
) -> Response:
    default_zone = viewer.installation.settings.default_timezone
    explanation, error = None, ""
    try:
        explanation = explain_expression(
            cron.strip() or _EXAMPLES[0], zone.strip() or default_zone, dialect, after or None, _RUNS_SHOWN
        )
    except TradewindError as refusal:
        error = str(refusal)
    typed = {"cron": cron, "zone": zone, "after": after, "dialect": dialect}
    choices = {"examples": _EXAMPLES, "dialects": _DIALECTS, "zones": _zone_names(), "default_zone": default_zone}
    return render(
        request, viewer, "installation/playground.html", 200, explanation=explanation, error=error, **typed, **choices
    )
