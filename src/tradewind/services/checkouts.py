"""Loading a copy of the DAG folder, such as a pull request's, with nothing recorded."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import copy
from pathlib import Path
from typing import NamedTuple

from tradewind.config.discovery import may_hold_dags, python_files
from tradewind.config.settings import Settings
from tradewind.engine.dialects import ambient_dialect, known_dialect
from tradewind.model.dag_files import ParsedFile
from tradewind.model.dag_spec import version_of
from tradewind.model.dags import DagRecord
from tradewind.model.errors import NotFoundError
from tradewind.scheduler.dag_folder import DagFolder
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.services.parsing import parse_files
from tradewind.services.schedule import cursor_of
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction

# What Tradewind writes into a home while it loads files.
_STATE_NAMES = {"tradewind", "attempts", "run", "bytecode", "secret.key", "tradewind.cfg"}


class LoadError(NamedTuple):
    path: str
    text: str


class LoadedDag(NamedTuple):
    known: KnownDag
    line: int
    # Its file, and the user's modules that the file imports.
    sources: tuple[str, ...]


class Checkout(NamedTuple):
    # With this copy as its DAG folder.
    installation: Installation
    paths: list[str]
    dags: list[LoadedDag]
    errors: list[LoadError]
    # The file or folder that was asked for.
    root: Path


class _ForgetfulStore(Store):
    """Answers a file's questions, and takes back what the file writes, such as a Variable."""

    def __init__(self, store: Store) -> None:
        self.database = store.database

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with super().write() as transaction:
            savepoint = transaction.connection.begin_nested()
            yield transaction
            savepoint.rollback()


@contextmanager
def _environment(**variables: str | Path) -> Iterator[Settings]:
    """Workers take their settings from this process's environment."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update({name: str(value) for name, value in variables.items()})
    try:
        yield Settings(os.environ)
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def borrowed_installation(notify: Callable[[str], None]) -> Iterator[Installation]:
    """The user's installation or, where Tradewind has not been used, a temporary one with the same settings."""
    settings = Settings(os.environ)
    home = settings.home
    if home.attempts.is_dir():
        yield Installation(settings, notify)
        return
    with tempfile.TemporaryDirectory(prefix="tradewind-") as scratch:
        root = Path(scratch)
        for entry in home.root.iterdir() if home.root.is_dir() else ():
            if entry.name not in _STATE_NAMES:
                (root / entry.name).symlink_to(entry)
        (root / "tradewind.cfg").symlink_to(home.settings_file)
        (root / "tradewind" / "attempts").mkdir(parents=True)
        with _environment(
            TRADEWIND_HOME=root,
            TRADEWIND__DATABASE__URL=f"sqlite:///{root / 'tradewind' / 'tradewind.db'}",
            TRADEWIND__CORE__DAGS_FOLDER=settings.dags_folder,
            TRADEWIND__CORE__PLUGINS_FOLDER=settings.plugins_folder,
        ) as temporary:
            installation = Installation(temporary, notify)
            with closing(installation.store):
                yield installation


@contextmanager
def checked_out(installation: Installation, path: str | None) -> Iterator[Checkout]:
    """Load the files under `path`, as the scheduler would if theirs were the DAG folder."""
    own_folder = installation.settings.dags_folder
    root = own_folder if path is None else _dags_under(installation, Path(os.path.abspath(os.path.expanduser(path))))
    if not root.exists():
        raise NotFoundError(f"There is no file or folder {root}. Give the path of a DAG folder.")
    folder = own_folder
    if not root.is_relative_to(own_folder):
        nearest = root if root.is_dir() else root.parent
        folder = next((each for each in (nearest, *nearest.parents) if each.name == "dags"), nearest)
    plugins = folder.with_name("plugins") if folder != own_folder and folder.name == "dags" else None
    with _environment(
        TRADEWIND__CORE__DAGS_FOLDER=folder,
        TRADEWIND__CORE__PLUGINS_FOLDER=plugins
        if plugins and plugins.is_dir()
        else installation.settings.plugins_folder,
    ) as settings:
        reader = copy(installation)
        reader.settings, reader.store = settings, _ForgetfulStore(installation.store)
        files = DagFolder(settings, reader.store)
        found = list(python_files(root, settings, installation.airflow.dialect))
        paths = found if found == [str(root)] else files.that_may_hold_dags(found)
        dags, errors = _take_up(installation, parse_files(files, paths), is_own=folder == own_folder)
        yield Checkout(reader, paths, dags, errors, root)


def _dags_under(installation: Installation, root: Path) -> Path:
    """A repository's own folder stands for the `dags/` in it."""
    beside = (each.read_bytes() for each in root.glob("*.py") if each.is_file() and each.name != "conftest.py")
    if root == installation.settings.dags_folder or not (root / "dags").is_dir():
        return root
    if any(may_hold_dags(content, installation.settings) for content in beside):
        return root
    installation.notify(f"{root / 'dags'} is taken as the DAG folder.")
    return root / "dags"


def _take_up(
    installation: Installation, parsed: list[ParsedFile], *, is_own: bool
) -> tuple[list[LoadedDag], list[LoadError]]:
    """A DAG that the installation knows keeps its dialect and its place in its schedule, as it would after a merge."""
    errors = [LoadError(each.file.path, each.file.error) for each in parsed if each.file.error]
    dags: dict[str, LoadedDag] = {}
    with installation.store.read() as transaction:
        shown = {found.spec.file_dialect for each in parsed for found in each.dags if found.spec.file_dialect}
        shown.update(transaction.dags.dialects_shown_by_files() if is_own else ())
        ambient = ambient_dialect(installation.airflow.dialect, shown)
        for file, found in ((each.file, found) for each in parsed for found in each.dags):
            spec = found.spec
            if holder := dags.get(spec.dag_id):
                cause = f"The DAG id {spec.dag_id!r} is already used in {holder.known.record.fileloc}."
                errors.append(LoadError(file.path, f'  File "{file.path}", line {found.line}\n{cause}'))
                continue
            record = transaction.dags.record(spec.dag_id) or DagRecord(
                dag_id=spec.dag_id, fileloc="", version="", paused=spec.paused_at_creation
            )
            record.fileloc, record.version, record.present = file.path, version_of(spec), True
            record.file_dialect, record.cursor = spec.file_dialect, cursor_of(installation, record)
            known = KnownDag(record, spec, known_dialect(record, ambient), is_outside=not is_own)
            dags[spec.dag_id] = LoadedDag(known, found.line, tuple(file.sources))
    return list(dags.values()), errors
