"""The leader's side of a socket: it answers questions itself, and hands every other message on."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Callable

import msgspec

from tradewind.config.settings import Settings
from tradewind.model.calls import AnyCall, TriggerRun
from tradewind.scheduler.calls import carry_out
from tradewind.scheduler.run_requests import question_before, trigger_for_task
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
                writer.write(as_line(await _answer(store, message.call)))
            else:
                listener(message)
    except (asyncio.IncompleteReadError, ConnectionError):
        pass
    except (StoreError, msgspec.DecodeError, asyncio.LimitOverrunError) as error:
        # Hanging up makes a task connect and ask again, which is how it waits out an outage.
        log.warning("Hung up on a worker: %s", error)
    finally:
        writer.close()


async def _carry_out(store: Store, call: AnyCall) -> object:
    if isinstance(call, TriggerRun) and (question := question_before(store, settings := Settings(os.environ), call)):
        # Imported here, as a consultation is a conversation itself.
        from tradewind.scheduler.consultations import require_answer

        manual = (await require_answer(question, store, settings)).manual
        # As in Airflow, a timetable does not name a run that a task asks for.
        return trigger_for_task(store, settings, call, manual and msgspec.structs.replace(manual, run_id=None))
    return carry_out(store, call)


async def _answer(store: Store, call: AnyCall) -> Answer:
    try:
        return Answer(msgspec.Raw(msgspec.json.encode(await _carry_out(store, call))))
    except StoreError:
        raise
    except Exception as error:
        # What one task asks must never stop the scheduler.
        return Answer(refusal=str(error) or type(error).__name__)
