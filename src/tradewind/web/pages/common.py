"""What the routes of a DAG's pages share."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from tradewind.model.causes import Cause
from tradewind.model.errors import TradewindError, UnavailableError
from tradewind.services.lookup import KnownDag
from tradewind.services.views import dag as dag_views
from tradewind.services.views import dag_list, waits
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.rendering import render

ReadsDags = Annotated[Viewer, requires(Action.READ, Resource.DAG)]
ReadsRuns = Annotated[Viewer, requires(Action.READ, Resource.DAG_RUN)]
ReadsTasks = Annotated[Viewer, requires(Action.READ, Resource.TASK_INSTANCE)]
Page = Annotated[int, Query(ge=1, le=1_000_000)]
MapIndex = Annotated[int | None, Query(ge=-1, lt=2**31)]
# The groups that are shown closed.
Folded = Annotated[tuple[str, ...], Query()]


class Can:
    """For showing only the buttons and tabs that would work. Each route checks for itself."""

    def __init__(self, viewer: Viewer, dag_id: str) -> None:
        self.pause = viewer.may(Action.EDIT, Resource.DAG, dag_id)
        self.trigger = viewer.may(Action.CREATE, Resource.DAG_RUN, dag_id)
        self.backfill = viewer.may(Action.CREATE, Resource.BACKFILL, dag_id)
        self.repair = viewer.may(Action.EDIT, Resource.TASK_INSTANCE, dag_id)
        self.edit_runs = viewer.may(Action.EDIT, Resource.DAG_RUN, dag_id)
        self.read_runs = viewer.may(Action.READ, Resource.DAG_RUN, dag_id)
        self.read_logs = viewer.may(Action.READ, Resource.TASK_LOG, dag_id)
        self.read_xcoms = viewer.may(Action.READ, Resource.XCOM, dag_id)
        self.read_code = viewer.may(Action.READ, Resource.DAG_CODE, dag_id)


def message_of(refusal: TradewindError) -> str:
    """For showing beside a form. A fault of the database is no refusal, and its text is not for every user."""
    if isinstance(refusal, UnavailableError):
        raise refusal
    return str(refusal)


def import_errors(viewer: Viewer) -> dict[str, str]:
    if not viewer.may(Action.READ, Resource.IMPORT_ERROR):
        return {}
    return dag_list.import_errors(viewer.installation, viewer.visible_dag_ids())


def causes(
    viewer: Viewer, dag_id: str, run_id: str | None = None, task_id: str | None = None, map_index: int | None = None
) -> list[Cause]:
    return waits.causes(
        viewer.installation,
        viewer.visible_dag_ids(Resource.TASK_INSTANCE),
        dag_id,
        run_id,
        task_id,
        map_index,
        may_read_error_of=lambda path: path in import_errors(viewer),
    )


def render_dag(request: Request, viewer: Viewer, dag: KnownDag, template: str, /, **values: Any) -> Response:
    """A page that extends dag/frame.html."""
    installation = viewer.installation
    sees_backfills = viewer.may(Action.READ, Resource.BACKFILL, dag.dag_id)
    return render(
        request,
        viewer,
        template,
        dag=dag,
        zone=dag.spec.timing.timezone,
        schedule=dag_views.schedule_of(dag),
        planned=dag_views.next_run_of(dag),
        can=Can(viewer, dag.dag_id),
        has_scheduler=installation.has_scheduler(),
        import_error=None if dag.record.present else import_errors(viewer).get(dag.record.fileloc),
        backfills=dag_views.current_backfills(installation, dag) if sees_backfills else [],
        **values,
    )
