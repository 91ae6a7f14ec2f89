"""Importing and executing users' files, with their bytecode cached by content in our home."""

import contextlib
import hashlib
import importlib.util
import marshal
import os
import site
import sys
import sysconfig
from importlib import machinery
from types import CodeType, ModuleType

from tradewind.config.settings import Settings, current_settings
from tradewind.worker.digests import digest_of

# The digest of each of the user's files that this process has run.
loaded_sources: dict[str, str] = {}

_LIBRARY_FOLDERS = tuple(
    os.path.join(folder, "")
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        os.path.dirname(os.path.dirname(__file__)),
    )
)


def is_users(path: str) -> bool:
    return not os.path.join(path, "").startswith(_LIBRARY_FOLDERS) and not path.startswith("<")


def _code_of(path: str) -> CodeType:
    """Python's own cache compares whole seconds and size, and would write into the DAG folder."""
    with open(path, "rb", buffering=0) as file:
        source = file.read()
    loaded_sources[path] = digest = digest_of(source)
    header = digest.encode()
    name = f"{digest_of(os.fsencode(path))}.{sys.implementation.cache_tag}-{sys.flags.optimize}"
    cache = f"{current_settings().home.bytecode}/{name}"
    with contextlib.suppress(OSError, EOFError, ValueError), open(cache, "rb", buffering=0) as file:
        cached = file.read()
        if cached.startswith(header):
            code: CodeType = marshal.loads(cached[len(header) :])
            return code
    code = compile(source, path, "exec", dont_inherit=True)
    with contextlib.suppress(OSError):
        with open(f"{cache}.{os.getpid()}", "wb") as draft:
            draft.write(header + marshal.dumps(code))
        os.replace(draft.name, cache)
    return code


_get_code_as_python_does = machinery.SourceFileLoader.get_code


def _get_code(self: machinery.SourceFileLoader, fullname: str) -> CodeType | None:
    path = os.path.abspath(self.path)
    # A subclass may rewrite the source, as pytest's and typeguard's do.
    if type(self) is machinery.SourceFileLoader and is_users(path):
        return _code_of(path)
    return _get_code_as_python_does(self, fullname)


def open_users_folders(settings: Settings) -> None:
    """Put the user's folders on the import path, after the libraries, as Airflow does."""
    # On the loader itself, so that it also covers a module that a file loads by its path.
    machinery.SourceFileLoader.get_code = _get_code  # type: ignore[method-assign, assignment]
    folders = (settings.dags_folder, settings.home.root / "config", settings.plugins_folder)
    sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]


def module_name(path: str) -> str:
    """Airflow's name for a DAG file's module, which shows in users' logs and reprs."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return f"unusual_prefix_{hashlib.sha1(os.fsencode(path), usedforsecurity=False).hexdigest()}_{stem}"


def execute_file(path: str) -> ModuleType:
    name = module_name(path)
    loader = machinery.SourceFileLoader(name, path)
    module = importlib.util.module_from_spec(machinery.ModuleSpec(name, loader, origin=path))
    module.__file__ = path
    sys.modules[name] = module
    exec(_code_of(path), module.__dict__)
    return module
