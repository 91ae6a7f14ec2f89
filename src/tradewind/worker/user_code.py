"""Importing and executing users' files, with their bytecode cached by content in our home."""

import contextlib
import marshal
import os
import sys
from importlib import machinery
from types import CodeType, ModuleType

from tradewind.authoring import modules
from tradewind.config.archives import archive_of
from tradewind.config.settings import Settings, current_settings
from tradewind.worker.digests import digest_of, digest_of_file
from tradewind.worker.ownership import is_users

# Caching a DAG file of this size costs about as much as compiling it, so that is left to its first task.
_QUICKLY_COMPILED_BYTES = 2048

# The digest of each of the user's files that this process has run.
loaded_sources: dict[str, str] = {}


def _code_of(path: str, least_cached_bytes: int = 0) -> CodeType:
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
    if len(source) < least_cached_bytes:
        return code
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
    # On the loader itself, so that it also covers a module that a file loads by its path.
    machinery.SourceFileLoader.get_code = _get_code  # type: ignore[method-assign, assignment]
    modules.add_users_folders(settings)


def execute_file(path: str, *, is_for_parsing: bool = False) -> ModuleType:
    if archive_of(path):
        loaded_sources[path] = digest_of_file(path)
        return modules.execute(path, modules.compiled(path))
    return modules.execute(path, _code_of(path, _QUICKLY_COMPILED_BYTES if is_for_parsing else 0))
