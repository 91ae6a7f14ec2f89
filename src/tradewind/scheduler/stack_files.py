"""The files in which a worker leaves its stack if it crashes or hangs while it parses."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


class StackFiles:
    """Making one is a sixth of the scheduler's work for a parse, so one that stayed empty serves the next."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unused: list[IO[str]] = []
        self._keepers = 0

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Files are kept for reuse only while some such block is open."""
        self._keepers += 1
        try:
            yield
        finally:
            self._keepers -= 1
            while self._unused and not self._keepers:
                _remove(self._unused.pop())

    @contextmanager
    def lend(self, has_answered: Callable[[], bool]) -> Iterator[IO[str]]:
        """A worker that has not answered may be yet to start, and must then find no file."""
        file = self._empty_file()
        try:
            yield file
        finally:
            if self._keepers and has_answered():
                self._unused.append(file)
            else:
                _remove(file)

    def _empty_file(self) -> IO[str]:
        while self._unused:
            status = os.fstat((file := self._unused.pop()).fileno())
            if status.st_nlink and not status.st_size:
                return file
            _remove(file)
        return tempfile.NamedTemporaryFile("r", dir=self._folder, suffix=".stack", errors="replace")


def _remove(file: IO[str]) -> None:
    with suppress(FileNotFoundError):
        file.close()
