"""Watches a DAG file execute, to learn which libraries it imports and whether it reads outside data."""

import builtins
import os
import posix
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import PathFinder
from types import FrameType, ModuleType
from typing import Any

from tradewind.authoring.time_limits import raising_after
from tradewind.config.settings import Settings
from tradewind.worker import library_listings, user_code
from tradewind.worker.libraries import may_hold
from tradewind.worker.ownership import is_users

# Built-in functions by which the clock, chance, files, the network and other programs are reached.
_OUTSIDE = frozenset(
    {"now", "utcnow", "today", "time", "strftime", "time_ns", "localtime", "gmtime"}
    | {"urandom", "random", "getrandbits"}
    | {"open", "stat", "access", "listdir", "scandir"}
    | {"connect", "_connect", "sendall", "fork_exec", "posix_spawn", "system"}
)
_READS_ENVIRONMENT = (type(os.environ).__getitem__.__code__, type(os.environ).__iter__.__code__)
# What these read does not shape a DAG: code, zone rules, the time of a log line, the line that a warning shows.
_HARMLESS_MODULES = (
    *("importlib._bootstrap", "zipimport", user_code.__name__, library_listings.__name__),
    *("tradewind.authoring.plugins", "tradewind.authoring.local_settings"),
    *("zoneinfo", "dateutil.tz", "pytz", "_strptime"),
    *("logging", "warnings", "_py_warnings", "linecache"),
)
# As in `Path(__file__).resolve()`. Pendulum's parsers look at the clock for any part that a date leaves out.
_HARMLESS_FUNCTIONS = frozenset({"Path.resolve", "from_format"})


class Observer:
    def __init__(self, settings: Settings) -> None:
        self.libraries: set[str] = set()
        self.reads_outside_data = False
        self._settings = settings
        # The dict behind os.environ, whose own methods would decode every variable at each look.
        self._environment = posix.environ.copy()
        self._import_path = list(sys.path)
        self._import = builtins.__import__
        self._depth_in_libraries = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        builtins.__import__ = self._note_import
        sys.setprofile(self._note_call)
        try:
            yield
        finally:
            sys.setprofile(None)
            builtins.__import__ = self._import

    @contextmanager
    def watching_within(self, seconds: float, error: BaseException) -> Iterator[None]:
        with raising_after(seconds, error), self.watching():
            yield

    def _note_call(self, frame: FrameType, event: str, function: Any) -> None:
        if (event == "c_call" and function.__name__ in _OUTSIDE and _reaches_outside(function)) or (
            event == "call" and frame.f_code in _READS_ENVIRONMENT
        ):
            self.reads_outside_data = self.reads_outside_data or not _is_harmless(frame)
            if self.reads_outside_data:
                sys.setprofile(None)

    def _note_import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level or self._depth_in_libraries or not may_hold(name, self._settings):
            return self._import(name, globals, locals, fromlist, level)
        profile = sys.getprofile()
        sys.setprofile(None)
        # A library that is imported after the file sets a variable may read it, so it cannot be imported ahead.
        may_go_ahead = posix.environ == self._environment
        self._depth_in_libraries += 1
        try:
            module = self._import(name, globals, locals, fromlist, level)
            # A copy that the file itself put on the import path is not the one that a parent would find.
            # Looked for in here, since opening a zip on that path imports modules too.
            is_own_copy = sys.path != self._import_path and is_users(_first_on_path(name))
        finally:
            self._depth_in_libraries -= 1
            sys.setprofile(profile)
        if may_go_ahead and not is_own_copy:
            names = (name, *(f"{name}.{part}" for part in fromlist or ()))
            self.libraries.update(each for each in names if each in sys.modules)
        elif name.startswith("airflow."):
            # Providers share a parent, in which another file's imports may already have read the old value.
            self.libraries = {each for each in self.libraries if not each.startswith("airflow.")}
        return module


def _first_on_path(name: str) -> str:
    """Not the module's own file, since a parent may have imported another copy before the path was changed."""
    spec = PathFinder.find_spec(name.partition(".")[0])
    return (spec and spec.origin) or "<>"


def _reaches_outside(function: Any) -> bool:
    # A datetime has methods of these names too.
    return function.__name__ not in ("time", "strftime") or function.__self__ is time


def _is_harmless(frame: FrameType | None) -> bool:
    """Whether a harmless reader stands between this frame and the nearest of the user's."""
    while frame and not is_users(frame.f_code.co_filename):
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_HARMLESS_MODULES) or frame.f_code.co_qualname in _HARMLESS_FUNCTIONS:
            return True
        frame = frame.f_back
    return False
