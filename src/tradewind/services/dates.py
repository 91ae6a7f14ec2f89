"""Dates as people type them."""

import re
import unicodedata
from datetime import UTC, datetime

from tradewind.model.errors import UsageError
from tradewind.model.zones import zone_named

# Spelt out, because `fromisoformat` takes any character for the T, and so reads 2024-10-02+09:00 as nine o'clock.
_YEAR_FIRST = re.compile(
    r"""(?P<year>\d{4}) (?: [-/.](?P<month>\d\d?) (?:[-/.](?P<day>\d\d?))? | (?P<month_day>\d{4}) )
    (?: (?:[T_]|\s+) (?P<time>\d\d?(?::\d\d){0,2} | \d{4} | \d{6}) (?P<fraction>(?<=:\d\d:\d\d)[.,]\d+)?
        (?:\s*(?P<half>[AP])M)? )?
    \s* (?P<zone>Z | [+-]\d\d:?\d\d | (?(time)[+-]\d\d|(?!)))?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
# dateutil reads GMT+9 as POSIX does, nine hours behind. People and JavaScript mean ahead.
_NAMED_OFFSET = re.compile(r"(?:UTC|GMT)([+-])(\d\d?):?(\d\d)?\b(?: \(.*\))?", re.IGNORECASE)
_MAX_CHARACTERS = 80


def parse_instant(text: str, default_zone: str) -> datetime:
    """A date with no zone is read in `default_zone`. One that could be read in two ways is refused."""
    try:
        moment = _read(text.strip())
        if moment.tzinfo:
            return moment.astimezone(UTC)
        # Across a clock change the later reading holds, as it does for a cron.
        return max(moment.replace(tzinfo=zone_named(default_zone), fold=fold).astimezone(UTC) for fold in (0, 1))
    except (ValueError, ArithmeticError) as error:
        cause = f" ({error})" if "must be in" in str(error) or "out of range" in str(error) else ""
        raise UsageError(
            f"{text[:_MAX_CHARACTERS]!r} is not a date{cause}. Write it as 2024-10-31 or 2024-10-31T09:30:00+09:00."
        ) from None


def has_zone(text: str) -> bool:
    return _read(text.strip()).tzinfo is not None


def _read(text: str) -> datetime:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError
    # Text copied from a page or a document has other spaces, dashes and digits, which look the same.
    text = re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", text))
    text = _NAMED_OFFSET.sub(lambda match: f"{match[1]}{match[2]:0>2}:{match[3] or '00'}", text)
    text = re.sub(r"(?:UTC|GMT)$", "Z", text, flags=re.IGNORECASE)
    if match := _YEAR_FIRST.fullmatch(text):
        if not (match["day"] or match["month_day"]) and (match["time"] or match["zone"]):
            raise ValueError
        month_day = match["month_day"] or f"{match['month']:0>2}{match['day'] or 1:0>2}"
        time = "".join(part.zfill(2) for part in (match["time"] or "0").split(":")) + (match["fraction"] or "")
        moment = datetime.fromisoformat(f"{match['year']}{month_day}T{time}{match['zone'] or ''}".upper())
        return _in_half_of_day(moment, match["half"]) if match["half"] else moment
    if re.match(r"\d{4}(?![-/. ][A-Za-z]{3})", text):
        raise ValueError
    return _read_loosely(text)


def _in_half_of_day(moment: datetime, half: str) -> datetime:
    if not 1 <= moment.hour <= 12:
        raise ValueError("hour must be in 1..12")
    return moment.replace(hour=moment.hour % 12 + (12 if half in "Pp" else 0))


def _read_loosely(text: str) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise ValueError
        return offset

    if not re.search(r"\d{4}", text):
        raise ValueError
    if not re.search(r"(?<![-+:\d])\d\d?:\d\d", text) and re.search(r"\+\d|\d{4} ?-\d|-\d\d?:", text):
        # With no time before it, dateutil takes an offset for the time.
        raise ValueError
    # Parsed against two defaults, so that a missing day or month shows as a difference.
    month_first, day_first, other_default = (
        parser.parse(text, dayfirst=dayfirst, default=default, tzinfos=zone)
        for dayfirst, default in (
            (False, datetime(2000, 1, 1)),
            (True, datetime(2000, 1, 1)),
            (False, datetime(2004, 3, 3)),
        )
    )
    if month_first != other_default:
        raise ValueError
    if month_first != day_first:
        raise UsageError(
            f"{text!r} may be {month_first:%Y-%m-%d} or {day_first:%Y-%m-%d}. Write the one that you mean."
        )
    return month_first
