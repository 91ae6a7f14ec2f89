"""DAGs."""

import json
import os
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Depends, HTTPException, Response
from fastapi import Query as InQuery
from fastapi.responses import PlainTextResponse

from tradewind.model.assets import AliasRef, AllOf, AssetCondition, AssetRef
from tradewind.model.dag_files import DagFile
from tradewind.model.errors import NotFoundError, UsageError
from tradewind.model.queries import Found, Query
from tradewind.model.schedule_spec import CalendarDelta, CronSchedule, DeltaSchedule
from tradewind.model.states import RunState
from tradewind.schedules.dialects import named_schedule
from tradewind.services import erasing, schedule, searches, tallies
from tradewind.services.lookup import KnownDag
from tradewind.services.views.dag import dag_ids_in_file, source_of
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.inputs import Body, Fields, Mask, split
from tradewind.web.api.listing import Listing, exactly, patterns, same
from tradewind.web.api.routing import DAG, V1, V2, Call, Json, route
from tradewind.web.api.views import BUNDLE, display_name, from_seconds, number_for, time_delta

_READ, _EDIT = requires(Action.READ, Resource.DAG), requires(Action.EDIT, Resource.DAG)
_READ_CODE = requires(Action.READ, Resource.DAG_CODE)
_Names = Annotated[list[str] | None, InQuery()]
_DAGS = Listing(
    *patterns("dag_id"),
    *patterns("dag_display_name"),
    exactly("paused", "is_paused", bool),
    exactly("has_import_errors", kind=bool),
    exactly("has_asset_schedule", kind=bool),
    exactly("bundle_name"),
    sorts=same("dag_id", "dag_display_name", "is_paused", "fileloc", "next_dagrun", "last_parsed_time")
    | {"state": "is_paused"},
)
_TAGS = Listing(*patterns("tag_name", "name"), sorts=same("name"), default_order=["name"])


class _Choice:
    def __init__(
        self,
        query: Annotated[Query, _DAGS.in_query()],
        tags: _Names = None,
        tags_match_mode: Literal["any", "all"] = "any",
        owners: _Names = None,
        only_active: bool = True,
        exclude_stale: bool = True,
    ) -> None:
        self._query, self._owners, self._only_present = query, owners, only_active and exclude_stale
        self._tags, self._match = tags, any if tags_match_mode == "any" else all

    def among(self, dags: list[KnownDag], files: Mapping[str, DagFile]) -> Found[KnownDag]:
        rows, total = self._query.over(
            {
                **_facts(dag, files.get(dag.record.fileloc)),
                "dag": dag,
                "next_dagrun": dag.record.next_run and dag.record.next_run.logical_date,
                "has_asset_schedule": dag.spec.asset_condition is not None,
                "bundle_name": BUNDLE,
            }
            for dag in dags
            if (dag.record.present or not self._only_present)
            and not dag.spec.parent_dag_id
            and (not self._tags or self._match(tag in dag.spec.tags for tag in self._tags))
            and (not self._owners or any(owner in dag.spec.owners for owner in self._owners))
        )
        return Found([row["dag"] for row in rows], total)


def _facts(dag: KnownDag, file: DagFile | None) -> Json:
    return {
        "dag_id": dag.dag_id,
        "dag_display_name": display_name(dag.spec),
        "is_paused": dag.record.paused,
        "fileloc": dag.record.fileloc,
        "last_parsed_time": file and file.parsed_at,
        "has_import_errors": bool(file and file.error),
    }


def _file_token(dag: KnownDag) -> str:
    return f"{number_for(dag.record.fileloc):x}"


def _view(call: Call, dag: KnownDag, files: Mapping[str, DagFile]) -> Json:
    spec, timing, coming = dag.spec, dag.timing, dag.record.next_run
    tagged = {"dag_id": dag.dag_id, "dag_display_name": display_name(spec)} if call.is_v2 else {}
    view = _facts(dag, files.get(dag.record.fileloc)) | {
        "file_token": _file_token(dag),
        "owners": spec.owners,
        "description": spec.description,
        "timetable_description": timing.description,
        "tags": [{"name": tag, **tagged} for tag in spec.tags],
        "max_active_tasks": spec.max_active_tasks,
        "max_active_runs": spec.max_active_runs,
        "max_consecutive_failed_dag_runs": spec.max_consecutive_failed_runs,
        "has_task_concurrency_limits": any(
            task.max_active_per_dag is not None or task.max_active_per_run is not None for task in spec.tasks
        ),
        "last_expired": None,
        call.pick("next_dagrun", "next_dagrun_logical_date"): coming and coming.logical_date,
        call.pick("next_dagrun_create_after", "next_dagrun_run_after"): coming and coming.run_after,
        "next_dagrun_data_interval_start": coming and coming.interval.start,
        "next_dagrun_data_interval_end": coming and coming.interval.end,
    }
    if not call.is_v2:
        return view | {
            "is_active": dag.record.present,
            "is_subdag": spec.parent_dag_id is not None,
            "root_dag_id": spec.parent_dag_id,
            "schedule_interval": _schedule_interval(dag),
            "default_view": "grid",
            **dict.fromkeys(["last_pickled", "scheduler_lock", "pickle_id"]),
        }
    return view | {
        "is_stale": not dag.record.present,
        "bundle_name": BUNDLE,
        "relative_fileloc": os.path.relpath(dag.record.fileloc, call.installation.settings.dags_folder),
        "timetable_summary": _summary(dag, "Asset"),
        "timetable_partitioned": spec.partitions is not None,
        "timetable_periodic": timing.is_periodic,
        "is_backfillable": timing.is_periodic,
        **dict.fromkeys(["last_parse_duration", "bundle_version", "allowed_run_types"]),
    }


