"""Gathers the DAGs that a file makes while it is executed, and what it shows of its dialect."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, NamedTuple

from tradewind.authoring.evidence import Sighting, dialect_shown
from tradewind.authoring.exceptions import AirflowDagDuplicatedIdException
from tradewind.authoring.origins import is_ours
from tradewind.config.settings import current_settings
from tradewind.model.states import Dialect

if TYPE_CHECKING:
    from tradewind.authoring.assets import Asset
    from tradewind.authoring.dag import DAG
    from tradewind.authoring.setup_teardown import Scope
    from tradewind.authoring.task_group import TaskGroup

# The `with` blocks that are open, outermost first.
open_dags: list[DAG] = []
open_groups: list[TaskGroup] = []
open_scopes: list[Scope] = []


class ParsingContext(NamedTuple):
    """The task that the file is being executed for, so that it may skip building other DAGs."""

    dag_id: str | None = None
    task_id: str | None = None


class Collection:
    def __init__(
        self, path: str | None, dialects: Mapping[str, Dialect], fallback: Dialect | None, only: ParsingContext
    ) -> None:
        # None outside `collecting`, where one collection serves whichever files a script or test imports.
        self.path = path
        self.dialects = dialects
        self.only = only
        # The assets that have been defined, by name and URI.
        self.assets: dict[tuple[str, str], Asset] = {}
        self._fallback = fallback
        self._registered: list[DAG] = []
        self._sightings: set[Sighting] = set()
        self._shown: dict[str, Dialect | None] = {}

    @property
    def fallback(self) -> Dialect:
        return self._fallback or current_settings().airflow_version or Dialect.AIRFLOW_2

    def dags(self, module: ModuleType) -> list[DAG]:
        """The DAGs among the module's globals, those that a `with` block or `@dag` made, and their sub-DAGs."""
        from tradewind.authoring.dag import DAG

        # Not isinstance, which would set off the lazy proxies that a file may hold.
        in_globals = [value for value in list(vars(module).values()) if issubclass(type(value), DAG)]
        by_id: dict[str, DAG] = {}
        pending = [*self._registered, *in_globals]
        for dag in pending:
            if dag.dag_id not in by_id:
                for subdag in dag.direct_subdags:
                    subdag.parent_dag = dag
                    pending.append(subdag)
                if dag.dag_id not in self.dialects and dag.shows_airflow_3_by_omission:
                    self.note(Sighting(Dialect.AIRFLOW_3, dag.fileloc))
            first = by_id.setdefault(dag.dag_id, dag)
            if first is not dag:
                lines = sorted({first.definition_line, dag.definition_line})
                where = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} and {lines[1]}"
                raise AirflowDagDuplicatedIdException(
                    f"Two DAGs in this file have the id {dag.dag_id!r} ({where}). Give each an id of its own."
                )
        return list(by_id.values())

    def register(self, dag: DAG) -> None:
        if self.path is not None:
            self._registered.append(dag)

    def note(self, sighting: Sighting) -> None:
        if sighting not in self._sightings:
            self._sightings.add(sighting)
            self._shown.clear()

    def dialect_shown(self, dag_file: str) -> Dialect | None:
        if dag_file not in self._shown:
            relevant = [each for each in self._sightings if self.path is not None or each.path == dag_file]
            self._shown[dag_file] = dialect_shown(relevant, dag_file)
        return self._shown[dag_file]

    def calling_line(self) -> tuple[str, int]:
        """The DAG file, and the line of it that is being executed; 0 if none is."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            filename = frame.f_code.co_filename
            if filename == self.path or (self.path is None and not is_ours(filename)):
                return filename, frame.f_lineno
            frame = frame.f_back
        return self.path or "", 0


_current = Collection(None, {}, None, ParsingContext())


def current_collection() -> Collection:
    return _current


@contextmanager
def collecting(
    path: str, *, dialects: Mapping[str, Dialect], fallback: Dialect, only: tuple[str, str] | None = None
) -> Iterator[Collection]:
    """Execute the DAG file at `path` inside this block. `dialects` holds those already decided, by DAG id."""
    global _current
    outer, outer_blocks = _current, (open_dags[:], open_groups[:], open_scopes[:])
    _current = Collection(path, dialects, fallback, ParsingContext(*only or ()))
    open_dags.clear()
    open_groups.clear()
    open_scopes.clear()
    try:
        yield _current
    finally:
        _current = outer
        open_dags[:], open_groups[:], open_scopes[:] = outer_blocks


def get_parsing_context() -> ParsingContext:
    return _current.only


def note_airflow_2_argument(dag: DAG | None) -> None:
    """Record the use of an argument that Airflow 3 rejects."""
    _current.note(Sighting(Dialect.AIRFLOW_2, dag.fileloc if dag else ""))


def enclosing_group(dag: DAG | None) -> TaskGroup | None:
    """The group that a task of this DAG joins if it names none."""
    if open_groups and (dag is None or open_groups[-1].dag is dag):
        return open_groups[-1]
    return None if dag is None else dag.task_group


class DagContext:
    @staticmethod
    def get_current_dag() -> DAG | None:
        """The DAG of the innermost `with` block."""
        return open_dags[-1] if open_dags else None

    get_current = get_current_dag
