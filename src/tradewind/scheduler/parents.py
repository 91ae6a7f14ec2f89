"""The leader's handles on warm parents and on the children that they fork."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Collection

import msgspec
import psutil

from tradewind.config.settings import Settings
from tradewind.scheduler.parent_process import ParentProcess
from tradewind.worker.messages import LENGTH_BYTES, Exited, Forked

# A parent that was used more recently is not given up for another set of libraries, so that they never thrash.
_IDLE_SECONDS = 60
_REQUEST_SECONDS = 30
_RESUME_SECONDS = 2
# These import quickly, so it is they that a parent gives up in order to serve more files.
LIGHT_LIBRARIES = frozenset({"dateutil", "jinja2", "pendulum", "pytz", "yaml"})
# A parent that holds the one cannot but hold the others.
_BROUGHT_ALONG = {"pandas": frozenset({"numpy", "dateutil"})}
_report_decoder = msgspec.json.Decoder[Forked | Exited](Forked | Exited)

log = logging.getLogger(__name__)


class Child:
    def __init__(self) -> None:
        self.socket, self.far_end = socket.socketpair()
        self.pid: int | None = None
        # None where its parent died first. The child itself may then still be alive.
        self.exit_code: asyncio.Future[int | None] = asyncio.get_running_loop().create_future()

    def kill_group(self) -> None:
        if self.pid:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)


class _Parent:
    def __init__(self, process: ParentProcess, on_growth: Callable[[], None]) -> None:
        # Its resident memory, once it has imported what it was last asked to.
        self.size_bytes = 0
        self._on_growth = on_growth
        self._importing: set[Child] = set()
        self.last_used = time.monotonic()
        self.is_alive = True
        self._is_retired = False
        self._held: set[str] = set()
        self._unborn: deque[Child] = deque()
        self._children: dict[int, Child] = {}
        self._spare: Child | None = None
        self._unread = b""
        self._process, self._requests, self._reports = process, process.requests, process.reports
        self._requests.settimeout(_REQUEST_SECONDS)
        asyncio.get_running_loop().add_reader(self._reports, self._read_reports)
        self._keep_running()

    def _keep_running(self) -> None:
        """A task may stop its parent, which would then neither fork nor report for any other."""
        if self.is_alive:
            os.kill(self._process.pid, signal.SIGCONT)
            asyncio.get_running_loop().call_later(_RESUME_SECONDS, self._keep_running)

    def take(self, libraries: Collection[str], in_bulk: bool) -> Child:
        """A child that can be sent its job at once, even if it has not been forked yet."""
        self.last_used = time.monotonic()
        spare, self._spare = self._spare, None
        if spare and (spare.exit_code.done() or not self._held.issuperset(libraries)):
            spare.socket.close()
            spare = None
        child = spare or self._request(libraries, may_rehearse=False)
        # Once this child has its job, or the fork would take the core that sending it needs.
        asyncio.get_running_loop().call_soon(self.fork_ahead, not in_bulk)
        return child

    def fork_ahead(self, may_rehearse: bool = True) -> None:
        if self.is_alive and not self._is_retired:
            # With no descriptors for a spare, the next job asks for a child itself.
            with contextlib.suppress(OSError):
                self._spare = self._spare or self._request((), may_rehearse=may_rehearse)

    def _request(self, libraries: Collection[str], *, may_rehearse: bool) -> Child:
        child = Child()
        if not may_rehearse:
            # A child rehearses only if its job's line has not begun, and JSON may begin with a space.
            child.socket.send(b" ")
        self._unborn.append(child)
        payload = msgspec.json.encode([name for name in libraries if name not in self._held])
        if not (self.size_bytes and self._held.issuperset(libraries)):
            self._importing.add(child)
        self._held.update(libraries)
        try:
            socket.send_fds(self._requests, [len(payload).to_bytes(LENGTH_BYTES) + payload], [child.far_end.fileno()])
        except OSError:
            self.close()
        return child

    def _read_reports(self) -> None:
        received = os.read(self._reports, 1 << 16)
        *lines, self._unread = (self._unread + received).split(b"\n")
        has_grown = False
        for report in map(_report_decoder.decode, lines):
            if isinstance(report, Forked):
                child = self._children[report.pid] = self._unborn.popleft()
                child.pid = report.pid
                # Not sooner: macOS can lose a descriptor that is closed while it is in flight.
                child.far_end.close()
                has_grown |= child in self._importing
                self._importing.discard(child)
            elif report.pid in self._children:
                self._children.pop(report.pid).exit_code.set_result(report.exit_code)
        if not received or (self._is_retired and not self._children and not self._unborn):
            self.close()
        elif has_grown and not self._is_retired:
            with contextlib.suppress(psutil.Error):
                self.size_bytes = psutil.Process(self._process.pid).memory_info().rss
            self._on_growth()

    def retire(self) -> None:
        """Fork no more, and exit once the children have."""
        self._is_retired = True
        if self._spare:
            self._spare.socket.close()
        if not self._children and not self._unborn:
            self.close()

    def close(self) -> None:
        if self.is_alive:
            self.is_alive = False
            asyncio.get_running_loop().remove_reader(self._reports)
            self._process.end()
        if self._spare:
            self._spare.socket.close()
        for child in (*self._unborn, *self._children.values()):
            child.far_end.close()
            with contextlib.suppress(asyncio.InvalidStateError):
                child.exit_code.set_result(None)


class Parents:
    """One parent for each set of installed libraries, within a number and a budget of memory.

    The standard library's modules are added to any. A file is served only by a parent that holds nothing but what
    it imports, since it may set a variable that another library reads.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._current: dict[frozenset[str], _Parent] = {}
        self._retired: list[_Parent] = []
        # The memory of the parents that were given up for lack of it.
        self._too_large: dict[frozenset[str], int] = {}

    def warm_up(self, started: ParentProcess | None = None) -> None:
        self._parent(frozenset(), started).fork_ahead()

    def take(self, libraries: Collection[str] = (), *, in_bulk: bool = False) -> Child:
        """A spare child rehearses to be quick off the mark, which is a waste where many jobs queue `in_bulk`."""
        wanted = frozenset(name.partition(".")[0] for name in libraries) - sys.stdlib_module_names
        wanted = wanted.union(*(_BROUGHT_ALONG.get(name, ()) for name in wanted))
        held = wanted if not wanted or wanted in self._current or self._make_room(wanted) else self._next_best(wanted)
        allowed = held | sys.stdlib_module_names
        return self._parent(held).take([name for name in libraries if name.partition(".")[0] in allowed], in_bulk)

    def _next_best(self, wanted: frozenset[str]) -> frozenset[str]:
        heavy = wanted - LIGHT_LIBRARIES
        fitting = (held for held in self._current if held <= wanted)
        best = max(fitting, key=lambda held: (len(held & heavy), len(held)), default=frozenset())
        if not heavy <= best:
            for held in self._current:
                # A parent with what the two have in common serves both. It only ever narrows, so it cannot thrash.
                if held - LIGHT_LIBRARIES == heavy:
                    self._retire(held)
                    return held & wanted
        return best

    def _parent(self, held: frozenset[str], started: ParentProcess | None = None) -> _Parent:
        if held not in self._current or not self._current[held].is_alive:
            self._current[held] = _Parent(started or ParentProcess(self._settings), lambda: self._keep_to_budget(held))
        return self._current[held]

    @property
    def _spare_bytes(self) -> int:
        used = sum(parent.size_bytes for parent in self._current.values() if parent.is_alive)
        return (self._settings.warm_parents_memory_mib << 20) - used

    def _keep_to_budget(self, grown: frozenset[str]) -> None:
        """What a library takes is known only once it is imported. The plain parent always stays."""
        for held in [grown, *sorted(self._current, key=lambda each: self._current[each].last_used)]:
            if held and held in self._current and self._spare_bytes < 0:
                if held not in self._too_large:
                    log.warning(
                        "There is no room to keep %s imported, so tasks that use it start more slowly. "
                        "To keep it, raise [worker] warm_parents_memory_mib, which is %d.",
                        *(", ".join(sorted(held)), self._settings.warm_parents_memory_mib),
                    )
                self._too_large[held] = self._current[held].size_bytes
                self._retire(held)

    def _make_room(self, wanted: frozenset[str]) -> bool:
        with_libraries = sorted(filter(None, self._current), key=lambda held: self._current[held].last_used)
        # One place is always the plain parent's.
        places = self._settings.max_warm_parents - 1 - len(with_libraries)
        needed = max((size for held, size in self._too_large.items() if held <= wanted), default=0)
        spare, leaving = self._spare_bytes - needed, []
        for held in with_libraries:
            if (places < 1 or spare < 0) and time.monotonic() - self._current[held].last_used >= _IDLE_SECONDS:
                places, spare = places + 1, spare + self._current[held].size_bytes
                leaving.append(held)
        if places < 1 or spare < 0:
            return False
        for held in leaving:
            self._retire(held)
        return True

    def _retire(self, held: frozenset[str]) -> None:
        parent = self._current.pop(held)
        parent.retire()
        self._retired = [each for each in (*self._retired, parent) if each.is_alive]

    def replace_all(self, settings: Settings) -> None:
        """For when the settings or the installed packages have changed."""
        self._settings = settings
        self._too_large.clear()
        for held in list(self._current):
            self._retire(held)

    def close(self) -> None:
        """Children that have a job are left to finish it."""
        for parent in (*self._current.values(), *self._retired):
            parent.close()
