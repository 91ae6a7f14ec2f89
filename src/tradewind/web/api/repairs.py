"""Clearing task instances, and setting their state."""

from typing import Annotated, ClassVar, Literal

from fastapi import Response
from pydantic import Field, model_validator
from starlette.exceptions import HTTPException

from tradewind.model.errors import NotFoundError, UsageError
from tradewind.model.queries import Found, Query, equal
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import TaskState
from tradewind.services import clear_plans, repairs, searches
from tradewind.services.clearing import Selection
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.inputs import Body, Index, Instant, Mask, Moment, Name
from tradewind.web.api.instances import Key
from tradewind.web.api.routing import DAG, INSTANCE, MAPPED, RUN, V1, V2, Call, route
from tradewind.web.api.views import instance_view, reference_view, run_view

_EDIT = requires(Action.EDIT, Resource.TASK_INSTANCE)
_FinalState = Literal["success", "failed", "skipped"]


class _Reach(Body):
    include_upstream: bool = False
    include_downstream: bool = False
    include_future: bool = False
    include_past: bool = False


class Clear(_Reach):
    lacking: ClassVar = {"note": (), "reset_dag_runs": (True,), "prevent_running_task": (False,)}
    # A run that is cleared always follows the newest file, as it does with Airflow's DAG folder.
    without_effect: ClassVar = ("run_on_latest_version",)

    dry_run: bool = True
    task_ids: Annotated[list[Name | tuple[Name, Index]] | None, Field(min_length=1, max_length=10_000)] = None
    dag_run_id: Name | None = None
    start_date: Moment | None = None
    end_date: Moment | None = None
    only_failed: bool = True
    only_running: bool = False
    include_subdags: bool = False
    include_parentdag: bool = False

    @model_validator(mode="after")
    def _check(self) -> "Clear":
        if self.only_failed and self.only_running:
            raise ValueError("only_failed and only_running are both true. Set only_failed to false")
        if self.dag_run_id and (self.start_date or self.end_date):
            raise ValueError("give dag_run_id or dates, not both")
        if self.start_date and self.end_date and self.start_date > self.end_date:
            raise ValueError("start_date is after end_date")
        return self


def _clear(call: Call, plan: clear_plans.ClearPlan, *, dry_run: bool) -> list[TaskInstance]:
    # The refusal names no DAG, as the user may not even see the one that a marker leads to.
    if not all(call.viewer.may(Action.EDIT, Resource.TASK_INSTANCE, clearing.dag.dag_id) for clearing in plan):
        raise HTTPException(403, "A marker leads on to a DAG that you may not change. Leave out downstream.")
    instances = [instance for clearing in plan for instance in clearing.instances]
    if dry_run:
        call.viewer.changes_nothing()
    else:
        call.viewer.note(cleared=clear_plans.clear(call.installation, plan))
    return instances


def _touched(call: Call, instances: list[TaskInstance], *, in_full: bool = False) -> Response:
    infos = searches.describe_instances(call.installation, instances)
    is_full = in_full or call.is_v2
    found = Found(infos, len(infos))
    return call.reply_with(
        "task_instances", found, lambda each: instance_view(call, each) if is_full else reference_view(each)
    )


@route("POST", DAG + "/clearTaskInstances", _EDIT)
def clear_task_instances(call: Call, dag_id: str, body: Clear) -> Response:
    """Have tasks run again. It only lists them unless dry_run is false."""
    installation = call.installation
    dag = searches.runnable_dag(installation, dag_id)
    if body.include_parentdag and dag.spec.parent_dag_id:
        raise UsageError("include_parentdag is not implemented. Clear the parent's task by itself.")
    if body.include_subdags and any(task.operator == "SubDagOperator" for task in dag.spec.tasks):
        raise UsageError("include_subdags is not implemented. Clear the inner DAG by itself.")
    selection = Selection(
        upstream=body.include_upstream,
        downstream=body.include_downstream,
        earliest=None if body.include_past else body.start_date,
        latest=None if body.include_future else body.end_date,
        only_failed=body.only_failed,
        only_running=body.only_running,
    )
    if body.dag_run_id is not None:
        run = searches.stored_run(installation, dag_id, body.dag_run_id).run
        selection = clear_plans.from_run(selection, run, past=body.include_past, future=body.include_future)
    plan = clear_plans.plan_clear(installation, dag, selection, body.task_ids)
    return _touched(call, _clear(call, plan, dry_run=body.dry_run))


