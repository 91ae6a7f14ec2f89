"""The program that copies a task's output to its log with the secrets masked. See masked_output.py.

It is run by path and imports almost nothing, as the task waits for it to start.
"""

from __future__ import annotations

import os
import select
import sys

PIECE, SECRET_ENDS, CATCH_UP = b"piece", b"ends", b"catch_up"
# More than any pipe holds, so that one read empties it.
_READ_BYTES = 1 << 20


def _read(descriptor: int) -> bytes | None:
    """None if there is nothing for now, and empty at the end."""
    try:
        return os.read(descriptor, _READ_BYTES)
    except BlockingIOError:
        return None


class _Orders:
    def __init__(self, descriptor: int) -> None:
        self.secrets: set[bytes] = set()
        self.receipts_owed = 0
        self.is_open = True
        self._descriptor = descriptor
        self._partial_line = b""
        self._pieces: dict[bytes, list[bytes]] = {}

    def take(self) -> None:
        while data := _read(self._descriptor):
            *lines, self._partial_line = (self._partial_line + data).split(b"\n")
            for line in lines:
                kind, sender, piece = line.split(b" ")
                if kind == PIECE:
                    self._pieces.setdefault(sender, []).append(bytes.fromhex(piece.decode()))
                elif kind == SECRET_ENDS:
                    self.secrets.add(b"".join(self._pieces.pop(sender)))
                else:
                    self.receipts_owed += 1
        self.is_open = data is None


def _write(descriptor: int, data: bytes) -> None:
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        # A full disk loses the log. It must not block or break the task as well.
        return


def main(mask_file: str, orders_pipe: int, receipts_pipe: int, *sources_and_logs: int) -> None:
    from importlib.machinery import SourceFileLoader

    mask_filter = type(sys)("mask_filter")
    SourceFileLoader(mask_filter.__name__, mask_file).exec_module(mask_filter)
    orders = _Orders(orders_pipe)
    logs = dict(zip(sources_and_logs[::2], sources_and_logs[1::2], strict=True))
    masks = {source: mask_filter.StreamMask(orders.secrets) for source in logs}
    for descriptor in (orders_pipe, *logs):
        os.set_blocking(descriptor, False)
    # The first receipt says that it has started.
    _write(receipts_pipe, b".")
    while masks:
        # Whatever was written before the request for a receipt is read in this round.
        owed, orders.receipts_owed = orders.receipts_owed, 0
        if not owed:
            waiting = select.poll()
            for descriptor in [*masks, orders_pipe] if orders.is_open else masks:
                waiting.register(descriptor, select.POLLIN)
            waiting.poll()
        output = {source: _read(source) for source in masks}
        # After the output: a secret is announced before it can be written, so by now its order is in the pipe.
        orders.take()
        for source, data in output.items():
            if data is not None:
                _write(logs[source], masks[source].feed(data, is_last=not data))
            if data == b"":
                del masks[source]
        _write(receipts_pipe, b"." * owed)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
