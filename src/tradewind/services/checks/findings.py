"""What a rule reports, and the comments that silence it."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

_SILENCER = re.compile(r"(?:#|--|//|/\*)\s*tradewind:\s*ignore(-file)?\s*\[([^\]]*)\]")


class Rule(StrEnum):
    IMPORT_ERROR = "import-error"
    DS_NOT_LOCAL_DAY = "ds-not-local-day"
    MONTH_END_GUARD = "month-end-guard"
    INSTALLATION_ZONE = "installation-zone"
    MOVING_START_DATE = "moving-start-date"
    IGNORED_START_TIME = "ignored-start-time"
    LARGE_CATCHUP = "large-catchup"
    DRIFTING_INTERVAL = "drifting-interval"
    NEVER_FIRES = "never-fires"
    SKIPS_SHORT_MONTHS = "skips-short-months"
    BOTH_DAY_FIELDS = "both-day-fields"
    CLOCK_CHANGE = "clock-change"
    HOLIDAYS_UNKNOWN = "holidays-unknown"
    SENSOR_MISALIGNED = "sensor-misaligned"
    SENSOR_UNKNOWN_TASK = "sensor-unknown-task"
    UNSUPPORTED_NAME = "unsupported-name"
    UNSUPPORTED_ARGUMENT = "unsupported-argument"
    UNSUPPORTED_PLUGIN = "unsupported-plugin"
    UNSUPPORTED_SETTING = "unsupported-setting"


class Place(NamedTuple):
    path: str
    line: int


class Finding(NamedTuple):
    place: Place
    rule: Rule
    # What will happen.
    message: str
    fix: str
    dag_id: str | None = None
    # Other lines whose comment silences it, such as the first of its statement.
    anchors: tuple[Place, ...] = ()


class Silencers:
    """The `tradewind: ignore[...]` comments of one file."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._in_file: set[str] = set()
        self._on_line: dict[int, set[str]] = {}
        self.unknown: list[tuple[int, str]] = []
        for number, line in enumerate(lines, 1):
            for match in _SILENCER.finditer(line):
                names = set(match[2].replace(",", " ").split())
                self.unknown += [(number, name) for name in sorted(names - set(Rule))]
                if match[1]:
                    self._in_file |= names
                for covered in _covered(lines, number, stands_alone=not line[: match.start()].strip(" \t{")):
                    self._on_line.setdefault(covered, set()).update(names)

    def silence(self, rule: Rule, line: int) -> bool:
        return rule in self._in_file or rule in self._on_line.get(line, ())


def _covered(lines: Sequence[str], number: int, *, stands_alone: bool) -> Iterable[int]:
    """A comment on a line of its own covers the next line that is not a comment."""
    yield number
    if stands_alone:
        for following in range(number, len(lines)):
            if not lines[following].lstrip().startswith(("#", "--")):
                yield following + 1
                return
