"""Time limits that are raised as an exception inside users' code."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tradewind.config.settings import Settings

# How long after its time limit a process is left to end itself, before it is ended from outside.
GRACE_SECONDS = 5.0
# How long the callbacks of one occasion may take.
CALLBACK_SECONDS = 600
_LONGEST_SECONDS = 1e8


def consultation_seconds(settings: Settings) -> float:
    """How long a timetable may take to answer, or a plugin to load. There is always a limit."""
    return settings.dagbag_import_timeout or 600


def longest_consultation_seconds(settings: Settings) -> float:
    """With the execution of the DAG file, and time to report."""
    return 2 * consultation_seconds(settings) + 3 * GRACE_SECONDS


@contextmanager
def raising_after(seconds: float | None, error: BaseException) -> Iterator[None]:
    if not seconds:
        yield
        return

    def ring(*_: object) -> None:
        raise error

    previous = signal.signal(signal.SIGALRM, ring)
    began = time.monotonic()
    outer_seconds, _ = signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-6), _LONGEST_SECONDS))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        # In a test, the caller may have a limit of its own.
        if outer_seconds:
            signal.setitimer(signal.ITIMER_REAL, max(outer_seconds - (time.monotonic() - began), 1e-6))
