"""Regular expressions that users write. One that backtracks without end is refused, and holds up nobody."""

import re
from collections.abc import Callable
from re import _parser  # type: ignore[attr-defined]
from typing import TYPE_CHECKING, Any

from tradewind.model.errors import TradewindError, UsageError

if TYPE_CHECKING:
    import regex

MAX_MATCH_SECONDS = 1
_MOST_SHOWN = 200
# `regex` writes out each repetition that is required, at some hundreds of bytes for each part.
MAX_PARTS = 100_000


class InvalidPattern(UsageError):
    pass


class SlowPattern(TradewindError):
    pass


def _parts_in(parsed: Any) -> int:
    if not isinstance(parsed, _parser.SubPattern):
        return sum(map(_parts_in, parsed)) if isinstance(parsed, tuple | list) else 0
    total = 0
    for kind, content in parsed.data:
        if kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT):
            least, most, repeated = content
            total += 1 + (least + (most > least or not most)) * max(_parts_in(repeated), 1)
        elif kind is _parser.IN:
            total += len(content)
        else:
            total += 1 + _parts_in(content)
    return total


class Pattern:
    def __init__(self, pattern: str, shown: str | None = None) -> None:
        """`shown` names it in messages."""
        import regex

        self.pattern, self._shown = pattern, shown or repr(pattern[:_MOST_SHOWN])
        try:
            # The syntax is that of `re`, as in Airflow. `regex` alone would take more.
            re.compile(pattern)
            if _parts_in(_parser.parse(pattern)) > MAX_PARTS:
                raise OverflowError(f"with its repetitions written out it has more than {MAX_PARTS:,} parts")
            self._compiled = regex.compile(pattern)
        except (re.error, regex.error, OverflowError, ValueError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise InvalidPattern(f"{self._shown} is not a regular expression: {cause}.") from None

    def search(self, text: str) -> "regex.Match[str] | None":
        return self._timed(self._compiled.search, text)

    def match(self, text: str) -> "regex.Match[str] | None":
        return self._timed(self._compiled.match, text)

    def fullmatch(self, text: str) -> "regex.Match[str] | None":
        return self._timed(self._compiled.fullmatch, text)

    def _timed(self, find: "Callable[..., regex.Match[str] | None]", text: str) -> "regex.Match[str] | None":
        try:
            # Were other threads let in, their time would count as this match's.
            return find(text, concurrent=False, timeout=MAX_MATCH_SECONDS)
        except TimeoutError:
            raise SlowPattern(
                f"The pattern {self._shown} takes more than {MAX_MATCH_SECONDS} s to match. Simplify it: "
                "use fewer repetitions, and none inside another, as in (a+)+."
            ) from None
