"""The audit log."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tradewind.services.access import audit
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.installation.common import PER_PAGE, Search
from tradewind.web.pages.rendering import render

router = APIRouter()


@router.get("/audit")
def audit_log(
    request: Request,
    viewer: Annotated[Viewer, requires(Action.READ, Resource.AUDIT_LOG)],
    user: Search = "",
    dag: Search = "",
    before: Annotated[int | None, Query(ge=0, lt=2**31)] = None,
) -> Response:
    filters = {"before": before, "user": user, "dag": dag}
    found = audit.latest(
        viewer.installation,
        PER_PAGE + 1,
        viewer.visible_dag_ids(),
        before=before,
        username=user.strip(),
        dag_id=dag.strip(),
    )
    return render(
        request,
        viewer,
        "installation/audit.html",
        200,
        rows=found[:PER_PAGE],
        has_more=len(found) > PER_PAGE,
        **filters,
    )
