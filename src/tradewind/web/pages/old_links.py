"""Airflow's addresses, which live on in bookmarks, mails and chat messages."""

import re
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from tradewind.model.queries import Query, equal
from tradewind.services.dates import parse_instant
from tradewind.services.searches import find_runs
from tradewind.web.access import Action, Resource, Viewer, logged_in, requires
from tradewind.web.pages.links import Id, Links

router = APIRouter()

Reader = Annotated[Viewer, requires(Action.READ, Resource.DAG)]

_LISTS = {
    "/": "/admin /admin/ /home /dags /dags/ /dagrun/list/ /dag_runs",
    "/assets": "/datasets",
    "/assets/graph": "/dag-dependencies",
    "/audit": "/admin/log/ /log/list/",
    "/connections": "/admin/connection/ /connection/list/",
    "/pools": "/admin/pool/ /pool/list/",
    "/users": "/users/list/ /security/users",
    "/users/roles": "/roles/list/ /security/roles",
    "/variables": "/admin/variable/ /variable/list/",
}
# Airflow's views of a DAG, and ours.
_VIEWS = {
    "tree": "",
    "grid": "",
    "log": "",
    "task": "",
    "xcom": "",
    "rendered": "",
    "rendered-templates": "",
    "dag_details": "",
    "graph": "/graph",
    "gantt": "/gantt",
    "code": "/source",
    "calendar": "/calendar",
    "duration": "/durations",
    "trigger": "/trigger",
}


class Target:
    """What the query of an old link names within a DAG."""

    def __init__(
        self,
        dag_run_id: str = "",
        run_id: str = "",
        execution_date: str = "",
        task_id: str = "",
        map_index: int | None = None,
        try_number: int | None = None,
    ) -> None:
        self.run_id = _with_plus(dag_run_id or run_id)
        self.date = _with_plus(execution_date)
        self.task_id, self.map_index, self.try_number = task_id, map_index, try_number


Named = Annotated[Target, Depends()]


def _with_plus(text: str) -> str:
    """Airflow 1.10 left the + of an offset unescaped, and in a query that is a space."""
    return re.sub(r"(T\d\d:\d\d:\d\d[.\d]*) (\d\d:\d\d)$", r"\1+\2", text)


def lead_to(request: Request, viewer: Viewer, dag_id: str, view: str, target: Target) -> Response:
    url, run_id = Links(request), target.run_id
    if target.date and not run_id:
        viewer.check(Action.READ, Resource.DAG_RUN, dag_id)
        date = parse_instant(target.date, viewer.installation.settings.default_timezone)
        found = find_runs(viewer.installation, Query((equal("dag_id", dag_id), equal("logical_date", date)), limit=1))
        run_id = next((each.run.run_id for each in found.rows), "")
    if run_id and target.task_id:
        place = url.task(dag_id, run_id, target.task_id, map_index=target.map_index, try_number=target.try_number)
    elif run_id and view in ("/graph", "/gantt"):
        place = url.dag(dag_id, view, run=run_id)
    elif run_id and not view:
        place = url.run(dag_id, run_id)
    else:
        place = url.dag(dag_id, view)
    return RedirectResponse(place)


def _to_list(path: str) -> Callable[..., Response]:
    def old_list(request: Request, search: str = "", tags: str = "") -> Response:
        return RedirectResponse(Links(request)(path, q=search, tag=tags))

    return old_list


def _to_view(view: str) -> Callable[..., Response]:
    def old_view(request: Request, viewer: Reader, dag_id: str, target: Named) -> Response:
        return lead_to(request, viewer, dag_id, view, target)

    return old_view


for _ours, _theirs in _LISTS.items():
    for _path in _theirs.split():
        router.get(_path, dependencies=[logged_in()])(_to_list(_ours))
for _name, _view in _VIEWS.items():
    for _path in (f"/{_name}", f"/admin/airflow/{_name}"):
        router.get(_path)(_to_view(_view))
for _name in ("grid", "code", "duration", "details", "runs", "tasks", "tasks/{task}"):
    router.get(f"/dags/{{dag_id}}/{_name}")(_to_view(_VIEWS.get(_name, "")))


@router.get("/dags/{dag_id}/runs/{run_id}/tasks/{task_id}/mapped/{map_index}")
def old_mapped_task(
    request: Request,
    viewer: Reader,
    dag_id: str,
    run_id: Id,
    task_id: Id,
    map_index: int,
    try_number: int | None = None,
) -> Response:
    target = Target(run_id=run_id, task_id=task_id, map_index=map_index, try_number=try_number)
    return lead_to(request, viewer, dag_id, "", target)
