"""Pools: named limits on how many tasks run at once."""

import json

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tradewind.model.dag_spec import DEFAULT_POOL
from tradewind.model.dags import Pool
from tradewind.model.errors import ConflictError, NotFoundError, TradewindError, UsageError, did_you_mean
from tradewind.services.installation import Installation
from tradewind.worker.messages import storable

_MAX_NAME_CHARACTERS = 256
_MAX_DESCRIPTION_CHARACTERS = 100_000
_MAX_SLOTS = 2**31 - 1


def list_pools(installation: Installation) -> list[Pool]:
    with installation.store.read() as transaction:
        return transaction.pools.all(installation.settings.default_pool_slots)


def find_pool(installation: Installation, name: str) -> Pool:
    pools = {pool.name: pool for pool in list_pools(installation)}
    if name not in pools:
        hint = did_you_mean(name, pools) or f" Make it with `tradewind pools set {name} SLOTS`."
        raise NotFoundError(f"There is no pool {name!r}.{hint}")
    return pools[name]


def _check(pool: Pool) -> None:
    if not pool.name.strip() or len(pool.name) > _MAX_NAME_CHARACTERS or not pool.name.isprintable():
        raise UsageError(f"A pool's name is printable text of up to {_MAX_NAME_CHARACTERS} characters.")
    if not -1 <= pool.slots <= _MAX_SLOTS:
        raise UsageError(f"The pool {pool.name} cannot have {pool.slots} slots. Give 0 or more, or -1 for no limit.")


def resize_pool(installation: Installation, wanted: Pool) -> Pool:
    """Makes it if it is new. One that exists keeps its description, and goes on counting deferred tasks if it did."""
    _check(wanted)
    with installation.changing() as transaction:
        old = next((each for each in transaction.pools.all(0) if each.name == wanted.name), wanted)
        pool = replace(old, slots=wanted.slots, include_deferred=old.include_deferred or wanted.include_deferred)
        transaction.pools.set(pool)
    return pool


def set_pools(installation: Installation, pools: list[Pool], *, only_new: bool = False) -> None:
    """All of them, or none."""
    for pool in pools:
        _check(pool)
    with installation.changing() as transaction:
        taken = {each.name for each in transaction.pools.all(0)} if only_new else set()
        for pool in pools:
            if pool.name in taken:
                raise ConflictError(f"The pool {pool.name} already exists. Change it, or choose another name.")
            transaction.pools.set(replace(pool, description=storable(pool.description, _MAX_DESCRIPTION_CHARACTERS)))


class _Entry(Struct, forbid_unknown_fields=True):
    """A pool as Airflow exports it, under its name."""

    slots: int
    description: str | None = None
    include_deferred: bool | None = False


def read_pools(path: str) -> list[Pool]:
    from tradewind.config.secret_files import read_entries

    pools = []
    for name, fields in read_entries(path).items():
        try:
            entry = msgspec.convert(fields, _Entry, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise TradewindError(
                f"Cannot read the pool {name!r} in {path}: {error}. "
                'Write it as {"slots": 4, "description": "text"}. Nothing was imported.'
            ) from None
        pools.append(Pool(name, entry.slots, entry.description or "", bool(entry.include_deferred)))
    return pools


def as_json(pools: list[Pool]) -> str:
    entries = {pool.name: _Entry(pool.slots, pool.description, pool.include_deferred) for pool in pools}
    return json.dumps(msgspec.to_builtins(entries), indent=4, sort_keys=True) + "\n"


def delete_pool(installation: Installation, name: str) -> None:
    if find_pool(installation, name).name == DEFAULT_POOL:
        raise TradewindError(f"{DEFAULT_POOL} cannot be deleted. Change its size with `tradewind pools set`.")
    with installation.changing() as transaction:
        transaction.pools.delete(name)
