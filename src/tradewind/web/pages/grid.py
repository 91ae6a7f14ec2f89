"""A DAG's runs side by side: the grid of their tasks, and their durations."""

from collections import Counter
from statistics import median

from fastapi import APIRouter, Request, Response

from tradewind.model.states import TaskState
from tradewind.model.views import RunBrief
from tradewind.services.backfill_ranges import bounds_of, parse_days
from tradewind.services.dates import parse_instant
from tradewind.services.lookup import KnownDag
from tradewind.services.views import dag as dag_views
from tradewind.web.access import Action, Resource, Viewer
from tradewind.web.pages.common import Folded, Page, ReadsTasks, render_dag
from tradewind.web.pages.links import segment
from tradewind.web.pages.outline import Entry, outline, overall, tally, toggled

router = APIRouter()

_GRID_RUNS, _GRID_TASKS = 25, 100
_TIMED_RUNS, _TIMED_TASKS = 60, 50


def _page_of_runs(viewer: Viewer, dag: KnownDag, most: int, until: str) -> tuple[list[RunBrief], str]:
    """`until` is a day in the DAG's zone, or an instant. Also gives the `until` of the page before, if there is one."""
    viewer.check(Action.READ, Resource.DAG_RUN, dag.dag_id)
    bound = None
    if until:
        bound = parse_instant(until, dag.spec.timing.timezone) if ":" in until else bounds_of(parse_days(until), dag)[1]
    runs = dag_views.runs(viewer.installation, dag, most + 1, bound)
    return runs[-most:], runs[0].date.isoformat() if len(runs) > most else ""


def _seconds(runs: list[RunBrief]) -> dict[str, float]:
    return {
        run.run_id: (run.ended_at - run.started_at).total_seconds() for run in runs if run.started_at and run.ended_at
    }


def _with_former_tasks(viewer: Viewer, dag: KnownDag, runs: list[RunBrief], entries: list[Entry]) -> list[Entry]:
    current = {task.task_id for task in dag.spec.tasks}
    former = {
        task.task_id: Entry(task.task_id, task.task_id, None, 0, task, (task.task_id,))
        for version in sorted({run.dag_version for run in runs})
        for task in dag_views.spec_of(viewer.installation, dag, version).tasks
        if task.task_id not in current
    }
    return [*entries, *former.values()]


@router.get("/dags/{dag_id}")
def show_grid(
    request: Request, viewer: ReadsTasks, dag_id: str, until: str = "", q: str = "", fold: Folded = (), page: Page = 1
) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    runs, older = _page_of_runs(viewer, dag, _GRID_RUNS, until)
    entries = _with_former_tasks(viewer, dag, runs, outline(dag.spec, () if q else fold))
    if q:
        entries = [each._replace(label=each.id, depth=0) for each in entries if each.task]
        entries = [each for each in entries if q.strip().casefold() in each.id.casefold()]
    shown = entries[(page - 1) * _GRID_TASKS : page * _GRID_TASKS]
    task_ids = [task_id for entry in shown for task_id in entry.task_ids]
    states = dag_views.task_states(viewer.installation, dag, [run.run_id for run in runs], task_ids)

    def cell(entry: Entry, run: RunBrief) -> tuple[str, str] | None:
        found = [states[key] for task_id in entry.task_ids if (key := (run.run_id, task_id)) in states]
        if not found:
            return None
        counts = found[0] if len(found) == 1 else sum(found, Counter[TaskState | None]())
        state = overall(counts)
        return state or "none", tally(counts) if counts.total() > 1 else (state or "no status").replace("_", " ")

    return render_dag(
        request,
        viewer,
        dag,
        "dag/grid.html",
        runs=runs,
        seconds=_seconds(runs),
        older=older,
        until=until,
        q=q,
        rows=[(entry, segment(entry.id), [cell(entry, run) for run in runs]) for entry in shown],
        toggled=lambda group_id: toggled(fold, group_id),
        page=page,
        per_page=_GRID_TASKS,
        total=len(entries),
    )


@router.get("/dags/{dag_id}/durations")
def show_durations(
    request: Request, viewer: ReadsTasks, dag_id: str, task: str = "", until: str = "", page: Page = 1
) -> Response:
    dag = dag_views.find(viewer.installation, dag_id)
    runs, older = _page_of_runs(viewer, dag, _TIMED_RUNS, until)
    run_ids = [run.run_id for run in runs]
    task_ids = [each.task_id for each in dag.spec.tasks[(page - 1) * _TIMED_TASKS : page * _TIMED_TASKS]]
    timed = dag_views.task_seconds(viewer.installation, dag, run_ids, {*task_ids, task})

    def series(task_id: str) -> dict[str, float]:
        return {run_id: timed[run_id, task_id] for run_id in run_ids if (run_id, task_id) in timed}

    states: dict[str, str | None] = {run.run_id: run.state for run in runs}
    if task:
        counted = dag_views.task_states(viewer.installation, dag, run_ids, [task])
        states = {run_id: overall(counts) for (run_id, _), counts in counted.items()}
    return render_dag(
        request,
        viewer,
        dag,
        "dag/durations.html",
        runs=runs,
        older=older,
        until=until,
        task=task,
        seconds=series(task) if task else _seconds(runs),
        states=states,
        rows=[(task_id, list(series(task_id).values())) for task_id in task_ids],
        median=median,
        page=page,
        per_page=_TIMED_TASKS,
    )
