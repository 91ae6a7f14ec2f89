"""Airflow's partition mappers, windows and wait policies. Each holds a record, which is what the scheduler follows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from typing import ClassVar

from tradewind.authoring.configuration import conf
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.timetables.zones import timezone_name
from tradewind.model import partitions as model

_USUAL_MOST_KEYS = 1000


def _refuse_custom(given: object) -> None:
    """Where one is used, not where it is defined: a plugin may offer one that no DAG takes."""
    if isinstance(given, PartitionMapper | Window | WaitPolicy) and type(given).__module__ != __name__:
        raise InvalidArgument(
            f"{type(given).__name__} is a partition mapper, window or wait policy of your own, and the scheduler "
            "runs no users' code. Combine the built-in ones, or work the key out in the task that emits it."
        )


class Window:
    class Direction(StrEnum):
        FORWARD = "forward"
        BACKWARD = "backward"

    _period: ClassVar[model.Period]

    def __init__(self, *, direction: str = Direction.FORWARD) -> None:
        self.direction = self.Direction(direction)

    @property
    def spec(self) -> model.TimeWindow | model.Segments:
        return model.TimeWindow(self._period, self.direction is self.Direction.BACKWARD)


class HourWindow(Window):
    _period = "hour"


class DayWindow(Window):
    _period = "day"


class WeekWindow(Window):
    _period = "week"


class MonthWindow(Window):
    _period = "month"


class QuarterWindow(Window):
    _period = "quarter"


class YearWindow(Window):
    _period = "year"


class SegmentWindow(Window):
    def __init__(self, segments: Iterable[str]) -> None:
        self._segments = model.Segments(tuple(sorted(set(map(model.checked_key, segments)))))
        if isinstance(segments, str) or not self._segments.keys:
            raise ValueError("A SegmentWindow needs a list of one key or more.")

    @property
    def spec(self) -> model.Segments:
        return self._segments


class WaitPolicy:
    pass


@dataclass(frozen=True)
class WaitForAll(WaitPolicy):
    pass


@dataclass(frozen=True)
class MinimumCount(WaitPolicy):
    """That many of the window's keys are enough. If negative, that many may be missing."""

    n: int

    def __post_init__(self) -> None:
        if not isinstance(self.n, int) or self.n == 0:
            raise ValueError("MinimumCount takes a whole number other than 0. To wait for every key, use WaitForAll().")


class PartitionMapper:
    def __init__(self, *, max_downstream_keys: int | None = None) -> None:
        self._hold(model.Identity(), max_downstream_keys)

    def _hold(self, spec: model.Mapper, max_downstream_keys: int | None) -> None:
        if max_downstream_keys is not None and not (isinstance(max_downstream_keys, int) and max_downstream_keys > 0):
            raise ValueError(f"`max_downstream_keys` must be a whole number above 0, not {max_downstream_keys!r}.")
        self.spec, self.max_downstream_keys = spec, max_downstream_keys

    def to_downstream(self, key: str) -> str | list[str]:
        keys = self.spec.downstream(key)
        return keys[0] if len(keys) == 1 else keys


def _spec_of(mapper: object) -> model.Mapper:
    _refuse_custom(mapper)
    if not isinstance(mapper, PartitionMapper):
        raise TypeError(f"{mapper!r} is not a partition mapper. Give one such as StartOfDayMapper().")
    return mapper.spec


def rule_of(mapper: PartitionMapper) -> model.KeyRule:
    usual = conf.getint("scheduler", "partition_mapper_max_downstream_keys", fallback=_USUAL_MOST_KEYS)
    return model.KeyRule(_spec_of(mapper), mapper.max_downstream_keys or usual)


class IdentityMapper(PartitionMapper):
    pass


class AllowedKeyMapper(PartitionMapper):
    def __init__(self, allowed_keys: Iterable[str], *, max_downstream_keys: int | None = None) -> None:
        self._hold(model.Allowed(tuple(sorted(map(model.checked_key, allowed_keys)))), max_downstream_keys)


class FixedKeyMapper(PartitionMapper):
    def __init__(self, downstream_key: str, *, max_downstream_keys: int | None = None) -> None:
        self._hold(model.Fixed(model.checked_key(downstream_key)), max_downstream_keys)


