"""Hears from the operating system of edits in users' folders. A notice is a hint: surveys find what it misses."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

_EDITS = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
    # A file is not parsed while it is open for writing.
    events.FileClosedEvent,
    # The system's queue overflowed. It names the whole folder.
    events.EventsLostEvent,
]

# Its name, its real path and its inode.
_Folder = tuple[str, str, int]

log = logging.getLogger(__name__)


def _may_matter(path: str) -> bool:
    # The files behind a new link to a folder are not announced themselves.
    return path.endswith((".py", ".zip", ".airflowignore")) or (
        os.path.isdir(path) and not os.path.basename(path).startswith(".") and "/.git/" not in path
    )


class _Handler(events.FileSystemEventHandler):
    def __init__(self, folder: str, real: str, on_edit: Callable[[str], object]) -> None:
        self._folder, self._real, self._on_edit = folder, real, on_edit

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            if _may_matter(path):
                self._on_edit(self._folder + path.removeprefix(self._real))


class EditNotices:
    def __init__(self, on_edit: Callable[[str], object]) -> None:
        """`on_edit` is called from another thread."""
        self._on_edit = on_edit
        self._observer = Observer()
        self._observer.start()
        self._lock = threading.Lock()
        # None where the system refused.
        self._watches: dict[_Folder, ObservedWatch | None] = {}

    def aim_at(self, roots: Iterable[Path]) -> None:
        """Call this again and again: a folder may be made later, or replaced, and a link may be turned."""
        wanted: set[_Folder] = set()
        for root in roots:
            with contextlib.suppress(OSError), os.scandir(root) as entries:
                # The observer could follow links itself, but would never finish among those that form loops.
                links = (entry.path for entry in entries if entry.is_symlink() and os.path.isdir(entry))
                wanted.update((path, os.path.realpath(path), os.stat(path).st_ino) for path in (str(root), *links))
        with self._lock:
            if self._observer.is_alive():
                self._aim(wanted)

    def _aim(self, wanted: set[_Folder]) -> None:
        # A watch ends when its folder is removed, and a new folder often gets the same inode.
        ended = {emitter.watch for emitter in self._observer.emitters if not emitter.is_alive()}
        for key in [key for key, watch in self._watches.items() if key not in wanted or watch in ended]:
            # Two names of one folder share a watch.
            if (watch := self._watches.pop(key)) and watch not in self._watches.values():
                self._observer.unschedule(watch)
        for key in wanted - self._watches.keys():
            self._watches[key] = self._watch(*key[:2])

    def _watch(self, folder: str, real: str) -> ObservedWatch | None:
        try:
            handler = _Handler(folder, real, self._on_edit)
            return self._observer.schedule(handler, real, recursive=True, event_filter=_EDITS)
        except OSError as error:
            log.warning("Edits in %s will be noticed only after some seconds: %s", folder, error)
            return None

    def close(self) -> None:
        with self._lock:
            self._observer.stop()
            self._observer.join()
