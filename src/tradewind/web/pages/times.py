"""Instants and spans as the pages show them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote

from fastapi import Request
from markupsafe import Markup

from tradewind.model.errors import ScheduleError
from tradewind.model.zones import zone_named

DAG_ZONE = "dag"
_LONGEST_ZONE_NAME = 64
# After a space, which leaves out the instant in a run's id.
_INSTANT = re.compile(r"(?<= )(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d)")
_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


class Clock:
    """Shows instants in the zone that the viewer chose, or else in that of the DAG at hand."""

    def __init__(self, request: Request, home_zone: str) -> None:
        self.now = datetime.now(UTC)
        self._home_zone = home_zone
        self.choice = DAG_ZONE
        asked = request.query_params.get("tz") or unquote(request.cookies.get("tradewind_zone", DAG_ZONE))
        if asked != DAG_ZONE:
            # A cookie may name a zone that this machine lacks. Every time shown names its zone, so none is misread.
            with suppress(ScheduleError):
                self.choice = str(zone_named(asked[:_LONGEST_ZONE_NAME]))

    def zone(self, dag_zone: str | None = None) -> str:
        return (dag_zone or self._home_zone) if self.choice == DAG_ZONE else self.choice

    def local(self, moment: datetime, dag_zone: str | None = None) -> datetime:
        try:
            return moment.astimezone(zone_named(self.zone(dag_zone)))
        except OverflowError:
            return moment

    def text(self, moment: datetime, dag_zone: str | None = None) -> str:
        return " ".join(_reading(self.local(moment, dag_zone)))

    def html(self, moment: datetime, dag_zone: str | None = None) -> Markup:
        local = self.local(moment, dag_zone)
        return Markup('<time datetime="{0}" title="{0} ({1})">{2} <span class="zone">{3}</span></time>').format(
            local.isoformat(timespec="seconds"), local.tzinfo, *_reading(local)
        )

    def within(self, message: str, dag_zone: str | None = None) -> Markup:
        """A message that was written for the command line, with its instants shown like all others."""

        def shown(instant: str) -> Markup | str:
            try:
                return self.html(datetime.fromisoformat(instant), dag_zone)
            except ValueError:
                return instant

        pieces = _INSTANT.split(message)
        return Markup().join(shown(piece) if place % 2 else piece for place, piece in enumerate(pieces))

    def relative(self, moment: datetime) -> str:
        seconds = (moment - self.now).total_seconds()
        if abs(seconds) < 60:
            return "within a minute" if seconds > 0 else "just now"
        rough = duration(abs(seconds) // 60 * 60) if abs(seconds) < 7 * 86400 else f"{abs(seconds) // 86400:,.0f} d"
        return f"in {rough}" if seconds > 0 else f"{rough} ago"

    def took(self, start: datetime | None, end: datetime | None) -> str:
        """Until now, where it has not ended."""
        return duration(((end or self.now) - start).total_seconds()) if start else ""


def _reading(local: datetime) -> tuple[str, str]:
    name = local.tzname() or ""
    wall = local.replace(tzinfo=None).isoformat(" ", "seconds" if local.second else "minutes")
    return wall, name if name[:1].isalpha() else f"UTC{name}"


def duration(seconds: float) -> str:
    """The largest unit and the one after it, as in "2 h 5 min"."""
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f} ms" if seconds else "0 s"
    if seconds < 10:
        return f"{seconds:.2g} s"
    left = round(seconds)
    first = next(place for place, (_, size) in enumerate(_UNITS) if left >= size)
    parts = []
    for name, size in _UNITS[first : first + 2]:
        count, left = divmod(left, size)
        parts += [f"{count:,} {name}"] if count else []
    return " ".join(parts)
