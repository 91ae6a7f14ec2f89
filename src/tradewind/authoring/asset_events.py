"""Updates of assets as a task sees them: those that it makes, those of its inlets, and those behind its run."""

from __future__ import annotations

import json
import logging
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from tradewind.authoring.arguments import utc_date
from tradewind.authoring.assets import Asset, AssetAlias, AssetRef, Dataset, Metadata, assets_among, normal_uri
from tradewind.authoring.collection import current_collection
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.exceptions import AirflowNotFoundException
from tradewind.authoring.runtime import ask
from tradewind.authoring.timezone import in_zone, utc
from tradewind.model.assets import AssetEvent, AssetUpdate
from tradewind.model.calls import FindAssetEvents
from tradewind.model.errors import TradewindError
from tradewind.model.nesting import TOO_DEEP, is_too_deep
from tradewind.model.partitions import checked_key
from tradewind.model.runs import Run
from tradewind.model.states import RunType

if TYPE_CHECKING:
    from tradewind.authoring.dag import DAG
    from tradewind.authoring.task_instance import TaskInstance

_MAX_EVENTS = 50_000
_MAX_EXTRAS_BYTES = 64 << 20

log = logging.getLogger("airflow.task")


def definition_of(reference: Asset | AssetRef, dag: DAG | None) -> Asset:
    """The asset that a reference names: one that the DAG's file defines, or else one that has been updated."""
    if isinstance(reference, Asset):
        return reference
    for asset in dag.known_assets.values() if dag else ():
        if reference in (AssetRef(name=asset.name), AssetRef(uri=asset.uri)):
            return asset
    if events := ask(FindAssetEvents(name=reference.name, uri=reference.uri)):
        return Asset(events[-1].name, events[-1].uri)
    raise AirflowNotFoundException(
        f"The asset {reference.name or reference.uri!r} is not defined in this file and has never been updated. "
        "Define it here with Asset(), or import it."
    )


class Event:
    def __init__(self, record: AssetEvent, dag: DAG | None) -> None:
        known = (dag.known_assets if dag else current_collection().assets).get((record.name, record.uri))
        self.asset = self.dataset = known or Asset(record.name, record.uri)
        self.id, self.name, self.uri, self.extra = record.id, record.name, record.uri, record.extra
        self.timestamp = in_zone(record.timestamp, utc)
        self.source_dag_id, self.source_run_id = record.source_dag_id or None, record.source_run_id or None
        self.partition_key = record.partition_key
        self.source_task_id, self.source_map_index = record.source_task_id or None, record.source_map_index
        self.source_aliases = [AssetAlias(name) for name in record.aliases]

    def __repr__(self) -> str:
        return f"<AssetEvent of {self.uri} by {self.source_dag_id}.{self.source_task_id}, extra={self.extra!r}>"

    @cached_property
    def source_dag_run(self) -> DagRun | None:
        return next(iter(DagRun.find(self.source_dag_id or (), self.source_run_id)), None)

    @cached_property
    def source_task_instance(self) -> TaskInstance | None:
        run, task_id = self.source_dag_run, self.source_task_id
        return run.get_task_instance(task_id, map_index=self.source_map_index) if run and task_id else None


def events_behind(run: Run, dag: DAG | None) -> list[Event]:
    # A backfill that is carried downstream gives its runs the events of their dates.
    may_be_fed = run.backfill_id or run.run_type is RunType.BACKFILL
    if not may_be_fed and run.run_type not in (RunType.DATASET_TRIGGERED, RunType.ASSET_TRIGGERED):
        return []
    return [Event(record, dag) for record in ask(FindAssetEvents(consumed_by=(run.dag_id, run.run_id)))]


class _ByAsset:
    """Airflow 3's other spellings of indexing."""

    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError

    def for_asset(self, *, name: str | None = None, uri: str | None = None) -> Any:
        return self[Asset(name, uri) if name and uri else Asset.ref(name=name, uri=uri)]

    def for_asset_alias(self, *, name: str) -> Any:
        return self[AssetAlias(name)]


class TriggeringEvents(dict[Any, list[Event]], _ByAsset):
    """The events behind a run: by URI for Airflow 2, and by asset and by alias for Airflow 3."""

    def __init__(self, events: Sequence[Event], *, by_uri: bool) -> None:
        super().__init__()
        self._events = events
        for event in events:
            for key in [event.uri] if by_uri else [event.asset, *event.source_aliases]:
                self.setdefault(key, []).append(event)

    def __missing__(self, key: object) -> list[Event]:
        return [event for event in self._events if _names(key, event.asset) or key in event.source_aliases]


def _names(key: object, asset: Asset | AssetRef | AssetAlias) -> bool:
    if isinstance(asset, AssetAlias) or isinstance(key, AssetAlias):
        return key == asset or key == asset.name
    if isinstance(key, str):
        return key == asset.name or normal_uri(key) == asset.uri
    if isinstance(key, Asset | AssetRef):
        return key.uri == asset.uri if key.uri and asset.uri else key.name is not None and key.name == asset.name
    return False


class EventList(list[Event]):
    """Oldest first, until one of these says otherwise. They may come in any order."""

    def __init__(self, events: Sequence[Event], limit: int | None = None) -> None:
        super().__init__(events[:limit])
        self._events, self._limit = events, limit

    def after(self, after: datetime | str) -> EventList:
        bound = utc_date(after, "after")
        return EventList([each for each in self._events if each.timestamp >= bound], self._limit)

    def before(self, before: datetime | str) -> EventList:
        bound = utc_date(before, "before")
        return EventList([each for each in self._events if each.timestamp <= bound], self._limit)

    def ascending(self, ascending: bool = True) -> EventList:
        return EventList(sorted(self._events, key=lambda each: each.timestamp, reverse=not ascending), self._limit)

    def limit(self, limit: int) -> EventList:
        return EventList(self._events, limit)


