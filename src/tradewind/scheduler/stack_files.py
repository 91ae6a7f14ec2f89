"""The files in which a worker leaves its stack if it crashes or hangs while it parses."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


class StackFiles:
    """Making one is a sixth of the scheduler's work for a parse, so one that stayed empty serves the next."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unused: list[IO[str]] = []
        self._are_more_wanted = False

    @contextmanager
    def lend(self, *, are_more_wanted: bool) -> Iterator[IO[str]]:
        self._are_more_wanted = are_more_wanted
        file = self._empty_file()
        try:
            yield file
        except BaseException:
            self._are_more_wanted = False
            raise
        finally:
            self._unused.append(file)
            while self._unused and not self._are_more_wanted:
                _remove(self._unused.pop())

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
