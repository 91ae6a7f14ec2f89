"""Paging, ordering and filters, declared once for a list's query string and its batch body."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple

from fastapi import Depends
from fastapi import Query as InQuery
from pydantic import Field, create_model

from tradewind.model.errors import UsageError
from tradewind.model.queries import COMPARISONS, Check, Condition, Query, Sort
from tradewind.web.access import ALL_DAGS
from tradewind.web.api.inputs import Body, Count, Moment, Name
from tradewind.web.api.routing import Call

_MAX_VALUES = 1_000
_MAX_PATTERNS = 50


class Filter(NamedTuple):
    name: str
    kind: Any
    field: str
    test: Check
    # Turns what was sent into the condition's value. None from it is no condition.
    read: Callable[[Any], Any] = lambda value: value
    is_list: bool = False


def one_of(name: str, field: str | None = None, kind: Any = Name, read: Callable[[Any], Any] = list) -> Filter:
    values = Annotated[list[kind] | None, Field(max_length=_MAX_VALUES)]
    return Filter(name, values, field or name, Check.AMONG, lambda sent: read(sent) if sent else None, is_list=True)


def exactly(name: str, field: str | None = None, kind: Any = Name) -> Filter:
    return Filter(name, kind | None, field or name, Check.AMONG, lambda value: [value])


def bounds(name: str, field: str | None = None, kind: Any = Moment) -> list[Filter]:
    return [Filter(f"{name}_{test}", kind | None, field or name, test) for test in COMPARISONS]


def _alternatives(text: str) -> list[str]:
    parts = [] if text == ALL_DAGS else [part.strip() for part in text.split("|") if part.strip()]
    if len(parts) > _MAX_PATTERNS:
        raise UsageError(f"A pattern has at most {_MAX_PATTERNS} alternatives.")
    return parts


def containing(name: str, field: str) -> Filter:
    return Filter(
        name, Name | None, field, Check.LIKE, lambda text: [f"%{each}%" for each in _alternatives(text)] or None
    )


def patterns(name: str, field: str | None = None) -> list[Filter]:
    prefix = Filter(
        f"{name}_prefix_pattern",
        Name | None,
        field or name,
        Check.STARTS_WITH,
        lambda text: _alternatives(text) or None,
    )
    return [containing(f"{name}_pattern", field or name), prefix]


class Listing:
    def __init__(self, *filters: Filter, sorts: Mapping[str, str], default_order: Iterable[str] = ()) -> None:
        """`sorts` gives the field behind each name that `order_by` takes."""
        self._filters, self._sorts, self._default_order = filters, sorts, list(default_order)

    def in_query(self) -> Any:
        """A dependency that gives a `Query`."""

        async def read(call: Call, **sent: Any) -> Query:
            return self._query(call, sent, sent["order_by"], sent["limit"], sent["offset"])

        order = Annotated[list[str] | None, InQuery(description=f"{', '.join(self._sorts)}; a leading - reverses")]
        kinds = {"limit": Count | None, "offset": Count | None, "order_by": order} | {
            each.name: Annotated[each.kind, InQuery()] if each.is_list else each.kind for each in self._filters
        }
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters = [inspect.Parameter(name, keyword, annotation=kind, default=None) for name, kind in kinds.items()]
        signature = inspect.Signature([inspect.Parameter("call", keyword, annotation=Call), *parameters])
        read.__dict__["__signature__"] = signature
        return Depends(read)

    def in_body(self, title: str) -> Any:
        """The same for a batch request."""
        kinds = {"page_limit": Count | None, "page_offset": Count | None, "order_by": str | None}
        fields: dict[str, Any] = {
            name: (kind, None) for name, kind in (kinds | {each.name: each.kind for each in self._filters}).items()
        }

        async def read(call: Call, body: Any) -> Query:
            call.viewer.changes_nothing()
            order = [body.order_by] if body.order_by else None
            return self._query(call, dict(body), order, body.page_limit, body.page_offset, default_limit=100)

        read.__annotations__["body"] = create_model(title, __base__=Body, **fields)
        return Depends(read)

    def _query(
        self,
        call: Call,
        sent: Mapping[str, Any],
        order: list[str] | None,
        limit: int | None,
        offset: int | None,
        default_limit: int | None = None,
    ) -> Query:
        conditions = (
            Condition(each.field, each.test, value)
            for each in self._filters
            if sent[each.name] is not None and (value := each.read(sent[each.name])) is not None
        )
        if limit is None or (limit == 0 and not call.is_v2):
            limit = default_limit or call.pick(100, 50)
        sorts = dict.fromkeys(map(self._sort, order or self._default_order))
        return Query(tuple(conditions), tuple(sorts), min(limit, call.viewer.max_page_size), offset or 0)

    def _sort(self, text: str) -> Sort:
        name = text.removeprefix("-")
        if name not in self._sorts:
            raise UsageError(f"Ordering by {name[:100]!r} is not implemented. Use one of: {', '.join(self._sorts)}.")
        return Sort(self._sorts[name], descending=name != text)


def same(*names: str) -> dict[str, str]:
    return {name: name for name in names}
