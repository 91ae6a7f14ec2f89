"""Pools."""

from typing import Annotated, ClassVar

from fastapi import Response
from msgspec.structs import replace
from pydantic import AliasChoices, Field

from tradewind.model.dags import Pool
from tradewind.model.errors import NotFoundError, UsageError
from tradewind.model.queries import Query
from tradewind.model.states import TaskState
from tradewind.services import pools, tallies
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.inputs import Body, Mask
from tradewind.web.api.listing import Listing, patterns, same
from tradewind.web.api.routing import CREATED, Call, Json, route

_READ = requires(Action.READ, Resource.POOL)
_ONE = "/pools/{pool_name:path}"
_POOLS = Listing(*patterns("pool_name", "name"), sorts=same("name", "slots") | dict.fromkeys(["id", "pool"], "name"))


class PoolPatch(Body):
    lacking: ClassVar = {"team_name": ()}
    without_effect: ClassVar = tuple(
        f"{kind}_slots" for kind in ("occupied", "running", "queued", "scheduled", "deferred", "open")
    )

    name: str | None = Field(None, validation_alias=AliasChoices("name", "pool"))
    slots: int | None = None
    description: str | None = None
    include_deferred: bool | None = None


class NewPool(PoolPatch):
    name: str
    slots: int


def _views(call: Call) -> list[Json]:
    return [
        {
            "name": use.pool.name,
            "slots": use.pool.slots,
            "description": use.pool.description or None,
            "include_deferred": use.pool.include_deferred,
            "occupied_slots": use.occupied,
            "running_slots": use.running,
            "open_slots": use.open,
            "queued_slots": use.slots_by_state[TaskState.QUEUED],
            "scheduled_slots": use.slots_by_state[TaskState.SCHEDULED],
            "deferred_slots": use.slots_by_state[TaskState.DEFERRED],
            **({"team_name": None} if call.is_v2 else {}),
        }
        for use in tallies.work_in_progress(call.installation, None).pools
    ]


@route("GET", "/pools", _READ)
def get_pools(call: Call, query: Annotated[Query, _POOLS.in_query()]) -> Response:
    """List pools."""
    return call.reply_with("pools", query.over(_views(call)), dict)


@route("GET", _ONE, _READ)
def get_pool(call: Call, pool_name: str) -> Response:
    """Get a pool."""
    for view in _views(call):
        if view["name"] == pool_name:
            return call.reply(view)
    raise NotFoundError(f"There is no pool {pool_name!r}.")


@route("POST", "/pools", requires(Action.CREATE, Resource.POOL), status=CREATED)
def create_pool(call: Call, body: NewPool) -> Response:
    """Add a pool."""
    call.viewer.note(name=body.name, slots=body.slots)
    pool = Pool(body.name, body.slots, body.description or "", bool(body.include_deferred))
    pools.set_pools(call.installation, [pool], only_new=True)
    return get_pool(call, body.name)


@route("PATCH", _ONE, requires(Action.EDIT, Resource.POOL))
def patch_pool(call: Call, pool_name: str, body: PoolPatch, mask: Mask) -> Response:
    """Change a pool."""
    pool = pools.find_pool(call.installation, pool_name)
    changes = body.changes(["name" if name == "pool" else name for name in mask])
    if changes.pop("name", None) not in (None, pool_name):
        raise UsageError("Changing a pool's name is not implemented, as tasks refer to it. Add another pool.")
    if "description" in changes:
        changes["description"] = changes["description"] or ""
    changes = {name: value for name, value in changes.items() if value is not None}
    call.viewer.note(slots=changes.get("slots", pool.slots))
    pools.set_pools(call.installation, [replace(pool, **changes)])
    return get_pool(call, pool_name)


@route("DELETE", _ONE, requires(Action.DELETE, Resource.POOL), status=204)
def delete_pool(call: Call, pool_name: str) -> Response:
    """Delete a pool."""
    pools.delete_pool(call.installation, pool_name)
    return call.reply()
