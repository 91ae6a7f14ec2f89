"""Loads a folder of DAG files into this process, mostly for tests."""

import os
import time
import warnings
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from tradewind.authoring import local_settings, modules
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.collection import collecting, current_collection
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import AirflowDagDuplicatedIdException, AirflowTaskTimeout
from tradewind.authoring.logging_mixin import LoggingMixin
from tradewind.authoring.masking import redact_text
from tradewind.authoring.runtime import in_process, is_in_worker
from tradewind.authoring.specs import describe
from tradewind.authoring.tracebacks import users_traceback
from tradewind.config import archives
from tradewind.config.discovery import python_files, speaks_of_dags
from tradewind.config.settings import current_settings
from tradewind.model.states import Dialect

_AnyPath = str | os.PathLike[str]

# A file that makes a DagBag of its own folder must not be loaded by it.
_being_loaded: set[str] = set()


class FileLoadStat(NamedTuple):
    file: str
    duration: timedelta
    dag_num: int
    task_num: int
    dags: str
    warning_num: int


class DagBag(LoggingMixin):
    def __init__(
        self,
        dag_folder: _AnyPath | None = None,
        include_examples: bool = False,
        safe_mode: bool | None = None,
        read_dags_from_db: bool = False,
        store_serialized_dags: bool | None = None,
        load_op_links: bool = True,
        collect_dags: bool = True,
        *,
        bundle_path: _AnyPath | None = None,
        bundle_name: str | None = None,
    ) -> None:
        """There are no example DAGs, and DAGs always come from their files."""
        self.dag_folder = dag_folder or str(current_settings().dags_folder)
        self.bundle_path, self.bundle_name = bundle_path, bundle_name
        self.dags: dict[str, DAG] = {}
        self.import_errors: dict[str, str] = {}
        self.captured_warnings: dict[str, tuple[str, ...]] = {}
        self.dagbag_stats: list[FileLoadStat] = []
        self._sources: dict[str, bytes] = {}
        if collect_dags:
            self.collect_dags(safe_mode=safe_mode)

    def size(self) -> int:
        return len(self.dags)

    @property
    def dag_ids(self) -> list[str]:
        return list(self.dags)

    def get_dag(self, dag_id: str, session: object = None) -> DAG | None:
        return self.dags.get(dag_id)

    def collect_dags(
        self,
        dag_folder: _AnyPath | None = None,
        only_if_updated: bool = True,
        include_examples: bool = False,
        safe_mode: bool | None = None,
    ) -> None:
        settings, root = current_settings(), Path(os.path.abspath(os.path.expanduser(dag_folder or self.dag_folder)))
        safe_mode = settings.dag_discovery_safe_mode if safe_mode is None else safe_mode
        if root.is_dir():
            modules.add_folder(str(root))
        stats = []
        for path in python_files(root, settings, settings.airflow_version):
            if _is_wanted(path, safe_mode):
                began = time.monotonic()
                dags = self._process(path, only_if_updated)
                took, names = timedelta(seconds=time.monotonic() - began), str([dag.dag_id for dag in dags])
                counts = len(dags), sum(dag.task_count for dag in dags)
                warned = len(self.captured_warnings.get(path, ()))
                stats.append(FileLoadStat(path.removeprefix(str(settings.dags_folder)), took, *counts, names, warned))
        self.dagbag_stats = sorted(stats, key=lambda stat: stat.duration, reverse=True)

    def process_file(
        self, filepath: _AnyPath | None, only_if_updated: bool = True, safe_mode: bool = True
    ) -> list[DAG]:
        if filepath is None or not os.path.isfile(filepath):
            return []
        paths = python_files(Path(os.path.abspath(filepath)), current_settings(), None)
        return [dag for path in paths if _is_wanted(path, safe_mode) for dag in self._process(path, only_if_updated)]

    def _process(self, path: str, only_if_updated: bool) -> list[DAG]:
        try:
            source = archives.read_source(path)
            if only_if_updated and self._sources.get(path) == source:
                return []
            self._sources[path] = source
            self.import_errors.pop(path, None)
            made = self._execute(path)
        except (Exception, SystemExit, AirflowTaskTimeout) as error:
            self.import_errors[path] = redact_text(users_traceback(error))
            return []
        for dag in made:
            try:
                self.bag_dag(dag)
            except Exception as error:
                self.import_errors[path] = redact_text(f"{type(error).__name__}: {error}")
        return [dag for dag in made if self.dags.get(dag.dag_id) is dag]

    def _execute(self, path: str) -> list[DAG]:
        settings = current_settings()
        modules.add_users_folders(settings)
        if self.bundle_path:
            modules.add_folder(os.fspath(self.bundle_path))
        local_settings.load()
        seconds = local_settings.import_timeout(path, settings.dagbag_import_timeout)
        late = AirflowTaskTimeout(f"The file was still running after {seconds:g} s. Move slow work into a task.")
        _being_loaded.add(path)
        try:
            with (
                nullcontext() if is_in_worker() else in_process().time_limit(seconds, late),
                warnings.catch_warnings(record=True) as caught,
                collecting(path, dialects={}, fallback=settings.airflow_version or Dialect.AIRFLOW_2) as collection,
            ):
                dags = collection.dags(modules.execute(path, modules.compiled(path)))
        finally:
            _being_loaded.remove(path)
        if caught:
            self.captured_warnings[path] = tuple(
                f"{each.filename}:{each.lineno}: {each.category.__name__}: {each.message}" for each in caught
            )
        return dags

    def bag_dag(self, dag: DAG, root_dag: DAG | None = None) -> None:
        """Check the DAG as the scheduler would, and keep it unless a policy skips it."""
        if not local_settings.admits(dag):
            return
        describe(dag)
        if (holder := self.dags.get(dag.dag_id)) and holder.fileloc != dag.fileloc:
            raise AirflowDagDuplicatedIdException(
                f"The DAG id {dag.dag_id!r} is already used in {holder.fileloc}. Give one another id."
            )
        for task in dag.tasks:
            # One that prepares its templates has its files read when it runs, and that must be done only once.
            if not task.is_mapped and type(task).prepare_template is BaseOperator.prepare_template:
                task.resolve_template_files()
        self.dags[dag.dag_id] = dag

    def dagbag_report(self) -> str:
        stats = self.dagbag_stats
        lines = [
            f"DagBag loading stats for {self.dag_folder}",
            f"Number of DAGs: {sum(stat.dag_num for stat in stats)}",
            f"Total task number: {sum(stat.task_num for stat in stats)}",
            f"DagBag parsing time: {sum(stat.duration.total_seconds() for stat in stats)}",
            *(
                f"{stat.file}  {stat.duration}  {stat.dag_num} DAGs  {stat.task_num} tasks  {stat.dags}"
                for stat in stats
            ),
        ]
        return "\n".join(lines)


def _is_wanted(path: str, safe_mode: bool) -> bool:
    if path in _being_loaded or path == current_collection().path:
        return False
    try:
        return not safe_mode or speaks_of_dags(archives.read_source(path))
    except OSError:
        # Loading it reports why it cannot be read.
        return True