def _summary(dag: KnownDag, for_assets: str) -> str | None:
    if dag.timing.summary == "None":
        return for_assets if dag.spec.asset_condition else None
    return dag.timing.summary


def _schedule_interval(dag: KnownDag) -> Json | None:
    named = named_schedule(dag.spec.timing.schedule, dag.timing.dialect)
    if isinstance(named, DeltaSchedule):
        if isinstance(named.delta, timedelta):
            return time_delta(named.delta)
        parts = (name for name in CalendarDelta.__struct_fields__ if name != "weekday")
        return {"__type": "RelativeDelta", **{name: getattr(named.delta, name) for name in parts}}
    text = named.expression if isinstance(named, CronSchedule) else _summary(dag, "Dataset")
    return {"__type": "CronExpression", "value": text} if text else None


def _expression(call: Call, condition: AssetCondition) -> Any:
    if isinstance(condition, AssetRef):
        return call.pick(condition.uri or condition.name, {"asset": msgspec.structs.asdict(condition)})
    if isinstance(condition, AliasRef):
        return {"alias": call.pick(condition.name, {"name": condition.name, "group": "asset"})}
    return {"all" if isinstance(condition, AllOf) else "any": [_expression(call, part) for part in condition.parts]}


@route("GET", "/dags", _READ)
def get_dags(call: Call, choice: Annotated[_Choice, Depends()], fields: Fields) -> Response:
    """List DAGs."""
    files = searches.stored_files(call.installation)
    found = choice.among(searches.stored_dags(call.installation, call.viewer.visible_dag_ids()), files)
    return call.reply_with("dags", found, lambda dag: fields(_view(call, dag, files)))


@route("GET", DAG, _READ)
def get_dag(call: Call, dag_id: str, fields: Fields) -> Response:
    """Get a DAG."""
    return call.reply(fields(_one(call, dag_id)))


def _one(call: Call, dag_id: str) -> Json:
    return _view(call, searches.stored_dag(call.installation, dag_id), searches.stored_files(call.installation))


@route("GET", DAG + "/details", _READ)
def get_dag_details(call: Call, dag_id: str, fields: Fields) -> Response:
    """Get a DAG with its dates, params and docs."""
    dag = searches.stored_dag(call.installation, dag_id)
    spec, view = dag.spec, _view(call, dag, searches.stored_files(call.installation))
    timeout = None if spec.run_timeout_seconds is None else from_seconds(spec.run_timeout_seconds)
    condition = spec.asset_condition
    if isinstance(condition, AssetRef | AliasRef):
        condition = AllOf((condition,))
    view |= {
        "timezone": spec.timing.timezone,
        "catchup": dag.timing.catchup,
        "concurrency": spec.max_active_tasks,
        "start_date": spec.timing.start_date,
        "end_date": spec.timing.end_date,
        "dag_run_timeout": timeout and call.pick(time_delta(timeout), msgspec.to_builtins(timeout)),
        call.pick("dataset_expression", "asset_expression"): condition and _expression(call, condition),
        "doc_md": spec.doc_md,
        "params": {
            name: {"value": json.loads(each.default or "null"), "description": each.description, "schema": each.schema}
            for name, each in spec.params.items()
        },
        "is_paused_upon_creation": spec.paused_at_creation,
        "last_parsed": view["last_parsed_time"],
        "template_search_path": None,
        "render_template_as_native_obj": spec.renders_native_objects,
    }
    if call.is_v2:
        running = Query(limit=0).within([dag_id]).within([RunState.RUNNING], "state")
        active = searches.find_runs(call.installation, running).total
        view |= {"default_args": None, "latest_dag_version": None, "active_runs_count": active}
    return call.reply(fields(view))


