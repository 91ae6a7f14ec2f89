"""Partition keys, and the mappers that turn an asset's keys into a DAG's. Tags and field names are a stored format.

A mapper raises ValueError for a key that it cannot read.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct

from tradewind.model.assets import AssetEvent, AssetRef
from tradewind.model.zones import zone_named

MAX_KEY_CHARACTERS = 250
TIMESTAMP_FORMAT = "%Y-%m-%dT%H:%M:%S"

Period = Literal["hour", "day", "week", "month", "quarter", "year"]


def checked_key(key: object) -> str:
    if not isinstance(key, str) or not key.strip() or len(key) > MAX_KEY_CHARACTERS or not key.isprintable():
        raise ValueError(f"A partition key is printable text of 1 to {MAX_KEY_CHARACTERS} characters, not {key!r:.60}.")
    return str(key)


def _months_on(start: datetime, months: int) -> datetime:
    years, month = divmod(start.month - 1 + months, 12)
    return start.replace(year=start.year + years, month=month + 1)


class TimeWindow(Struct, frozen=True, tag="time"):
    """The minutes of an hour, the hours of a day, the days of a week or month, or the months of a quarter or year."""

    period: Period
    # It ends with the given start, instead of beginning there.
    backward: bool = False

    def members(self, start: datetime) -> list[datetime]:
        sign = -1 if self.backward else 1
        if self.period in ("month", "quarter", "year") and start.day != 1:
            raise ValueError(f"The window of a {self.period} starts on the first of a month, not on {start:%Y-%m-%d}.")
        if self.period in ("quarter", "year"):
            return sorted(_months_on(start, sign * each) for each in range(3 if self.period == "quarter" else 12))
        count, step = {
            "hour": (60, timedelta(minutes=1)),
            "day": (24, timedelta(hours=1)),
            "week": (7, timedelta(days=1)),
        }.get(self.period) or (abs((_months_on(start, sign) - start).days), timedelta(days=1))
        return sorted(start + sign * each * step for each in range(count))


class Segments(Struct, frozen=True, tag="segments"):
    keys: tuple[str, ...]


class _Mapper(Struct, frozen=True, omit_defaults=True):
    def downstream(self, key: str) -> list[str]:
        return [key]

    def date_of(self, downstream_key: str) -> datetime | None:
        return None


class Identity(_Mapper, frozen=True, tag="identity"):
    pass


class Allowed(_Mapper, frozen=True, tag="allowed"):
    keys: tuple[str, ...]

    def downstream(self, key: str) -> list[str]:
        if key not in self.keys:
            raise ValueError(f"{key!r} is not among the allowed keys.")
        return [key]


class Fixed(_Mapper, frozen=True, tag="fixed"):
    key: str

    def downstream(self, key: str) -> list[str]:
        return [self.key]


class StartOf(_Mapper, frozen=True, tag="start_of"):
    period: Period
    timezone: str
    input_format: str
    output_format: str

    def downstream(self, key: str) -> list[str]:
        return [self.spelt(self._start(self._local(datetime.strptime(key, self.input_format))))]

    def date_of(self, downstream_key: str) -> datetime:
        return self._local(self._start(self.read(downstream_key))).astimezone(UTC)

    def spelt(self, moment: datetime) -> str:
        return moment.strftime(self.output_format).replace("{quarter}", str((moment.month + 2) // 3))

    def read(self, downstream_key: str) -> datetime:
        # strptime takes a week's number only beside an ISO year, so it reads that and a quarter into spare fields.
        if self.period == "week":
            return self._start(datetime.strptime(downstream_key, re.sub("%[UVW]", "%S", self.output_format)), "day")
        if self.period == "quarter" and "{quarter}" in self.output_format:
            found = datetime.strptime(downstream_key, self.output_format.replace("{quarter}", "%S"))
            return datetime(found.year, 3 * found.second - 2, 1)
        return datetime.strptime(downstream_key, self.output_format)

    def upstream_key(self, moment: datetime) -> str:
        return self._local(moment).strftime(self.input_format)

    def _local(self, moment: datetime) -> datetime:
        """A wall-clock time that a clock change leaves out moves forward, as a cron's tick does."""
        zone = zone_named(self.timezone)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC).astimezone(zone)

    def _start(self, moment: datetime, period: Period | None = None) -> datetime:
        hour = moment.replace(minute=0, second=0, microsecond=0)
        day = hour.replace(hour=0)
        return {
            "hour": hour,
            "day": day,
            "week": day - timedelta(days=day.weekday()),
            "month": day.replace(day=1),
            "quarter": day.replace(day=1, month=day.month - (day.month - 1) % 3),
            "year": day.replace(day=1, month=1),
        }[period or self.period]


