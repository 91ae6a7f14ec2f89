"""Finding the DAGs, tasks and runs that a person names."""

import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tradewind.config.discovery import python_files
from tradewind.engine.dialects import GUESS, known_dialect
from tradewind.model.calls import FindRuns
from tradewind.model.dag_spec import DagSpec, TaskSpec, version_of
from tradewind.model.dags import DagRecord
from tradewind.model.errors import NotFoundError, UsageError, did_you_mean
from tradewind.model.patterns import Pattern
from tradewind.model.runs import NOT_MAPPED, Run
from tradewind.model.states import Dialect
from tradewind.scheduler.dag_folder import DagFolder
from tradewind.services.dates import parse_instant
from tradewind.services.installation import Installation
from tradewind.services.parsing import parse_files, refresh

if TYPE_CHECKING:
    from tradewind.engine.graph import Graph
    from tradewind.schedules.timing import Timing

HOW_TO_MAKE_A_DAG = "Call the function under @dag, or put DAG(...) in a `with` or in a global name."


class KnownDag(NamedTuple):
    record: DagRecord
    spec: DagSpec
    # None where nothing tells.
    dialect: Dialect | None
    # It comes from a file that was named with --subdir and that the scheduler does not read.
    is_outside: bool = False

    @property
    def dag_id(self) -> str:
        return self.record.dag_id

    @property
    def timing(self) -> "Timing":
        from tradewind.schedules.timing import Timing

        return Timing(self.spec.timing, self.dialect or GUESS)

    def graph(self) -> "Graph":
        from tradewind.engine.graph import Graph

        return Graph(self.spec, self.record.version, self.record.fileloc)

    def task(self, task_id: str) -> TaskSpec:
        tasks = self.graph().tasks
        if task_id not in tasks:
            hint = did_you_mean(task_id, tasks) or f" See `tradewind tasks list {self.dag_id}`."
            raise NotFoundError(f"{self.dag_id} has no task {task_id!r}.{hint}")
        return tasks[task_id]

    def check_map_index(self, task_id: str, map_index: int) -> None:
        if self.task(task_id).expansion is None and map_index != NOT_MAPPED:
            raise UsageError(f"{task_id} is not a mapped task. Leave out --map-index.")


class Listing(NamedTuple):
    dags: list[KnownDag]
    # Path to error.
    import_errors: dict[str, str]


def list_dags(installation: Installation, subdir: str | None = None) -> Listing:
    """The DAGs that the files make now."""
    root = folder_named(installation, subdir)
    if not root.is_relative_to(installation.settings.dags_folder):
        return _list_outside(installation, root)
    refresh(installation)
    with installation.store.read() as transaction:
        ambient = installation.ambient_dialect(transaction)
        dags = [
            KnownDag(record, spec, known_dialect(record, ambient)) for record, spec in transaction.dags.with_specs()
        ]
        errors = {file.path: file.error for file in transaction.dags.files() if file.error}
        for claim, holder in transaction.dags.lost_claims():
            add_duplicate(errors, claim.path, claim.line, claim.dag_id, holder)

    def is_wanted(path: str) -> bool:
        return subdir is None or Path(path).is_relative_to(root)

    present = [dag for dag in dags if dag.record.present and is_wanted(dag.record.fileloc)]
    return Listing(
        sorted(present, key=lambda dag: dag.dag_id), {path: errors[path] for path in sorted(errors) if is_wanted(path)}
    )


def folder_named(installation: Installation, subdir: str | None) -> Path:
    folder = installation.settings.dags_folder
    if subdir is None:
        return folder
    # Airflow reads a leading DAGS_FOLDER as that setting.
    root = Path(os.path.abspath(os.path.expanduser(re.sub("^DAGS_FOLDER", lambda _: str(folder), subdir))))
    if not root.exists():
        raise NotFoundError(f"There is no file or folder {root}.")
    return root


def add_duplicate(errors: dict[str, str], path: str, line: int, dag_id: str, holder: str) -> None:
    message = f'  File "{path}", line {line}\nThe DAG id {dag_id!r} is already used in {holder}. Give one another id.'
    errors[path] = "\n".join(filter(None, [errors.get(path), message]))


def _list_outside(installation: Installation, root: Path) -> Listing:
    folder = DagFolder(installation.settings, installation.store)
    paths = python_files(root, installation.settings, installation.airflow.dialect)
    parsed = parse_files(folder, list(paths) if root.is_file() else folder.that_may_hold_dags(paths))
    errors = {each.file.path: each.file.error for each in parsed if each.file.error}
    dags: dict[str, KnownDag] = {}
    with installation.store.read() as transaction:
        ambient = installation.ambient_dialect(transaction)
        for path, found in ((each.file.path, found) for each in parsed for found in each.dags):
            spec, stored = found.spec, transaction.dags.record(found.spec.dag_id)
            if spec.dag_id in dags:
                add_duplicate(errors, path, found.line, spec.dag_id, dags[spec.dag_id].record.fileloc)
                continue
            record = DagRecord(
                dag_id=spec.dag_id,
                fileloc=path,
                version=version_of(spec),
                paused=stored.paused if stored else spec.paused_at_creation,
                file_dialect=spec.file_dialect,
                pinned_dialect=stored.pinned_dialect if stored else None,
                cursor=stored.cursor if stored else None,
            )
            is_outside = not (stored and stored.present and stored.fileloc == path)
            dags[spec.dag_id] = KnownDag(record, spec, known_dialect(record, ambient), is_outside)
    return Listing([dags[dag_id] for dag_id in sorted(dags)], errors)


