"""Assets, and the graph of how DAGs depend on each other."""

from typing import Annotated

from fastapi import APIRouter, Request, Response

from tradewind.services import assets, dependencies
from tradewind.services.dependencies import Party
from tradewind.services.lookup import KnownDag
from tradewind.services.searches import stored_dags
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.graph_layout import Edge, Node, lay_out
from tradewind.web.pages.installation.common import PageNumber, Search, one_page
from tradewind.web.pages.links import Links
from tradewind.web.pages.rendering import render

router = APIRouter(prefix="/assets")

Reader = Annotated[Viewer, requires(Action.READ, Resource.ASSET)]

_MOST_EDGES = 1000


def _visible_dags(viewer: Viewer) -> list[KnownDag]:
    return [dag for dag in stored_dags(viewer.installation, viewer.visible_dag_ids()) if dag.record.present]


@router.get("")
def list_assets(request: Request, viewer: Reader, q: Search = "", page: PageNumber = 1) -> Response:
    known = assets.list_assets(viewer.installation, _visible_dags(viewer))
    if viewer.visible_dag_ids() is not None:
        # The rest are known from their updates, which other DAGs made.
        known = [asset for asset in known if asset.uses]
    found = one_page(known, page, q, lambda asset: f"{asset.title} {asset.uri or ''}")
    found["rows"] = [(asset, assets.last_event(viewer.installation, asset)) for asset in found["rows"]]
    return render(request, viewer, "installation/assets.html", **found)


@router.get("/graph")
def dependency_graph(request: Request, viewer: Reader, q: Search = "") -> Response:
    dags = _visible_dags(viewer)
    found = dependencies.dependencies(dags, assets.list_assets(viewer.installation, dags))
    if q.strip():
        found = dependencies.around(found, q.strip())
    parties = dict.fromkeys(party for each in found for party in (each.upstream, each.downstream))
    paused, url = {dag.dag_id for dag in dags if dag.record.paused}, Links(request)
    nodes = tuple(
        Node(_id_of(each), each.name, "DAG, paused" if each.kind == "DAG" and each.name in paused else each.kind)
        for each in parties
    )
    edges = tuple(Edge(_id_of(each.upstream), _id_of(each.downstream), each.how) for each in found)
    links = {
        _id_of(each): url.dag(each.name) if each.kind == "DAG" else url("/assets", q=each.name[:250])
        for each in parties
    }
    layout = lay_out(nodes, edges) if 0 < len(edges) <= _MOST_EDGES else None
    return render(
        request, viewer, "installation/dependencies.html", layout=layout, links=links, count=len(edges), search=q
    )


def _id_of(party: Party) -> str:
    return " ".join(party)
