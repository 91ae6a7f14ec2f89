"""The backfills of all DAGs. One is begun on its DAG's calendar."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from tradewind.model.backfills import OPEN_BACKFILL_STATES
from tradewind.model.errors import NotFoundError
from tradewind.services import backfills
from tradewind.services.searches import stored_backfill, stored_dags
from tradewind.web.access import Action, Resource, Viewer, requires, url_of
from tradewind.web.pages.installation.common import PageNumber, Search, one_page
from tradewind.web.pages.rendering import done, render

router = APIRouter(prefix="/backfills")

Reader = Annotated[Viewer, requires(Action.READ, Resource.BACKFILL)]
Editor = Annotated[Viewer, requires(Action.EDIT, Resource.BACKFILL)]
BackfillId = Annotated[int, Path(ge=0, lt=2**31)]


@router.get("")
def list_backfills(request: Request, viewer: Reader, q: Search = "", page: PageNumber = 1) -> Response:
    visible = viewer.visible_dag_ids(Resource.BACKFILL)
    seen = [each for each in backfills.list_all(viewer.installation) if visible is None or each.dag_id in visible]
    seen.sort(key=lambda each: (each.state in OPEN_BACKFILL_STATES, each.id), reverse=True)
    found = one_page(seen, page, q, lambda each: f"{each.dag_id} {each.state}")
    dags = stored_dags(viewer.installation, {each.dag_id for each in found["rows"]})
    zones = {dag.dag_id: dag.spec.timing.timezone for dag in dags}
    return render(request, viewer, "installation/backfills.html", zones=zones, **found)


@router.post("/{backfill_id}/pause")
def pause_backfill(request: Request, viewer: Editor, backfill_id: BackfillId) -> Response:
    _check(viewer, backfill_id)
    backfills.pause(viewer.installation, backfill_id)
    return done(request, viewer, "Paused the backfill. Its running tasks will finish.", url_of(request, "/backfills"))


@router.post("/{backfill_id}/resume")
def resume_backfill(request: Request, viewer: Editor, backfill_id: BackfillId) -> Response:
    _check(viewer, backfill_id)
    backfills.resume(viewer.installation, backfill_id)
    return done(request, viewer, "Resumed the backfill.", url_of(request, "/backfills"))


@router.post("/{backfill_id}/cancel")
def cancel_backfill(request: Request, viewer: Editor, backfill_id: BackfillId) -> Response:
    _check(viewer, backfill_id)
    backfills.cancel(viewer.installation, backfill_id)
    return done(request, viewer, "Cancelled the backfill.", url_of(request, "/backfills"))


def _check(viewer: Viewer, backfill_id: int) -> None:
    found = stored_backfill(viewer.installation, backfill_id)
    # The refusal names the DAG only to someone who may see it.
    if not (found and viewer.may(Action.READ, Resource.BACKFILL, found.dag_id)):
        raise NotFoundError(f"There is no backfill {backfill_id}.")
    viewer.note(dag_id=found.dag_id)
    viewer.check(Action.EDIT, Resource.BACKFILL, found.dag_id)
