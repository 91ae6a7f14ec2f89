"""Sends descriptors 1 and 2 through a masking process, once a secret could reach them.

That is when this process learns its first, or starts another process that writes there, whose output could not be
rerouted later. Until then the secrets of the environment are masked as Python writes them.

The filter is a process and not a thread, so that it outlives a crash of the task and writes its last words.
"""

import contextlib
import ctypes
import functools
import multiprocessing.util
import os
import re
import select
import stat
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from tradewind.authoring import mask_filter, masking
from tradewind.worker import output_filter
from tradewind.worker.identities import identity_of
from tradewind.worker.inherited_secrets import secrets_of

_CATCH_UP_SECONDS = 10
_PR_SET_CHILD_SUBREAPER, _PR_GET_CHILD_SUBREAPER = 36, 37
# With its header and in hex, a piece stays within the 512 bytes that every system writes to a pipe at once.
_PIECE_BYTES = 240
_ELSEWHERE = (subprocess.PIPE, subprocess.DEVNULL)


class _Filter:
    def __init__(self) -> None:
        self._owner = os.getpid()
        their_orders, self._orders = os.pipe()
        self._receipts, their_receipts = os.pipe()
        self._identity = identity_of(self._orders)
        # One pipe for both where they go to one place, which keeps their lines in order.
        groups = [(1, 2)] if os.path.sameopenfile(1, 2) else [(1,), (2,)]
        pipes = [os.pipe() for _ in groups]
        theirs = [their_orders, their_receipts]
        for group, (source, _) in zip(groups, pipes, strict=True):
            theirs += [source, os.dup(group[0])]
        # In the background of a shell, in a session of its own and with no environment, it is none of the task's
        # family: a timeout does not end it, and the task's own wait() never meets it.
        program = [sys.executable, "-I", "-S", "-B", output_filter.__file__, mask_filter.__file__, *map(str, theirs)]
        with _adopting_no_orphans():
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", *program],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")},
                pass_fds=theirs,
                start_new_session=True,
                check=True,
            )
        for descriptor in theirs:
            os.close(descriptor)
        try:
            self._await_start()
            for group, (_, inlet) in zip(groups, pipes, strict=True):
                for descriptor in group:
                    os.dup2(inlet, descriptor)
        finally:
            for _, inlet in pipes:
                os.close(inlet)

    def _await_start(self) -> None:
        """Output that led to a process which never began would be lost, and would fail whatever wrote it."""
        if not os.read(self._receipts, 1):
            os.close(self._orders)
            os.close(self._receipts)
            raise OSError(f"The process that masks secrets in the log did not start. It needs to run {sys.executable}.")

    @property
    def takes_orders(self) -> bool:
        """Not once the task has closed the pipe. The process still masks the secrets that it has."""
        return identity_of(self._orders) == self._identity

    def add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            data = secret.encode(errors="backslashreplace")
            for start in range(0, len(data), _PIECE_BYTES):
                self._order(output_filter.PIECE, data[start : start + _PIECE_BYTES])
            self._order(output_filter.SECRET_ENDS)

    def catch_up(self) -> None:
        if os.getpid() == self._owner and self.takes_orders:
            self._order(output_filter.CATCH_UP)
            # Not select(), which fails on the high descriptors of a task with many open files.
            receipt = select.poll()
            receipt.register(self._receipts, select.POLLIN)
            if receipt.poll(_CATCH_UP_SECONDS * 1000):
                os.read(self._receipts, 1)

    def _order(self, kind: bytes, data: bytes = b"") -> None:
        # Forks of the task share the pipe, so each line names its sender.
        os.write(self._orders, b"%b %d %b\n" % (kind, os.getpid(), data.hex().encode()))


_filter: _Filter | None = None
_starting = threading.RLock()
# The file that descriptor 1 was given.
_log: os.stat_result | None = None


def prepare() -> None:
    """Once, in the process that workers are forked from, so that it costs them nothing."""
    if forms := masking.mask_inherited(secrets_of(os.environ)):
        secrets = {form.encode(errors="backslashreplace") for form in forms}
        for stream in (sys.stdout, sys.stderr):
            _mask_writes(stream.buffer, secrets)
    for module, names in ((os, "fork system posix_spawn posix_spawnp"), (multiprocessing.util, "spawnv_passfds")):
        for name in names.split():
            setattr(module, name, _StandIn(module, name))
    subprocess.Popen.__init__ = _behind_filter(subprocess.Popen.__init__, _may_share_output)  # type: ignore[method-assign]


class _StandIn:
    """Like the built-in function that it replaces, it is pickled by name, and takes no `self` in a class."""

    def __init__(self, module: ModuleType, name: str) -> None:
        self._start = _behind_filter(getattr(module, name), lambda _: True)
        functools.update_wrapper(self, self._start)
        self.__module__, self._name = module.__name__, name

    def __call__(self, *words: Any, **options: Any) -> Any:
        return self._start(*words, **options)

    def __reduce__(self) -> str:
        return self._name


def _mask_writes(buffer: Any, secrets: set[bytes]) -> None:
    write, find = buffer.write, re.compile(b"|".join(map(re.escape, secrets))).search

    def write_masked(data: bytes) -> int:
        if _filter or not find(data):
            return int(write(data))
        write(mask_filter.StreamMask(secrets).feed(bytes(data), is_last=True))
        return len(data)

    buffer.write = write_masked


def _may_share_output(options: dict[str, Any]) -> bool:
    return options.get("stdout") not in _ELSEWHERE or options.get("stderr") not in (*_ELSEWHERE, subprocess.STDOUT)


def _behind_filter(start: Callable[..., Any], may_share_output: Callable[[dict[str, Any]], bool]) -> Any:
    @functools.wraps(start)
    def start_behind_filter(*words: Any, **options: Any) -> Any:
        if _log and not _filter and may_share_output(options):
            # The task may have closed its output, or be capturing it. A terminal is left to the program that needs one.
            with contextlib.suppress(OSError):
                if stat.S_ISREG(_log.st_mode) and os.path.samestat(os.fstat(1), _log):
                    _add(())
        return start(*words, **options)

    return start_behind_filter


def start_on_first_secret() -> None:
    """Call once descriptors 1 and 2 lead where they should."""
    global _log
    _log = os.fstat(1)
    masking.tell_of_secrets(_add)


def catch_up() -> None:
    """Return once all that was written so far has reached the log."""
    if _filter:
        with contextlib.suppress(OSError):
            _filter.catch_up()


def _add(secrets: Iterable[str]) -> None:
    global _filter
    with _starting:
        if _filter is None or not _filter.takes_orders:
            started = _Filter()
            started.add(masking.known_forms())
            _filter = started
    _filter.add(secrets)


@contextlib.contextmanager
def _adopting_no_orphans() -> Iterator[None]:
    adopts = ctypes.c_int()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_GET_CHILD_SUBREAPER, ctypes.byref(adopts), 0, 0, 0)
    if adopts:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    try:
        yield
    finally:
        if adopts:
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
