"""Assets, which Airflow 2 calls datasets. Conditions are stored as JSON: tags and field names are a stored format."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class AssetRef(Struct, frozen=True, omit_defaults=True, tag="asset"):
    """A definition has both a name and a URI. A reference may have one only."""

    name: str | None = None
    uri: str | None = None
    group: str | None = None


class AliasRef(Struct, frozen=True, tag="alias"):
    name: str


class AllOf(Struct, frozen=True, tag="all"):
    parts: "tuple[AssetCondition, ...]"


class AnyOf(Struct, frozen=True, tag="any"):
    parts: "tuple[AssetCondition, ...]"


AssetCondition = AssetRef | AliasRef | AllOf | AnyOf


class AssetUpdate(Struct, frozen=True, omit_defaults=True):
    """What a task says that it has updated."""

    name: str
    uri: str
    extra: dict[str, Any] = {}
    aliases: tuple[str, ...] = ()
    # With none, it has that of the task's run.
    partition_key: str | None = None


class WatcherSpec(Struct, frozen=True):
    name: str
    asset: AssetRef
    # Among the asset's watchers.
    position: int
    # Of the trigger's class and arguments.
    trigger_digest: str


class AssetEvent(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    uri: str
    extra: dict[str, Any]
    aliases: tuple[str, ...]
    timestamp: datetime
    # The ids are empty where no task made it.
    source_dag_id: str
    source_run_id: str
    source_task_id: str
    source_map_index: int
    source_interval_start: datetime | None
    source_interval_end: datetime | None
    partition_key: str | None = None
    partition_date: datetime | None = None


def references(condition: AssetCondition) -> list[AssetRef | AliasRef]:
    if isinstance(condition, AllOf | AnyOf):
        return [reference for part in condition.parts for reference in references(part)]
    return [condition]
