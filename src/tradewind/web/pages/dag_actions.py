"""Pausing, unpausing and triggering a DAG."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response

from tradewind.config.sensitive import Sensitivity
from tradewind.model.errors import TradewindError
from tradewind.model.states import Dialect
from tradewind.services import runs, schedule, unpausing
from tradewind.services.dates import parse_instant
from tradewind.services.lookup import KnownDag
from tradewind.services.views import dag as dag_views
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.common import message_of
from tradewind.web.pages.links import Links
from tradewind.web.pages.param_form import conf_from, fields_of
from tradewind.web.pages.rendering import done, render

router = APIRouter()

Editor = Annotated[Viewer, requires(Action.EDIT, Resource.DAG)]
Triggerer = Annotated[Viewer, requires(Action.CREATE, Resource.DAG_RUN)]
Version = Literal["", "2", "3"]


@router.post("/dags/{dag_id}/pause")
def pause_dag(request: Request, viewer: Editor, dag_id: str) -> Response:
    schedule.set_paused(viewer.installation, dag_views.find(viewer.installation, dag_id), True)
    return done(request, viewer, f"Paused {dag_id}. Tasks that are running will finish.", Links(request).dag(dag_id))


def _unpause_sheet(request: Request, viewer: Viewer, dag: KnownDag, version: Version, error: str = "") -> Response:
    installation, readings, forecast, perhaps_run = viewer.installation, None, None, None
    try:
        readings = schedule.readings_in_doubt(installation, dag)
        if version or not readings:
            read = dag._replace(dialect=Dialect(version)) if readings else dag
            forecast = unpausing.forecast(installation, read)
            perhaps_run = schedule.run_that_airflow_may_have_made(installation, read)
    except TradewindError as fault:
        error = error or f"What it will start cannot be told. {message_of(fault)}"
    return render(
        request,
        viewer,
        "actions/unpause.html",
        400 if request.method == "POST" else 200,
        dag=dag,
        readings=readings,
        version=version,
        is_for_all=_may_choose_for_all(viewer),
        forecast=forecast,
        perhaps_run=perhaps_run,
        has_scheduler=installation.has_scheduler(),
        error=error,
    )


def _may_choose_for_all(viewer: Viewer) -> bool:
    return viewer.may(Action.EDIT, Resource.CONFIG)


@router.get("/dags/{dag_id}/unpause")
def preview_unpause(request: Request, viewer: Editor, dag_id: str, version: Version = "") -> Response:
    return _unpause_sheet(request, viewer, dag_views.find(viewer.installation, dag_id), version)


@router.post("/dags/{dag_id}/unpause")
def unpause_dag(
    request: Request,
    viewer: Editor,
    dag_id: str,
    version: Annotated[Version, Form()] = "",
    from_next: Annotated[bool, Form()] = False,
) -> Response:
    installation = viewer.installation
    dag = dag_views.find(installation, dag_id)
    viewer.note(from_next=from_next)
    if not dag.dialect and version:
        viewer.note(airflow_version=version)
        if _may_choose_for_all(viewer):
            schedule.save_airflow_version(installation, Dialect(version))
        else:
            schedule.pin_dialect(installation, dag, Dialect(version))
        dag = dag_views.find(installation, dag_id)
    elif not dag.dialect and schedule.readings_in_doubt(installation, dag):
        return _unpause_sheet(request, viewer, dag, version, "Choose which Airflow it was written for.")
    schedule.set_paused(installation, dag, False, from_next=from_next)
    return done(request, viewer, f"Unpaused {dag_id}.", Links(request).dag(dag_id))


async def _typed(request: Request) -> dict[str, str]:
    return {name: value for name, value in (await request.form()).items() if isinstance(value, str)}


def _trigger_sheet(request: Request, viewer: Viewer, dag: KnownDag, typed: dict[str, str], error: str = "") -> Response:
    return render(
        request,
        viewer,
        "actions/trigger.html",
        400 if error else 200,
        dag=dag,
        fields=fields_of(dag.spec, Sensitivity(viewer.installation.settings)),
        typed=typed,
        has_scheduler=viewer.installation.has_scheduler(),
        error=error,
    )


@router.get("/dags/{dag_id}/trigger")
def show_trigger_form(request: Request, viewer: Triggerer, dag_id: str) -> Response:
    return _trigger_sheet(request, viewer, dag_views.find(viewer.installation, dag_id), dict(request.query_params))


@router.post("/dags/{dag_id}/trigger")
def trigger_dag(
    request: Request, viewer: Triggerer, dag_id: str, typed: Annotated[dict[str, str], Depends(_typed)]
) -> Response:
    installation = viewer.installation
    dag = dag_views.find(installation, dag_id)
    date = typed.get("logical_date", "").strip()
    try:
        if not dag.record.present:
            raise TradewindError(f"The file of {dag_id} is gone or does not load. Mend it first.")
        run = runs.trigger(
            installation,
            dag,
            logical_date=parse_instant(date, dag.spec.timing.timezone) if date else None,
            run_id=typed.get("run_id", "").strip() or None,
            conf=conf_from(fields_of(dag.spec, Sensitivity(installation.settings)), typed),
            whole_seconds=False,
        )
    except TradewindError as error:
        return _trigger_sheet(request, viewer, dag, typed, message_of(error))
    viewer.note(run_id=run.run_id)
    return done(request, viewer, f"Triggered {run.run_id}.", Links(request).run(dag_id, run.run_id), go=True)
