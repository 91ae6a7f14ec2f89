"""The leader's side of a socket: it answers questions itself, and hands every other message on."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Callable

import msgspec

from tradewind.model.calls import AnyCall
from tradewind.scheduler.calls import carry_out
from tradewind.store.database import StoreError
from tradewind.store.store import Store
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


async def give_job(connected: socket.socket, job: Job, store: Store, listener: Listener) -> None:
    """Send a child its job, and serve it until it hangs up."""
    line = as_line(job)
    connected.setblocking(False)
    # Straight away, rather than a turn of the loop later: this is on the way from one task to the next.
    with contextlib.suppress(OSError):
        line = line[connected.send(line) :]
    reader, writer = await asyncio.open_unix_connection(sock=connected, limit=MAX_LINE_BYTES)
    writer.write(line)
    await converse(reader, writer, store, listener)


async def converse(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, store: Store, listener: Listener
) -> None:
    try:
        while True:
            message = leader_decoder.decode(await reader.readuntil())
            if isinstance(message, Question):
                writer.write(as_line(_answer(store, message.call)))
            else:
                listener(message)
    except (asyncio.IncompleteReadError, ConnectionError):
        pass
    except (StoreError, msgspec.DecodeError, asyncio.LimitOverrunError) as error:
        # Hanging up makes a task connect and ask again, which is how it waits out an outage.
        log.warning("Hung up on a worker: %s", error)
    finally:
        writer.close()


def _answer(store: Store, call: AnyCall) -> Answer:
    try:
        return Answer(msgspec.Raw(msgspec.json.encode(carry_out(store, call))))
    except StoreError:
        raise
    except Exception as error:
        # What one task asks must never stop the scheduler.
        return Answer(refusal=str(error) or type(error).__name__)
