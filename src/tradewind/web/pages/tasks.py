"""A run, and one of its tasks."""

import json
from collections import Counter
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse, StreamingResponse

from tradewind.config.sensitive import STARS, Sensitivity
from tradewind.model.errors import NotFoundError, TradewindError
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import RunState, TaskState
from tradewind.services import lookup, rendered, runs
from tradewind.services.run_logs import chunks_of, may_be_on_its_way, open_log_of
from tradewind.services.views import dag as dag_views
from tradewind.services.views import log_windows
from tradewind.services.views import task as task_views
from tradewind.services.views.waits import lack_a_process
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.common import Can, MapIndex, Page, ReadsTasks, causes, message_of
from tradewind.web.pages.links import Id
from tradewind.web.pages.outline import overall
from tradewind.web.pages.rendering import render
from tradewind.web.pages.run_drawings import state_of

router = APIRouter()

ReadsLogs = Annotated[Viewer, requires(Action.READ, Resource.TASK_LOG)]
TryNumber = Annotated[int | None, Query(ge=1, lt=2**31)]
Offset = Annotated[int | None, Query(ge=0, lt=2**63)]
_TASK = "/dags/{dag_id}/runs/{run_id}/tasks/{task_id}"
_PER_PAGE = 100
# These say all that there is to say.
_NO_WHY = (TaskState.SUCCESS, TaskState.RUNNING, TaskState.REMOVED)


def _table_of(instances: list[TaskInstance], state: str, page: int) -> dict[str, Any]:
    chosen = [each for each in instances if state in ("", each.state or "none")]
    return {
        "counts": Counter(each.state for each in instances),
        "state": state,
        "instances": chosen[(page - 1) * _PER_PAGE : page * _PER_PAGE],
        "page": page,
        "per_page": _PER_PAGE,
        "total": len(chosen),
    }


def _render_run(request: Request, viewer: Viewer, run: Run, template: str, /, **values: Any) -> Response:
    viewer.check(Action.READ, Resource.DAG_RUN, run.dag_id)
    dag = dag_views.find(viewer.installation, run.dag_id)
    can, zone = Can(viewer, run.dag_id), dag.spec.timing.timezone
    return render(request, viewer, template, dag=dag, run=run, zone=zone, can=can, **values)


@router.get("/dags/{dag_id}/runs/{run_id}")
def show_run(
    request: Request, viewer: ReadsTasks, dag_id: str, run_id: Id, state: str = "", page: Page = 1
) -> Response:
    installation = viewer.installation
    run = lookup.find_run(installation, dag_id, run_id)
    spec = dag_views.spec_of(installation, dag_views.find(installation, dag_id), run.dag_version)
    places = {task.task_id: place for place, task in enumerate(spec.tasks)}
    instances = runs.instances_of(installation, run)
    instances.sort(key=lambda each: (places.get(each.task_id, len(places)), each.task_id, each.map_index))
    conf = json.dumps(Sensitivity(installation.settings).hidden(run.conf), indent=2, ensure_ascii=False)
    for secret in sorted(run.conf_secrets or (), key=len, reverse=True):
        conf = conf.replace(json.dumps(secret, ensure_ascii=False)[1:-1], STARS)
    return _render_run(
        request,
        viewer,
        run,
        "run.html",
        conf=conf if run.conf else "",
        causes=[] if run.state is RunState.SUCCESS else causes(viewer, dag_id, run.run_id),
        **_table_of(instances, state, page),
    )


def _one_of(instances: list[TaskInstance], map_index: int | None) -> TaskInstance:
    """Until a mapped task is expanded, one instance stands for all its indexes."""
    first = instances[0]
    if first.map_index == NOT_MAPPED and (map_index is None or len(instances) == 1):
        return first
    if found := next((each for each in instances if each.map_index == map_index), None):
        return found
    raise NotFoundError(f"{first.task_id} has the map indexes {first.map_index} to {instances[-1].map_index} here.")


def _instance(viewer: Viewer, dag_id: str, run_id: str, task_id: str, index: int | None) -> tuple[Run, TaskInstance]:
    run = lookup.find_run(viewer.installation, dag_id, run_id)
    return run, _one_of(task_views.instances(viewer.installation, run, task_id), index)


