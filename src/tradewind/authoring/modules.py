"""The modules in which DAG files are executed, and the folders from which they import."""

import importlib.util
import linecache
import os
import sys
from functools import lru_cache
from importlib import machinery
from types import CodeType, ModuleType

from tradewind.config.archives import archive_of, read_source
from tradewind.config.settings import Settings

try:
    # OpenSSL's would have each fork map a dozen parts of that library, which is 2% of a short task.
    from _sha1 import sha1  # type: ignore[import-not-found]
except ImportError:
    # A Python that is built for FIPS has no other.
    from hashlib import sha1


@lru_cache(maxsize=1)
def users_folders(settings: Settings) -> tuple[str, ...]:
    return str(settings.dags_folder), f"{settings.home.root}/config", str(settings.plugins_folder)


def add_users_folders(settings: Settings) -> None:
    """Put them on the import path, after the libraries, as Airflow does."""
    for folder in users_folders(settings):
        add_folder(folder)


def add_folder(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)


def module_name(path: str) -> str:
    """Airflow's name for a DAG file's module, which shows in users' logs and reprs."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return f"unusual_prefix_{sha1(os.fsencode(path), usedforsecurity=False).hexdigest()}_{stem}"


def compiled(path: str) -> CodeType:
    source = read_source(path)
    if archive_of(path):
        # For tracebacks, and for whatever reads a function's source. With no time, the entry is never checked.
        linecache.cache[path] = (len(source), None, importlib.util.decode_source(source).splitlines(True), path)
    return compile(source, path, "exec", dont_inherit=True)


def open_archive_of(path: str) -> None:
    """The packages in a DAG file's zip come before all others."""
    if archive := archive_of(path):
        sys.path[:] = [archive, *(entry for entry in sys.path if entry != archive)]


def execute(path: str, code: CodeType) -> ModuleType:
    name = module_name(path)
    loader = machinery.SourceFileLoader(name, path)
    module = importlib.util.module_from_spec(machinery.ModuleSpec(name, loader, origin=path))
    module.__file__ = path
    sys.modules[name] = module
    open_archive_of(path)
    exec(code, module.__dict__)
    return module
