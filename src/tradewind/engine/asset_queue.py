"""The asset events that wait to trigger a run of one DAG."""

from collections.abc import Iterable

from tradewind.model.assets import AliasRef, AllOf, AnyOf, AssetCondition, AssetEvent, AssetRef, references
from tradewind.model.dag_spec import TaskSpec
from tradewind.model.timing import Interval
from tradewind.model.waits import Reason, Wait
from tradewind.model.words import listed

# The kind of name, and the name.
Topic = tuple[str, str]


def topic_of(reference: AssetRef | AliasRef) -> Topic:
    if isinstance(reference, AliasRef):
        return "alias", reference.name
    return ("uri", reference.uri) if reference.uri else ("name", reference.name or "")


def topics_of(event: AssetEvent) -> set[Topic]:
    return {("uri", event.uri), ("name", event.name), *(("alias", alias) for alias in event.aliases)}


def topics_updated_by(tasks: Iterable[TaskSpec]) -> set[Topic]:
    topics: set[Topic] = set()
    for outlet in (outlet for task in tasks for outlet in task.outlets):
        topics.add(topic_of(outlet))
        if isinstance(outlet, AssetRef) and outlet.name:
            topics.add(("name", outlet.name))
    return topics


def topics_awaited_by(condition: AssetCondition | None) -> set[Topic]:
    return {topic_of(reference) for reference in references(condition)} if condition else set()


def _has_choice(condition: AssetCondition) -> bool:
    return isinstance(condition, AnyOf) or (isinstance(condition, AllOf) and any(map(_has_choice, condition.parts)))


def covered_by(events: list[AssetEvent]) -> Interval:
    """From the earliest to the latest instant that the runs behind the events covered."""
    return Interval(
        min(event.source_interval_start or event.timestamp for event in events),
        max(event.source_interval_end or event.timestamp for event in events),
    )


class AssetQueue:
    def __init__(self, condition: AssetCondition | None, events: list[AssetEvent], left_over: list[AssetEvent]) -> None:
        self.topics = topics_awaited_by(condition)
        self._condition = condition
        self._events = list(left_over)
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
        return self._condition is not None and bool(self._met_by(self._condition))

    def _met_by(self, condition: AssetCondition) -> set[Topic]:
        """The updates that meet the condition. Empty if it is not met."""
        if not isinstance(condition, AllOf | AnyOf):
            return {topic_of(condition)} & self._updated
        parts = [self._met_by(part) for part in condition.parts]
        return set().union(*parts) if isinstance(condition, AnyOf) or all(parts) else set()

    def wait(self) -> Wait | None:
        if self._condition is None or self.is_due:
            return None
        names = sorted(name for _, name in self.missing)
        how_many = "one or more of " if len(names) > 1 and _has_choice(self._condition) else ""
        return Wait(Reason.ASSET_MISSING, f"It waits for an update of {how_many}{listed(names)}.")

    @property
    def missing(self) -> set[Topic]:
        """The updates that would bring a run nearer."""
        return self._lacking_in(self._condition) if self._condition else set()

    def _lacking_in(self, condition: AssetCondition) -> set[Topic]:
        if self._met_by(condition):
            return set()
        if isinstance(condition, AllOf | AnyOf):
            return set().union(*map(self._lacking_in, condition.parts))
        return {topic_of(condition)}

    def take(self) -> tuple[list[AssetEvent], list[AssetEvent]]:
        """The events that trigger a run, and those left over. Every asset then has to be updated anew.

        With `(a & b) | c`, an update of `a` has no part in the run that `c` triggers, whichever came first. It is kept
        for the next run in which `a` has one.
        """
        met_by = self._met_by(self._condition) if self._condition else set()
        taken = [event for event in self._events if topics_of(event) & met_by]
        self._events = [event for event in self._events if not topics_of(event) & met_by]
        self._updated = set()
        return taken, list(self._events)
