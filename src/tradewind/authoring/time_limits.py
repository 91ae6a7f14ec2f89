"""Time limits that are raised as an exception inside users' code."""

import _signal  # type: ignore[import-not-found]
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from tradewind.authoring.exceptions import AirflowTaskTimeout

_LONGEST_SECONDS = 1e8

Handler = Callable[..., object] | int


def set_handler(number: int, handler: Handler) -> Handler:
    """As signal.signal, whose attempt to make an enum of the former handler is dear in a new fork."""
    former: Handler = _signal.signal(number, handler if callable(handler) else int(handler))
    return former


def unblock(number: int) -> None:
    """As signal.pthread_sigmask, which makes enums too."""
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [number])


def timeout(seconds: float = 1, error_message: str = "Timeout") -> AbstractContextManager[None]:
    return raising_after(seconds, AirflowTaskTimeout(error_message))


@contextmanager
def raising_after(seconds: float | None, error: BaseException) -> Iterator[None]:
    if not seconds:
        yield
        return

    # An outer limit that ends sooner is not put off.
    if 0 < signal.getitimer(signal.ITIMER_REAL)[0] <= seconds:
        yield
        return

    def ring(*_: object) -> None:
        raise error

    previous = set_handler(signal.SIGALRM, ring)
    began = time.monotonic()
    outer_seconds, _ = signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-6), _LONGEST_SECONDS))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        set_handler(signal.SIGALRM, previous)
        # The caller may have a limit of its own.
        if outer_seconds:
            signal.setitimer(signal.ITIMER_REAL, max(outer_seconds - (time.monotonic() - began), 1e-6))
