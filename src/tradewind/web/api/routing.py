"""How a handler is put under one version of the API or both, and what it is told of the request."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.dependencies.models import Dependant
from starlette.convertors import IntegerConvertor, register_url_convertor

from tradewind.model.errors import UsageError, did_you_mean
from tradewind.model.queries import Found, Query
from tradewind.services.installation import Installation
from tradewind.web.access import ALL_DAGS, Resource, Viewer, site_of

V1, V2 = "/api/v1", "/api/v2"
ROUTERS = {V1: APIRouter(prefix=V1), V2: APIRouter(prefix=V2)}

DAG = "/dags/{dag_id}"
RUN = DAG + "/dagRuns/{dag_run_id}"
INSTANCE = RUN + "/taskInstances/{task_id}"
MAPPED = INSTANCE + "/{map_index:index}"

Json = dict[str, Any]
T = TypeVar("T")
HandlerT = TypeVar("HandlerT", bound=Callable[..., Response])


class _Index(IntegerConvertor):
    regex = "-?[0-9]{1,9}"


register_url_convertor("index", _Index())


def is_v2(request: Request) -> bool:
    return not request.scope["path"].removeprefix(site_of(request).settings.prefix).startswith(V1)


@dataclass(frozen=True)
class _Call:
    request: Request
    is_v2: bool

    @property
    def viewer(self) -> Viewer:
        viewer: Viewer = self.request.state.viewer
        return viewer

    @property
    def installation(self) -> Installation:
        return site_of(self.request).installation

    def pick(self, v1: T, v2: T) -> T:
        return v2 if self.is_v2 else v1

    def narrowed(self, query: Query, resource: Resource, dag_id: str) -> Query:
        """To that DAG, or with "~" to all that the viewer may see."""
        return query.within(self.viewer.visible_dag_ids(resource) if dag_id == ALL_DAGS else [dag_id])

    def stamp(self, moment: datetime) -> str:
        return moment.isoformat().replace("+00:00", "Z") if self.is_v2 else moment.isoformat()

    def reply(self, content: object = None) -> Response:
        status = self.request.scope["route"].status_code
        if status == 204:
            return Response(status_code=status)
        return Response(json.dumps(content, default=self.stamp), status, media_type="application/json")

    def reply_with(self, name: str, found: Found[T], view: Callable[[T], object]) -> Response:
        return self.reply({name: [view(row) for row in found.rows], "total_entries": found.total})


async def _call(request: Request) -> _Call:
    return _Call(request, is_v2(request))


Call = Annotated[_Call, Depends(_call)]


def _query_names(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for each in dependant.dependencies:
        yield from _query_names(each)


async def _refuse_unknown_parameters(request: Request) -> None:
    """A filter that was passed over would give a wrong answer that looks right."""
    known = set(_query_names(request.scope["route"].dependant))
    for name in request.query_params:
        if name not in known:
            hint = did_you_mean(name[:100], known) or f" This endpoint takes: {', '.join(sorted(known)) or 'none'}."
            raise UsageError(f"The parameter {name[:100]!r} is not implemented.{hint}")


def route(
    method: str, path: str, rule: Any, *, only: str | None = None, status: int | Mapping[str, int] = 200
) -> Callable[[HandlerT], HandlerT]:
    def add(handler: HandlerT) -> HandlerT:
        for version in [only] if only else ROUTERS:
            ROUTERS[version].add_api_route(
                path,
                handler,
                methods=[method],
                status_code=status if isinstance(status, int) else status[version],
                dependencies=[rule, Depends(_refuse_unknown_parameters)],
                tags=[handler.__module__.rpartition(".")[2]],
            )
        return handler

    return add


CREATED = {V1: 200, V2: 201}
