"""What a DAG has in words: its source, its docs, and why it is not running."""

import inspect
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Request, Response
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from tradewind.services.views import dag as dag_views
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.common import ReadsDags, ReadsTasks, causes, render_dag

router = APIRouter()

_MOST_COLOURED, _MOST_SHOWN = 200_000, 2_000_000
# Raw HTML is shown as text and script links are refused. An image would be fetched from a host of the author's choice.
_markdown = MarkdownIt("js-default", {"html": False}).disable("image")


@lru_cache(maxsize=8)
def _lines_of(source: str) -> list[Markup]:
    if len(source) > _MOST_COLOURED:
        return [escape(line) for line in source.split("\n")]
    coloured = highlight(source, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in coloured.removesuffix("\n").split("\n")]


@router.get("/dags/{dag_id}/source")
def show_source(
    request: Request, viewer: Annotated[Viewer, requires(Action.READ, Resource.DAG_CODE)], dag_id: str
) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    readable = viewer.visible_dag_ids(Resource.DAG_CODE)
    is_shared = readable is not None and not dag_views.dag_ids_in_file(viewer.installation, dag) <= readable
    source = None if is_shared else dag_views.source_of(dag)
    return render_dag(
        request,
        viewer,
        dag,
        "dag/source.html",
        is_shared=is_shared,
        lines=None if source is None else _lines_of(source[:_MOST_SHOWN]),
        is_cut=len(source or "") > _MOST_SHOWN,
    )


@router.get("/dags/{dag_id}/docs")
def show_docs(request: Request, viewer: ReadsDags, dag_id: str) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    docs = Markup(_markdown.render(inspect.cleandoc(dag.spec.doc_md or "")[:_MOST_COLOURED]))
    return render_dag(request, viewer, dag, "dag/docs.html", docs=docs)


@router.get("/dags/{dag_id}/why")
def show_why(request: Request, viewer: ReadsTasks, dag_id: str) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    return render_dag(request, viewer, dag, "dag/why.html", causes=causes(viewer, dag_id))
