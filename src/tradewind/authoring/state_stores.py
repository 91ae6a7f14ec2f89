"""Small values that outlive a try: those of one task instance, and those of an asset."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from tradewind.authoring.asset_events import definition_of
from tradewind.authoring.assets import Asset, AssetAlias, AssetRef, assets_among
from tradewind.authoring.configuration import conf
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.runtime import ask
from tradewind.model.calls import DeleteState, FindAssetEvents, GetState, SetState
from tradewind.model.runs import TaskKey

if TYPE_CHECKING:
    from tradewind.authoring.dag import DAG

NEVER_EXPIRE = timedelta.max

_MAX_VALUE_BYTES = 16 << 20
_MAX_KEY_CHARACTERS = 512
_USUAL_RETENTION_DAYS = 30
_OWN_BACKEND = "airflow.state.metastore.MetastoreBackend"


class _Store:
    def _owner(self) -> TaskKey | str:
        raise NotImplementedError

    def get(self, key: str, default: Any = None) -> Any:
        stored = ask(GetState(self._owner(), _checked(key)))
        return default if stored is None else json.loads(stored)

    def _put(self, key: str, value: Any, expires_at: datetime | None) -> None:
        if value is None:
            raise ValueError(f"The state {key!r} cannot be set to None. Use delete().")
        try:
            text = json.dumps(value, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise TypeError(f"The state {key!r} must be made of JSON's types. {error}") from None
        if len(text) > _MAX_VALUE_BYTES:
            raise ValueError(
                f"The state {key!r} is over the limit of {_MAX_VALUE_BYTES >> 20} MiB. "
                "Write the data to a file or a table, and keep its name."
            )
        ask(SetState(self._owner(), _checked(key), text, expires_at))

    def delete(self, key: str) -> None:
        ask(DeleteState(self._owner(), _checked(key)))

    def clear(self) -> None:
        ask(DeleteState(self._owner(), None))

    async def aget(self, key: str, default: Any = None) -> Any:
        return await _in_thread(self.get, key, default)

    async def adelete(self, key: str) -> None:
        await _in_thread(self.delete, key)

    async def aclear(self) -> None:
        await _in_thread(self.clear)


class TaskStateStore(_Store):
    """It lasts through retries and clearing, and goes with its run."""

    def __init__(self, task: TaskKey) -> None:
        self._task = task

    def _owner(self) -> TaskKey:
        return self._task

    def set(self, key: str, value: Any, *, retention: timedelta | None = None) -> None:
        if retention is None:
            days = conf.getint("state_store", "default_retention_days", fallback=_USUAL_RETENTION_DAYS)
            if days < 0:
                raise InvalidArgument("[state_store] default_retention_days is negative. Write 0 for no expiry.")
            retention = timedelta(days=days) or NEVER_EXPIRE
        self._put(key, value, None if retention == NEVER_EXPIRE else datetime.now(UTC) + retention)

    async def aset(self, key: str, value: Any, *, retention: timedelta | None = None) -> None:
        await _in_thread(self.set, key, value, retention=retention)


class AssetStateStore(_Store):
    """Indexed by one of its assets. Where there is only one, it is that asset's store itself."""

    def __init__(self, inlets: Sequence[object], outlets: Sequence[object], dag: DAG | None) -> None:
        self._inlets, self._outlets, self._dag = inlets, outlets, dag

    def _name_of(self, asset: Asset | AssetRef) -> str:
        return asset.name or definition_of(asset, self._dag).name

    def _names(self) -> frozenset[str]:
        aliases = [each for each in assets_among(self._inlets) if isinstance(each, AssetAlias)]
        named = [*assets_among(self._inlets), *assets_among(self._outlets)]
        return frozenset(self._name_of(each) for each in named if not isinstance(each, AssetAlias)).union(
            event.name for alias in aliases for event in ask(FindAssetEvents(alias=alias.name))
        )

    def _owner(self) -> str:
        names = self._names()
        if len(names) != 1:
            raise ValueError(f"The task has {len(names)} assets as inlets and outlets. Use asset_state_store[asset].")
        return next(iter(names))

    def __getitem__(self, asset: object) -> AssetStateStore:
        if not isinstance(asset, Asset | AssetRef):
            raise TypeError(f"asset_state_store takes an Asset or an Asset.ref(), not a {type(asset).__name__}.")
        if (name := self._name_of(asset)) not in self._names():
            raise KeyError(f"{asset!r} is not among the task's inlets or outlets. Add it to them.")
        return AssetStateStore([AssetRef(name)], (), self._dag)

    def set(self, key: str, value: Any) -> None:
        self._put(key, value, None)

    async def aset(self, key: str, value: Any) -> None:
        await _in_thread(self.set, key, value)


def _checked(key: object) -> str:
    for section, name in (("state_store", "backend"), ("workers", "state_store_backend")):
        if conf.get(section, name, fallback=None) not in (None, "", _OWN_BACKEND):
            raise InvalidArgument(f"Tradewind keeps state in its own database only. Remove [{section}] {name}.")
    if not isinstance(key, str) or not 0 < len(key) <= _MAX_KEY_CHARACTERS or not key.isprintable():
        raise ValueError(f"A state's key is printable text of 1 to {_MAX_KEY_CHARACTERS} characters.")
    return str(key)


async def _in_thread(function: Any, *args: Any, **kwargs: Any) -> Any:
    # Imported here, as few tasks need it.
    import asyncio

    return await asyncio.to_thread(function, *args, **kwargs)
