"""The base of every task.

Each task executes its whole DAG file again, so this constructor runs once per task for every task that runs.
It must stay within a few microseconds; checks that can wait are made in `specs`.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Never, NoReturn, Self

from tradewind.authoring.arguments import as_duration, as_list, refuse_unknown, utc_date, validate_key
from tradewind.authoring.asset_events import finished
from tradewind.authoring.collection import enclosing_group, note_airflow_2_argument, open_dags, open_scopes
from tradewind.authoring.configuration import conf
from tradewind.authoring.context import Context
from tradewind.authoring.default_args import takes_defaults, with_defaults
from tradewind.authoring.dependencies import DependencyMixin, add_edge
from tradewind.authoring.exceptions import (
    AirflowException,
    InvalidArgument,
    TaskDeferralError,
    TaskDeferralTimeout,
    TaskDeferred,
)
from tradewind.authoring.params import ParamsDict
from tradewind.authoring.priorities import PriorityWeightStrategy
from tradewind.authoring.setup_teardown import Scope, close_scope, open_scope
from tradewind.authoring.signatures import parameters_of
from tradewind.authoring.templater import Templater
from tradewind.authoring.xcom_arg import Output, producers_in
from tradewind.config.settings import current_settings
from tradewind.model.dag_spec import DEFAULT_POOL
from tradewind.model.errors import did_you_mean
from tradewind.model.runs import RETURN_VALUE_KEY
from tradewind.model.states import TriggerRule

if TYPE_CHECKING:
    from tradewind.authoring.dag import DAG
    from tradewind.authoring.expansions import Expansion
    from tradewind.authoring.mapped_operator import OperatorPartial
    from tradewind.authoring.options import Callbacks
    from tradewind.authoring.task_group import TaskGroup
    from tradewind.authoring.task_instance import TaskInstance
    from tradewind.authoring.triggers import BaseTrigger, StartTriggerArgs

UNSUPPORTED_TASK_ARGUMENTS = ("run_as_user", "executor")
_TRIGGER_RULES: dict[str, TriggerRule] = {rule.value: rule for rule in TriggerRule}
_OLD_TRIGGER_RULES = {"dummy": TriggerRule.DUMMY, "none_failed_or_skipped": TriggerRule.NONE_FAILED_OR_SKIPPED}
# Airflow 1.10 needed these to pass the context and to push the result, which now always happens.
OLD_SWITCHES = frozenset({"provide_context", "xcom_push"})
# For an argument whose default is a setting, and for which None has a meaning of its own.
_FROM_SETTINGS: Any = object()
# What `resume_execution` is given in place of a method, and as the error, when a deferral ends badly.
TRIGGER_FAIL_REPR = "__fail__"
TRIGGER_TIMEOUT = "Trigger timeout"


class BaseOperator(Templater, DependencyMixin):
    """One task. A subclass overrides `execute`, and lists in `template_fields` the attributes to render first."""

    template_fields_renderers: ClassVar[dict[str, str]] = {}
    shallow_copy_attrs: Sequence[str] = ()
    operator_extra_links: Collection[Any] = ()
    custom_operator_name: str | None = None
    ui_color = "#fff"
    ui_fgcolor = "#000"
    inherits_from_empty_operator = False
    _log_config_logger_name = "airflow.task.operators"

    # Few tasks set these. The others read them from here, which makes each cheaper to construct.
    doc: str | None = None
    doc_json: str | None = None
    doc_yaml: str | None = None
    doc_rst: str | None = None
    resources: Mapping[str, Any] | None = None
    allow_nested_operators = True
    on_execute_callback: Any = None
    on_failure_callback: Any = None
    on_success_callback: Any = None
    on_retry_callback: Any = None
    on_skipped_callback: Any = None
    sla: timedelta | None = None
    retry_policy: Any = None
    run_as_user: str | None = None
    executor: str | None = None
    map_index_template: str | None = None
    wait_for_past_depends_before_skipping = False
    is_setup = False
    is_teardown = False
    on_failure_fail_dagrun = False
    is_mapped = False
    # Another task, or a group, has one map index for each item of this one's result.
    is_mapped_over = False
    _expansion: Expansion | None = None
    start_from_trigger = False
    start_trigger_args: StartTriggerArgs | None = None
    _pre_execute_hook: Callable[[Context], object] | None = None
    _post_execute_hook: Callable[[Context, Any], object] | None = None
    _params: Mapping[str, Any] | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not takes_defaults(cls.__init__):
            cls.__init__ = with_defaults(cls.__init__)  # type: ignore[method-assign]

    @with_defaults
    def __init__(
        self,
        *,
        task_id: str,
        dag: DAG | None = None,
        task_group: TaskGroup | None = None,
        default_args: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        owner: str | None = None,
        retries: int | None = _FROM_SETTINGS,
        retry_delay: timedelta | float | None = None,
        retry_exponential_backoff: float = 0,
        max_retry_delay: timedelta | float | None = None,
        execution_timeout: timedelta | None = _FROM_SETTINGS,
        trigger_rule: str = TriggerRule.ALL_SUCCESS,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        depends_on_past: bool = False,
        ignore_first_depends_on_past: bool | None = None,
        wait_for_downstream: bool = False,
        pool: str | None = None,
        pool_slots: int = 1,
        priority_weight: int = 1,
        weight_rule: str | PriorityWeightStrategy | None = None,
        max_active_tis_per_dag: int | None = None,
        max_active_tis_per_dagrun: int | None = None,
        task_concurrency: int | None = None,
        do_xcom_push: bool = True,
        multiple_outputs: bool = False,
        render_template_as_native_obj: bool | None = None,
        pre_execute: Callable[[Context], object] | None = None,
        post_execute: Callable[[Context, Any], object] | None = None,
        email: str | Iterable[str] | None = None,
        email_on_retry: bool = _FROM_SETTINGS,
        email_on_failure: bool = _FROM_SETTINGS,
        queue: str | None = None,
        resources: Mapping[str, Any] | None = None,
        executor_config: Mapping[str, Any] | None = None,
        allow_nested_operators: bool = True,
        logger_name: str | None = None,
        task_display_name: str | None = None,
        doc: str | None = None,
        doc_md: str | None = None,
        doc_json: str | None = None,
        doc_yaml: str | None = None,
        doc_rst: str | None = None,
        on_execute_callback: Callbacks = None,
        on_failure_callback: Callbacks = None,
        on_success_callback: Callbacks = None,
        on_retry_callback: Callbacks = None,
        on_skipped_callback: Callbacks = None,
        sla: timedelta | None = None,
        inlets: Any = None,
        outlets: Any = None,
        retry_policy: Any = None,
        run_as_user: str | None = None,
        executor: str | None = None,
        map_index_template: str | None = None,
        wait_for_past_depends_before_skipping: bool = False,
        _unmapped_from: BaseOperator | None = None,
        **kwargs: Never,
    ) -> None:
        settings = current_settings()
        dag = dag or (open_dags[-1] if open_dags else None)
        group = task_group or enclosing_group(dag)
        self.task_id: str = group.child_id(task_id) if group and not _unmapped_from else task_id
        validate_key(self.task_id, what="task id")
        self._dag = None
        self.task_group: TaskGroup | None = None
        self.upstream_task_ids: set[str] = set()
        self.downstream_task_ids: set[str] = set()
        self._scanned_fields: dict[str, object] = {}
        if kwargs:
            self._check_other_arguments(kwargs, dag)
        if isinstance(self.template_fields, str):
            self.template_fields = (self.template_fields,)

        self._default_args = default_args or {}
        self._own_params = params
        self.owner = settings.default_owner if owner is None else owner

        self.retries = settings.default_task_retries if retries is _FROM_SETTINGS else _retry_count(retries)
        self.retry_delay = as_duration(
            settings.default_task_retry_delay if retry_delay is None else retry_delay, "retry_delay"
        )
        self.retry_exponential_backoff = retry_exponential_backoff
        self.max_retry_delay = None if max_retry_delay is None else as_duration(max_retry_delay, "max_retry_delay")
        if execution_timeout is _FROM_SETTINGS:
            seconds = settings.default_task_execution_timeout
            execution_timeout = timedelta(seconds=seconds) if seconds else None
        elif not (execution_timeout is None or isinstance(execution_timeout, timedelta)):
            raise InvalidArgument(f"`execution_timeout` must be a timedelta, not {execution_timeout!r}.")
        self.execution_timeout = execution_timeout

        self.trigger_rule = trigger_rule_named(trigger_rule, dag)
        self.start_date: datetime | None = start_date and utc_date(start_date, "start_date")
        self.end_date: datetime | None = end_date and utc_date(end_date, "end_date")
        self.depends_on_past = depends_on_past or wait_for_downstream
        # None leaves it to the dialect.
        self.ignore_first_depends_on_past = ignore_first_depends_on_past
        self.wait_for_downstream = wait_for_downstream

        self.pool = pool or DEFAULT_POOL
        self.pool_slots = pool_slots
        self.priority_weight = 1 if priority_weight is None else priority_weight
        self.weight_rule = weight_rule or settings.default_task_weight_rule
        self.max_active_tis_per_dag = max_active_tis_per_dag
        self.max_active_tis_per_dagrun = max_active_tis_per_dagrun
        if task_concurrency is not None:
            self.max_active_tis_per_dag = max_active_tis_per_dag or task_concurrency
            self._note_old_argument("task_concurrency", dag)

        self.do_xcom_push = do_xcom_push
        self.multiple_outputs = multiple_outputs
        self.email = email
        self.email_on_retry = settings.default_email_on_retry if email_on_retry is _FROM_SETTINGS else email_on_retry
        self.email_on_failure = (
            settings.default_email_on_failure if email_on_failure is _FROM_SETTINGS else email_on_failure
        )
        self.queue = queue or settings.default_queue
        self.task_display_name = task_display_name or self.task_id
        self.doc_md = doc_md
        self.executor_config = executor_config or {}
        self.inlets = as_list(inlets) if inlets else []
        self.outlets = as_list(outlets) if outlets else []

        if render_template_as_native_obj is not None:
            self.render_template_as_native_obj = render_template_as_native_obj
        if pre_execute or post_execute:
            self._pre_execute_hook, self._post_execute_hook = pre_execute, post_execute
        if doc or doc_json or doc_yaml or doc_rst:
            self.doc, self.doc_json, self.doc_yaml, self.doc_rst = doc, doc_json, doc_yaml, doc_rst
        if resources or logger_name is not None or not allow_nested_operators:
            self.resources = resources
            self._logger_name = logger_name
            self.allow_nested_operators = allow_nested_operators
        if (
            on_execute_callback
            or on_failure_callback
            or on_success_callback
            or on_retry_callback
            or on_skipped_callback
        ):
            self.on_execute_callback = on_execute_callback
            self.on_failure_callback = on_failure_callback
            self.on_success_callback = on_success_callback
            self.on_retry_callback = on_retry_callback
            self.on_skipped_callback = on_skipped_callback
        if (
            sla
            or retry_policy
            or run_as_user
            or executor
            or map_index_template
            or wait_for_past_depends_before_skipping
        ):
            self.sla = sla
            self.retry_policy = retry_policy
            self.run_as_user = run_as_user
            self.executor = executor
            self.map_index_template = map_index_template
            self.wait_for_past_depends_before_skipping = wait_for_past_depends_before_skipping

        if _unmapped_from is not None:
            self._stand_in_for(_unmapped_from)
            return
        if group is not None:
            group.add(self)
        if dag is not None:
            dag.add_task(self)
        if open_scopes:
            open_scopes[-1].add_task(self)

    def _stand_in_for(self, mapped: BaseOperator) -> None:
        """Be one index of a mapped task: in its place in the DAG, but not a task of the DAG."""
        self.task_id, self.task_display_name = mapped.task_id, mapped.task_display_name
        self._dag, self.task_group, self._expansion = mapped._dag, mapped.task_group, mapped._expansion
        self.upstream_task_ids, self.downstream_task_ids = mapped.upstream_task_ids, mapped.downstream_task_ids
        self.start_date, self.end_date = mapped.start_date, mapped.end_date

    @classmethod
    def partial(cls, *, task_id: str, **kwargs: Any) -> OperatorPartial:
        """The arguments that every map index shares. `.expand()` on the result makes the task."""
        from tradewind.authoring.mapped_operator import OperatorPartial

        dag = kwargs.get("dag") or (open_dags[-1] if open_dags else None)
        group = kwargs.get("task_group") or enclosing_group(dag)
        return OperatorPartial(cls, kwargs | {"task_id": task_id, "dag": dag, "task_group": group})

    @property
    def expansion(self) -> Expansion | None:
        """What it is mapped over, by itself or by a group that it is in."""
        return self._expansion or (self.task_group.expansion if self.task_group else None)

    def as_setup(self) -> Self:
        self.is_setup = True
        return self

    def as_teardown(
        self,
        *,
        setups: DependencyMixin | Iterable[DependencyMixin] | None = None,
        on_failure_fail_dagrun: bool | None = None,
    ) -> Self:
        """It then runs once the tasks before it have ended, however they did, provided that a setup succeeded."""
        self.is_teardown, self.trigger_rule = True, TriggerRule.ALL_DONE_SETUP_SUCCESS
        if on_failure_fail_dagrun is not None:
            self.on_failure_fail_dagrun = on_failure_fail_dagrun
        for each in [setups] if isinstance(setups, DependencyMixin) else setups or ():
            for setup in each.roots:
                add_edge(setup.as_setup(), self)
        return self

    def __enter__(self) -> Scope:
        return open_scope([self])

    def __exit__(self, *exception: object) -> None:
        close_scope()

    def add_inlets(self, inlets: Iterable[object]) -> None:
        self.inlets.extend(inlets)

    def add_outlets(self, outlets: Iterable[object]) -> None:
        self.outlets.extend(outlets)

    def _check_other_arguments(self, others: Mapping[str, Any], dag: DAG | None) -> None:
        unknown = others.keys() - OLD_SWITCHES
        if unknown and not conf.getboolean("operators", "allow_illegal_arguments", fallback=False):
            constructors = (vars(base)["__init__"] for base in type(self).__mro__ if "__init__" in vars(base))
            known = (name for init in constructors for name in parameters_of(init).by_keyword)
            refuse_unknown(repr(self), unknown, known)
        note_airflow_2_argument(dag)

    def _note_old_argument(self, name: str, dag: DAG | None) -> None:
        # Airflow 3 rejects it in a call, but ignores it in default_args.
        if name not in self._default_args:
            note_airflow_2_argument(dag)

    def __repr__(self) -> str:
        return f"<Task({self.task_type}): {getattr(self, 'task_id', '?')}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        for name, value in vars(self).items():
            vars(twin)[name] = copy.copy(value) if name in self.shallow_copy_attrs else copy.deepcopy(value, memo)
        return twin

    def execute(self, context: Context) -> Any:
        """Do the work. What it returns becomes the task's XCom."""
        raise NotImplementedError(f"{self.task_type} has no work to do. Give it an execute(self, context) method.")

    def pre_execute(self, context: Context) -> None:
        if self._pre_execute_hook is not None:
            finished(self._pre_execute_hook(context), context)

    def post_execute(self, context: Context, result: Any = None) -> None:
        if self._post_execute_hook is not None:
            finished(self._post_execute_hook(context, result), context)

    def on_kill(self) -> None:
        """Override to stop what `execute` started elsewhere. Called on a timeout, or when the task is stopped."""

    def defer(
        self,
        *,
        trigger: BaseTrigger,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> NoReturn:
        """Give up the process. When the trigger fires, a new one calls the method with the context and `event`."""
        raise TaskDeferred(trigger=trigger, method_name=method_name, kwargs=kwargs, timeout=timeout)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        arguments = next_kwargs or {}
        if next_method != TRIGGER_FAIL_REPR:
            return getattr(self, next_method)(context, **arguments)
        if lines := arguments.get("traceback"):
            self.log.error("The trigger failed.\n%s", "\n".join(lines))
        error = arguments.get("error", "Trigger failure")
        raise TaskDeferralTimeout(error) if error == TRIGGER_TIMEOUT else TaskDeferralError(error)

    def prepare_for_execution(self) -> Self:
        """A copy to render and run, so that the DAG keeps the templates."""
        return copy.copy(self)

    @staticmethod
    def xcom_push(context: Mapping[str, Any], key: str, value: Any) -> None:
        context["ti"].xcom_push(key=key, value=value)

    @staticmethod
    def xcom_pull(
        context: Mapping[str, Any],
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str = RETURN_VALUE_KEY,
        include_prior_dates: bool = False,
    ) -> Any:
        return context["ti"].xcom_pull(task_ids, dag_id, key, include_prior_dates)

    @property
    def output(self) -> Output:
        return Output(self)

    def set_xcomargs_dependencies(self) -> None:
        """Wire in the tasks whose outputs the template fields hold. A field is looked at again only if replaced."""
        scanned = self._scanned_fields
        for name in self.template_fields:
            value = getattr(self, name, None)
            if value is None or type(value) is str or (type(value) in (tuple, dict) and not value):
                continue
            if scanned.get(name) is not value:
                scanned[name] = value
                for producer in producers_in(value):
                    add_edge(producer, self)

    @property
    def params(self) -> Any:
        """The DAG's params, overlaid with the task's own."""
        if self._params is None:
            self._params = merged = ParamsDict(self._dag.params if self._dag else None)
            for overlay in (self._own_params, self._default_args.get("params")):
                if overlay and not isinstance(overlay, Mapping):
                    raise InvalidArgument(f"`params` of {self!r} must be a dict, not a {type(overlay).__name__}.")
                merged.update(overlay or ())
        return self._params

    @params.setter
    def params(self, params: Mapping[str, Any] | None) -> None:
        self._params = params

    @property
    def dag(self) -> DAG:
        if self._dag is None:
            raise AirflowException(f"{self!r} is not in a DAG. Make it inside `with DAG(...)`, or pass dag=.")
        return self._dag

    @dag.setter
    def dag(self, dag: DAG | None) -> None:
        if dag is not None:
            dag.add_task(self)

    def has_dag(self) -> bool:
        return self._dag is not None

    def get_dag(self) -> DAG | None:
        return self._dag

    @property
    def dag_id(self) -> str:
        return self._dag.dag_id if self._dag else f"adhoc_{self.owner}"

    @property
    def node_id(self) -> str:
        return self.task_id

    @property
    def label(self) -> str:
        """Its name without its group's prefix."""
        return self.task_display_name.removeprefix(self.task_group.child_id("") if self.task_group else "")

    @property
    def task_type(self) -> str:
        return self.operator_class.__name__

    @property
    def operator_name(self) -> str:
        return self.custom_operator_name or self.task_type

    @property
    def operator_class(self) -> type[BaseOperator]:
        return type(self)

    @property
    def priority_weight_total(self) -> int:
        """With the weights of the tasks after or before it, as its `weight_rule` says."""
        counts_others = self.weight_rule in ("downstream", "upstream") and self.has_dag()
        others = self.get_flat_relatives(upstream=self.weight_rule == "upstream") if counts_others else []
        return self.priority_weight + sum(each.priority_weight for each in others)

    def get_task_instances(
        self, start_date: datetime | None = None, end_date: datetime | None = None, session: object = None
    ) -> list[TaskInstance]:
        runs = self.dag.get_dagruns_between(start_date, end_date)
        return [ti for run in runs for ti in run.instances_of((self.task_id,))]

    @property
    def roots(self) -> list[BaseOperator]:
        return [self]

    @property
    def leaves(self) -> list[BaseOperator]:
        return [self]

    @property
    def upstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=True)

    @property
    def downstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=False)

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        return self.upstream_task_ids if upstream else self.downstream_task_ids

    def get_direct_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.task_dict[task_id] for task_id in sorted(self.get_direct_relative_ids(upstream))]

    def get_flat_relative_ids(self, upstream: bool = False) -> set[str]:
        """All its descendants, or all its ancestors."""
        found: set[str] = set()
        pending = list(self.get_direct_relative_ids(upstream))
        for task_id in pending:
            if task_id not in found:
                found.add(task_id)
                pending.extend(self.dag.task_dict[task_id].get_direct_relative_ids(upstream))
        return found

    def get_flat_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.task_dict[task_id] for task_id in sorted(self.get_flat_relative_ids(upstream))]


def trigger_rule_named(name: str, dag: DAG | None) -> TriggerRule:
    if isinstance(name, str):
        if name in _TRIGGER_RULES:
            return _TRIGGER_RULES[name]
        if name in _OLD_TRIGGER_RULES:
            note_airflow_2_argument(dag)
            return _OLD_TRIGGER_RULES[name]
    hint = did_you_mean(str(name), _TRIGGER_RULES) or f" Use one of {', '.join(_TRIGGER_RULES)}."
    raise InvalidArgument(f"There is no trigger rule {name!r}.{hint}")


def _retry_count(retries: Any) -> int:
    try:
        return int(retries or 0)
    except (TypeError, ValueError):
        raise InvalidArgument(f"`retries` must be a whole number, not {retries!r}.") from None
