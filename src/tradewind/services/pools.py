"""Pools: named limits on how many tasks run at once."""

from tradewind.model.dag_spec import DEFAULT_POOL
from tradewind.model.dags import Pool
from tradewind.model.errors import NotFoundError, TradewindError, UsageError, did_you_mean
from tradewind.services.installation import Installation

_MAX_NAME_CHARACTERS = 256
_MAX_SLOTS = 2**31 - 1


def list_pools(installation: Installation) -> list[Pool]:
    with installation.store.read() as transaction:
        return transaction.pools.all(installation.settings.default_pool_slots)


def find_pool(installation: Installation, name: str) -> Pool:
    pools = {pool.name: pool for pool in list_pools(installation)}
    if name not in pools:
        hint = did_you_mean(name, pools) or f" Make it with `tradewind pools set {name} SLOTS DESCRIPTION`."
        raise NotFoundError(f"There is no pool {name!r}.{hint}")
    return pools[name]


def set_pool(installation: Installation, pool: Pool) -> None:
    if not pool.name.strip() or len(pool.name) > _MAX_NAME_CHARACTERS or not pool.name.isprintable():
        raise UsageError(f"A pool's name is printable text of up to {_MAX_NAME_CHARACTERS} characters.")
    if not -1 <= pool.slots <= _MAX_SLOTS:
        raise UsageError(f"The pool {pool.name} cannot have {pool.slots} slots. Give 0 or more, or -1 for no limit.")
    with installation.changing() as transaction:
        transaction.pools.set(pool)


def delete_pool(installation: Installation, name: str) -> None:
    if find_pool(installation, name).name == DEFAULT_POOL:
        raise TradewindError(f"{DEFAULT_POOL} cannot be deleted. Change its size with `tradewind pools set`.")
    with installation.changing() as transaction:
        transaction.pools.delete(name)
