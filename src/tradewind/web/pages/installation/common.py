"""What the lists and forms of these pages share."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar

from fastapi import Form, Query, Request, Response
from msgspec import Struct
from msgspec.structs import asdict
from pydantic import AfterValidator

from tradewind.model.errors import TradewindError, UnavailableError
from tradewind.web.access import Viewer, url_of
from tradewind.web.pages.rendering import done, render

T = TypeVar("T")

PER_PAGE = 50

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]
Search = Annotated[str, Query(max_length=250)]
Text = Annotated[str, Form()]
# A browser sends each line end as CR LF.
Lines = Annotated[str, Form(), AfterValidator(lambda text: text.replace("\r\n", "\n"))]


def one_page(rows: Iterable[T], page: int, search: str = "", text_of: Callable[[T], str] = str) -> dict[str, Any]:
    """The values that `list.html` needs."""
    kept = [row for row in rows if not search or search.strip().casefold() in text_of(row).casefold()]
    shown = kept[(page - 1) * PER_PAGE : page * PER_PAGE]
    return {"rows": shown, "total": len(kept), "page": page, "per_page": PER_PAGE, "search": search}


def touched(typed: Struct, shown: Struct, textarea: str) -> dict[str, Any]:
    """The fields that were changed. A textarea alters line ends and other inputs drop them, which is no change."""

    def left_alone(name: str) -> object:
        value = getattr(shown, name)
        return re.sub(r"\r\n?|\n", "\n" if name == textarea else "", value) if isinstance(value, str) else value

    return {name: value for name, value in asdict(typed).items() if value != left_alone(name)}


def sheet(request: Request, viewer: Viewer, template: str, error: str = "", **values: Any) -> Response:
    return render(request, viewer, f"installation/{template}", 400 if error else 200, error=error, **values)


def submit(
    request: Request, viewer: Viewer, change: Callable[[], str], onward: str, template: str, **values: Any
) -> Response:
    """Make a change, which says what it did. If it is refused, show the form again with the reason."""
    try:
        return done(request, viewer, change(), url_of(request, onward))
    except UnavailableError:
        raise
    except TradewindError as error:
        return sheet(request, viewer, template, str(error), **values)
