"""Which files in a folder may hold DAGs."""

import os
from collections.abc import Iterator
from pathlib import Path

from tradewind.config import archives
from tradewind.config.ignore_files import IGNORE_FILE, Rule, is_ignored, read_rules
from tradewind.config.settings import Settings
from tradewind.model.shortages import is_shortage
from tradewind.model.states import Dialect


def python_files(root: Path, settings: Settings, dialect: Dialect | None) -> Iterator[str]:
    """Every Python file under `root` that is not ignored, following links, and those at the top of each zip."""
    for path in [str(root)] if root.is_file() else _files(root, settings, dialect, (".py", archives.SUFFIX)):
        yield from archives.modules_in(path) if path.endswith(archives.SUFFIX) else [path]


def plugin_files(settings: Settings) -> Iterator[str]:
    return _files(settings.plugins_folder, settings, settings.airflow_version, (".py",))


def _files(root: Path, settings: Settings, dialect: Dialect | None, endings: tuple[str, ...]) -> Iterator[str]:
    default_syntax = {Dialect.AIRFLOW_2: "regexp", Dialect.AIRFLOW_3: "glob"}.get(dialect) if dialect else None
    syntax = settings.dag_ignore_file_syntax or default_syntax
    seen = {os.path.realpath(settings.home.state / name) for name in ("logs", "run", "bytecode", "attempts")}
    rules: dict[str, list[Rule]] = {str(root): []}
    for folder, subfolders, names in os.walk(root, onerror=_raise_shortage, followlinks=True):
        real = os.path.realpath(folder)
        inherited = rules.pop(folder)
        if real in seen or "pyvenv.cfg" in names:
            subfolders.clear()
            continue
        seen.add(real)
        here = inherited + (read_rules(str(root), folder, syntax) if IGNORE_FILE in names else [])
        # A hidden folder holds copies: editors' checkpoints, or the old revisions of git-sync and Kubernetes.
        visible = (name for name in sorted(subfolders) if not name.startswith(".") and name != "__pycache__")
        subfolders[:] = [name for name in visible if not is_ignored(here, os.path.join(folder, name), True)]
        rules.update({os.path.join(folder, name): here for name in subfolders})
        for name in sorted(names):
            path = os.path.join(folder, name)
            is_wanted = name.endswith(endings) and not name.startswith(".") and path.isprintable()
            if is_wanted and not is_ignored(here, path, False) and os.path.isfile(path):
                yield path


def _raise_shortage(error: OSError) -> None:
    """A folder that we lack the means to list is not empty."""
    if is_shortage(error):
        raise error


def may_hold_dags(content: bytes, settings: Settings) -> bool:
    """Airflow's safe mode: a script that lies in the folder is not run unless it speaks of DAGs."""
    return not settings.dag_discovery_safe_mode or speaks_of_dags(content)


def speaks_of_dags(content: bytes) -> bool:
    # Without its NULs a file saved as UTF-16 is recognised too, and gets an error instead of silence.
    text = content.replace(b"\0", b"").lower()
    names_us = b"airflow" in text or b"tradewind" in text
    return names_us and (b"dag" in text or b"asset" in text)
