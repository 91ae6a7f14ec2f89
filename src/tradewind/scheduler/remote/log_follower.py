"""Follows a log file on a worker, to send it piece by piece to whoever keeps the logs.

Give each attempt a file of its own, outside `home.logs`: the web server may share the worker's home, and appends to
the file there. Then, every second or so and once more after the attempt's process has exited (its callbacks write
after its outcome):

    for piece in follower.unsent(has_ended=...):
        follower.confirm(post(attempt_id, piece.offset, piece.data, piece.is_last))

The receiver calls `LogStore.append`, and answers with what that gives. If `post` raises, the next round yields the same
bytes again. A follower keeps nothing on disk: one that is made anew after a restart begins at 0, and the first answer
moves it on. Send what there is before reporting an outcome, so that a finished task's log is whole. Remove the file
once a round with `has_ended` has got through.
"""

from collections.abc import Iterator
from typing import NamedTuple

from tradewind.store.logs.plain_files import opened, piece_at

PIECE_BYTES = 1 << 19


class LogPiece(NamedTuple):
    offset: int
    data: bytes
    is_last: bool


class LogFollower:
    def __init__(self, path: str) -> None:
        self._path = path
        self._confirmed = 0

    def unsent(self, *, has_ended: bool = False) -> Iterator[LogPiece]:
        """Up to where the file ends now, so that a task that never stops writing cannot keep a round going.

        Each piece must be confirmed before the next is taken. With `has_ended` the last one says so, and may be empty.
        """
        with opened(self._path) as file:
            size = file.seek(0, 2)
            while True:
                offset = self._confirmed
                data = piece_at(file, offset, PIECE_BYTES)
                is_at_end = offset + len(data) >= size or not data
                if data or (has_ended and size):
                    yield LogPiece(offset, data, has_ended and is_at_end)
                if self._confirmed == offset or (is_at_end and self._confirmed >= offset + len(data)):
                    return

    def confirm(self, stored: int) -> None:
        """`stored` is how much of the file the receiver has."""
        self._confirmed = stored
