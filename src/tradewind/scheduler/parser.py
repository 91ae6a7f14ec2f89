"""Has a worker parse a DAG file, and makes an import error of whatever else becomes of that worker."""

import asyncio
import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from tradewind.config.settings import Settings
from tradewind.model.dag_files import DagFile, ParsedFile
from tradewind.model.states import Dialect
from tradewind.scheduler.calls import Calls
from tradewind.scheduler.conversation import give_job
from tradewind.scheduler.parents import Child, Parents
from tradewind.scheduler.stack_files import StackFiles
from tradewind.store.store import Store
from tradewind.worker.alarms import GRACE_SECONDS
from tradewind.worker.digests import digest_of_file
from tradewind.worker.family import describe_exit
from tradewind.worker.messages import Parsed, ParseJob, ParseLimit, ToLeader
from tradewind.worker.ownership import is_users

_DUMPED_FRAME = re.compile(r'^ +File "(.+)", line (\d+) in (.+)$', re.MULTILINE)
# After the worker has exited, how long its last message may take to be read.
_DRAIN_SECONDS = 1
_MOST_TRIES = 3


class Parser:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self.stack_files = StackFiles(settings.home.run)

    async def parse(
        self, path: str, fallback: Dialect, parents: Parents, libraries: Collection[str] = (), *, in_bulk: bool = False
    ) -> ParsedFile:
        """The file is thought to import `libraries`, which a warm parent may hold. `in_bulk`, other files wait."""
        for _ in range(_MOST_TRIES):
            if parsed := await self._try(path, fallback, parents, libraries, in_bulk):
                if parsed.file.timed_out or set(libraries) <= set(parsed.file.libraries):
                    return parsed
                # It may have to set a variable before it imports one of them, or bring a copy of its own.
                return await self.parse(path, fallback, parents)
        raise OSError(f"the warm parent died {_MOST_TRIES} times before it forked")

    async def _try(
        self, path: str, fallback: Dialect, parents: Parents, libraries: Collection[str], in_bulk: bool
    ) -> ParsedFile | None:
        """None if the parent died before it forked, which says nothing about the file."""
        loop, digest, seconds = asyncio.get_running_loop(), digest_of_file(path), self._settings.dagbag_import_timeout
        parsed: asyncio.Future[ParsedFile] = loop.create_future()
        own_limit: asyncio.Future[float] = loop.create_future()

        def listen(message: ToLeader) -> None:
            if isinstance(message, Parsed) and not parsed.done():
                parsed.set_result(message.result)
            elif isinstance(message, ParseLimit) and not own_limit.done():
                own_limit.set_result(message.seconds)

        def limit() -> float | None:
            return seconds + 3 * GRACE_SECONDS if seconds else None

        with self.stack_files.lend(has_answered=parsed.done) as stack_file:
            child = parents.take(libraries, in_bulk=in_bulk)
            job = ParseJob(path, fallback, stack_file.name)
            talk = asyncio.create_task(give_job(child.socket, job, Calls(self._store, self._settings).answer, listen))
            try:
                await _first_of(parsed, child.exit_code, own_limit, seconds=limit())
                if own_limit.done():
                    seconds = own_limit.result()
                    await _first_of(parsed, child.exit_code, seconds=limit())
                if not parsed.done() and child.exit_code.done():
                    # With no exit code it is the parent that died, and the child goes on.
                    patience = limit() if child.exit_code.result() is None else _DRAIN_SECONDS
                    await _first_of(parsed, talk, seconds=patience)
            finally:
                talk.cancel()
                # Nothing that a file starts while it is parsed may stay, or each parse would add one more.
                child.kill_group()
            if parsed.done():
                return parsed.result()
            return (
                None
                if child.pid is None and child.exit_code.done()
                else _lost(path, digest, child, stack_file.read(), seconds)
            )


async def _first_of(*futures: asyncio.Future[Any], seconds: float | None) -> None:
    await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)


def _lost(path: str, digest: str, child: Child, dump: str, seconds: float) -> ParsedFile:
    timed_out = dump.startswith("Timeout") or not child.exit_code.done()
    if timed_out:
        cause = (
            f"The file was still running after {seconds:g} s, and had to be killed. "
            "Move slow work into a task, or raise [core] dagbag_import_timeout."
        )
    else:
        cause = f"The process that loaded the file {describe_exit(child.exit_code.result())}."
    frames = [frame for frame in reversed(_DUMPED_FRAME.findall(dump)) if is_users(frame[0])]
    places = [f'  File "{file}", line {line}, in {name}' for file, line, name in frames] or [f'  File "{path}"']
    # The fault may lie in a module that the file imports, and mending that must count as a change.
    sources = {file: digest_of_file(file) for file, _, _ in frames} | {path: digest}
    error = "\n".join([*places, cause])
    return ParsedFile(
        DagFile(path=path, sources=sources, error=error, timed_out=timed_out, parsed_at=datetime.now(UTC))
    )
