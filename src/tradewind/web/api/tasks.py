"""The tasks of a DAG."""

from fastapi import Response

from tradewind.model.dag_spec import TaskSpec
from tradewind.model.errors import UsageError
from tradewind.model.queries import Query, Sort
from tradewind.services import searches
from tradewind.services.lookup import KnownDag
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.routing import DAG, Call, Json, route
from tradewind.web.api.views import from_seconds, time_delta

_READ = requires(Action.READ, Resource.DAG)
_SORTS = (
    "task_id",
    "task_display_name",
    "start_date",
    "end_date",
    "trigger_rule",
    "retries",
    "pool",
    "priority_weight",
)
# What only the operator knows, which is not stored.
_UNKNOWN = (
    *("owner", "execution_timeout", "weight_rule", "ui_color", "ui_fgcolor"),
    *("template_fields", "doc_md", "params"),
)


def _view(call: Call, dag: KnownDag, task: TaskSpec, downstream: list[str]) -> Json:
    view: Json = {
        "task_id": task.task_id,
        "task_display_name": task.task_id,
        "class_ref": {"class_name": task.operator},
        "operator_name": task.operator,
        "end_date": task.end_date or dag.spec.timing.end_date,
        "trigger_rule": task.trigger_rule,
        "depends_on_past": task.depends_on_past,
        "wait_for_downstream": task.wait_for_downstream,
        "is_mapped": task.expansion is not None,
        "retries": float(task.retry.retries),
        "retry_delay": time_delta(from_seconds(task.retry.delay_seconds)),
        "retry_exponential_backoff": call.pick(bool(task.retry.backoff_factor), task.retry.backoff_factor),
        "pool": task.pool,
        "queue": task.queue,
        "pool_slots": float(task.pool_slots),
        "priority_weight": float(task.priority),
        "downstream_task_ids": sorted(downstream),
        "start_date": task.start_date or dag.spec.timing.start_date,
        "extra_links": [],
    }
    if len(dag.spec.owners) == 1:
        view["owner"] = dag.spec.owners[0]
    return dict.fromkeys(_UNKNOWN) | view if call.is_v2 else view


@route("GET", DAG + "/tasks", _READ)
def get_tasks(call: Call, dag_id: str, order_by: str = "task_id") -> Response:
    """List a DAG's tasks."""
    field = order_by.removeprefix("-")
    if field not in _SORTS:
        raise UsageError(f"Ordering by {field[:100]!r} is not implemented. Use one of: {', '.join(_SORTS)}.")
    dag = searches.stored_dag(call.installation, dag_id)
    downstream = dag.graph().downstream
    query = Query(order=(Sort(field, descending=field != order_by),), limit=len(dag.spec.tasks))
    found = query.over(_view(call, dag, task, list(downstream[task.task_id])) for task in dag.spec.tasks)
    return call.reply_with("tasks", found, dict)


@route("GET", DAG + "/tasks/{task_id}", _READ)
def get_task(call: Call, dag_id: str, task_id: str) -> Response:
    """Get a task."""
    dag = searches.stored_dag(call.installation, dag_id)
    return call.reply(_view(call, dag, dag.task(task_id), list(dag.graph().downstream[task_id])))
