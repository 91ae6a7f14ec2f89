"""Reading and searching a log of any size, a little at a time. Places in it are byte offsets."""

import codecs
import io
import re
from typing import BinaryIO, NamedTuple

WINDOW_BYTES = 64 << 10
MOST_MATCHES = 100
_CHUNK_BYTES = 1 << 20
# One search reads no more than this, and says where to go on from.
_MOST_SEARCHED_BYTES = 2 << 30
_CONTEXT_BYTES = 240
_CONTINUATIONS = bytes(range(0x80, 0xC0))
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Window(NamedTuple):
    text: str
    start: int
    end: int
    size: int


class Match(NamedTuple):
    # Where `text` begins: at the start of its line, unless that is very long.
    offset: int
    text: str


class Found(NamedTuple):
    matches: list[Match]
    # None if the end of the log was reached.
    go_on_at: int | None


def _as_text(data: bytes) -> str:
    return _TERMINAL_CODE.sub("", data.decode(errors="replace"))


def _whole_characters(data: bytes) -> bytes:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    decoder.decode(data[-3:])
    return data[: len(data) - len(decoder.getstate()[0])]


def window_from(log: BinaryIO, start: int) -> Window:
    size = log.seek(0, io.SEEK_END)
    start = log.seek(min(start, size))
    data = log.read(min(WINDOW_BYTES, size - start))
    if start + len(data) < size:
        data = data[: data.rfind(b"\n") + 1] or data
    data = _whole_characters(data)
    return Window(_as_text(data), start, start + len(data), size)


def window_before(log: BinaryIO, end: int | None) -> Window:
    """With None, the log's last."""
    size = log.seek(0, io.SEEK_END)
    end = size if end is None else min(end, size)
    start = log.seek(max(end - WINDOW_BYTES, 0))
    data = log.read(end - start)
    if start:
        data = data.partition(b"\n")[2] or data[:3].lstrip(_CONTINUATIONS) + data[3:]
    start, data = end - len(data), _whole_characters(data)
    return Window(_as_text(data), start, start + len(data), size)


def search(log: BinaryIO, text: str, start: int) -> Found:
    """The lines that hold the text, whatever the case of its ASCII letters."""
    needle = text.encode(errors="replace").lower()
    matches: list[Match] = []
    at = start
    size = log.seek(0, io.SEEK_END)
    while at < size:
        if len(matches) == MOST_MATCHES or at - start >= _MOST_SEARCHED_BYTES:
            return Found(matches, at)
        log.seek(at)
        # With some over, for a match that lies across two chunks.
        place = log.read(_CHUNK_BYTES + len(needle)).lower().find(needle)
        if place < 0:
            at += _CHUNK_BYTES
        else:
            match, at = _line_around(log, at + place, len(needle))
            matches.append(match)
    return Found(matches, None)


def _line_around(log: BinaryIO, offset: int, length: int) -> tuple[Match, int]:
    """Also gives where the text that it shows ends."""
    begin = log.seek(max(offset - _CONTEXT_BYTES, 0))
    before = log.read(offset - begin).rpartition(b"\n")[2].lstrip(_CONTINUATIONS)
    rest = log.read(length) + _whole_characters(log.read(_CONTEXT_BYTES).partition(b"\n")[0])
    return Match(offset - len(before), _as_text(before + rest)), offset + len(rest)
