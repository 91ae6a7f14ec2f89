"""Clearing and marking, each after a preview of what it touches."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, Field

from tradewind.model.errors import TradewindError
from tradewind.model.runs import Run
from tradewind.model.states import TaskState
from tradewind.model.words import counted
from tradewind.services import lookup, repairs
from tradewind.services.lookup import KnownDag
from tradewind.services.repairs import Repair, Scope
from tradewind.services.views import dag as dag_views
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.common import message_of
from tradewind.web.pages.links import Id, Links
from tradewind.web.pages.rendering import done, render

router = APIRouter()

Repairer = Annotated[Viewer, requires(Action.EDIT, Resource.TASK_INSTANCE)]


class Choices(BaseModel):
    task_id: str | None = None
    map_index: int | None = Field(None, ge=-1, lt=2**31)
    upstream: bool = False
    downstream: bool = False
    past: bool = False
    future: bool = False
    only_failed: bool = False
    # The digest of the preview that the person saw.
    shown: str = ""


class MarkChoices(Choices):
    state: Literal["success", "failed"]


def _repair(viewer: Viewer, dag: KnownDag, run: Run, choices: Choices) -> Repair:
    scope = Scope(**choices.model_dump(include=set(Scope._fields)))
    if isinstance(choices, MarkChoices):
        if choices.task_id is None:
            viewer.check(Action.EDIT, Resource.DAG_RUN, dag.dag_id)
        return repairs.to_mark(viewer.installation, dag, run, scope, TaskState(choices.state))
    repair = repairs.to_clear(viewer.installation, dag, run, scope)
    for dag_id in {each.dag_id for each in repair.cleared}:
        if not viewer.may(Action.EDIT, Resource.TASK_INSTANCE, dag_id):
            raise TradewindError("A marker leads on to a DAG that you may not change. Leave out downstream.")
    return repair


def _sheet(request: Request, viewer: Viewer, dag: KnownDag, run: Run, choices: Choices, error: str = "") -> Response:
    repair = None
    try:
        repair = _repair(viewer, dag, run, choices)
    except TradewindError as refusal:
        error = message_of(refusal)
    return render(
        request,
        viewer,
        "actions/repair.html",
        409 if request.method == "POST" else 200,
        dag=dag,
        run=run,
        choices={"state": None} | choices.model_dump(),
        repair=repair,
        has_scheduler=viewer.installation.has_scheduler(),
        error=error,
    )


def _preview(request: Request, viewer: Viewer, dag_id: str, run_id: str, choices: Choices) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    return _sheet(request, viewer, dag, lookup.find_run(viewer.installation, dag_id, run_id), choices)


def _carry_out(request: Request, viewer: Viewer, dag_id: str, run_id: str, choices: Choices) -> Response:
    dag, run = dag_views.find(viewer.installation, dag_id), lookup.find_run(viewer.installation, dag_id, run_id)
    viewer.note(**choices.model_dump(exclude={"shown"}, exclude_defaults=True))
    try:
        repair = _repair(viewer, dag, run, choices)
    except TradewindError as error:
        return _sheet(request, viewer, dag, run, choices, message_of(error))
    if repair.digest != choices.shown:
        changed = "What this touches has changed since the preview. Check the list, and confirm again."
        return _sheet(request, viewer, dag, run, choices, changed)
    touched = counted(repair.carry_out(), "task instance")
    marked = touched if choices.task_id else "the run"
    message = f"Marked {marked} as {choices.state}." if isinstance(choices, MarkChoices) else f"Cleared {touched}."
    return done(request, viewer, message, Links(request).run(dag_id, run.run_id))


@router.get("/dags/{dag_id}/runs/{run_id}/clear")
def preview_clear(
    request: Request, viewer: Repairer, dag_id: str, run_id: Id, choices: Annotated[Choices, Query()]
) -> Response:
    return _preview(request, viewer, dag_id, run_id, choices)


@router.post("/dags/{dag_id}/runs/{run_id}/clear")
def clear_tasks(
    request: Request, viewer: Repairer, dag_id: str, run_id: Id, choices: Annotated[Choices, Form()]
) -> Response:
    return _carry_out(request, viewer, dag_id, run_id, choices)


@router.get("/dags/{dag_id}/runs/{run_id}/mark")
def preview_mark(
    request: Request, viewer: Repairer, dag_id: str, run_id: Id, choices: Annotated[MarkChoices, Query()]
) -> Response:
    return _preview(request, viewer, dag_id, run_id, choices)


@router.post("/dags/{dag_id}/runs/{run_id}/mark")
def mark_tasks(
    request: Request, viewer: Repairer, dag_id: str, run_id: Id, choices: Annotated[MarkChoices, Form()]
) -> Response:
    return _carry_out(request, viewer, dag_id, run_id, choices)
