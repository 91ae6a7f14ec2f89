"""Waiting for updates of an asset."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime, timedelta
from typing import Any, ClassVar, Protocol

from tradewind.authoring.asset_events import Event, InletEvents
from tradewind.authoring.assets import Asset, AssetAlias, AssetRef
from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.templater import ResolveMixin
from tradewind.operators.sensors.base import BaseSensorOperator, PokeReturnValue


class AssetEventTimeBound(Protocol):
    def resolve(self, context: Context) -> datetime | str: ...


class _DateOfRun(ResolveMixin):
    """One of the run's dates, moved by an offset."""

    _name: ClassVar[str]
    _is_in_context: ClassVar[bool] = True

    def __init__(self, *, offset: timedelta = timedelta()) -> None:
        self.offset = offset

    def __repr__(self) -> str:
        return f"{type(self).__name__}(offset={self.offset!r})"

    def resolve(self, context: Mapping[str, Any]) -> datetime:
        date = context.get(self._name) if self._is_in_context else getattr(context["dag_run"], self._name)
        if not isinstance(date, datetime):
            raise InvalidArgument(f"This run has no {self._name}, which {self!r} needs. RunAfter() suits every run.")
        return date + self.offset


class RunStart(_DateOfRun):
    _name, _is_in_context = "start_date", False


class RunAfter(_DateOfRun):
    _name, _is_in_context = "run_after", False


class LogicalDate(_DateOfRun):
    _name = "logical_date"


class DataIntervalStart(_DateOfRun):
    _name = "data_interval_start"


class DataIntervalEnd(_DateOfRun):
    _name = "data_interval_end"


Bound = datetime | str | AssetEventTimeBound | Callable[..., datetime | str] | None


class AssetEventSensor(BaseSensorOperator):
    """Waits until an asset has had enough updates between two instants, both included. Returns those updates."""

    template_fields: Collection[str] = ("after", "before")

    def __init__(
        self,
        *,
        asset: Asset | AssetAlias | AssetRef,
        after: Bound = None,
        before: Bound = None,
        ascending: bool = True,
        limit: int | None = None,
        partition_key: str | None = None,
        partition_key_regexp_pattern: str | None = None,
        extra: dict[str, str] | None = None,
        expected_count: int = 1,
        count_policy: str = "minimum",
        process_result: Callable[[list[Event]], list[Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if partition_key is not None or partition_key_regexp_pattern is not None or extra:
            raise InvalidArgument(
                f"{self!r} sets `partition_key`, `partition_key_regexp_pattern` or `extra`, which need Airflow 3.4. "
                "Filter the events in `process_result`."
            )
        if not isinstance(asset, Asset | AssetAlias | AssetRef):
            raise InvalidArgument(f"`asset` of {self!r} must be one asset, reference or alias, not {asset!r}.")
        if after is None and before is None:
            raise InvalidArgument(f"{self!r} would count every update ever made. Set `after` or `before`.")
        if count_policy not in ("minimum", "exact"):
            raise InvalidArgument(f"`count_policy` of {self!r} must be 'minimum' or 'exact', not {count_policy!r}.")
        if expected_count < 0:
            raise InvalidArgument(f"`expected_count` of {self!r} must be 0 or more, not {expected_count}.")
        # An exact count has to see the event that would be one too many.
        least = 1 if process_result else max(1, expected_count + (count_policy == "exact"))
        if limit is not None and limit < least:
            raise InvalidArgument(f"`limit` of {self!r} hides events that it has to count. Raise it to {least}.")
        self.asset, self.after, self.before = asset, after, before
        self.ascending, self.limit = ascending, limit
        self.expected_count, self.count_policy, self.process_result = expected_count, count_policy, process_result
        if asset not in self.inlets:
            self.add_inlets([asset])

    def poke(self, context: Context) -> PokeReturnValue:
        events = InletEvents([self.asset], self.dag)[self.asset].ascending(self.ascending)
        if self.after is not None:
            events = events.after(_instant(self.after, context))
        if self.before is not None:
            events = events.before(_instant(self.before, context))
        found: list[Any] = events[: self.limit]
        if self.process_result:
            found = self.process_result(found)
        self.log.info("Found %d events, and waiting for %d (%s).", len(found), self.expected_count, self.count_policy)
        is_done = len(found) == self.expected_count or (
            len(found) > self.expected_count and self.count_policy == "minimum"
        )
        return PokeReturnValue(is_done, [_as_json(each) if isinstance(each, Event) else each for each in found])


def _instant(bound: Any, context: Context) -> Any:
    # A bound of the user's own class need not be a ResolveMixin, so rendering leaves it as it is.
    return bound.resolve(context) if hasattr(bound, "resolve") else bound


def _as_json(event: Event) -> dict[str, Any]:
    sources = ("source_dag_id", "source_run_id", "source_task_id", "source_map_index")
    return {
        "id": event.id,
        "timestamp": event.timestamp.isoformat().replace("+00:00", "Z"),
        "extra": event.extra,
        "asset": event.asset.serialize(),
        **{name: getattr(event, name) for name in sources},
        "partition_key": event.partition_key,
    }
