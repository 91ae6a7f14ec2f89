"""Repeats a check that blocks, without holding up the other triggers."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def poll(check: Callable[[], T | None], interval_seconds: float) -> T:
    """The first true value that `check` gives."""
    import asyncio

    while not (found := await asyncio.to_thread(check)):
        await asyncio.sleep(interval_seconds)
    return found
