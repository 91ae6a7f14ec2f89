"""A stretch of one try's log, read in pieces."""

import codecs
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from tradewind.model.errors import NotFoundError
from tradewind.model.runs import TaskInstance
from tradewind.model.states import TaskState
from tradewind.services.installation import Installation
from tradewind.services.run_logs import may_be_on_its_way, open_log_of

_PIECE_BYTES = 1 << 18
# A try that is in one of these states has no process, and will go on in the same log.
_PAUSES = (TaskState.DEFERRED, TaskState.UP_FOR_RESCHEDULE)


class LogPart(NamedTuple):
    # It is closed once its pieces have been read.
    log: BinaryIO
    start: int
    end: int
    # Nothing follows it, now or later.
    is_last: bool

    def pieces(self) -> Iterator[str]:
        """Each is whole lines, unless one line is longer than a piece."""
        return codecs.iterdecode(self._bytes(), "utf-8", "replace")

    def _bytes(self) -> Iterator[bytes]:
        with self.log as log:
            log.seek(self.start)
            while piece := log.read(min(_PIECE_BYTES, self.end - log.tell())):
                rest = b"" if piece.endswith(b"\n") else log.readline(min(_PIECE_BYTES, self.end - log.tell()))
                yield piece + rest


def log_part(
    installation: Installation, instance: TaskInstance, try_number: int, start: int, about_bytes: int | None
) -> LogPart:
    """From `start` to the end of the line that is `about_bytes` further on, or with None to the end of the file."""
    if not 1 <= try_number <= max(instance.try_number, 1):
        raise NotFoundError(f"{instance.task_id} has no try {try_number}. Its latest is {instance.try_number}.")
    may_grow = try_number >= instance.try_number and bool(
        instance.attempt_id
        or instance.state in _PAUSES
        or instance.deferral
        or instance.reschedules
        or not (instance.try_number or instance.ended_at)
        or may_be_on_its_way(installation, instance)
    )
    log = open_log_of(installation, instance, try_number)
    end = size = log.seek(0, os.SEEK_END)
    if about_bytes is not None and start + about_bytes < size:
        log.seek(start + about_bytes)
        is_whole = log.readline(_PIECE_BYTES).endswith(b"\n")
        end = log.tell()
        if not is_whole:
            # In a line without end, at least not in the middle of a character.
            end += next((at for at, byte in enumerate(log.read(4)) if byte & 0xC0 != 0x80), 0)
    return LogPart(log, min(start, end), end, end >= size and not may_grow)
