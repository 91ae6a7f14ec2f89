"""Which imports a warm parent may hold for its children."""

import importlib
import math
import os
import signal
import sys
from collections.abc import Collection

import psutil

from tradewind.config.settings import Settings
from tradewind.worker import logs

# Libraries that keep no state of a task's from import. A company's own package may, so it has to be named.
_TESTED = frozenset({"dateutil", "jinja2", "numpy", "pandas", "pendulum", "pytz", "requests", "urllib3", "yaml"})
# These act when they are imported.
_UNSAFE_STANDARD = frozenset({"__hello__", "__phello__", "antigravity", "idlelib", "readline", "this"})


def may_hold(module: str, settings: Settings) -> bool:
    root = module.partition(".")[0]
    if root in sys.stdlib_module_names:
        return root not in _UNSAFE_STANDARD
    return root in _TESTED or root in settings.warm_libraries


def hold(modules: Collection[str], settings: Settings) -> None:
    """Import the modules, unless a trial in a fork shows that they leave what children must not share."""
    missing = [module for module in modules if module not in sys.modules]
    if not missing:
        return
    pid = os.fork()
    if pid == 0:
        is_clean = False
        try:
            # Every task that needs this parent is waiting.
            signal.alarm(math.ceil(settings.dagbag_import_timeout))
            logs.redirect_output(os.open(os.devnull, os.O_WRONLY))
            is_clean = _leaves_nothing_behind(missing)
        finally:
            os._exit(0 if is_clean else 1)
    if os.waitpid(pid, 0)[1] == 0:
        for module in missing:
            importlib.import_module(module)


def _leaves_nothing_behind(modules: Collection[str]) -> bool:
    process = psutil.Process()
    before = process.num_fds(), process.num_threads()
    for module in modules:
        importlib.import_module(module)
    # Some libraries, such as OpenBLAS, stop their threads at a fork and start them again on use.
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    return (process.num_fds(), process.num_threads()) == before


def reseed() -> None:
    """Python reseeds `random` in a fork. NumPy would give every task the same numbers."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
