"""Regular expressions that users write. One that backtracks without end is refused, and holds up nobody."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from tradewind.model.errors import TradewindError, UsageError

if TYPE_CHECKING:
    import regex

MAX_MATCH_SECONDS = 1
_MOST_SHOWN = 200
# `regex` writes out each repetition that is required.
_HUGE_COUNT = re.compile(r"(?<!\\)\{0*[1-9]\d{5,}[,}]")


class InvalidPattern(UsageError):
    pass


class SlowPattern(TradewindError):
    pass


class Pattern:
    def __init__(self, pattern: str, shown: str | None = None) -> None:
        """`shown` names it in messages."""
        import regex

        self.pattern, self._shown = pattern, shown or repr(pattern[:_MOST_SHOWN])
        try:
            if _HUGE_COUNT.search(pattern):
                raise OverflowError("the repetition number is too large")
            # The syntax is that of `re`, as in Airflow. `regex` alone would take more.
            re.compile(pattern)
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
