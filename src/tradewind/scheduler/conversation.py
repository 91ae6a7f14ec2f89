"""The leader's side of a socket: it answers questions itself, and hands every other message on."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Awaitable, Callable, Coroutine

import msgspec

from tradewind.store.database import StoreError
from tradewind.worker.messages import (
    MAX_LINE_BYTES,
    Answer,
    Job,
    Question,
    ToLeader,
    as_line,
    leader_decoder,
)

log = logging.getLogger(__name__)

Listener = Callable[[ToLeader], None]
Answerer = Callable[[Question], Awaitable[Answer]]


def give_job(connected: socket.socket, job: Job, answer: Answerer, listener: Listener) -> Coroutine[None, None, None]:
    """Send a child its job. The coroutine serves it until it hangs up."""
    line = as_line(job)
    connected.setblocking(False)
    # Straight away, rather than a turn of the loop later: this is on the way from one task to the next.
    with contextlib.suppress(OSError):
        line = line[connected.send(line) :]
    return _serve(connected, line, answer, listener)


async def _serve(connected: socket.socket, unsent: bytes, answer: Answerer, listener: Listener) -> None:
    reader, writer = await asyncio.open_unix_connection(sock=connected, limit=MAX_LINE_BYTES)
    writer.write(unsent)
    await converse(reader, writer, answer, listener)


async def converse(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, answer: Answerer, listener: Listener
) -> None:
    try:
        while True:
            message = leader_decoder.decode(await reader.readuntil())
            if isinstance(message, Question):
                writer.write(as_line(await answer(message)))
            else:
                listener(message)
    except (asyncio.IncompleteReadError, ConnectionError):
        pass
    except (StoreError, msgspec.DecodeError, asyncio.LimitOverrunError) as error:
        # Hanging up makes a task connect and ask again, which is how it waits out an outage.
        log.warning("Hung up on a worker: %s", error)
    finally:
        writer.close()
