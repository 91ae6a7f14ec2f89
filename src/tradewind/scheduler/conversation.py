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
)

_PIECE_BYTES = 1 << 16
leader_decoder = msgspec.json.Decoder[ToLeader](ToLeader)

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
    """With no transport, since setting one up would cost as much as all the rest of a short task's conversation."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(limit=MAX_LINE_BYTES)

    def receive() -> None:
        try:
            piece = connected.recv(_PIECE_BYTES)
        except BlockingIOError:
            return
        except OSError:
            piece = b""
        if piece:
            reader.feed_data(piece)
        else:
            loop.remove_reader(connected.fileno())
            reader.feed_eof()

    async def send(line: bytes) -> None:
        # If the child has gone, what it said before is still to be read.
        with contextlib.suppress(OSError):
            await loop.sock_sendall(connected, line)

    with connected:
        loop.add_reader(connected.fileno(), receive)
        try:
            if unsent:
                await send(unsent)
            await _take_messages(reader, send, answer, listener)
        finally:
            loop.remove_reader(connected.fileno())


async def converse(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, answer: Answerer, listener: Listener
) -> None:
    async def send(line: bytes) -> None:
        writer.write(line)

    with contextlib.closing(writer):
        await _take_messages(reader, send, answer, listener)


async def _take_messages(
    reader: asyncio.StreamReader, send: Callable[[bytes], Awaitable[None]], answer: Answerer, listener: Listener
) -> None:
    try:
        while True:
            message = leader_decoder.decode(await reader.readuntil())
            if isinstance(message, Question):
                await send(as_line(await answer(message)))
            else:
                listener(message)
    except (asyncio.IncompleteReadError, ConnectionError):
        pass
    except (StoreError, msgspec.DecodeError, asyncio.LimitOverrunError) as error:
        # Hanging up makes a task connect and ask again, which is how it waits out an outage.
        log.warning("Hung up on a worker: %s", error)
