"""Keeps the stored DAGs in step with the DAG folder while a leader runs."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from datetime import timedelta

from tradewind.model.dag_files import ParsedFile
from tradewind.model.errors import TradewindError
from tradewind.scheduler.complaints import complain
from tradewind.scheduler.dag_folder import SLOW_PARSE_SECONDS, DagFolder, Survey
from tradewind.scheduler.edit_notices import EditNotices
from tradewind.scheduler.parents import Parents

# Backs up the notifications, which network file systems and swapped links do not give.
_SURVEY_SECONDS = 5
# A large folder is surveyed less often, so that an idle scheduler stays idle.
_FILES_SURVEYED_PER_SECOND = 300
# An editor saves, and git checks out, in several steps.
_SETTLE_SECONDS = 0.02
_RECORD_BATCH = 50
# How long a parsed file waits for others. Until the first parses are done no run is made, so then it may be longer.
_BATCH_SECONDS, _FIRST_BATCH_SECONDS = 0.1, 0.5

log = logging.getLogger(__name__)


def _survey_all(folder: DagFolder, doubt_after: timedelta, notices: EditNotices) -> Survey:
    settings = folder.settings
    # First, so that an edit which the survey comes too early for is announced.
    notices.aim_at((settings.dags_folder, settings.plugins_folder, settings.home.root / "config"))
    return folder.survey(doubt_after)


class FolderWatch:
    def __init__(self, folder: DagFolder, parents: Parents, on_change: Callable[[], None]) -> None:
        self.folder = folder
        # Set once every edit made before this leader began is recorded, or is slow to parse.
        self.is_current = asyncio.Event()
        self.stirred = asyncio.Event()
        self._parents = parents
        self._on_change = on_change
        self._parsing: set[str] = set()
        # The paths of the notifications since the last survey.
        self._edited: set[str] = set()
        self._surveyed_at = 0.0
        # Thousands of files can fall in doubt at once. They queue here, so that an edited one need not wait for them.
        self._queue_of_doubts = asyncio.Lock()
        self._doubted: dict[str, asyncio.Task[None]] = {}
        self._unrecorded: list[ParsedFile] = []
        self._has_unrecorded = asyncio.Event()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        with contextlib.closing(EditNotices(lambda path: loop.call_soon_threadsafe(self._note_edit, path))) as notices:
            async with asyncio.TaskGroup() as parses:
                parses.create_task(self._record_in_time())
                while True:
                    self.stirred.clear()
                    await self._survey(parses, notices)
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self.stirred.wait(), self._seconds_to_survey())

    def _seconds_to_survey(self) -> float:
        by_size = min(
            len(self.folder.files) / _FILES_SURVEYED_PER_SECOND, self.folder.settings.min_file_process_interval
        )
        return self._surveyed_at + max(_SURVEY_SECONDS, by_size) - time.monotonic()

    def _note_edit(self, path: str) -> None:
        if not self._edited:
            asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self.stirred.set)
        self._edited.add(path)

    async def _look(self, folder: DagFolder, notices: EditNotices) -> Survey:
        """At the files that were edited if that is enough, and else at all. In a thread, so that no task is late."""
        doubt_after = timedelta(seconds=folder.settings.min_file_process_interval or 0.001)
        edited, self._edited = self._edited, set()
        if edited and all(path.endswith(".py") for path in edited) and self._seconds_to_survey() > 0:
            survey = await asyncio.to_thread(folder.survey, doubt_after, folder.affected_by(edited))
            # With nothing found, a link may be giving the edited file another name.
            if survey.changed or survey.gone:
                return survey
        self._surveyed_at = time.monotonic()
        return await asyncio.to_thread(_survey_all, folder, doubt_after, notices)

    async def _survey(self, parses: asyncio.TaskGroup, notices: EditNotices) -> None:
        folder = self.folder
        try:
            survey = await self._look(folder, notices)
            if survey.gone:
                folder.record([], survey.gone)
                self._on_change()
        except (TradewindError, OSError) as error:
            complain(error)
            self.is_current.set()
            return
        # One that was in doubt and has been edited since leaves that queue.
        for path in survey.changed:
            if waiting := self._doubted.pop(path, None):
                waiting.cancel()
                self._parsing.discard(path)
        changed, doubtful = ([path for path in paths if path not in self._parsing] for paths in survey[:2])
        self._parsing.update(changed, doubtful)
        awaited = [parses.create_task(self._parse(path)) for path in changed]
        for path in sorted(doubtful, key=folder.is_merely_old):
            self._doubted[path] = parses.create_task(self._parse_in_turn(path))
            if not folder.is_merely_old(path):
                awaited.append(self._doubted[path])
        if not self.is_current.is_set():
            await self._await_first_parses(awaited)

    async def _await_first_parses(self, parses: list[asyncio.Task[None]]) -> None:
        """No run is made from a version that was edited since, or by a dialect that half the folder shows."""
        while parses:
            done, pending = await asyncio.wait(parses, timeout=SLOW_PARSE_SECONDS)
            parses = list(pending) if done else []
        self._record()
        self.is_current.set()

    async def _parse_in_turn(self, path: str) -> None:
        async with self._queue_of_doubts:
            del self._doubted[path]
            await self.folder.wait_for_place()
        await self._parse(path)

    async def _parse(self, path: str) -> None:
        try:
            parsed = await self.folder.parse(path, self._parents)
        except OSError as error:
            complain(error, "DAG files are waiting to be parsed.")
            self._parsing.discard(path)
            return
        self._unrecorded.append(parsed)
        self._has_unrecorded.set()
        # If more are on their way, one commit can carry them all.
        if len(self._unrecorded) >= min(_RECORD_BATCH, len(self._parsing)):
            self._record()

    async def _record_in_time(self) -> None:
        while await self._has_unrecorded.wait():
            await asyncio.sleep(_BATCH_SECONDS if self.is_current.is_set() else _FIRST_BATCH_SECONDS)
            self._record()

    def _record(self) -> None:
        self._has_unrecorded.clear()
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
        except (TradewindError, OSError) as error:
            complain(error)
        self._on_change()
