"""Asset events, and their deliveries to the DAGs that are scheduled on them."""

import hashlib
from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection, Select, bindparam, exists, insert, select, union, update

from tradewind.model.assets import AssetEvent
from tradewind.model.calls import FindAssetEvents
from tradewind.model.runs import Run
from tradewind.store.statements import execute_for_each, records, select_records
from tradewind.store.tables import asset_delivery, asset_event, asset_event_name, partition_use

_EVENTS = select_records(asset_event, AssetEvent).order_by(asset_event.c.timestamp, asset_event.c.id)
_WAITING = (
    _EVENTS.add_columns(asset_delivery.c.dag_id, asset_delivery.c.counts)
    .join(asset_delivery)
    .where(asset_delivery.c.run_id.is_(None))
)
_ADD_EVENT, _ADD_NAME, _DELIVER = insert(asset_event), insert(asset_event_name), insert(asset_delivery)
_USE = insert(partition_use)
_CHANGE = update(asset_delivery).where(
    asset_delivery.c.dag_id == bindparam("consumer"), asset_delivery.c.event_id == bindparam("event")
)


def _digest(kind: str, name: str) -> str:
    return hashlib.blake2b(f"{kind} {name}".encode(), digest_size=16).hexdigest()


class Assets:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add_events(self, events: list[AssetEvent]) -> None:
        execute_for_each(self._connection, _ADD_EVENT, [asdict(event) for event in events])
        names = [
            {"event_id": event.id, "digest": _digest(kind, name)}
            for event in events
            for kind, name in {("name", event.name), ("uri", event.uri), *(("alias", each) for each in event.aliases)}
        ]
        execute_for_each(self._connection, _ADD_NAME, names)

    def has_event(self, event_id: str) -> bool:
        return self._connection.scalar(select(asset_event.c.id).where(asset_event.c.id == event_id)) is not None

    def deliver(self, deliveries: Iterable[tuple[str, str]]) -> None:
        """Each is a DAG id and an event id."""
        rows = [{"dag_id": dag_id, "event_id": event_id, "counts": True} for dag_id, event_id in deliveries]
        execute_for_each(self._connection, _DELIVER, rows)

    def consume(self, consumptions: Iterable[tuple[str, str, str]]) -> None:
        """Each is a DAG id, an event id and the id of the run that the event triggered."""
        rows = [{"consumer": dag_id, "event": event_id, "run_id": run_id} for dag_id, event_id, run_id in consumptions]
        execute_for_each(self._connection, _CHANGE, rows)

    def use_for_partitions(self, uses: Iterable[tuple[str, str, str, str]]) -> None:
        """Each is an event id, a DAG id, a partition key and the id of its run."""
        rows = [dict(zip(partition_use.c.keys(), use, strict=True)) for use in uses]
        execute_for_each(self._connection, _USE, rows)

    def used_partitions(self, dag_id: str) -> set[tuple[str, str]]:
        """The id of each event that waits at the DAG, with each key for which it has had its run."""
        query = (
            select(partition_use.c.event_id, partition_use.c.partition_key)
            .join(asset_delivery, asset_delivery.c.event_id == partition_use.c.event_id)
            .where(
                asset_delivery.c.run_id.is_(None), asset_delivery.c.dag_id == dag_id, partition_use.c.dag_id == dag_id
            )
        )
        return {(event_id, key) for event_id, key in self._connection.execute(query)}

    def leave_over(self, deliveries: Iterable[tuple[str, str]]) -> None:
        rows = [{"consumer": dag_id, "event": event_id, "counts": False} for dag_id, event_id in deliveries]
        execute_for_each(self._connection, _CHANGE, rows)

    def waiting(self) -> list[tuple[str, AssetEvent, bool]]:
        """Each with the DAG that it waits at, and whether it counts."""
        return [
            (dag_id, AssetEvent(**dict(zip(AssetEvent.__struct_fields__, fields, strict=True))), counts)
            for *fields, dag_id, counts in self._connection.execute(_WAITING)
        ]

    def withheld(self, source: Run, dag_id: str) -> list[AssetEvent]:
        """The events of a run that have not reached that DAG."""
        query = _EVENTS.where(
            asset_event.c.source_dag_id == source.dag_id,
            asset_event.c.source_run_id == source.run_id,
            ~exists().where(asset_delivery.c.event_id == asset_event.c.id, asset_delivery.c.dag_id == dag_id),
        )
        return records(self._connection, AssetEvent, query)

    def updated(self) -> list[tuple[str, str]]:
        """The name and URI of each asset that has an event."""
        rows = self._connection.execute(select(asset_event.c.name, asset_event.c.uri).distinct())
        return [(name, uri) for name, uri in rows]

    def find(self, wanted: FindAssetEvents) -> list[AssetEvent]:
        return records(self._connection, AssetEvent, self._matching(wanted))

    def latest(self, wanted: FindAssetEvents) -> AssetEvent | None:
        query = self._matching(wanted).order_by(None).order_by(asset_event.c.timestamp.desc(), asset_event.c.id.desc())
        return next(iter(records(self._connection, AssetEvent, query.limit(1))), None)

    def _matching(self, wanted: FindAssetEvents) -> Select[Any]:
        query = _EVENTS
        for kind, name in (("name", wanted.name), ("uri", wanted.uri), ("alias", wanted.alias)):
            if name is not None:
                named = select(asset_event_name.c.event_id).where(asset_event_name.c.digest == _digest(kind, name))
                query = query.where(asset_event.c.id.in_(named))
        if wanted.consumed_by:
            dag_id, run_id = wanted.consumed_by
            behind = (
                select(table.c.event_id).where(table.c.dag_id == dag_id, table.c.run_id == run_id)
                for table in (asset_delivery, partition_use)
            )
            # MySQL would work a bare union out again for each event.
            query = query.where(asset_event.c.id.in_(select(union(*behind).subquery())))
        return query