class _StartOfMapper(PartitionMapper):
    _period: ClassVar[model.Period]
    default_output_format: ClassVar[str]

    def __init__(
        self,
        *,
        timezone: str | tzinfo = "UTC",
        input_format: str = model.TIMESTAMP_FORMAT,
        output_format: str | None = None,
        max_downstream_keys: int | None = None,
    ) -> None:
        self.input_format, self.output_format = input_format, output_format or self.default_output_format
        spec = model.StartOf(self._period, timezone_name(timezone), self.input_format, self.output_format)
        self._hold(spec, max_downstream_keys)


class StartOfHourMapper(_StartOfMapper):
    _period, default_output_format = "hour", "%Y-%m-%dT%H"


class StartOfDayMapper(_StartOfMapper):
    _period, default_output_format = "day", "%Y-%m-%d"


class StartOfWeekMapper(_StartOfMapper):
    _period, default_output_format = "week", "%Y-%m-%d (W%V)"


class StartOfMonthMapper(_StartOfMapper):
    _period, default_output_format = "month", "%Y-%m"


class StartOfQuarterMapper(_StartOfMapper):
    _period, default_output_format = "quarter", "%Y-Q{quarter}"


class StartOfYearMapper(_StartOfMapper):
    _period, default_output_format = "year", "%Y"


class ChainMapper(PartitionMapper):
    def __init__(
        self, first: PartitionMapper, /, *others: PartitionMapper, max_downstream_keys: int | None = None
    ) -> None:
        self._hold(model.Chain(tuple(map(_spec_of, (first, *others)))), max_downstream_keys)


class ProductMapper(PartitionMapper):
    def __init__(
        self,
        first: PartitionMapper,
        /,
        *others: PartitionMapper,
        delimiter: str = "|",
        max_downstream_keys: int | None = None,
    ) -> None:
        self._hold(model.Product(tuple(map(_spec_of, (first, *others))), delimiter), max_downstream_keys)


def _window_over(mapper: PartitionMapper, window: Window) -> model.TimeWindow | model.Segments:
    _refuse_custom(window)
    if not isinstance(window, Window):
        raise TypeError(f"{window!r} is not a window. Give one such as DayWindow().")
    if isinstance(window.spec, model.TimeWindow):
        if not isinstance(spec := _spec_of(mapper), model.StartOf):
            raise TypeError(f"A {type(window).__name__} needs an upstream_mapper of time, such as StartOfDayMapper().")
        sample = spec.spelt(datetime(2024, 4, 1, tzinfo=UTC))
        if spec.spelt(spec.read(sample)) != sample:
            raise ValueError(f"The output_format {spec.output_format!r} cannot be read back. Put the date in it.")
    return window.spec


class RollupMapper(PartitionMapper):
    def __init__(
        self,
        *,
        upstream_mapper: PartitionMapper,
        window: Window,
        wait_policy: WaitPolicy | None = None,
        max_downstream_keys: int | None = None,
    ) -> None:
        _refuse_custom(wait_policy)
        if not isinstance(wait_policy, WaitForAll | MinimumCount | None):
            raise TypeError(f"`wait_policy` must be WaitForAll() or MinimumCount(n), not {wait_policy!r}.")
        least = wait_policy.n if isinstance(wait_policy, MinimumCount) else 0
        self._rollup = model.Rollup(_spec_of(upstream_mapper), _window_over(upstream_mapper, window), least)
        self._hold(self._rollup, max_downstream_keys)

    def to_upstream(self, downstream_key: str) -> frozenset[str]:
        return self._rollup.upstream_keys(downstream_key)


_SPELLERS: dict[type[Window], type[_StartOfMapper]] = {
    DayWindow: StartOfHourMapper,
    WeekWindow: StartOfDayMapper,
    MonthWindow: StartOfDayMapper,
    QuarterWindow: StartOfMonthMapper,
    YearWindow: StartOfMonthMapper,
}


class FanOutMapper(PartitionMapper):
    def __init__(
        self,
        *,
        upstream_mapper: PartitionMapper,
        window: Window,
        downstream_mapper: PartitionMapper | None = None,
        max_downstream_keys: int | None = None,
    ) -> None:
        _refuse_custom(window)
        if downstream_mapper is None and type(window) not in _SPELLERS:
            raise ValueError(f"A FanOutMapper over a {type(window).__name__} needs a downstream_mapper. Give one.")
        speller = _spec_of(downstream_mapper or _SPELLERS[type(window)]())
        spec = model.FanOut(_spec_of(upstream_mapper), _window_over(upstream_mapper, window), speller)
        self._hold(spec, max_downstream_keys)
