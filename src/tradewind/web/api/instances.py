"""Reading task instances."""

from typing import Annotated, Any, Literal

from fastapi import Depends, Response

from tradewind.model.errors import NotFoundError, TradewindError
from tradewind.model.queries import Check, Condition, Query, equal
from tradewind.model.runs import NOT_MAPPED, TaskKey
from tradewind.model.states import FINISHED_TASK_STATES, TaskState
from tradewind.services import rendered, searches, task_waits
from tradewind.services.searches import InstanceInfo
from tradewind.web.access import ALL_DAGS, Action, Resource, requires
from tradewind.web.api.inputs import Count, Index
from tradewind.web.api.listing import Listing, one_of, patterns, same
from tradewind.web.api.routing import INSTANCE, MAPPED, RUN, Call, Json, route
from tradewind.web.api.runs import DATE_FILTERS, SORTS
from tradewind.web.api.views import instance_view, try_view

_READ = requires(Action.READ, Resource.TASK_INSTANCE)
_NO_STATE = ("none", "no_status")
_StateName: Any = Literal[(*(state.value for state in TaskState), *_NO_STATE)]

_FILTERS = (
    *DATE_FILTERS,
    one_of(
        "state",
        kind=_StateName | None,
        read=lambda sent: [None if each in (None, *_NO_STATE) else TaskState(each) for each in sent],
    ),
    one_of("pool"),
)
_SORTS = SORTS | same("task_id", "map_index", "try_number", "pool") | {"rendered_map_index": "label"}
_OF_ONE_TASK = (
    *_FILTERS,
    *patterns("pool_name", "pool"),
    *patterns("rendered_map_index", "label"),
    one_of("try_number", kind=Count),
    one_of("map_index", kind=Index),
)
_MAPPED = Listing(*_OF_ONE_TASK, sorts=_SORTS)
_INSTANCES = Listing(
    *_OF_ONE_TASK,
    one_of("task_id"),
    *patterns("task_display_name", "task_id"),
    *patterns("dag_id"),
    *patterns("run_id"),
    sorts=_SORTS,
)
_BATCH = Listing(
    *_FILTERS, one_of("dag_ids", "dag_id"), one_of("dag_run_ids", "run_id"), one_of("task_ids", "task_id"), sorts=_SORTS
)
_TRIES = Listing(sorts=same("try_number", "start_date", "end_date", "duration", "state"))


async def _key(dag_id: str, dag_run_id: str, task_id: str, map_index: Index = NOT_MAPPED) -> TaskKey:
    return TaskKey(dag_id, dag_run_id, task_id, map_index)


Key = Annotated[TaskKey, Depends(_key)]


def _list(call: Call, query: Query, dag_id: str, run_id: str) -> Response:
    if run_id != ALL_DAGS:
        query = query.where(equal("run_id", run_id))
    if ALL_DAGS not in (dag_id, run_id):
        searches.stored_run(call.installation, dag_id, run_id)
    found = searches.find_instances(call.installation, call.narrowed(query, Resource.TASK_INSTANCE, dag_id))
    return call.reply_with("task_instances", found, lambda info: instance_view(call, info))


@route("GET", RUN + "/taskInstances", _READ)
def get_task_instances(
    call: Call, dag_id: str, dag_run_id: str, query: Annotated[Query, _INSTANCES.in_query()]
) -> Response:
    """List task instances. ~ stands for all DAGs or all runs."""
    return _list(call, query, dag_id, dag_run_id)


@route("POST", RUN + "/taskInstances/list", _READ)
def get_task_instances_batch(
    call: Call, dag_id: str, dag_run_id: str, query: Annotated[Query, _BATCH.in_body("InstanceSearch")]
) -> Response:
    """List task instances, with the filters in the body."""
    return _list(call, query, dag_id, dag_run_id)


@route("GET", INSTANCE + "/listMapped", _READ)
def get_mapped_task_instances(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, query: Annotated[Query, _MAPPED.in_query()]
) -> Response:
    """List the instances of a mapped task."""
    spec = searches.stored_run(call.installation, dag_id, dag_run_id).spec
    if not any(task.task_id == task_id and task.expansion for task in spec.tasks):
        raise NotFoundError(f"{dag_id} has no mapped task {task_id!r} in that run.")
    query = query.where(equal("task_id", task_id), Condition("map_index", Check.ABOVE, NOT_MAPPED))
    return _list(call, query, dag_id, dag_run_id)


@route("GET", MAPPED, _READ)
@route("GET", INSTANCE, _READ)
def get_task_instance(call: Call, key: Key, rendered_fields: bool | None = None) -> Response:
    """Get a task instance. A worker renders its fields once it has ended, or as rendered_fields says."""
    info = searches.stored_instance(call.installation, key)
    # Not before, so that a client that polls does not start a process each time.
    is_wanted = info.instance.state in FINISHED_TASK_STATES if rendered_fields is None else rendered_fields
    return call.reply(instance_view(call, info) | (_rendered(call, info) if is_wanted else {}))


def _rendered(call: Call, info: InstanceInfo) -> Json:
    instance, installation = info.instance, call.installation
    if info.task and info.task.is_empty:
        return {}
    try:
        dag = searches.runnable_dag(installation, instance.dag_id)
        fields = rendered.rendered_fields(installation, dag, info.run, instance.task_id, instance.map_index)
    except TradewindError as error:
        return {"rendered_fields_error": str(error)}
    return {"rendered_fields": {field.name: field.value for field in fields}}


def _tries(call: Call, key: TaskKey) -> list[Json]:
    current = searches.stored_instance(call.installation, key)
    return [try_view(call, each) for each in searches.tries_of(call.installation, current)]


@route("GET", MAPPED + "/tries", _READ)
@route("GET", INSTANCE + "/tries", _READ)
def get_task_instance_tries(call: Call, key: Key, query: Annotated[Query, _TRIES.in_query()]) -> Response:
    """List the tries of a task instance."""
    tries = _tries(call, key)
    # Version 2 does not page this list, so its clients cannot ask for the rest.
    if call.is_v2 and "limit" not in call.request.query_params:
        query = query._replace(limit=len(tries))
    return call.reply_with(call.pick("task_instances_history", "task_instances"), query.over(tries), dict)


@route("GET", MAPPED + "/tries/{task_try_number}", _READ)
@route("GET", INSTANCE + "/tries/{task_try_number}", _READ)
def get_task_instance_try(call: Call, key: Key, task_try_number: int) -> Response:
    """Get one try."""
    for view in _tries(call, key):
        if view["try_number"] == task_try_number:
            return call.reply(view)
    raise NotFoundError(f"{key.task_id} has no try {task_try_number} in that run.")


@route("GET", MAPPED + "/dependencies", _READ)
@route("GET", INSTANCE + "/dependencies", _READ)
def get_task_instance_dependencies(call: Call, key: Key) -> Response:
    """Say what keeps a task instance from starting."""
    installation = call.installation
    info, dag = searches.stored_instance(installation, key), searches.stored_dag(installation, key.dag_id)
    obstacles = []
    if info.instance.state not in (*FINISHED_TASK_STATES, TaskState.RUNNING):
        dag.task(key.task_id)
        obstacles = task_waits.obstacles(installation, dag, info.instance)
    return call.reply({"dependencies": [{"name": kind, "reason": message} for kind, message in obstacles]})
