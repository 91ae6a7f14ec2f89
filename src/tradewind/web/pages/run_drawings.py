"""One run as a picture: its graph, and its Gantt chart."""

from datetime import UTC, datetime
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from tradewind.model.dag_spec import DagSpec
from tradewind.model.runs import Result, Run, TaskInstance
from tradewind.model.states import TaskState
from tradewind.model.views import AttemptBrief
from tradewind.model.words import counted
from tradewind.services import lookup, runs
from tradewind.services.lookup import KnownDag
from tradewind.services.views import dag as dag_views
from tradewind.services.views import task as task_views
from tradewind.web.access import Action, Resource, Viewer
from tradewind.web.pages.common import Folded, Page, ReadsTasks, render_dag
from tradewind.web.pages.graph_layout import Edge, Layout, Node, lay_out
from tradewind.web.pages.links import Id, Links
from tradewind.web.pages.old_links import Named, lead_to
from tradewind.web.pages.outline import Entry, outline, overall, toggled

router = APIRouter()

_RUNS_TO_PICK_FROM = 25
_GANTT_ROWS = 200
# In place of a run's id, which cannot hold a space: the DAG as its file is now.
_NO_RUN = "no run"
_STATE_OF_ATTEMPT = {
    None: TaskState.RUNNING,
    Result.SUCCESS: TaskState.SUCCESS,
    Result.SKIPPED: TaskState.SKIPPED,
    Result.FAILED: TaskState.FAILED,
    Result.FAILED_FOR_GOOD: TaskState.FAILED,
    Result.RESCHEDULED: TaskState.UP_FOR_RESCHEDULE,
    Result.DEFERRED: TaskState.DEFERRED,
    Result.NEVER_STARTED: TaskState.REMOVED,
}


class Bar(NamedTuple):
    state: TaskState | None
    try_number: int
    start: datetime
    end: datetime


def state_of(attempt: AttemptBrief) -> TaskState:
    return _STATE_OF_ATTEMPT[attempt.result]


def _chosen_run(viewer: Viewer, dag: KnownDag, run_id: str) -> tuple[Run | None, list[str]]:
    """The run of that id, or else the latest. Also gives the ids to pick from."""
    viewer.check(Action.READ, Resource.DAG_RUN, dag.dag_id)
    recent = [run.run_id for run in reversed(dag_views.runs(viewer.installation, dag, _RUNS_TO_PICK_FROM))]
    if run_id == _NO_RUN or not (run_id or recent):
        return None, recent
    run = lookup.find_run(viewer.installation, dag.dag_id, run_id or recent[0])
    return run, recent if run.run_id in recent else [*recent, run.run_id]


def _layout(spec: DagSpec, entries: list[Entry]) -> Layout:
    def node(entry: Entry) -> Node:
        if task := entry.task:
            label = f"{entry.label} [ ]" if task.expansion else entry.label
            return Node(entry.id, label, task.operator, entry.parent, task.expansion is not None)
        if entry.task_ids:
            return Node(entry.id, f"▸ {entry.label}", counted(len(entry.task_ids), "task"), entry.parent, is_many=True)
        return Node(entry.id, f"▾ {entry.label}", parent=entry.parent)

    shown_as = {task_id: entry.id for entry in entries for task_id in entry.task_ids}
    labels = {(above, below): label for above, below, label in spec.edge_labels}
    edges: dict[tuple[str, str], str] = {}
    for task in spec.tasks:
        for above in task.upstream:
            ends = shown_as[above], shown_as[task.task_id]
            edges[ends] = edges.get(ends) or labels.get((above, task.task_id), "")
    return lay_out(tuple(map(node, entries)), tuple(Edge(*ends, label) for ends, label in edges.items()))


@router.get("/dags/{dag_id}/runs/{run_id}/graph")
@router.get("/dags/{dag_id}/runs/{run_id}/gantt")
def lead_to_drawing(request: Request, _: ReadsTasks, dag_id: str, run_id: Id) -> Response:
    url = Links(request)
    return RedirectResponse(url.dag(dag_id, url.path[url.path.rindex("/") :], run=run_id))


