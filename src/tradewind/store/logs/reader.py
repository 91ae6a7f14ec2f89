"""A log in remote storage as one file: its pieces, then what this home has written and not yet shipped."""

import bisect
import io
from itertools import accumulate
from typing import TYPE_CHECKING, BinaryIO

from tradewind.store.logs.pieces import Layout, PiecedLogs, Span

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_FETCHED_BYTES = 1 << 20


class LogReader(io.RawIOBase):
    def __init__(self, logs: PiecedLogs, name: str, layout: Layout, local: BinaryIO, shipped: int) -> None:
        self._logs, self._name, self._local, self._shipped = logs, name, local, shipped
        self._take(layout)
        self._remote_size = self._starts[-1]
        self._size = self._remote_size + max(local.seek(0, io.SEEK_END) - shipped, 0)
        self._at = 0
        self._fetched, self._fetched_at = b"", 0

    def _take(self, layout: Layout) -> None:
        self._spans = layout.spans
        self._starts = list(accumulate((span.size for span in layout.spans), initial=0))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        view = memoryview(buffer)
        if self._at >= self._size:
            return 0
        if self._at >= self._remote_size:
            self._local.seek(self._shipped + self._at - self._remote_size)
            data = self._local.read(min(len(view), self._size - self._at))
        else:
            if not 0 <= self._at - self._fetched_at < len(self._fetched):
                self._fetch()
            data = self._fetched[self._at - self._fetched_at :][: min(len(view), self._remote_size - self._at)]
        view[: len(data)] = data
        self._at += len(data)
        return len(data)

    def _fetch(self) -> None:
        """A whole block, as a search steps back and forth and each request takes a while."""
        self._fetched, self._fetched_at = b"", self._at
        while self._at < self._starts[-1]:
            number = bisect.bisect_right(self._starts, self._at) - 1
            span, start = self._spans[number], self._starts[number]
            skipped = (self._at - start) // _FETCHED_BYTES * _FETCHED_BYTES
            block = Span(span.piece, span.place + skipped, min(span.size - skipped, _FETCHED_BYTES))
            try:
                self._fetched, self._fetched_at = self._logs.read(self._name, block), start + skipped
                return
            except FileNotFoundError:
                # It was joined with others, which moves no byte of the log. Or the log was removed, and ends here.
                layout = self._logs.layout(self._name)
                if span.piece in layout.pieces:
                    raise
                self._take(layout)

    def close(self) -> None:
        self._local.close()
        super().close()
