"""Importing and executing users' files, with their bytecode cached by content in our home."""

import contextlib
import hashlib
import importlib.abc
import importlib.util
import marshal
import os
import site
import sys
import sysconfig
from importlib import machinery
from types import CodeType, ModuleType

import tradewind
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
        *tradewind.__path__,
    )
)


def is_users(path: str) -> bool:
    return not os.path.join(path, "").startswith(_LIBRARY_FOLDERS) and not path.startswith("<")


class _ContentCachedLoader(machinery.SourceFileLoader):
    """Python's own cache compares whole seconds and size, and would write into the DAG folder."""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        loaded_sources[self.path] = digest = digest_of(source)
        header = digest.encode()
        name = f"{digest_of(os.fsencode(self.path))}.{sys.implementation.cache_tag}-{sys.flags.optimize}"
        cache = f"{current_settings().home.bytecode}/{name}"
        with contextlib.suppress(OSError, EOFError, ValueError), open(cache, "rb") as file:
            cached = file.read()
            if cached.startswith(header):
                code: CodeType = marshal.loads(cached[len(header) :])
                return code
        code = compile(source, self.path, "exec", dont_inherit=True)
        with contextlib.suppress(OSError):
            with open(f"{cache}.{os.getpid()}", "wb") as draft:
                draft.write(header + marshal.dumps(code))
            os.replace(draft.name, cache)
        return code


_make_finder = machinery.FileFinder.path_hook(
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (_ContentCachedLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


def _finder_for_users_folder(path: str) -> importlib.abc.PathEntryFinder:
    if not is_users(path):
        raise ImportError(path)
    return _make_finder(path)


def open_users_folders(settings: Settings) -> None:
    """Put the user's folders on the import path, after the libraries, as Airflow does."""
    sys.path_hooks.insert(0, _finder_for_users_folder)
    for path in [path for path in sys.path_importer_cache if is_users(path)]:
        del sys.path_importer_cache[path]
    folders = (settings.dags_folder, settings.home.root / "config", settings.plugins_folder)
    sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]


def execute_file(path: str) -> ModuleType:
    # Airflow's name for the module, which shows in users' logs and reprs.
    stem = os.path.splitext(os.path.basename(path))[0]
    name = f"unusual_prefix_{hashlib.sha1(os.fsencode(path), usedforsecurity=False).hexdigest()}_{stem}"
    loader = _ContentCachedLoader(name, path)
    module = importlib.util.module_from_spec(machinery.ModuleSpec(name, loader, origin=path))
    module.__file__ = path
    sys.modules[name] = module
    exec(loader.get_code(name), module.__dict__)
    return module
