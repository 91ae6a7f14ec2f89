"""The DAG: a named set of tasks, and when they run."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Never, Self

import jinja2

from tradewind.authoring.arguments import (
    NOTSET,
    ArgNotSet,
    copy_of_defaults,
    refuse_unknown,
    validate_key,
)
from tradewind.authoring.assets import Asset
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.collection import current_collection, note_airflow_2_argument, open_dags
from tradewind.authoring.dag_history import DagHistory
from tradewind.authoring.dag_schedule import DagSchedule
from tradewind.authoring.dependencies import DependencyMixin, LinkableT
from tradewind.authoring.exceptions import InvalidArgument, TaskNotFound
from tradewind.authoring.graph import in_topological_order, tree_lines
from tradewind.authoring.jinja_environment import NativeEnvironment, SandboxedEnvironment
from tradewind.authoring.logging_mixin import LoggingMixin
from tradewind.authoring.params import DagParam, ParamsDict
from tradewind.authoring.runtime import InProcess, RunOrder, TestOrder, in_process, is_in_worker
from tradewind.authoring.signatures import parameters_of
from tradewind.authoring.task_decorator import TaskDecorators
from tradewind.authoring.task_group import TaskGroup, UsedIds
from tradewind.authoring.timetables import (
    Timetable,
)
from tradewind.authoring.timezone import as_stored, convert_to_utc, utcnow
from tradewind.config.settings import current_settings
from tradewind.model.errors import did_you_mean
from tradewind.model.states import Dialect, RunState, RunType
from tradewind.model.timing import Interval
from tradewind.schedules import Calendar

if TYPE_CHECKING:
    from tradewind.authoring.dag_run import DagRun
    from tradewind.authoring.options import Callbacks

UNSUPPORTED_DAG_ARGUMENTS = ("allowed_run_types",)


class DAG(LoggingMixin, DagSchedule, DagHistory):
    parent_dag: DAG | None = None

    def __init__(
        self,
        dag_id: str,
        description: str | None = None,
        schedule: Any = NOTSET,
        *,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        catchup: bool | None = None,
        default_args: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        max_active_runs: int | None = None,
        max_active_tasks: int | None = None,
        max_consecutive_failed_dag_runs: int | None = None,
        dagrun_timeout: timedelta | None = None,
        max_silence: timedelta | None = None,
        is_paused_upon_creation: bool | None = None,
        auto_register: bool = True,
        template_searchpath: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        template_undefined: type[jinja2.Undefined] = jinja2.StrictUndefined,
        user_defined_macros: Mapping[str, Any] | None = None,
        user_defined_filters: Mapping[str, Callable[..., Any]] | None = None,
        jinja_environment_kwargs: Mapping[str, Any] | None = None,
        render_template_as_native_obj: bool = False,
        dag_display_name: str | None = None,
        doc_md: str | None = None,
        tags: Collection[str] | None = None,
        owner_links: Mapping[str, str] | None = None,
        access_control: Mapping[str, Any] | None = None,
        disable_bundle_versioning: bool = False,
        rerun_with_latest_version: bool | None = None,
        schedule_interval: Any = NOTSET,
        timetable: Timetable | Calendar | None = None,
        concurrency: int | None = None,
        default_view: str | None = None,
        orientation: str | None = None,
        full_filepath: str | None = None,
        on_success_callback: Callbacks = None,
        on_failure_callback: Callbacks = None,
        sla_miss_callback: Any = None,
        deadline: Any = None,
        fail_stop: bool = False,
        fail_fast: bool = False,
        allowed_run_types: Any = None,
        **unknown: Never,
    ) -> None:
        validate_key(dag_id, what="DAG id")
        self.dag_id = dag_id
        if unknown:
            refuse_unknown(repr(self), unknown, parameters_of(DAG.__init__).by_keyword)
        settings = current_settings()
        self._collection = current_collection()
        self.fileloc, self.definition_line = self._collection.calling_line()
        self.auto_register = auto_register

        if schedule_interval is not NOTSET or timetable or concurrency or default_view or orientation or full_filepath:
            note_airflow_2_argument(self)
        if fail_stop:
            note_airflow_2_argument(self)
        schedules = [each for each in (schedule, schedule_interval, timetable or NOTSET) if each is not NOTSET]
        if len(schedules) > 1:
            raise InvalidArgument(f"{self!r} has more than one of schedule, schedule_interval and timetable. Keep one.")
        self._schedule = schedules[0] if schedules else NOTSET
        self._catchup = catchup

        self.default_args = copy_of_defaults(default_args)
        self.params: Any = ParamsDict(params)
        self.params.update(self.default_args.pop("params", None) or ())
        self._set_dates(start_date, end_date)

        self.max_active_runs = settings.max_active_runs_per_dag if max_active_runs is None else max_active_runs
        self.max_active_tasks = concurrency or (
            settings.max_active_tasks_per_dag if max_active_tasks is None else max_active_tasks
        )
        self.max_consecutive_failed_dag_runs = (
            max_consecutive_failed_dag_runs or settings.max_consecutive_failed_dag_runs
        )
        self.dagrun_timeout = dagrun_timeout
        self.max_silence = max_silence
        self.is_paused_upon_creation = is_paused_upon_creation
        self.disable_bundle_versioning = disable_bundle_versioning
        self.rerun_with_latest_version = rerun_with_latest_version

        if isinstance(template_searchpath, str | os.PathLike):
            template_searchpath = [template_searchpath]
        self.template_searchpath = None if template_searchpath is None else list(template_searchpath)
        self.template_undefined = template_undefined
        self.user_defined_macros = user_defined_macros
        self.user_defined_filters = user_defined_filters
        self.jinja_environment_kwargs = jinja_environment_kwargs
        self.render_template_as_native_obj = render_template_as_native_obj

        self.description = description
        self.dag_display_name = dag_display_name or dag_id
        self.doc_md = doc_md
        if isinstance(tags, str):
            raise InvalidArgument(f"`tags` of {self!r} must be a list. Write tags=[{tags!r}].")
        self.tags = _Tags(tags or ())
        self.owner_links = owner_links or {}
        self.access_control = access_control
        self.default_view, self.orientation = default_view or "grid", orientation or "LR"

        self.on_success_callback = on_success_callback
        self.on_failure_callback = on_failure_callback
        self.sla_miss_callback = sla_miss_callback
        self.deadline = deadline
        self.fail_stop = self.fail_fast = fail_stop or fail_fast
        self.allowed_run_types = allowed_run_types

        self.task_dict: dict[str, BaseOperator] = {}
        self.used_ids = UsedIds()
        self.edge_info: dict[str, dict[str, dict[str, Any]]] = {}
        self.task_group = TaskGroup(None, dag=self)

    def __repr__(self) -> str:
        return f"<DAG: {self.dag_id}>"

    def __enter__(self) -> Self:
        open_dags.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        open_dags.pop()
        if self.auto_register:
            current_collection().register(self)

    def __rshift__(self, tasks: LinkableT) -> LinkableT:
        """Airflow 1.10's `dag >> task`, which puts the task in the DAG."""
        for each in [tasks] if isinstance(tasks, DependencyMixin) else tasks:
            self.add_tasks(each.roots)
        return tasks

    @property
    def known_assets(self) -> Mapping[tuple[str, str], Asset]:
        """Those that were defined while its file was executed, by name and URI."""
        return self._collection.assets

    @property
    def is_subdag(self) -> bool:
        return self.parent_dag is not None

    @is_subdag.setter
    def is_subdag(self, is_subdag: bool) -> None:
        """It follows from `parent_dag`, but old files set both."""

    @property
    def direct_subdags(self) -> list[DAG]:
        held = (getattr(task, "subdag", None) for task in self.task_dict.values())
        return [each for each in held if each is not None and isinstance(each, DAG)]

    @property
    def subdags(self) -> list[DAG]:
        return [each for subdag in self.direct_subdags for each in (subdag, *subdag.subdags)]

    @property
    def concurrency(self) -> int:
        return self.max_active_tasks

    @concurrency.setter
    def concurrency(self, limit: int) -> None:
        self.max_active_tasks = limit

    @property
    def folder(self) -> str:
        return os.path.dirname(self.fileloc)

    @property
    def full_filepath(self) -> str:
        return self.fileloc

    @property
    def relative_fileloc(self) -> str:
        return self.fileloc.removeprefix(f"{current_settings().dags_folder}{os.sep}")

    filepath = relative_fileloc

    @property
    def safe_dag_id(self) -> str:
        return self.dag_id.replace(".", "__dot__")

    @property
    def owner(self) -> str:
        return ", ".join(sorted({task.owner for task in self.task_dict.values()}))

    @property
    def tasks(self) -> list[BaseOperator]:
        return list(self.task_dict.values())

    @property
    def task_ids(self) -> list[str]:
        return list(self.task_dict)

    @property
    def task_count(self) -> int:
        return len(self.task_dict)

    @property
    def roots(self) -> list[BaseOperator]:
        return [task for task in self.task_dict.values() if not task.upstream_task_ids]

    @property
    def leaves(self) -> list[BaseOperator]:
        return [task for task in self.task_dict.values() if not task.downstream_task_ids]

    @property
    def task_group_dict(self) -> dict[str, TaskGroup]:
        return {group_id: group for group_id, group in self.task_group.get_task_group_dict().items() if group_id}

    @cached_property
    def task(self) -> TaskDecorators:
        """`@dag.task`, which is `@task(dag=dag)`."""
        return TaskDecorators(dag=self)

    def add_task(self, task: BaseOperator) -> None:
        if task._dag is self:
            return
        if task._dag is not None:
            raise InvalidArgument(f"{task!r} is already in {task._dag!r}. Make another task for {self!r}.")
        self.used_ids.claim(task.task_id, self.dag_id)
        self.task_dict[task.task_id] = task
        task._dag = self
        if task.task_group is None:
            self.task_group.add(task)
        if (start := self._start_date) and (task.start_date is None or task.start_date < start):
            task.start_date = start
        if (end := self.end_date) and (task.end_date is None or task.end_date > end):
            task.end_date = end

    def add_tasks(self, tasks: Iterable[BaseOperator]) -> None:
        for task in tasks:
            self.add_task(task)

    def has_task(self, task_id: str) -> bool:
        return task_id in self.task_dict

    def has_task_group(self, task_group_id: str) -> bool:
        return task_group_id in self.task_group_dict

    def get_task(self, task_id: str) -> BaseOperator:
        with suppress(KeyError):
            return self.task_dict[task_id]
        raise TaskNotFound(f"The DAG {self.dag_id!r} has no task {task_id!r}.{did_you_mean(task_id, self.task_dict)}")

    def set_dependency(self, upstream_task_id: str, downstream_task_id: str) -> None:
        self.get_task(upstream_task_id).set_downstream(self.get_task(downstream_task_id))

    def get_edge_info(self, upstream_task_id: str, downstream_task_id: str) -> dict[str, Any]:
        return self.edge_info.get(upstream_task_id, {}).get(downstream_task_id, {})

    def set_edge_info(self, upstream_task_id: str, downstream_task_id: str, info: dict[str, Any]) -> None:
        self.edge_info.setdefault(upstream_task_id, {})[downstream_task_id] = info

    def topological_sort(self) -> tuple[BaseOperator, ...]:
        return tuple(in_topological_order(self))

    def partial_subset(
        self,
        task_ids_or_regex: str | re.Pattern[str] | Iterable[str] | None = None,
        include_downstream: bool = False,
        include_upstream: bool = True,
        include_direct_upstream: bool = False,
        *,
        task_ids: str | Iterable[str] | None = None,
    ) -> DAG:
        """A copy with only these tasks. A string is a pattern, but in Airflow 3 a part of an id."""
        from tradewind.authoring.subsets import chosen_ids, copy_with_only

        wanted = task_ids_or_regex if task_ids is None else task_ids
        if isinstance(wanted, str) and (task_ids is not None or self.dialect is Dialect.AIRFLOW_3):
            wanted = re.escape(wanted)
        if wanted is None:
            raise InvalidArgument("partial_subset() needs a list of task ids, or a pattern.")
        chosen = chosen_ids(
            self,
            wanted,
            downstream=include_downstream,
            upstream=include_upstream,
            direct_upstream=include_direct_upstream,
        )
        return copy_with_only(self, chosen)

    def get_tree_view(self) -> str:
        return "".join(f"{line}\n" for line in tree_lines(self))

    def tree_view(self) -> None:
        for line in tree_lines(self):
            print(line)

    def check_cycle(self) -> None:
        in_topological_order(self)

    def validate(self) -> None:
        """Raise for whatever would make the DAG an import error."""
        from tradewind.authoring.specs import describe

        describe(self)

    def test(
        self,
        execution_date: datetime | None = None,
        run_conf: dict[str, Any] | None = None,
        conn_file_path: str | os.PathLike[str] | None = None,
        variable_file_path: str | os.PathLike[str] | None = None,
        use_executor: bool = False,
        mark_success_pattern: re.Pattern[str] | str | None = None,
        *,
        logical_date: datetime | ArgNotSet | None = NOTSET,
        run_after: datetime | None = None,
    ) -> DagRun:
        """Run the DAG once, with its tasks in this process. Nothing is recorded in the installation."""
        if use_executor:
            raise InvalidArgument("dag.test() does not support `use_executor`. Run `tradewind dags test` instead.")
        date = execution_date or (utcnow() if isinstance(logical_date, ArgNotSet) else logical_date)
        connections, variables = (os.fspath(each) if each else None for each in (conn_file_path, variable_file_path))
        order = TestOrder(date, run_after, run_conf, connections, variables, mark_success_pattern)
        return self._in_process("test").test(self, order)

    def create_dagrun(
        self,
        state: str | None = None,
        execution_date: datetime | None = None,
        run_id: str | None = None,
        start_date: datetime | None = None,
        external_trigger: bool | None = False,
        conf: dict[str, Any] | None = None,
        run_type: str | None = None,
        session: object = None,
        data_interval: tuple[datetime, datetime] | None = None,
        *,
        logical_date: datetime | None = None,
    ) -> DagRun:
        """For a test, which runs the tasks itself with `ti.run()`. Nothing is recorded in the installation."""
        from tradewind.authoring.dag_run import DagRun

        named = next((each for each in RunType if (run_id or "").startswith(f"{each}__")), RunType.MANUAL)
        start, end = (as_stored(convert_to_utc(each)) for each in data_interval or (None, None))
        order = RunOrder(
            run_id,
            as_stored(convert_to_utc(logical_date or execution_date)),
            RunType(run_type or named),
            RunState(state) if state else None,
            Interval(start, end) if start and end else None,
            as_stored(convert_to_utc(start_date)),
            conf,
            bool(external_trigger),
        )
        return DagRun(self._in_process("create_dagrun").by_hand.make_run(self, order), self)

    def cli(self) -> None:
        """Lets `python FILE dags test` run the DAG."""
        self._in_process("cli").cli(self)

    def _in_process(self, method: str) -> InProcess:
        if is_in_worker() or current_collection().path is not None:
            raise InvalidArgument(
                f"{method}() of {self!r} is called while its file is loaded or a task runs. "
                "Put it under `if __name__ == '__main__':`."
            )
        return in_process()

    @property
    def is_from_dag_file(self) -> bool:
        """False for one that a test, a script or a plain import made."""
        return self._collection.path is not None

    def param(self, name: str, default: Any = NOTSET) -> DagParam:
        """Declare a param, and return a stand-in for its value that can be passed to a task."""
        if default is not NOTSET:
            self.params[name] = default
        return DagParam(name)

    def get_template_env(self, *, force_sandboxed: bool = False, native: bool | None = None) -> jinja2.Environment:
        """`force_sandboxed` is Airflow's name for "render to text". Both kinds are sandboxed here."""
        native = self.render_template_as_native_obj if native is None else native
        kind = NativeEnvironment if native and not force_sandboxed else SandboxedEnvironment
        loader = jinja2.FileSystemLoader([self.folder, *(self.template_searchpath or ())])
        usual = partial(
            kind, loader=loader, undefined=self.template_undefined, extensions=["jinja2.ext.do"], cache_size=0
        )
        environment = usual(**self.jinja_environment_kwargs or {})
        environment.globals.update(self.user_defined_macros or {})
        environment.filters.update(self.user_defined_filters or {})
        return environment


class _Tags(list[str]):
    """A list in Airflow 2 and a set in Airflow 3, and files add to it either way."""

    def add(self, tag: str) -> None:
        if tag not in self:
            self.append(tag)

    def update(self, tags: Iterable[str]) -> None:
        for tag in tags:
            self.add(tag)