class Chain(_Mapper, frozen=True, tag="chain"):
    parts: "tuple[Mapper, ...]"

    def downstream(self, key: str) -> list[str]:
        keys = [key]
        for part in self.parts:
            keys = list(dict.fromkeys(mapped for each in keys for mapped in part.downstream(each)))
        return keys

    def date_of(self, downstream_key: str) -> datetime | None:
        return self.parts[-1].date_of(downstream_key)


class Product(_Mapper, frozen=True, tag="product"):
    parts: "tuple[Mapper, ...]"
    delimiter: str

    def downstream(self, key: str) -> list[str]:
        return [self.delimiter.join(_only(part.downstream(piece)) for part, piece in self._paired(key))]

    def date_of(self, downstream_key: str) -> datetime | None:
        dates = [date for part, piece in self._paired(downstream_key) if (date := part.date_of(piece))]
        return dates[0] if len(dates) == 1 else None

    def _paired(self, key: str) -> "list[tuple[Mapper, str]]":
        pieces = key.split(self.delimiter)
        if len(pieces) != len(self.parts):
            raise ValueError(f"{key!r} has {len(pieces)} parts between {self.delimiter!r}, not {len(self.parts)}.")
        return list(zip(self.parts, pieces, strict=True))


class Rollup(_Mapper, frozen=True, tag="rollup"):
    """Many upstream keys make one run."""

    upstream: "Mapper"
    window: TimeWindow | Segments
    # How many of the window's keys are enough. Zero or less: how many may be missing.
    least: int = 0

    def downstream(self, key: str) -> list[str]:
        return self.upstream.downstream(key)

    def date_of(self, downstream_key: str) -> datetime | None:
        return self.upstream.date_of(downstream_key)

    def upstream_keys(self, downstream_key: str) -> frozenset[str]:
        if isinstance(self.window, Segments):
            return frozenset(self.window.keys)
        assert isinstance(self.upstream, StartOf)
        return frozenset(map(self.upstream.upstream_key, self.window.members(self.upstream.read(downstream_key))))


class FanOut(_Mapper, frozen=True, tag="fan_out"):
    """One upstream key makes a run for each member of its window."""

    upstream: "Mapper"
    window: TimeWindow | Segments
    speller: "Mapper"

    def downstream(self, key: str) -> list[str]:
        coarse = _only(self.upstream.downstream(key))
        if isinstance(self.window, Segments):
            return list(self.window.keys)
        assert isinstance(self.upstream, StartOf)
        spelt = self.speller.spelt if isinstance(self.speller, StartOf) else datetime.isoformat
        return [spelt(member) for member in self.window.members(self.upstream.read(coarse))]

    def date_of(self, downstream_key: str) -> datetime | None:
        return self.speller.date_of(downstream_key)


Mapper = Identity | Allowed | Fixed | StartOf | Chain | Product | Rollup | FanOut


def _only(keys: list[str]) -> str:
    if len(keys) != 1:
        raise ValueError(f"A mapper inside a ProductMapper or FanOutMapper must give one key, not {len(keys)}.")
    return keys[0]


class KeyRule(Struct, frozen=True):
    mapper: Mapper
    # An event that maps to more is refused.
    most_keys: int


class AssetPartitions(Struct, frozen=True, omit_defaults=True, tag="assets"):
    """The DAG has a run for each key for which its assets' condition is met."""

    default: KeyRule
    by_asset: tuple[tuple[AssetRef, KeyRule], ...] = ()

    def rule_for(self, event: AssetEvent) -> KeyRule:
        named = (rule for asset, rule in self.by_asset if event.name == asset.name or event.uri == asset.uri)
        return next(named, self.default)


class CronPartitions(Struct, frozen=True, tag="cron"):
    """Each tick's run has the key of the tick that is `offset` ticks on."""

    expression: str
    timezone: str
    offset: int
    key_format: str
