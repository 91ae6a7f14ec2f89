"""Time limits that are raised as an exception inside users' code."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# How long after its time limit a process is left to end itself, before it is ended from outside.
GRACE_SECONDS = 5.0
# How long the callbacks of one occasion may take.
CALLBACK_SECONDS = 600
_LONGEST_SECONDS = 1e8


@contextmanager
def raising_after(seconds: float | None, error: BaseException) -> Iterator[None]:
    if not seconds:
        yield
        return

    def ring(*_: object) -> None:
        raise error

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-6), _LONGEST_SECONDS))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
