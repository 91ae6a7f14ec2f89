"""Logs a trouble that is met again at every retry, without filling the log with it."""

import asyncio
import logging
import time
from typing import Any

from tradewind.model.shortages import describe, is_shortage

_REPEAT_SECONDS = 60

log = logging.getLogger(__name__)
_told_at: dict[str, float] = {}


def complain(error: BaseException, consequence: str = "") -> None:
    message, now = f"{consequence} {describe(error)} (will keep trying)".lstrip(), time.monotonic()
    for earlier in [each for each, told_at in _told_at.items() if now - told_at >= _REPEAT_SECONDS]:
        del _told_at[earlier]
    if message not in _told_at:
        _told_at[message] = now
        log.error("%s", message)


def on_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A shortage can strike any timer or the accepting of a connection, and is no fault of ours to be traced."""
    if is_shortage(context.get("exception")):
        complain(context["exception"])
    else:
        loop.default_exception_handler(context)