class DagPatch(Body):
    is_paused: bool


@route("PATCH", DAG, _EDIT)
def patch_dag(call: Call, dag_id: str, body: DagPatch, mask: Mask) -> Response:
    """Pause or unpause a DAG."""
    call.viewer.note(**body.changes(mask))
    schedule.set_paused(call.installation, searches.stored_dag(call.installation, dag_id), body.is_paused)
    return call.reply(_one(call, dag_id))


@route("PATCH", "/dags", _EDIT)
def patch_dags(call: Call, choice: Annotated[_Choice, Depends()], body: DagPatch, mask: Mask) -> Response:
    """Pause or unpause one page of the DAGs that match."""
    if not any(call.request.query_params.get(name) for name in ("dag_id_pattern", "dag_id_prefix_pattern")):
        raise UsageError("Give dag_id_pattern. Use ~ for all DAGs.")
    changes, installation = body.changes(mask), call.installation
    files = searches.stored_files(installation)
    allowed = searches.stored_dags(installation, call.viewer.visible_dag_ids(action=Action.EDIT))
    chosen, total = choice.among(
        [dag for dag in allowed if call.viewer.may(Action.READ, Resource.DAG, dag.dag_id)], files
    )
    call.viewer.note(**changes, dags=[dag.dag_id for dag in chosen])
    for dag in chosen:
        schedule.set_paused(installation, dag, body.is_paused)
    changed = Found([searches.stored_dag(installation, dag.dag_id) for dag in chosen], total)
    return call.reply_with("dags", changed, lambda dag: _view(call, dag, files))


@route("DELETE", DAG, requires(Action.DELETE, Resource.DAG), status=204)
def delete_dag(call: Call, dag_id: str) -> Response:
    """Delete a DAG's history."""
    erasing.delete_dag(call.installation, searches.stored_dag(call.installation, dag_id).dag_id)
    return call.reply()


@route("GET", "/dagTags", _READ, only=V2)
def get_dag_tags(call: Call, query: Annotated[Query, _TAGS.in_query()]) -> Response:
    """List the tags in use."""
    dags = searches.stored_dags(call.installation, call.viewer.visible_dag_ids())
    tags = {tag for dag in dags if dag.record.present for tag in dag.spec.tags}
    return call.reply_with("tags", query.over({"name": tag} for tag in tags), lambda row: row["name"])


@route("GET", "/dagStats", requires(Action.READ, Resource.DAG_RUN))
def get_dag_stats(call: Call, dag_ids: _Names = None) -> Response:
    """Count each DAG's runs by state."""
    visible = call.viewer.visible_dag_ids(Resource.DAG_RUN)
    counts = tallies.runs_by_dag(call.installation, visible)
    wanted = {each for each in split(dag_ids) or counts if visible is None or each in visible}
    dags = [
        {
            "dag_id": dag.dag_id,
            "dag_display_name": display_name(dag.spec),
            "stats": [{"state": state, "count": counts[dag.dag_id][state]} for state in RunState],
        }
        for dag in searches.stored_dags(call.installation, wanted)
    ]
    return call.reply({"dags": dags, "total_entries": len(dags)})


@route("GET", "/dagSources/{file_token}", _READ_CODE, only=V1)
def get_file_source(call: Call, file_token: str) -> Response:
    """Get the source of a DAG's file, by the DAG's file_token."""
    for dag in searches.stored_dags(call.installation, call.viewer.visible_dag_ids(Resource.DAG_CODE)):
        if _file_token(dag) == file_token:
            return _source(call, dag)
    raise NotFoundError("No DAG has that file_token.")


@route("GET", "/dagSources/{dag_id}", _READ_CODE, only=V2)
def get_dag_source(call: Call, dag_id: str) -> Response:
    """Get the source of a DAG's file."""
    return _source(call, searches.stored_dag(call.installation, dag_id))


def _source(call: Call, dag: KnownDag) -> Response:
    for dag_id in dag_ids_in_file(call.installation, dag):
        if not call.viewer.may(Action.READ, Resource.DAG_CODE, dag_id):
            raise HTTPException(403, "The file also makes a DAG whose code your roles do not let you read.")
    if (content := source_of(dag)) is None:
        raise NotFoundError(f"The web server cannot read the file of {dag.dag_id}.")
    if call.request.headers.get("Accept", "").startswith("text/plain"):
        return PlainTextResponse(content)
    named = {"dag_id": dag.dag_id, "dag_display_name": display_name(dag.spec), "version_number": None}
    return call.reply({"content": content, **(named if call.is_v2 else {})})