@router.get("/dags/{dag_id}/graph")
def show_graph(
    request: Request, viewer: ReadsTasks, dag_id: str, old: Named, run: str = "", fold: Folded = ()
) -> Response:
    if old.run_id or old.date:
        return lead_to(request, viewer, dag_id, "/graph", old)
    installation, url = viewer.installation, Links(request)
    dag = dag_views.find(installation, dag_id)
    shown, run_ids = _chosen_run(viewer, dag, run)
    spec = dag_views.spec_of(installation, dag, shown.dag_version) if shown else dag.spec
    entries = outline(spec, fold)
    links = {entry.id: url.here(fold=toggled(fold, entry.id)) for entry in entries if not entry.task}
    states, notes = {}, {}
    if shown:
        found = dag_views.task_states(installation, dag, [shown.run_id], [task.task_id for task in spec.tasks])
        for entry in entries:
            if parts := [found[key] for task_id in entry.task_ids if (key := (shown.run_id, task_id)) in found]:
                counts = sum(parts[1:], parts[0])
                states[entry.id] = state = overall(counts)
                if counts.total() > 1:
                    notes[entry.id] = f"{counts[state]:,}/{counts.total():,}"
                links.setdefault(entry.id, url.task(dag_id, shown.run_id, entry.id))
    return render_dag(
        request,
        viewer,
        dag,
        "dag/graph.html",
        run=shown,
        asked=run,
        run_ids=run_ids,
        no_run=_NO_RUN,
        fold=fold,
        group_ids=[group.group_id for group in spec.groups],
        layout=_layout(spec, entries),
        links=links,
        states=states,
        notes=notes,
    )


def _bars(instance: TaskInstance, attempts: list[AttemptBrief], since: datetime, now: datetime) -> list[Bar]:
    bars = [
        Bar(state_of(each), each.try_number, max(each.started_at, since), each.ended_at or now)
        for each in attempts
        if (each.ended_at or now) >= since
    ]
    last, began = bars[-1] if bars else None, instance.started_at
    if last and began and last.start < began <= last.end:
        # An attempt begins before its task does: a process has to start and load the file.
        bars[-1:] = [last._replace(state=TaskState.QUEUED, end=began), last._replace(start=began)]
    if bars or not instance.started_at:
        return bars
    return [Bar(instance.state, instance.try_number, instance.started_at, instance.ended_at or now)]


@router.get("/dags/{dag_id}/gantt")
def show_gantt(
    request: Request, viewer: ReadsTasks, dag_id: str, old: Named, run: str = "", page: Page = 1
) -> Response:
    if old.run_id or old.date:
        return lead_to(request, viewer, dag_id, "/gantt", old)
    installation, now = viewer.installation, datetime.now(UTC)
    dag = dag_views.find(installation, dag_id)
    shown, run_ids = _chosen_run(viewer, dag, run)
    instances = runs.instances_of(installation, shown) if shown else []
    on_page = instances[(page - 1) * _GANTT_ROWS : page * _GANTT_ROWS]
    rows, start = [], now
    if shown:
        # Tries from before the run was last cleared would squeeze the rest into a sliver.
        start = min(filter(None, [shown.started_at, *(each.started_at for each in instances[:1])]), default=now)
        attempts: dict[tuple[str, int], list[AttemptBrief]] = {}
        for attempt in task_views.attempts(installation, shown, {each.task_id for each in on_page}):
            attempts.setdefault((attempt.task_id, attempt.map_index), []).append(attempt)
        rows = [(each, _bars(each, attempts.get((each.task_id, each.map_index), []), start, now)) for each in on_page]
    end = max((bar.end for _, bars in rows for bar in bars), default=start)
    return render_dag(
        request,
        viewer,
        dag,
        "dag/gantt.html",
        run=shown,
        asked=run,
        run_ids=run_ids,
        rows=rows,
        start=start,
        length=max((end - start).total_seconds(), 0.001),
        page=page,
        per_page=_GANTT_ROWS,
        total=len(instances),
    )
