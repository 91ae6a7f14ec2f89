"""The asset events that wait to trigger runs of one partitioned DAG, by the key of the run."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from tradewind.engine.asset_queue import AssetQueue, Topic, topics_awaited_by, topics_of
from tradewind.model.assets import AssetCondition, AssetEvent
from tradewind.model.partitions import AssetPartitions, CronPartitions, Identity, Rollup, checked_key
from tradewind.model.waits import Reason, Wait
from tradewind.model.words import listed
from tradewind.model.zones import zone_named
from tradewind.schedules.cron_ticks import CronTicks

_KEYS_NAMED = 5


class Partition(NamedTuple):
    key: str
    date: datetime | None
    events: list[AssetEvent]
    # Those of its events that no other key waits with.
    spent: list[AssetEvent]


def partition_of_tick(partitions: CronPartitions, tick: datetime) -> tuple[str, datetime]:
    zone = zone_named(partitions.timezone)
    ticks = CronTicks(partitions.expression, zone)
    for _ in range(abs(partitions.offset)):
        tick = (ticks.after(tick) if partitions.offset > 0 else ticks.before(tick)) or tick
    return tick.astimezone(zone).strftime(partitions.key_format), tick


class PartitionQueue:
    def __init__(
        self,
        condition: AssetCondition | None,
        rules: AssetPartitions,
        events: list[AssetEvent],
        used: Collection[tuple[str, str]],
    ) -> None:
        """`used` holds each event id and key that have had their run."""
        self.topics = topics_awaited_by(condition)
        self._condition, self._rules = condition, rules
        self._waiting: dict[str, list[AssetEvent]] = {}
        self._keys_left: Counter[str] = Counter()
        # Keys with new events, which are judged only when asked for, and those that were judged ready. Oldest first.
        self._unjudged: dict[str, None] = {}
        self._due: dict[str, None] = {}
        for event in events:
            if topics_of(event) & self.topics:
                self.add(event, used)

    def add(self, event: AssetEvent, used: Collection[tuple[str, str]] = ()) -> str | None:
        """Gives the reason, if the event is of no use to the DAG."""
        if event.partition_key is None:
            return f"The update of {event.name} has no partition key, and the DAG runs by partition."
        rule = self._rules.rule_for(event)
        try:
            keys = list(dict.fromkeys(map(checked_key, rule.mapper.downstream(event.partition_key))))
            if len(keys) > rule.most_keys:
                raise ValueError(f"It makes {len(keys)} keys, and max_downstream_keys is {rule.most_keys}.")
            if isinstance(rule.mapper, Rollup):
                for key in keys:
                    rule.mapper.upstream_keys(key)
        except (ValueError, OverflowError) as error:
            return f"The partition {event.partition_key!r} of {event.name} cannot be mapped: {error}"
        for key in keys:
            if (event.id, key) not in used:
                self._waiting.setdefault(key, []).append(event)
                self._keys_left[event.id] += 1
                self._unjudged[key] = None
        return None

    @property
    def is_due(self) -> bool:
        self._due.update(dict.fromkeys(key for key in self._unjudged if self._queue_of(key).is_due))
        self._unjudged.clear()
        return bool(self._due)

    def _queue_of(self, key: str) -> AssetQueue:
        """In it, an asset is updated once enough of its window has come."""
        by_asset: dict[str, list[AssetEvent]] = {}
        for event in self._waiting[key]:
            by_asset.setdefault(event.uri, []).append(event)
        whole = [event for events in by_asset.values() if self._are_enough(key, events) for event in events]
        return AssetQueue(self._condition, whole, [])

    def _are_enough(self, key: str, events: list[AssetEvent]) -> bool:
        mapper = self._rules.rule_for(events[0]).mapper
        if not isinstance(mapper, Rollup):
            return True
        wanted = mapper.upstream_keys(key)
        arrived = wanted & {event.partition_key for event in events}
        return len(arrived) >= (mapper.least if mapper.least > 0 else len(wanted) + mapper.least)

    @property
    def missing(self) -> set[Topic]:
        return set().union(*(self._queue_of(key).missing for key in self._waiting)) if self._waiting else self.topics

    def wait(self) -> Wait | None:
        if self.is_due:
            return None
        names, keys = listed(sorted(name for _, name in self.missing)), list(self._waiting)[-_KEYS_NAMED:]
        to_complete = f", to complete {listed(keys)}" if keys else ""
        return Wait(Reason.ASSET_MISSING, f"It waits for partitions of {names}{to_complete}.")

    @property
    def next_key(self) -> str | None:
        return next(iter(self._due)) if self.is_due else None

    def take(self, key: str) -> Partition:
        del self._due[key]
        events = self._waiting.pop(key)
        self._keys_left.subtract(event.id for event in events)
        spent = [event for event in events if not self._keys_left[event.id]]
        for event in spent:
            del self._keys_left[event.id]
        return Partition(key, self._date_of(key, events), events, spent)

    def _date_of(self, key: str, events: list[AssetEvent]) -> datetime | None:
        """What the mappers read in the key or, failing that, what the events bring unmapped. None if they disagree."""
        mappers = [self._rules.rule_for(event).mapper for event in events]
        try:
            dates = {mapper.date_of(key) for mapper in set(mappers)} - {None}
        except (ValueError, OverflowError):
            return None
        brought = {event.partition_date for event, mapper in zip(events, mappers, strict=True) if mapper == Identity()}
        dates = dates or brought - {None}
        return dates.pop() if len(dates) == 1 else None
