"""Errors that are the user's to fix. They are shown as one line, with no traceback."""

from collections.abc import Iterable


class TradewindError(Exception):
    """Its message names the cause and the remedy."""


class UsageError(TradewindError):
    """A flag or argument that cannot be read, such as a mistyped date."""


class ConfigError(TradewindError):
    """A setting that cannot be used."""


class NotFoundError(TradewindError):
    """No DAG, task, run or other named thing has that name."""


class ConflictError(TradewindError):
    """What is stored rules the change out, as when a name is taken."""


class UnavailableError(TradewindError):
    """Something that Tradewind needs cannot be used just now. The same request may work later."""


class LogStorageError(UnavailableError):
    """The storage of logs cannot be used just now, or not as it is set up. An append may have been stored even so."""


class ScheduleError(TradewindError, ValueError):
    """A schedule that cannot be read, or cannot do what was asked of it."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest of `known`; empty if none is near."""
    import difflib

    by_folded_name = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(typed.strip().casefold(), by_folded_name, n=1)
    return f" Did you mean {by_folded_name[nearest[0]]!r}?" if nearest else ""