class ClearRun(Body):
    lacking: ClassVar = {"note": (), "only_new": (False,)}
    without_effect: ClassVar = Clear.without_effect

    dry_run: bool = True
    only_failed: bool = False


@route("POST", RUN + "/clear", requires(Action.EDIT, Resource.DAG_RUN))
def clear_dag_run(call: Call, dag_id: str, dag_run_id: str, body: ClearRun) -> Response:
    """Have a run's tasks run again. It only lists them unless dry_run is false."""
    installation = call.installation
    searches.stored_run(installation, dag_id, dag_run_id)
    selection = Selection(run_id=dag_run_id, only_failed=body.only_failed)
    plan = clear_plans.plan_clear(installation, searches.runnable_dag(installation, dag_id), selection, None)
    instances = _clear(call, plan, dry_run=body.dry_run)
    if body.dry_run:
        return _touched(call, instances, in_full=True)
    return call.reply(run_view(call, searches.stored_run(installation, dag_id, dag_run_id)))


def _mark(
    call: Call, run: Run, task_id: str, map_index: int, state: str, reach: _Reach, *, dry_run: bool
) -> list[TaskInstance]:
    scope = repairs.Scope(
        task_id,
        map_index,
        upstream=reach.include_upstream,
        downstream=reach.include_downstream,
        past=reach.include_past,
        future=reach.include_future,
    )
    dag = searches.stored_dag(call.installation, run.dag_id)
    repair = repairs.to_mark(call.installation, dag, run, scope, TaskState(state))
    if dry_run:
        call.viewer.changes_nothing()
    else:
        call.viewer.note(task_id=task_id, state=state, marked=repair.carry_out())
    return [instance for instance, _ in repair.marked]


class Mark(_Reach):
    dry_run: bool = True
    task_id: Name
    new_state: _FinalState
    dag_run_id: Name | None = None
    execution_date: Instant | None = None


@route("POST", DAG + "/updateTaskInstancesState", _EDIT, only=V1)
def set_task_instances_state(call: Call, dag_id: str, body: Mark) -> Response:
    """Set the state of a task and of those around it. It only lists them unless dry_run is false."""
    if (body.dag_run_id is None) == (body.execution_date is None):
        raise UsageError("Give either dag_run_id or execution_date.")
    named = equal("logical_date", body.execution_date) if body.execution_date else equal("run_id", body.dag_run_id)
    for run, _ in searches.find_runs(call.installation, Query((named,)).within([dag_id])).rows:
        return _touched(call, _mark(call, run, body.task_id, NOT_MAPPED, body.new_state, body, dry_run=body.dry_run))
    raise NotFoundError(f"{dag_id} has no run {body.dag_run_id or body.execution_date}.")


class MarkOne(Body):
    dry_run: bool = True
    new_state: _FinalState


@route("PATCH", MAPPED, _EDIT, only=V1)
@route("PATCH", INSTANCE, _EDIT, only=V1)
def set_task_instance_state(call: Call, key: Key, body: MarkOne) -> Response:
    """Set the state of one task instance, if dry_run is false."""
    info = searches.stored_instance(call.installation, key)
    _mark(call, info.run, key.task_id, key.map_index, body.new_state, _Reach(), dry_run=body.dry_run)
    return call.reply(reference_view(info))


class InstancePatch(_Reach):
    lacking: ClassVar = {"note": ()}

    new_state: _FinalState


def _patch(call: Call, key: Key, body: InstancePatch, mask: Mask, *, dry_run: bool) -> list[TaskInstance]:
    if "new_state" not in body.changes(mask):
        raise UsageError("update_mask leaves out new_state, which is all that can be changed.")
    run = searches.stored_run(call.installation, key.dag_id, key.run_id).run
    return _mark(call, run, key.task_id, key.map_index, body.new_state, body, dry_run=dry_run)


@route("PATCH", MAPPED, _EDIT, only=V2)
@route("PATCH", INSTANCE, _EDIT, only=V2)
def patch_task_instance(call: Call, key: Key, body: InstancePatch, mask: Mask) -> Response:
    """Set the state of a task instance, and of those around it."""
    return _touched(call, _patch(call, key, body, mask, dry_run=False))


@route("PATCH", MAPPED + "/dry_run", _EDIT, only=V2)
@route("PATCH", INSTANCE + "/dry_run", _EDIT, only=V2)
def preview_task_instance_patch(call: Call, key: Key, body: InstancePatch, mask: Mask) -> Response:
    """List the task instances whose state that would set."""
    return _touched(call, _patch(call, key, body, mask, dry_run=True))
