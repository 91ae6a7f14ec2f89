"""Assets, which version 1 calls datasets, and their events."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from fastapi import Query as InQuery
from fastapi import Response

from tradewind.model.errors import NotFoundError
from tradewind.model.queries import Found, Query, Sort, equal
from tradewind.model.runs import Run
from tradewind.services import asset_events, assets, searches
from tradewind.services.asset_events import NO_SOURCE, EventInfo
from tradewind.services.assets import KnownAsset, Role
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.inputs import MAX_INTEGER, Body, Index, split
from tradewind.web.api.listing import Listing, bounds, exactly, patterns, same
from tradewind.web.api.routing import RUN, V1, V2, Call, Json, route
from tradewind.web.api.views import number_for

_READ, _CREATE = requires(Action.READ, Resource.ASSET), requires(Action.CREATE, Resource.ASSET)
_READ_RUN = requires(Action.READ, Resource.DAG_RUN)
_SOURCES = ("source_dag_id", "source_task_id", "source_run_id")
_ASSETS = Listing(*patterns("name"), *patterns("uri"), sorts=same("id", "name", "uri"))
_ALIASES = Listing(*patterns("name"), sorts=same("id", "name"))
_EVENTS = Listing(
    *map(exactly, _SOURCES),
    exactly("source_map_index", kind=Index),
    *patterns("name"),
    *bounds("timestamp"),
    sorts=same("timestamp", *_SOURCES, "source_map_index") | {"id": "timestamp"},
    default_order=["timestamp"],
)


def _names(asset: KnownAsset) -> tuple[str, str]:
    return asset.name or asset.title, asset.uri or asset.title


def _known(call: Call, *, aliases: bool = False) -> list[KnownAsset]:
    visible = call.viewer.visible_dag_ids()
    dags = [dag for dag in searches.stored_dags(call.installation, visible) if dag.record.present]
    return [
        asset
        for asset in assets.list_assets(call.installation, dags)
        if asset.is_alias == aliases and (asset.uses or visible is None)
    ]


def _with_id(call: Call, asset_id: int) -> KnownAsset:
    for asset in _known(call):
        if number_for(*_names(asset)) == asset_id:
            return asset
    raise NotFoundError(f"There is no asset {asset_id}.")


def _with_uri(call: Call, uri: str) -> KnownAsset:
    for asset in _known(call):
        if _names(asset)[1] == uri:
            return asset
    raise NotFoundError(f"There is no dataset {uri!r}.")


def _views(call: Call, found: Found[KnownAsset]) -> Found[Json]:
    files = searches.stored_files(call.installation)
    dags = searches.stored_dags(call.installation, {use.dag_id for asset in found.rows for use in asset.uses})
    # When a file first named an asset is not kept, so both dates are when it was last read.
    read_at = {dag.dag_id: files[dag.record.fileloc].parsed_at for dag in dags if dag.record.fileloc in files}

    def dates(moment: datetime | None) -> Json:
        return dict.fromkeys(["created_at", "updated_at"], moment or datetime.now(UTC))

    def users(asset: KnownAsset, role: Role) -> list[Json]:
        return [
            {
                "dag_id": use.dag_id,
                **({"task_id": use.task_id} if use.task_id else {}),
                **dates(read_at.get(use.dag_id)),
            }
            for use in asset.used(role)
        ]

    def view(asset: KnownAsset) -> Json:
        name, uri = _names(asset)
        latest = max(filter(None, (read_at.get(use.dag_id) for use in asset.uses)), default=None)
        common = {"id": number_for(name, uri), "uri": uri, "extra": None, **dates(latest)}
        common["producing_tasks"] = users(asset, "produces")
        if not call.is_v2:
            return common | {"consuming_dags": users(asset, "schedules")}
        return common | {
            "name": name,
            "group": asset.group or "asset",
            "scheduled_dags": users(asset, "schedules"),
            "consuming_tasks": users(asset, "consumes"),
            "aliases": [],
            "watchers": list(
                {
                    each.name: {
                        "name": each.name,
                        "trigger_id": number_for(each.trigger_digest),
                        "created_date": common["created_at"],
                    }
                    for dag in dags
                    for each in dag.spec.watchers
                    if (each.asset.name, each.asset.uri) == (asset.name, asset.uri)
                }.values()
            ),
        }

    return Found([view(asset) for asset in found.rows], found.total)


def _event_view(call: Call, info: EventInfo) -> Json:
    event = info.event
    view = {
        "id": number_for(event.id),
        call.pick("dataset_id", "asset_id"): number_for(event.name, event.uri),
        call.pick("dataset_uri", "uri"): event.uri,
        "extra": event.extra,
        "timestamp": event.timestamp,
        **{name: getattr(event, name) or None for name in _SOURCES},
        "source_map_index": event.source_map_index,
        "created_dagruns": [
            {
                "run_id": run.run_id,
                "dag_id": run.dag_id,
                "logical_date": run.logical_date or call.pick(run.run_after, None),
                "start_date": run.started_at or call.pick(None, run.queued_at),
                "end_date": run.ended_at,
                "state": run.state,
                "data_interval_start": run.interval_start,
                "data_interval_end": run.interval_end,
                **({"partition_key": run.partition_key, "triggering": True} if call.is_v2 else {}),
            }
            for run in info.runs_made
        ],
    }
    return view | {"name": event.name, "partition_key": event.partition_key} if call.is_v2 else view


def _events(call: Call, query: Query, consumed_by: Run | None = None) -> Response:
    visible = call.viewer.visible_dag_ids()
    if visible is not None:
        query = query.within({*visible, NO_SOURCE}, "source_dag_id")
        query = query.within([_names(asset)[1] for asset in _known(call)], "uri")
    runs_visible = call.viewer.visible_dag_ids(Resource.DAG_RUN)
    found = asset_events.find_events(call.installation, query, runs_visible, consumed_by)
    return call.reply_with(call.pick("dataset_events", "asset_events"), found, lambda info: _event_view(call, info))


@route("GET", "/datasets", _READ, only=V1)
@route("GET", "/assets", _READ, only=V2)
def get_assets(
    call: Call,
    query: Annotated[Query, _ASSETS.in_query()],
    dag_ids: Annotated[list[str] | None, InQuery()] = None,
    only_active: bool = True,
) -> Response:
    """List assets. An active one is one that a DAG names."""
    wanted = set(split(dag_ids))
    rows, total = query.over(
        {"asset": asset, "id": number_for(*_names(asset)), "name": _names(asset)[0], "uri": _names(asset)[1]}
        for asset in _known(call)
        if (asset.uses or not only_active) and (not wanted or wanted & {use.dag_id for use in asset.uses})
    )
    chosen: list[Any] = [row["asset"] for row in rows]
    return call.reply_with(call.pick("datasets", "assets"), _views(call, Found(chosen, total)), dict)


@route("GET", "/assets/aliases", _READ, only=V2)
def get_asset_aliases(call: Call, query: Annotated[Query, _ALIASES.in_query()]) -> Response:
    """List the aliases that DAGs name."""
    views = (
        {"id": number_for(each.title), "name": each.title, "group": each.group} for each in _known(call, aliases=True)
    )
    return call.reply_with("asset_aliases", query.over(views), dict)


@route("GET", "/datasets/events", _READ, only=V1)
@route("GET", "/assets/events", _READ, only=V2)
def get_asset_events(
    call: Call, query: Annotated[Query, _EVENTS.in_query()], asset_id: int | None = None, dataset_id: int | None = None
) -> Response:
    """List the updates of assets."""
    for wanted in (asset_id, dataset_id):
        if wanted is not None:
            name, uri = _names(_with_id(call, wanted))
            query = query.where(equal("name", name), equal("uri", uri))
    return _events(call, query)


@route("GET", RUN + "/upstreamDatasetEvents", _READ_RUN, only=V1)
@route("GET", RUN + "/upstreamAssetEvents", _READ_RUN, only=V2)
def get_upstream_asset_events(call: Call, dag_id: str, dag_run_id: str) -> Response:
    """List the updates that triggered a run."""
    call.viewer.check(Action.READ, Resource.ASSET)
    run = searches.stored_run(call.installation, dag_id, dag_run_id).run
    return _events(call, Query(order=(Sort("timestamp"),), limit=MAX_INTEGER), run)


class _NewEvent(Body):
    lacking: ClassVar = {"partition_key": (), "access_control": ()}

    extra: dict[str, Any] | None = None


class NewDatasetEvent(_NewEvent):
    dataset_uri: str


class NewAssetEvent(_NewEvent):
    asset_id: int


@route("POST", "/datasets/events", _CREATE, only=V1)
def create_dataset_event(call: Call, body: NewDatasetEvent) -> Response:
    """Report that a dataset was updated."""
    return _report(call, _with_uri(call, body.dataset_uri), body)


@route("POST", "/assets/events", _CREATE, only=V2)
def create_asset_event(call: Call, body: NewAssetEvent) -> Response:
    """Report that an asset was updated."""
    return _report(call, _with_id(call, body.asset_id), body)


def _report(call: Call, asset: KnownAsset, body: _NewEvent) -> Response:
    call.viewer.note(asset=asset.title)
    event = asset_events.report_update(call.installation, *_names(asset), body.extra or {})
    return call.reply(_event_view(call, EventInfo(event, [])))


@route("GET", "/datasets/{uri:path}", _READ, only=V1)
def get_dataset(call: Call, uri: str) -> Response:
    """Get a dataset."""
    return call.reply(_views(call, Found([_with_uri(call, uri)], 1)).rows[0])


@route("GET", "/assets/{asset_id:int}", _READ, only=V2)
def get_asset(call: Call, asset_id: int) -> Response:
    """Get an asset."""
    return call.reply(_views(call, Found([_with_id(call, asset_id)], 1)).rows[0])
