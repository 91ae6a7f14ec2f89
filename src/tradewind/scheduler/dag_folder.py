"""Which files of the DAG folder need parsing, and recording what they gave."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tradewind.config import archives
from tradewind.config.airflow_home import AirflowHome
from tradewind.config.discovery import may_hold_dags, plugin_files, python_files
from tradewind.config.settings import Settings
from tradewind.engine.dialects import GUESS, ambient_dialect
from tradewind.model.dag_files import DagFile, ParsedFile
from tradewind.scheduler.catalog import record_files
from tradewind.scheduler.library_guesses import LibraryGuesses
from tradewind.scheduler.oversized import fitting_file
from tradewind.scheduler.surroundings import surroundings
from tradewind.store.store import Store
from tradewind.worker.digests import digest_of_file

if TYPE_CHECKING:
    from tradewind.scheduler.parents import Parents
    from tradewind.scheduler.parser import Parser

# Backs up the watch for outside data, which a C library can read unseen.
_PARSE_AT_LEAST_EVERY = timedelta(minutes=10)
# A parse that takes longer gives its place to the next file, so that files that hang hold up no other.
SLOW_PARSE_SECONDS = 2


class Survey(NamedTuple):
    # New, or their source has changed.
    changed: list[str]
    # Their source has not, but what they make may have.
    doubtful: list[str]
    gone: list[str]


def _is_being_written(path: str) -> bool:
    # Most commands find no file changed.
    from tradewind.config.open_writes import is_being_written

    return is_being_written(path)


def _digest_once() -> Callable[[str], str]:
    """The files of a zip share one digest, which costs as much as the zip has entries."""
    known: dict[str, str] = {}

    def digest(path: str) -> str:
        whole = archives.archive_of(path) or path
        if whole not in known:
            known[whole] = digest_of_file(path)
        return known[whole]

    return digest


class DagFolder:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.surroundings = surroundings(settings)
        self.airflow = AirflowHome(settings)
        self.files: dict[str, DagFile] = {}
        self._store = store
        # What was recorded since the last survey began, which that survey, in its thread, may not have read.
        self._recorded: dict[str, DagFile] = {}
        # Stand for the names of the folder's files: now, and when each file was last parsed.
        self._listing = 0
        self._listing_at_parse: dict[str, int] = {}
        self._waiting = 0
        self._guesses = LibraryGuesses()
        self._places = asyncio.Semaphore(settings.parsing_processes)

    def survey(self, doubt_after: timedelta, only: Collection[str] | None = None) -> Survey:
        """Compare the folder, or some of its files, with what is stored."""
        self._recorded = {}
        with self._store.read() as transaction:
            files = {file.path: file for file in transaction.dags.files(only)}
            stored = set(files) if only is None else transaction.dags.file_paths()
            dialect = ambient_dialect(self.airflow.dialect, transaction.dags.dialects_shown_by_files())
        self.files = files if only is None else self.files | files
        self.files.update(self._recorded)
        digest, now = _digest_once(), datetime.now(UTC)
        survey, present, unknown = Survey([], [], []), set(), []
        paths = tuple(python_files(self.settings.dags_folder, self.settings, dialect))
        self._listing = hash((paths, *plugin_files(self.settings)))
        for path in paths:
            known = files.get(path)
            if only is not None and path not in only:
                present.add(path)
            elif known and all(digest(source) == was for source, was in known.sources.items()):
                present.add(path)
                if self._is_doubtful(known, now - known.parsed_at, doubt_after):
                    survey.doubtful.append(path)
            elif any(map(_is_being_written, known.sources if known else [path])):
                # What was stored of it stands meanwhile.
                present.add(path)
            else:
                unknown.append(path)
        survey.changed.extend(self.that_may_hold_dags(unknown))
        survey.gone.extend(stored.difference(present, survey.changed))
        return survey

    def affected_by(self, edited: set[str]) -> set[str]:
        """The files that may make something else after an edit to these. Any edit may mend one that is broken."""
        files = self.files.values()
        return edited | {file.path for file in files if file.error or not edited.isdisjoint(file.sources)}

    def is_merely_old(self, path: str) -> bool:
        """Of a doubtful file: nothing is known to have changed what it makes."""
        known = self.files[path]
        return known.surroundings == self.surroundings and not (known.reads_outside_data or known.error)

    def _is_doubtful(self, known: DagFile, age: timedelta, doubt_after: timedelta) -> bool:
        if known.surroundings != self.surroundings or not timedelta(0) <= age < _PARSE_AT_LEAST_EVERY:
            return True
        # A file that hangs would make every command wait for its timeout again.
        if known.timed_out:
            return bool(doubt_after) and age >= doubt_after
        # A new file may be the module that a broken one could not import.
        if known.error is not None and self._listing_at_parse.get(known.path) != self._listing:
            return True
        return (known.reads_outside_data or known.error is not None) and age >= doubt_after

    def that_may_hold_dags(self, paths: Iterable[str]) -> list[str]:
        with closing(archives.SourceReader()) as reader:
            return [path for path in paths if self._may_hold_dags(path, reader)]

    def _may_hold_dags(self, path: str, reader: archives.SourceReader) -> bool:
        try:
            return may_hold_dags(reader.read(path), self.settings)
        except OSError:
            # Parsing it reports why it cannot be read.
            return archives.exists(path)

    async def wait_for_place(self) -> None:
        """Until the parses that were asked for so far have begun, and there is room for another."""
        async with self._places:
            pass

    @cached_property
    def _parser(self) -> "Parser":
        # Most commands find nothing to parse.
        from tradewind.scheduler.parser import Parser

        return Parser(self._store, self.settings)

    async def parse(self, path: str, parents: "Parents") -> ParsedFile:
        with self._parser.stack_files.keeping():
            parsed = fitting_file(await self._parse_in_a_place(path, parents), self._store.database)
        self._guesses.learn(parsed.file)
        return ParsedFile(replace(parsed.file, surroundings=self.surroundings), parsed.dags)

    async def _parse_in_a_place(self, path: str, parents: "Parents") -> ParsedFile:
        fallback = self.airflow.dialect or GUESS
        self._listing_at_parse[path] = self._listing
        self._waiting += 1
        async with self._places:
            self._waiting -= 1
            libraries, in_bulk = self._guesses.guess(path, self.files.get(path)), self._waiting > 0
            parsing = asyncio.create_task(self._parser.parse(path, fallback, parents, libraries, in_bulk=in_bulk))
            try:
                await asyncio.wait([parsing], timeout=SLOW_PARSE_SECONDS)
            except asyncio.CancelledError:
                parsing.cancel()
                raise
        return await parsing

    def record(self, parsed: list[ParsedFile], gone: Collection[str] = ()) -> list[str]:
        """Gives the files that were edited while they were parsed. They are not recorded."""
        with self._store.write() as transaction:
            # Checked under the lock, or a slow parse could overwrite another process's parse of a later edit.
            digest, is_unfinished = _digest_once(), cache(_is_being_written)
            outdated = [
                each.file.path
                for each in parsed
                if any(digest(source) != was or is_unfinished(source) for source, was in each.file.sources.items())
            ]
            current = [each for each in parsed if each.file.path not in outdated]
            record_files(transaction, current, gone, self.airflow)
        files = {each.file.path: each.file for each in current}
        self._recorded.update(files)
        self.files.update(files)
        return outdated