class InletEvents(_ByAsset, Mapping[Any, EventList]):
    def __init__(self, inlets: Sequence[object], dag: DAG) -> None:
        self._inlets, self._dag = inlets, dag

    def __iter__(self) -> Iterator[Any]:
        return iter(assets_among(self._inlets))

    def __len__(self) -> int:
        return len(assets_among(self._inlets))

    def __getitem__(self, key: Any) -> EventList:
        wanted = self._inlets[key] if isinstance(key, int) else key
        inlet = next((each for each in self if _names(wanted, each)), None)
        if inlet is None:
            raise KeyError(f"{key!r} is not among the task's inlets. Add it to them.")
        if isinstance(inlet, AssetAlias):
            call = FindAssetEvents(alias=inlet.name)
        else:
            call = FindAssetEvents(uri=inlet.uri) if inlet.uri else FindAssetEvents(name=inlet.name)
        return EventList([Event(record, self._dag) for record in ask(call)])


class OutletEvent:
    def __init__(self, *, is_alias: bool = False) -> None:
        self._is_alias = is_alias
        self.partition_keys: set[str] = set()
        self.extra: dict[str, Any] = {}
        self.added: list[tuple[Asset | AssetRef, dict[str, Any]]] = []

    def add(self, asset: Any = None, extra: dict[str, Any] | None = None, *, dataset: Any = None) -> None:
        """On an alias: update this asset through it."""
        target = asset or dataset
        self.added.append((Dataset(target) if isinstance(target, str) else target, extra or {}))

    def add_partitions(self, keys: str | Iterable[str]) -> None:
        """Make one update for each key, in place of one with the run's."""
        if self._is_alias:
            raise TypeError("An alias has no partitions. Call add_partitions() on the event of an asset.")
        self.partition_keys.update(map(checked_key, [keys] if isinstance(keys, str) else keys))


class OutletEvents(_ByAsset, Mapping[Any, OutletEvent]):
    """What the task says of its outlets. It counts only if the task succeeds."""

    def __init__(self) -> None:
        self._events: dict[Any, OutletEvent] = {}

    def __iter__(self) -> Iterator[Any]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)

    def __getitem__(self, key: Any) -> OutletEvent:
        return self._events.setdefault(key, OutletEvent(is_alias=isinstance(key, AssetAlias)))

    def collect(self, generator: Generator[object, None, Any]) -> Any:
        """Run a task's generator to its end, noting the Metadata that it yields. Gives what it returns."""
        while True:
            try:
                item = next(generator)
            except StopIteration as stop:
                return stop.value
            if not isinstance(item, Metadata):
                log.warning("Dropped a yielded %s. Only Metadata and what is returned are kept.", type(item).__name__)
                continue
            self[item.asset].extra.update(item.extra)
            if item.alias:
                self[item.alias].add(item.asset, item.extra)

    def updates(self, outlets: object, dag: DAG) -> tuple[AssetUpdate, ...]:
        direct: list[AssetUpdate] = []
        extras_bytes = 0
        # One event serves all the aliases that were given the same asset and extra.
        aliases: dict[tuple[Asset, str], list[str]] = {}
        for outlet in assets_among(outlets):
            if isinstance(outlet, AssetAlias):
                for added, extra in (pair for event in self._about(outlet) for pair in event.added):
                    aliases.setdefault((definition_of(added, dag), _as_json(extra)), []).append(outlet.name)
            else:
                asset = definition_of(outlet, dag)
                extra = {key: value for event in self._about(asset) for key, value in event.extra.items()}
                keys = sorted({checked_key(key) for event in self._about(asset) for key in event.partition_keys})
                text = _as_json(extra)
                update = AssetUpdate(asset.name, asset.uri, json.loads(text))
                direct += [replace(update, partition_key=key) for key in keys] or [update]
                extras_bytes += len(text) * (len(keys) or 1)
        _check_amount(len(direct) + len(aliases), extras_bytes + sum(len(extra) for _, extra in aliases))
        return (
            *direct,
            *(
                AssetUpdate(asset.name, asset.uri, json.loads(extra), tuple(dict.fromkeys(names)))
                for (asset, extra), names in aliases.items()
            ),
        )

    def _about(self, outlet: Asset | AssetAlias) -> list[OutletEvent]:
        return [event for key, event in self._events.items() if _names(key, outlet)]


def finished(result: Any, context: Mapping[str, Any]) -> Any:
    """What a function returned or, if that is a generator, what the generator returns."""
    if not isinstance(result, Generator):
        return result
    events: OutletEvents = context.get("outlet_events", OutletEvents())
    return events.collect(result)


def _check_amount(events: int, extras_bytes: int) -> None:
    """The scheduler stores them all in the step that ends the task."""
    if events > _MAX_EVENTS:
        raise TradewindError(
            f"The task makes {events:,} asset events, and the limit is {_MAX_EVENTS:,}. Update fewer, larger assets."
        )
    if extras_bytes > _MAX_EXTRAS_BYTES:
        raise TradewindError(
            f"The extras of the task's asset events are larger than {_MAX_EXTRAS_BYTES >> 20} MiB together. "
            "Write the data to a file, and pass its name."
        )


def _as_json(extra: Mapping[str, Any]) -> str:
    if is_too_deep(dict(extra)):
        raise TradewindError(f"An asset event's extra {TOO_DEEP}")
    try:
        return json.dumps(dict(extra), sort_keys=True, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"An asset event's extra must be a dict of JSON's types. {error}") from None
