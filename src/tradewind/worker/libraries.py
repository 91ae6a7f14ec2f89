"""Which imports a warm parent may hold for its children."""

import importlib
import math
import os
import signal
import sys
from collections.abc import Collection
from importlib.util import find_spec

import psutil

from tradewind.airflow_names.old_paths import old_modules
from tradewind.authoring import plugins
from tradewind.authoring.configuration import conf
from tradewind.authoring.provider_registry import apaches_declarations
from tradewind.authoring.utilities import patch_environ
from tradewind.config.settings import Settings
from tradewind.model.provider_packages import PROVIDERS, provider_of_module
from tradewind.worker import logs

# Libraries that keep no state of a task's from import. A company's own package may, so it has to be named.
_TESTED = frozenset(
    {"dateutil", "jinja2", "numpy", "pandas", "pendulum", "pyarrow", "pytz", "requests", "urllib3", "yaml"}
    | {"boto3", "botocore", "docker", "kubernetes", "paramiko", "psycopg", "psycopg2", "slack_sdk", "sqlalchemy"}
)
_TESTED_PROVIDERS = frozenset(
    {"amazon", "cncf.kubernetes", "common.compat", "common.io", "common.sql", "docker", "google", "http", "mysql"}
    | {"postgres", "sftp", "slack", "smtp", "sqlite", "ssh"}
)
# What tasks import only once they run, by the start of the name of the module that a file imports.
_NEEDED_LATER = {
    f"{PROVIDERS}.amazon.aws": ("boto3.s3.inject", "botocore.retries.adaptive"),
    f"{PROVIDERS}.common.sql.operators": tuple(
        f"{PROVIDERS}.{db}.hooks.{db}" for db in ("postgres", "mysql", "sqlite")
    ),
    f"{PROVIDERS}.http.operators": (f"{PROVIDERS}.http.hooks.http",),
}
# Arrow's allocator would otherwise start a thread as it loads, which no fork has, and pandas could not be held.
_WHILE_IMPORTING = {"JE_ARROW_MALLOC_CONF": "background_thread:false"}
_FIT, _ABSENT, _TOO_SLOW = "+", "-", "!"
# These act when they are imported.
_UNSAFE_STANDARD = frozenset({"__hello__", "__phello__", "antigravity", "idlelib", "readline", "this"})


def may_hold(module: str, settings: Settings) -> bool:
    root = module.partition(".")[0]
    if root in sys.stdlib_module_names:
        return root not in _UNSAFE_STANDARD
    if root == "airflow":
        named = any(f"{module}.".startswith(f"{each}.") for each in settings.warm_libraries)
        return provider_of_module(module) in _TESTED_PROVIDERS or (named and module.startswith(f"{PROVIDERS}."))
    return root in _TESTED or root in settings.warm_libraries


def hold(modules: Collection[str], settings: Settings) -> None:
    """Import the modules, other than those that a trial in a fork shows to leave what children must not share."""
    missing = [module for module in modules if module not in sys.modules]
    if not missing:
        return
    with patch_environ({name: value for name, value in _WHILE_IMPORTING.items() if name not in os.environ}):
        for module in _fit_to_hold([*missing, *_needed_later(missing)], settings):
            importlib.import_module(module)
    if any(map(provider_of_module, missing)):
        # An import from an old path, such as airflow.hooks.S3_hook, is looked for among these.
        plugins.note_entry_points()
        old_modules()


def _needed_later(modules: list[str]) -> list[str]:
    started = (start for start in _NEEDED_LATER if any(module.startswith(start) for module in modules))
    needed = [module for start in started for module in _NEEDED_LATER[start]]
    # Hooks ask which providers there are, and finding out takes longer than a whole task.
    return needed + (apaches_declarations() if any(map(provider_of_module, modules)) else [])


def _fit_to_hold(modules: list[str], settings: Settings) -> list[str]:
    fit: list[str] = []
    while modules:
        verdicts = _trial([*fit, *modules], settings)[len(fit) :]
        fit += [module for module, verdict in zip(modules, verdicts, strict=False) if verdict == _FIT]
        # The module after the last verdict spoiled the trial. The rest get another, unless time has run out.
        modules = [] if verdicts.endswith(_TOO_SLOW) else modules[len(verdicts) + 1 :]
    return fit


def _trial(modules: list[str], settings: Settings) -> str:
    """A verdict on each module, up to the first that fails or leaves something behind."""
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            # Every task that needs this parent is waiting.
            signal.alarm(math.ceil(settings.dagbag_import_timeout))
            logs.redirect_output(os.open(os.devnull, os.O_WRONLY))
            before = _possessions()
            for module in modules:
                is_installed = _is_installed(module)
                if is_installed:
                    importlib.import_module(module)
                if conf.has_imported or not _has_only(before):
                    break
                os.write(writing, (_FIT if is_installed else _ABSENT).encode())
        finally:
            os._exit(0)
    os.close(writing)
    # Not until the pipe closes, which a process that a library started could put off for ever.
    was_stopped = os.waitpid(pid, 0)[1] == signal.SIGALRM
    os.set_blocking(reading, False)
    with open(reading, "rb", buffering=0) as pipe:
        return (pipe.read() or b"").decode() + (_TOO_SLOW if was_stopped else "")


def _is_installed(module: str) -> bool:
    provider = provider_of_module(module)
    return find_spec(f"{PROVIDERS}.{provider}" if provider else module.partition(".")[0]) is not None


def _possessions() -> tuple[int, int]:
    process = psutil.Process()
    return process.num_fds(), process.num_threads()


def _has_only(possessions: tuple[int, int]) -> bool:
    if _possessions() == possessions:
        return True
    # Some libraries, such as OpenBLAS, stop their threads at a fork and start them again on use.
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    return _possessions() == possessions


def reseed() -> None:
    """Python reseeds `random` in a fork. NumPy would give every task the same numbers."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
