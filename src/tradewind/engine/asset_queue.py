"""The asset events that wait to trigger a run of one DAG."""

from tradewind.model.assets import AliasRef, AllOf, AnyOf, AssetCondition, AssetEvent, AssetRef, references
from tradewind.model.timing import Interval
from tradewind.model.waits import Reason, Wait

# The kind of name, and the name.
Topic = tuple[str, str]


def topic_of(reference: AssetRef | AliasRef) -> Topic:
    if isinstance(reference, AliasRef):
        return "alias", reference.name
    return ("uri", reference.uri) if reference.uri else ("name", reference.name or "")


def topics_of(event: AssetEvent) -> set[Topic]:
    return {("uri", event.uri), ("name", event.name), *(("alias", alias) for alias in event.aliases)}


def covered_by(events: list[AssetEvent]) -> Interval:
    """From the earliest to the latest instant that the runs behind the events covered."""
    return Interval(
        min(event.source_interval_start or event.timestamp for event in events),
        max(event.source_interval_end or event.timestamp for event in events),
    )


class AssetQueue:
    def __init__(self, condition: AssetCondition | None, events: list[AssetEvent]) -> None:
        self.topics = {topic_of(reference) for reference in references(condition)} if condition else set()
        self._condition = condition
        self._events: list[AssetEvent] = []
        self._updated: set[Topic] = set()
        for event in events:
            self.add(event)

    def add(self, event: AssetEvent) -> None:
        # One that an earlier version of the DAG waited for stays where it is, in case that version comes back.
        if wanted := topics_of(event) & self.topics:
            self._events.append(event)
            self._updated |= wanted

    @property
    def is_due(self) -> bool:
        return bool(self._events) and self._condition is not None and self._is_met(self._condition)

    def _is_met(self, condition: AssetCondition) -> bool:
        if isinstance(condition, AllOf | AnyOf):
            return (all if isinstance(condition, AllOf) else any)(map(self._is_met, condition.parts))
        return topic_of(condition) in self._updated

    def wait(self) -> Wait | None:
        if self._condition is None or self.is_due:
            return None
        missing = tuple(sorted(name for _, name in self.topics - self._updated))
        return Wait(Reason.ASSET_MISSING, f"It waits for an update of {', '.join(missing)}.", held_by=missing)

    def take(self) -> list[AssetEvent]:
        events, self._events, self._updated = self._events, [], set()
        return events
