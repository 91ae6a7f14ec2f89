"""The list of DAGs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tradewind.services.views import dag as dag_views
from tradewind.services.views import dag_list
from tradewind.services.views.dag_list import Filter, Standing
from tradewind.web.pages.common import Can, Page, ReadsDags, import_errors
from tradewind.web.pages.rendering import render

router = APIRouter()


@router.get("/")
def list_dags(
    request: Request,
    viewer: ReadsDags,
    q: Annotated[str, Query(max_length=250)] = "",
    tag: str = "",
    owner: str = "",
    state: Standing = Standing.ALL,
    page: Page = 1,
) -> Response:
    installation, wanted = viewer.installation, Filter(q, tag, owner, state)
    listing = dag_list.dag_list(installation, viewer.visible_dag_ids(), wanted, page)
    return render(
        request,
        viewer,
        "dag_list.html",
        listing=listing,
        rows=[
            (dag, recent, dag_views.schedule_of(dag), dag_views.next_run_of(dag), Can(viewer, dag.dag_id))
            for dag, recent in listing.rows
        ],
        wanted=wanted,
        page=page,
        per_page=dag_list.PER_PAGE,
        import_errors=import_errors(viewer),
        has_scheduler=installation.has_scheduler(),
    )
