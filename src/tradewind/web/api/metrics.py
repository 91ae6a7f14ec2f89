"""`/metrics`, for Prometheus. The figures come from the store, so every web server gives the same."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tradewind.model.states import RunState, TaskState
from tradewind.services import health, tallies
from tradewind.services.views import dag_list
from tradewind.web.access import Action, Resource, Viewer, requires

router = APIRouter()


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"tradewind_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


class _Figures(Collector):
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer

    def collect(self) -> Iterator[GaugeMetricFamily]:
        viewer, installation = self._viewer, self._viewer.installation
        is_up = health.leading_scheduler(installation) is not None
        yield GaugeMetricFamily("tradewind_scheduler_up", "1 while a scheduler leads.", value=is_up)
        runs: Counter[RunState] = Counter()
        for counts in tallies.runs_by_dag(installation, viewer.visible_dag_ids(Resource.DAG_RUN)).values():
            runs.update(counts)
        yield _gauge("dag_runs", "Stored runs.", "state", {state: runs[state] for state in RunState})
        work = tallies.work_in_progress(installation, viewer.visible_dag_ids(Resource.TASK_INSTANCE))
        tasks = {state or "none": work.tasks_by_state[state] for state in (None, *TaskState)}
        yield _gauge("task_instances", "Task instances of the runs in progress.", "state", tasks)
        if viewer.may(Action.READ, Resource.POOL):
            sizes = {use.pool.name: use.pool.slots if use.pool.slots >= 0 else float("inf") for use in work.pools}
            yield _gauge("pool_slots", "A pool's size.", "pool", sizes)
            yield _gauge(
                "pool_occupied_slots", "Slots in use.", "pool", {use.pool.name: use.occupied for use in work.pools}
            )
        if viewer.may(Action.READ, Resource.IMPORT_ERROR):
            broken = dag_list.import_errors(installation, viewer.visible_dag_ids())
            yield GaugeMetricFamily("tradewind_import_errors", "DAG files that do not load.", value=len(broken))


@router.get("/metrics")
def get_metrics(viewer: Annotated[Viewer, requires(Action.READ, Resource.DAG_RUN)]) -> Response:
    return Response(generate_latest(_Figures(viewer)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
