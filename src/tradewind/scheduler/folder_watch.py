"""Keeps the stored DAGs in step with the DAG folder while a leader runs."""

import asyncio
import contextlib
import logging
import os
import threading
from collections.abc import Callable
from datetime import timedelta

import watchfiles

from tradewind.model.dag_files import ParsedFile
from tradewind.model.errors import TradewindError
from tradewind.scheduler.dag_folder import SLOW_PARSE_SECONDS, DagFolder
from tradewind.scheduler.parents import Parents

# Backs up the notifications, which network file systems and swapped links do not give.
_SURVEY_SECONDS = 5
_RECORD_BATCH = 20

log = logging.getLogger(__name__)


def _may_matter(_: watchfiles.Change, path: str) -> bool:
    # The files that arrive in or with a new folder are not announced themselves.
    return path.endswith((".py", ".zip", ".airflowignore")) or (
        os.path.isdir(path) and not os.path.basename(path).startswith(".") and "/.git/" not in path
    )


class FolderWatch:
    def __init__(self, folder: DagFolder, parents: Parents, on_change: Callable[[], None]) -> None:
        self.folder = folder
        # Set once every edit made before this leader began is recorded, or is slow to parse.
        self.is_current = asyncio.Event()
        self.stirred = asyncio.Event()
        self._parents = parents
        self._on_change = on_change
        self._parsing: set[str] = set()
        self._unrecorded: list[ParsedFile] = []

    async def run(self) -> None:
        stop = threading.Event()
        notifier = threading.Thread(target=self._notify, args=(asyncio.get_running_loop(), stop))
        notifier.start()
        try:
            async with asyncio.TaskGroup() as parses:
                while True:
                    self.stirred.clear()
                    await self._survey(parses)
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self.stirred.wait(), _SURVEY_SECONDS)
        finally:
            stop.set()
            notifier.join()

    def _notify(self, loop: asyncio.AbstractEventLoop, stop: threading.Event) -> None:
        settings = self.folder.settings
        while not stop.is_set():
            watched = (settings.dags_folder, settings.plugins_folder, settings.home.root / "config")
            folders = [folder for folder in watched if folder.exists()]
            with contextlib.suppress(OSError, RuntimeError):
                for _ in (
                    watchfiles.watch(*folders, watch_filter=_may_matter, step=20, stop_event=stop) if folders else ()
                ):
                    loop.call_soon_threadsafe(self.stirred.set)
            stop.wait(1)

    async def _survey(self, parses: asyncio.TaskGroup) -> None:
        folder = self.folder
        try:
            # In a thread: reading thousands of files must not make tasks late.
            doubt_after = timedelta(seconds=folder.settings.min_file_process_interval or 0.001)
            survey = await asyncio.to_thread(folder.survey, doubt_after)
            if survey.gone:
                folder.record([], survey.gone)
                self._on_change()
        except TradewindError as error:
            log.error("%s", error)
            self.is_current.set()
            return
        paths = [path for path in survey.changed + survey.doubtful if path not in self._parsing]
        self._parsing.update(paths)
        started = [parses.create_task(self._parse(path)) for path in paths]
        if not self.is_current.is_set():
            await self._await_first_parses(started)

    async def _await_first_parses(self, parses: list[asyncio.Task[None]]) -> None:
        """No run is made from a version that was edited since, or by a dialect that half the folder shows."""
        while parses:
            done, pending = await asyncio.wait(parses, timeout=SLOW_PARSE_SECONDS)
            parses = list(pending) if done else []
        self._record()
        self.is_current.set()

    async def _parse(self, path: str) -> None:
        try:
            parsed = await self.folder.parse(path, self._parents)
        except OSError as error:
            log.error("Could not start a process to parse %s: %s", path, error)
            self._parsing.discard(path)
            return
        self._unrecorded.append(parsed)
        if len(self._unrecorded) < min(_RECORD_BATCH, len(self._parsing)):
            # More are on their way, and one commit can carry them all.
            await asyncio.sleep(0.05)
        self._record()

    def _record(self) -> None:
        batch, self._unrecorded = self._unrecorded, []
        if not batch:
            return
        self._parsing -= {each.file.path for each in batch}
        for file in (each.file for each in batch):
            known = self.folder.files.get(file.path)
            if file.error and (known is None or known.error != file.error):
                log.error("%s does not load:\n%s", file.path, file.error)
        try:
            if self.folder.record(batch):
                self.stirred.set()
        except TradewindError as error:
            log.error("%s", error)
        self._on_change()
