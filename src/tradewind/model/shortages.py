"""What the machine can run out of or withhold, in words that say what to do."""

import errno
import os

from tradewind.model.errors import ConfigError

_FREE_SPACE = "Free some space there, for example by removing old logs."
_REMEDIES = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EROFS: "Mount it for writing, or set TRADEWIND_HOME to a folder that can be written to.",
    errno.EMFILE: "Raise the limit on open files (`ulimit -n`, or LimitNOFILE under systemd).",
    errno.ENFILE: "Find the program that holds them, or raise the system's limit (fs.file-max).",
    errno.ENOMEM: "Free some memory, or lower [core] parallelism.",
}
# With fewer, libraries fail in ways of their own, and a command that runs a task could wait for ever.
LEAST_OPEN_FILES = 32


def require_open_files() -> None:
    # Not by `resource`, as importing that needs a descriptor too. It is -1 where there is no limit.
    if 0 <= (limit := os.sysconf("SC_OPEN_MAX")) < LEAST_OPEN_FILES:
        raise ConfigError(
            f"This process may open only {limit} files, and Tradewind needs at least {LEAST_OPEN_FILES}. "
            f"{_REMEDIES[errno.EMFILE]}"
        )


def is_shortage(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in _REMEDIES


def remedy_for(number: int) -> str:
    return _REMEDIES[number]


def describe(error: BaseException) -> str:
    """A shortage reads the same whichever file of a folder met it, so that it can be told once."""
    if not (isinstance(error, OSError) and error.errno in _REMEDIES):
        return str(error)
    return f"{cause_of(error)}. {_REMEDIES[error.errno]}"


def cause_of(error: OSError) -> str:
    place = ""
    if isinstance(error.filename, str) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
        place = f" in {error.filename if os.path.isdir(error.filename) else os.path.dirname(error.filename)}"
    return f"{os.strerror(error.errno or 0)}{place}"
