"""Logs in storage that cannot append or lock. Each is a folder of objects that never change.

    attempt=1.log.pieces/FIRST-LAST.WRITER.START-END.log

FIRST and LAST count the appends that the object holds, and START to END is its stretch of what WRITER wrote. An
object that joins several writers' pieces has `~DIGEST` for a writer, and an `.index` beside it that lists theirs.

The log is its objects in the order of FIRST, less each stretch of a writer's that came earlier. So a piece that two
processes store at once shows once, and a join changes nothing: it stores the whole, then removes the parts.
"""

import contextlib
import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

import msgspec

from tradewind.model.errors import LogStorageError
from tradewind.store.logs.storage import Storage

# A join is done in memory, and leaves objects of this size alone.
FULL_BYTES = 8 << 20
MOST_SMALL_OBJECTS = 16
_CHEAP_BYTES = 1 << 18
_MOST_LOOKS = 5
_SUFFIX = ".pieces"
_OBJECT = re.compile(r"(\d+)-(\d+)\.([\w~-]+)\.(\d+)-(\d+)\.log")

# A writer, and the start and end of a stretch of what it wrote.
_Stretch = tuple[str, int, int]


class Piece(NamedTuple):
    first: int
    last: int
    writer: str
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def is_mixed(self) -> bool:
        return self.writer.startswith("~")

    def path(self, name: str, extension: str = "log") -> str:
        return f"{name}{_SUFFIX}/{self.first:09}-{self.last:09}.{self.writer}.{self.start}-{self.end}.{extension}"


class Span(NamedTuple):
    """Bytes of the log that lie together in one object."""

    piece: Piece
    place: int
    size: int


class Layout:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.spans: list[Span] = []
        # By writer, how much of what it wrote is here.
        self.stored: dict[str, int] = {}
        # What each piece adds to the log.
        self.stretches: dict[Piece, list[_Stretch]] = {}
        self.has_gap = False

    def add(self, piece: Piece, stretches: list[_Stretch]) -> None:
        self.pieces.append(piece)
        added = self.stretches[piece] = []
        place = 0
        for writer, start, end in stretches:
            place += end - start
            stored = self.stored.get(writer, 0)
            self.has_gap |= start > stored
            if (size := end - max(start, stored)) > 0:
                self.stored[writer] = end
                before = self.spans[-1] if added else None
                added.append((writer, end - size, end))
                if before and before.place + before.size == place - size:
                    self.spans[-1] = before._replace(size=before.size + size)
                else:
                    self.spans.append(Span(piece, place - size, size))


class PiecedLogs:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._index = lru_cache(maxsize=64)(self._read_index)

    def layout(self, name: str) -> Layout:
        """A join by another process can take objects away while they are listed, so it may look more than once."""
        layout = None
        for _ in range(_MOST_LOOKS):
            with contextlib.suppress(FileNotFoundError):
                earlier, layout = layout, self._look(name)
                # A gap that stays is an object that has expired.
                if not layout.has_gap or (earlier and earlier.pieces == layout.pieces):
                    break
        if layout is None:
            raise LogStorageError(f"An index of the log {name} is missing from {self._storage.shown}.")
        return layout

    def _look(self, name: str) -> Layout:
        matches = filter(None, map(_OBJECT.fullmatch, self._storage.names_in(name + _SUFFIX)))
        pieces = [Piece(int(each[1]), int(each[2]), each[3], int(each[4]), int(each[5])) for each in matches]
        layout = Layout()
        for piece in sorted(pieces, key=lambda each: (each.first, -each.last, -each.size, each)):
            layout.add(piece, self._index(piece.path(name, "index")) if piece.is_mixed else [piece[2:]])
        return layout

    def _read_index(self, path: str) -> list[_Stretch]:
        try:
            return msgspec.json.decode(self._storage.read(path), type=list[_Stretch])
        except (msgspec.DecodeError, UnicodeError):
            raise LogStorageError(f"{path} in {self._storage.shown} is damaged. Restore it from a backup.") from None

    def read(self, name: str, span: Span) -> bytes:
        """Raises FileNotFoundError if the object has been joined or removed since it was listed."""
        data = self._storage.read(span.piece.path(name), span.place, span.place + span.size)
        if len(data) != span.size:
            raise LogStorageError(f"{span.piece.path(name)} in {self._storage.shown} has been cut short.")
        return data

    def append(self, name: str, writer: str, offset: int, data: bytes, *, is_last: bool) -> int:
        layout = self.layout(name)
        stored = layout.stored.get(writer, 0)
        if offset <= stored < offset + len(data):
            number = max((each.last for each in layout.pieces), default=0) + 1
            piece = Piece(number, number, writer, stored, offset + len(data))
            self._storage.write(piece.path(name), data[stored - offset :])
            layout.add(piece, [piece[2:]])
        if len(parts := _to_join(layout.pieces, is_last)) > 1:
            # Another process has got there first.
            with contextlib.suppress(FileNotFoundError):
                self._join(name, layout, parts)
        return layout.stored.get(writer, 0)

    def _join(self, name: str, layout: Layout, parts: list[Piece]) -> None:
        stretches: list[_Stretch] = []
        for writer, start, end in (each for part in parts for each in layout.stretches[part]):
            follows_on = stretches and (stretches[-1][0], stretches[-1][2]) == (writer, start)
            stretches.append((writer, stretches.pop()[1] if follows_on else start, end))
        data = b"".join(self.read(name, span) for span in layout.spans if span.piece in parts)
        first, last = parts[0].first, max(each.last for each in parts)
        if len(stretches) == 1:
            whole = Piece(first, last, *stretches[0])
        else:
            index = msgspec.json.encode(stretches)
            whole = Piece(first, last, f"~{hashlib.blake2b(index, digest_size=8).hexdigest()}", 0, len(data))
            self._storage.write(whole.path(name, "index"), index)
        self._storage.write(whole.path(name), data)
        for part in parts:
            if part != whole:
                self._storage.remove(part.path(name))
                if part.is_mixed:
                    self._storage.remove(part.path(name, "index"))

    def place_of(self, name: str) -> str:
        return f"{self._storage.shown.rstrip('/')}/{name}{_SUFFIX}"

    def remove(self, folder: str) -> None:
        """Only what is ours: Airflow may keep its logs in the same place."""
        self._storage.remove_under(folder, lambda path: path.rpartition("/")[0].endswith(f".log{_SUFFIX}"))


def _to_join(pieces: list[Piece], is_last: bool) -> list[Piece]:
    """The last few. A large one is not copied for the sake of a little more, so no byte is copied often."""
    start = len(pieces)
    while start and pieces[start - 1].size < FULL_BYTES:
        start -= 1
    rest = sum(each.size for each in pieces[start:])
    if rest < FULL_BYTES:
        if not is_last and len(pieces) - start <= MOST_SMALL_OBJECTS:
            return []
        while start < len(pieces) and pieces[start].size > _CHEAP_BYTES + (rest := rest - pieces[start].size):
            start += 1
    # The whole sorts before all else of its number, so it must take those in, or the order would change.
    while 0 < start < len(pieces) and pieces[start - 1].first == pieces[start].first:
        start -= 1
    return pieces[start:]
