"""Triggers that wait for a file."""

import glob
import os
from collections.abc import AsyncIterator
from typing import Any

from tradewind.authoring.triggers import BaseEventTrigger, BaseTrigger, TriggerEvent
from tradewind.operators.triggers.polling import poll

_MODULE = "airflow.providers.standard.triggers.file"


def matches_a_file(pattern: str, recursive: bool) -> bool:
    """Whether the pattern matches a file, or a folder with a file somewhere in it."""
    return any(
        os.path.isfile(path) or any(files for _, _, files in os.walk(path))
        for path in glob.iglob(pattern, recursive=recursive)
    )


def _take(path: str) -> bool:
    """Of several that wait for one file, only the one that removes it gets it."""
    if not os.path.isfile(path):
        return False
    try:
        os.unlink(path)
    except FileNotFoundError:
        return False
    return True


class FileTrigger(BaseTrigger):
    def __init__(self, filepath: str, recursive: bool = False, poke_interval: float = 5.0, **kwargs: Any) -> None:
        super().__init__()
        self.filepath = os.fspath(filepath)
        self.recursive = recursive
        # Its name before Airflow 2.8.
        self.poke_interval = kwargs.get("poll_interval", poke_interval)

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"filepath": self.filepath, "recursive": self.recursive, "poke_interval": self.poke_interval}
        return f"{_MODULE}.FileTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        yield TriggerEvent(await poll(lambda: matches_a_file(self.filepath, self.recursive), self.poke_interval))


class FileDeleteTrigger(BaseEventTrigger):
    """Waits for the file and removes it, so that each arrival fires once."""

    def __init__(self, filepath: str, poke_interval: float = 5.0, **kwargs: Any) -> None:
        super().__init__()
        self.filepath = os.fspath(filepath)
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{_MODULE}.FileDeleteTrigger", {"filepath": self.filepath, "poke_interval": self.poke_interval}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        yield TriggerEvent(await poll(lambda: _take(self.filepath), self.poke_interval))


class DirectoryFileDeleteTrigger(BaseEventTrigger):
    """As FileDeleteTrigger, with the file's path in its event."""

    def __init__(self, *, directory: str, filename: str, poke_interval: float = 5.0) -> None:
        super().__init__()
        self.directory = os.fspath(directory)
        self.filename = filename
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"directory": self.directory, "filename": self.filename, "poke_interval": self.poke_interval}
        return f"{_MODULE}.DirectoryFileDeleteTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        path = os.path.join(self.directory, self.filename)
        await poll(lambda: _take(path), self.poke_interval)
        yield TriggerEvent({"filepath": path})