def find_dag(
    installation: Installation, dag_id: str, subdir: str | None = None, *, even_if_gone: bool = False
) -> KnownDag:
    """With `even_if_gone`, a DAG whose file is broken or removed is found too, for the sake of its history."""
    if subdir is None and (stored := stored_dag(installation, dag_id)):
        # Its own file is enough, so that a slow or hanging neighbour does not hold up the command.
        if stored.record.present:
            refresh(installation, only=[stored.record.fileloc])
        stored = stored_dag(installation, dag_id)
        if stored and stored.record.present and (stored.record.pinned_dialect or stored.record.file_dialect):
            return stored
        if stored and installation.is_server and (stored.record.present or even_if_gone):
            return stored
    listing = list_dags(installation, subdir)
    if found := next((dag for dag in listing.dags if dag.dag_id == dag_id), None):
        return found
    stored = stored_dag(installation, dag_id)
    if stored and even_if_gone:
        return stored
    raise NotFoundError(_why_not_found(installation, dag_id, subdir, listing, stored))


def stored_dag(installation: Installation, dag_id: str) -> KnownDag | None:
    with installation.store.read() as transaction:
        for record, spec in transaction.dags.with_specs([dag_id] if dag_id.isprintable() else []):
            return KnownDag(record, spec, known_dialect(record, installation.ambient_dialect(transaction)))
    return None


def _why_not_found(
    installation: Installation, dag_id: str, subdir: str | None, listing: Listing, stored: KnownDag | None
) -> str:
    errors = listing.import_errors
    see_errors = "See `tradewind dags list-import-errors`."
    if stored and stored.record.fileloc in errors:
        cause = errors[stored.record.fileloc].splitlines()[-1]
        return f"The file of {dag_id}, {stored.record.fileloc}, does not load: {cause} {see_errors}"
    hint = did_you_mean(dag_id, [dag.dag_id for dag in listing.dags])
    if not (installation.is_server or subdir) and (path := _names_but_does_not_make(installation, dag_id, listing)):
        hint += f" {path} names it, but makes no DAG. {HOW_TO_MAKE_A_DAG}"
    if errors:
        hint += f" {len(errors)} of the files there do not load. {see_errors}"
    return f"There is no DAG {dag_id!r} in {folder_named(installation, subdir)}.{hint or ' See `tradewind dags list`.'}"


def _names_but_does_not_make(installation: Installation, dag_id: str, listing: Listing) -> str | None:
    accounted_for = {*listing.import_errors, *(dag.record.fileloc for dag in listing.dags)}
    with installation.store.read() as transaction:
        paths = sorted({file.path for file in transaction.dags.files()} - accounted_for)
    as_name = re.compile(rb"""(def\s+|["'])%s["'(]""" % re.escape(os.fsencode(dag_id)))
    for path in paths:
        with suppress(OSError):
            if as_name.search(Path(path).read_bytes()):
                return path
    return None


def find_dags(
    installation: Installation, name: str, subdir: str | None, *, is_regex: bool, even_if_gone: bool = False
) -> list[KnownDag]:
    if not is_regex:
        return [find_dag(installation, name, subdir, even_if_gone=even_if_gone)]
    pattern = Pattern(name)
    if found := [dag for dag in list_dags(installation, subdir).dags if pattern.search(dag.dag_id)]:
        return found
    raise NotFoundError(f"No DAG id matches {name!r}. See `tradewind dags list`.")


def require_inside(dag: KnownDag, installation: Installation) -> None:
    if dag.is_outside:
        raise NotFoundError(
            f"The scheduler does not read {dag.record.fileloc}. Move it into {installation.settings.dags_folder}, "
            "or try it where it is with `dags test` or `dags backfill`."
        )


def say_if_guessed(installation: Installation, dag: KnownDag) -> None:
    if dag.dialect is None:
        installation.notify(
            f"Nothing tells whether {dag.dag_id} was written for Airflow 2 or 3, so it is read as Airflow 2. "
            "Set [core] airflow_version to choose."
        )


def run_named(installation: Installation, dag_id: str, id_or_date: str) -> tuple[Run | None, datetime | None]:
    """The run with that id or logical date, and the date if the text is one."""
    with installation.store.read() as transaction:
        if id_or_date.isprintable() and (run := transaction.runs.with_id(dag_id, id_or_date)):
            return run, None
        try:
            date = parse_instant(id_or_date, installation.settings.default_timezone)
        except UsageError:
            if id_or_date[:1].isdigit() and not id_or_date.isdigit():
                raise
            return None, None
        return transaction.runs.dated(dag_id, date), date


def latest_run(installation: Installation, dag_id: str) -> Run:
    with installation.store.read() as transaction:
        for run in transaction.runs.find(FindRuns(dag_id, limit=1)):
            return run
    raise NotFoundError(f"{dag_id} has no runs. Make one with `tradewind dags trigger {dag_id}`.")


def find_run(installation: Installation, dag_id: str, id_or_date: str) -> Run:
    run, date = run_named(installation, dag_id, id_or_date)
    if run:
        return run
    with installation.store.read() as transaction:
        recent = transaction.runs.find(FindRuns(dag_id, limit=1000))
    hint = f" See `tradewind dags list-runs {dag_id}`."
    if date is None:
        hint = did_you_mean(id_or_date, [run.run_id for run in recent]) or hint
        raise NotFoundError(f"{dag_id} has no run {id_or_date!r}.{hint}")
    if dates := [run.logical_date for run in recent if run.logical_date]:
        hint = f" The nearest is dated {min(dates, key=lambda each: abs(each - date)).isoformat()}."
    raise NotFoundError(f"{dag_id} has no run dated {date.isoformat()}.{hint}")
