"""A DAG's calendar, and the backfill of the days that are picked on it."""

from calendar import Calendar
from datetime import date, datetime
from typing import Annotated, Literal

from dateutil.relativedelta import relativedelta
from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel

from tradewind.model.backfills import BackfillOrder, Reprocess
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.words import counted
from tradewind.model.zones import zone_named
from tradewind.services import backfill_plans, backfills
from tradewind.services.backfill_plans import Plan
from tradewind.services.backfill_ranges import bounds_of, on_own_tick, parse_days
from tradewind.services.lookup import KnownDag
from tradewind.services.views import calendar
from tradewind.services.views import dag as dag_views
from tradewind.web.access import Action, Resource, Viewer, requires
from tradewind.web.pages.common import ReadsRuns, message_of, render_dag
from tradewind.web.pages.links import Links
from tradewind.web.pages.param_form import json_object
from tradewind.web.pages.rendering import done, render

router = APIRouter()

Backfiller = Annotated[Viewer, requires(Action.CREATE, Resource.BACKFILL)]
_MONTHS_BEFORE, _MONTHS = 2, 4


class Choices(BaseModel):
    first: str = ""
    last: str = ""
    reprocess: Literal["none", "missing", "completed"] = "none"
    backwards: bool = False
    conf: str = ""
    # The `summary` of the choices whose preview the person saw.
    shown: str = ""

    @property
    def summary(self) -> str:
        return f"{self.first} {self.last} {self.reprocess}"


@router.get("/dags/{dag_id}/calendar")
def show_calendar(
    request: Request,
    viewer: ReadsRuns,
    dag_id: str,
    month: Annotated[str | None, Query(pattern=r"^[12][0-9]{3}-(0[1-9]|1[0-2])$")] = None,
) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    zone = zone_named(dag.spec.timing.timezone)
    today = datetime.now(zone).date()
    middle = date.fromisoformat(f"{month}-01") if month else today.replace(day=1)
    firsts = [middle + relativedelta(months=count - _MONTHS_BEFORE) for count in range(_MONTHS)]
    latest = dag_views.runs(viewer.installation, dag, 1)
    return render_dag(
        request,
        viewer,
        dag,
        "dag/calendar.html",
        calendar=calendar.calendar(viewer.installation, dag, (firsts[0], firsts[-1] + relativedelta(day=31))),
        months=[(first, Calendar().monthdatescalendar(first.year, first.month)) for first in firsts],
        today=today,
        earlier=middle - relativedelta(months=_MONTHS),
        later=middle + relativedelta(months=_MONTHS),
        latest=latest[0].date.astimezone(zone).date() if latest else None,
    )


def _plan(viewer: Viewer, dag: KnownDag, choices: Choices) -> Plan:
    if not (choices.first and choices.last):
        raise UsageError("Give the first and the last day.")
    if choices.first > choices.last:
        raise UsageError("The first day is after the last. Swap them.")
    start, end = bounds_of(parse_days(f"{choices.first}..{choices.last}"), dag)
    aligned = on_own_tick(viewer.installation, dag, start)
    if aligned > end:
        raise UsageError(f"{dag.dag_id} has no run dated on those days. The next is dated {aligned.isoformat()}.")
    order = BackfillOrder(
        start=aligned,
        end=end,
        conf=json_object(choices.conf, "The conf") or None,
        reprocess=Reprocess(choices.reprocess),
        backwards=choices.backwards,
        continue_on_failure=True,
    )
    return backfill_plans.plan(viewer.installation, dag, order)


def _sheet(request: Request, viewer: Viewer, dag: KnownDag, choices: Choices, error: str = "") -> Response:
    installation, previews, estimate = viewer.installation, [], None
    ran_in_airflow: list[datetime] | None = []
    try:
        plan = _plan(viewer, dag, choices)
        backfills.refuse_second(backfills.list_open(installation), dag.dag_id)
        previews = backfill_plans.preview(installation, plan)
        if count := sum(not each.is_kept for each in previews):
            estimate = backfill_plans.estimate(installation, plan, count)
        ran_in_airflow = backfill_plans.dates_that_airflow_ran(installation, plan)
    except TradewindError as refusal:
        error = message_of(refusal)
    return render(
        request,
        viewer,
        "actions/backfill.html",
        400 if request.method == "POST" else 200,
        dag=dag,
        choices=choices,
        previews=previews,
        estimate=estimate,
        ran_in_airflow=ran_in_airflow,
        has_scheduler=installation.has_scheduler(),
        error=error,
    )


@router.get("/dags/{dag_id}/backfill")
def preview_backfill(
    request: Request, viewer: Backfiller, dag_id: str, choices: Annotated[Choices, Query()]
) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    yesterday = (datetime.now(zone_named(dag.spec.timing.timezone)).date() - relativedelta(days=1)).isoformat()
    if not request.query_params:
        choices.first = choices.last = yesterday
    return _sheet(request, viewer, dag, choices)


@router.post("/dags/{dag_id}/backfill")
def create_backfill(request: Request, viewer: Backfiller, dag_id: str, choices: Annotated[Choices, Form()]) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    viewer.note(first=choices.first, last=choices.last, reprocess=choices.reprocess)
    if choices.shown != choices.summary:
        return _sheet(
            request, viewer, dag, choices, "The choices changed after the preview. Check it, and start again."
        )
    try:
        backfill = backfills.begin(viewer.installation, _plan(viewer, dag, choices), alone=True)
    except TradewindError as error:
        return _sheet(request, viewer, dag, choices, message_of(error))
    onward = Links(request).dag(dag_id, "/calendar", month=f"{backfill.order.end:%Y-%m}")
    return done(request, viewer, f"Started a backfill of {counted(backfill.total_runs, 'date')}.", onward)