@router.get(_TASK)
def show_task(
    request: Request,
    viewer: ReadsTasks,
    dag_id: str,
    run_id: Id,
    task_id: Id,
    tab: Literal["log", "attempts", "fields", "xcoms"] | None = None,
    map_index: MapIndex = None,
    try_number: TryNumber = None,
    state: str = "",
    page: Page = 1,
) -> Response:
    installation = viewer.installation
    run = lookup.find_run(installation, dag_id, run_id)
    instances = task_views.instances(installation, run, task_id)
    spec = dag_views.spec_of(installation, dag_views.find(installation, dag_id), run.dag_version)
    task = next((each for each in spec.tasks if each.task_id == task_id), None)
    if map_index in (None, NOT_MAPPED) and instances[-1].map_index != NOT_MAPPED:
        table = _table_of(instances, state, page)
        whole = overall(table["counts"])
        has_why = whole not in _NO_WHY or lack_a_process(installation, instances)
        why = causes(viewer, dag_id, run.run_id, task_id) if has_why else []
        return _render_run(request, viewer, run, "mapped_task.html", task_id=task_id, whole=whole, causes=why, **table)
    instance = _one_of(instances, map_index)
    has_why = instance.state not in _NO_WHY or lack_a_process(installation, [instance])
    tab = tab or ("log" if viewer.may(Action.READ, Resource.TASK_LOG, dag_id) else "attempts")
    if needed := {"log": Resource.TASK_LOG, "xcoms": Resource.XCOM}.get(tab):
        viewer.check(Action.READ, needed, dag_id)
    _check_try(instance, try_number)
    index = None if instance.map_index == NOT_MAPPED else instance.map_index
    attempts = task_views.attempts(installation, run, [task_id])
    return _render_run(
        request,
        viewer,
        run,
        "task.html",
        task=task,
        instance=instance,
        tab=tab,
        try_number=try_number or instance.try_number,
        attempts=[
            (each, TaskState.QUEUED if each.result is None and instance.state is TaskState.QUEUED else state_of(each))
            for each in attempts
            if each.map_index == instance.map_index
        ],
        xcoms=task_views.xcoms(installation, instance) if tab == "xcoms" else [],
        links=task_views.links(installation, instance) if viewer.may(Action.READ, Resource.XCOM, dag_id) else {},
        causes=causes(viewer, dag_id, run.run_id, task_id, index) if has_why else [],
    )


def _check_try(instance: TaskInstance, try_number: int | None) -> None:
    if try_number and try_number > max(instance.try_number, 1):
        raise NotFoundError(f"{instance.task_id} has no try {try_number}. Its latest is {instance.try_number}.")


@router.get(f"{_TASK}/fields")
def show_rendered_fields(
    request: Request, viewer: ReadsTasks, dag_id: str, run_id: Id, task_id: Id, map_index: MapIndex = None
) -> Response:
    """Apart from the task's page, which is made again at every change and must not start a worker each time."""
    run, instance = _instance(viewer, dag_id, run_id, task_id, map_index)
    dag, fields, fault = dag_views.find(viewer.installation, dag_id), [], ""
    try:
        fields = rendered.rendered_fields(viewer.installation, dag, run, task_id, instance.map_index)
    except TradewindError as error:
        fault = message_of(error)
    return render(request, viewer, "fields.html", task_id=task_id, fields=fields, fault=fault)


@router.get(f"{_TASK}/xcom")
def show_xcom(
    viewer: Annotated[Viewer, requires(Action.READ, Resource.XCOM)],
    dag_id: str,
    run_id: Id,
    task_id: Id,
    key: str,
    map_index: MapIndex = None,
) -> Response:
    _, instance = _instance(viewer, dag_id, run_id, task_id, map_index)
    return PlainTextResponse(task_views.xcom_json(viewer.installation, instance, key))


@router.get(f"{_TASK}/log")
def read_log(
    viewer: ReadsLogs,
    dag_id: str,
    run_id: Id,
    task_id: Id,
    map_index: MapIndex = None,
    try_number: TryNumber = None,
    start: Offset = None,
    end: Offset = None,
    search: Annotated[str, Query(max_length=500)] = "",
    download: bool = False,
) -> Response:
    """The part from `start`, the part up to `end`, or else the last. Or the lines that match, or the whole file."""
    _, instance = _instance(viewer, dag_id, run_id, task_id, map_index)
    _check_try(instance, try_number)
    try_number = try_number or instance.try_number
    is_growing = try_number == instance.try_number and (
        instance.attempt_id or instance.state is TaskState.DEFERRED or may_be_on_its_way(viewer.installation, instance)
    )
    log = open_log_of(viewer.installation, instance, try_number)
    if download:
        name = quote(f"{dag_id}.{task_id}.{try_number}.log", safe="")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
        return StreamingResponse(chunks_of(log), media_type="text/plain", headers=headers)
    with log:
        if search:
            matches, go_on_at = log_windows.search(log, search, start or 0)
            return JSONResponse({"matches": [match._asdict() for match in matches], "go_on_at": go_on_at})
        window = log_windows.window_before(log, end) if start is None else log_windows.window_from(log, start)
    return JSONResponse(window._asdict() | {"is_growing": bool(is_growing)})
