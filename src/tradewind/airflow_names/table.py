"""Every `airflow.*` name that we serve, and the object of ours behind it.

A target is written "module:attribute". With "()" after it, the name's value is what that function returns.
"""

from tradewind.model.states import Dialect


def _from(module: str, names: str = "", **renamed: str) -> dict[str, str]:
    """Targets in one of our modules: `names` that it has as they are, and Airflow's name to ours for the rest."""
    attributes = {name: name for name in names.split()} | renamed
    return {name: f"tradewind.{module}:{attribute}" for name, attribute in attributes.items()}


_DAG = _from("authoring.dag", "DAG")
_AT_DAG = _from("authoring.dag_decorator", "dag")
_AT_TASK = _from("authoring.task_decorator", "task")
_AT_TASK_GROUP = _from("authoring.task_group", "task_group")
_DECORATOR_BASES = _from("authoring.task_decorator", "DecoratedOperator Task TaskDecorator task_decorator_factory")
_BASE_OPERATOR = _from("authoring.base_operator", "BaseOperator")
_ANY_OPERATOR = _from("authoring.base_operator", Operator="BaseOperator")
_APPLY_DEFAULTS = _from("authoring.default_args", "apply_defaults")
_WIRING = _from("authoring.dependencies", "chain chain_linear cross_downstream")
_LABELS = _from("authoring.dependencies", "EdgeModifier Label")
_TASK_GROUP = _from("authoring.task_group", "TaskGroup")
_XCOM_ARG = _from("authoring.xcom_arg", "XComArg")
_RETURN_KEY = _from("model.runs", XCOM_RETURN_KEY="RETURN_VALUE_KEY")
_PARAMS = _from("authoring.params", "Param ParamsDict")
_ALL_PARAMS = _PARAMS | _from("authoring.params", "DagParam")
_CONTEXT = _from("authoring.context", "Context")
_CURRENT_CONTEXT = _from("authoring.context", "get_current_context")
_CONTEXT_VARIABLES = _from("authoring.context", "context_to_airflow_vars")
_PARSING_CONTEXT = _from("authoring.collection", "get_parsing_context")
_LITERAL = _from("authoring.templater", "literal")
_DAG_RUN = _from("authoring.dag_run", "DagRun")
_TASK_INSTANCE = _from("authoring.task_instance", "TaskInstance")
_TASK_INSTANCE_KEY = _from("authoring.task_instance", "TaskInstanceKey")
_STATES = _from("model.states", DagRunState="RunState", TaskInstanceState="TaskState")
_TRIGGER_RULE = _from("model.states", "TriggerRule")
_WEIGHT_RULE = _from("authoring.states", "WeightRule")
_NOT_SET = _from("authoring.arguments", "ArgNotSet NOTSET")
_CONF = _from("authoring.configuration", "conf")
_HOME = _from("authoring.configuration", AIRFLOW_HOME="home_folder()")
_KEYWORDS = _from("authoring.signatures", "determine_kwargs make_kwargs_callable")
_IMPORT_STRING = _from("authoring.utilities", "import_string")
_EMPTY = _from("operators.empty", "EmptyOperator")
_DUMMY = _from("operators.empty", "DummyOperator")
_BASH = _from("operators.bash", "BashOperator")
_PYTHON = _from("operators.python", "PythonOperator")
_SUBPROCESS = _from("operators.subprocess_hook", "SubprocessHook SubprocessResult")
_INTERVAL_TIMETABLES = _from("authoring.timetables", "CronDataIntervalTimetable DeltaDataIntervalTimetable")
_TRIGGER_TIMETABLES = _from(
    "authoring.timetables", "CronTriggerTimetable DeltaTriggerTimetable MultipleCronTriggerTimetable"
)
_SIMPLE_TIMETABLES = _from("authoring.timetables", "ContinuousTimetable NullTimetable OnceTimetable")
_EVENTS_TIMETABLE = _from("authoring.timetables", "EventsTimetable")
_TIMEZONE = _from(
    "authoring.timezone",
    """coerce_datetime convert_to_utc datetime from_timestamp is_localized is_naive make_aware make_naive parse
    parse_timezone utc utc_epoch utcnow""",
)
_MACROS = _from(
    "authoring.macros",
    "datetime datetime_diff_for_humans dateutil ds_add ds_format ds_format_locale json random time timedelta uuid",
)
_EXCEPTIONS = _from(
    "authoring.exceptions",
    """AirflowBadRequest AirflowConfigException AirflowDagCycleException AirflowDagDuplicatedIdException
    AirflowException AirflowFailException AirflowNotFoundException AirflowOptionalProviderFeatureException
    AirflowProviderDeprecationWarning AirflowSensorTimeout AirflowSkipException AirflowTaskTerminated
    AirflowTaskTimeout AirflowTimetableInvalid DagNotFound DagRunAlreadyExists DagRunNotFound DuplicateTaskIdFound
    ParamValidationError RemovedInAirflow3Warning RemovedInAirflow4Warning TaskAlreadyInTaskGroup
    TaskInstanceNotFound TaskNotFound XComNotFound""",
)
_VERSION = _from("airflow_names.version", __version__="version")

NAMES: dict[str, dict[str, str]] = {
    "airflow": _DAG | _XCOM_ARG | _VERSION | _from("authoring.exceptions", "AirflowException"),
    "airflow.configuration": (
        _CONF
        | _HOME
        | _from("authoring.exceptions", "AirflowConfigException")
        | _from(
            "authoring.configuration",
            **{name: f"conf.{name}" for name in ("get", "getboolean", "getfloat", "getint", "has_option")},
        )
    ),
    "airflow.decorators": _AT_DAG | _AT_TASK | _AT_TASK_GROUP,
    "airflow.decorators.base": _DECORATOR_BASES,
    "airflow.decorators.python": _from("operators.python", "python_task"),
    "airflow.exceptions": _EXCEPTIONS,
    "airflow.hooks.subprocess": _SUBPROCESS,
    "airflow.macros": _MACROS,
    "airflow.models": _DAG | _BASE_OPERATOR | _ANY_OPERATOR | _DAG_RUN | _TASK_INSTANCE | _PARAMS | _RETURN_KEY,
    "airflow.models.baseoperator": _BASE_OPERATOR | _WIRING,
    "airflow.models.dag": _DAG | _AT_DAG,
    "airflow.models.dagrun": _DAG_RUN,
    "airflow.models.operator": _ANY_OPERATOR,
    "airflow.models.param": _ALL_PARAMS,
    "airflow.models.taskinstance": _TASK_INSTANCE | _TASK_INSTANCE_KEY | _CONTEXT,
    "airflow.models.taskinstancekey": _TASK_INSTANCE_KEY,
    "airflow.models.taskmixin": _from("authoring.dependencies", "DependencyMixin", TaskMixin="DependencyMixin"),
    "airflow.models.xcom": _RETURN_KEY,
    "airflow.models.xcom_arg": _XCOM_ARG | _from("authoring.xcom_arg", PlainXComArg="XComArg"),
    "airflow.operators": _BASE_OPERATOR | _BASH | _DUMMY | _PYTHON,
    "airflow.operators.bash": _BASH,
    "airflow.operators.bash_operator": _BASH,
    "airflow.operators.dummy": _DUMMY | _EMPTY,
    "airflow.operators.dummy_operator": _DUMMY | _EMPTY,
    "airflow.operators.empty": _EMPTY,
    "airflow.operators.python": _PYTHON | _CURRENT_CONTEXT | _AT_TASK,
    "airflow.operators.python_operator": _PYTHON,
    "airflow.providers.standard.decorators.bash": _from("operators.bash", "bash_task"),
    "airflow.providers.standard.decorators.python": _from("operators.python", "python_task"),
    "airflow.providers.standard.hooks.subprocess": _SUBPROCESS,
    "airflow.providers.standard.operators.bash": _BASH,
    "airflow.providers.standard.operators.empty": _EMPTY,
    "airflow.providers.standard.operators.python": _PYTHON | _CURRENT_CONTEXT,
    "airflow.sdk": {
        **_DAG,
        **_AT_DAG,
        **_AT_TASK,
        **_AT_TASK_GROUP,
        **_BASE_OPERATOR,
        **_WIRING,
        **_LABELS,
        **_TASK_GROUP,
        **_XCOM_ARG,
        **_PARAMS,
        **_CONTEXT,
        **_CURRENT_CONTEXT,
        **_PARSING_CONTEXT,
        **_LITERAL,
        **_TASK_INSTANCE,
        **_STATES,
        **_TRIGGER_RULE,
        **_WEIGHT_RULE,
        **_CONF,
        **_INTERVAL_TIMETABLES,
        **_TRIGGER_TIMETABLES,
        **_EVENTS_TIMETABLE,
    },
    "airflow.sdk.bases.decorator": _DECORATOR_BASES | _KEYWORDS,
    "airflow.sdk.bases.operator": _BASE_OPERATOR | _WIRING,
    "airflow.sdk.configuration": _CONF,
    "airflow.sdk.definitions.context": _CONTEXT | _CURRENT_CONTEXT | _PARSING_CONTEXT,
    "airflow.sdk.definitions.dag": _DAG | _AT_DAG,
    "airflow.sdk.definitions.decorators": _AT_DAG | _AT_TASK | _AT_TASK_GROUP,
    "airflow.sdk.definitions.edges": _LABELS,
    "airflow.sdk.definitions.param": _ALL_PARAMS,
    "airflow.sdk.definitions.taskgroup": _TASK_GROUP,
    "airflow.sdk.definitions.template": _LITERAL,
    "airflow.sdk.definitions.timetables.events": _EVENTS_TIMETABLE,
    "airflow.sdk.definitions.timetables.interval": _INTERVAL_TIMETABLES,
    "airflow.sdk.definitions.timetables.simple": _SIMPLE_TIMETABLES,
    "airflow.sdk.definitions.timetables.trigger": _TRIGGER_TIMETABLES,
    "airflow.sdk.definitions.xcom_arg": _XCOM_ARG | _from("authoring.xcom_arg", PlainXComArg="XComArg"),
    "airflow.sdk.exceptions": _EXCEPTIONS,
    "airflow.sdk.execution_time.context": _CONTEXT_VARIABLES,
    "airflow.sdk.execution_time.macros": _MACROS,
    "airflow.sdk.execution_time.task_runner": _from("authoring.task_instance", RuntimeTaskInstance="TaskInstance"),
    "airflow.sdk.macros": _MACROS,
    "airflow.sdk.timezone": _TIMEZONE,
    "airflow.sdk.types": (
        _ANY_OPERATOR
        | _from("authoring.dag_run", DagRunProtocol="DagRun")
        | _from("authoring.task_instance", RuntimeTaskInstanceProtocol="TaskInstance")
    ),
    "airflow.settings": (
        _CONF
        | _HOME
        | _from("authoring.configuration", DAGS_FOLDER="dags_folder()", PLUGINS_FOLDER="plugins_folder()")
        | _from("authoring.timezone", TIMEZONE="default_timezone()")
    ),
    "airflow.task.trigger_rule": _TRIGGER_RULE,
    "airflow.task.weight_rule": _WEIGHT_RULE,
    "airflow.templates": _from("authoring.jinja_environment", "NativeEnvironment SandboxedEnvironment"),
    "airflow.timetables.base": _from("authoring.timetables", "DagRunInfo DataInterval TimeRestriction Timetable"),
    "airflow.timetables.events": _EVENTS_TIMETABLE,
    "airflow.timetables.interval": _INTERVAL_TIMETABLES,
    "airflow.timetables.simple": _SIMPLE_TIMETABLES,
    "airflow.timetables.trigger": _TRIGGER_TIMETABLES,
    "airflow.typing_compat": {
        name: f"typing:{name}" for name in ("Literal", "ParamSpec", "Protocol", "Self", "TypedDict")
    },
    "airflow.utils": _APPLY_DEFAULTS,
    "airflow.utils.context": _CONTEXT | _from("authoring.context", "context_merge"),
    "airflow.utils.dag_cycle_tester": _from("authoring.dag", check_cycle="DAG.check_cycle"),
    "airflow.utils.dag_parsing_context": _PARSING_CONTEXT,
    "airflow.utils.dates": _from("authoring.timezone", "days_ago"),
    "airflow.utils.decorators": _APPLY_DEFAULTS,
    "airflow.utils.edgemodifier": _LABELS,
    "airflow.utils.file": {"TemporaryDirectory": "tempfile:TemporaryDirectory"},
    "airflow.utils.helpers": (
        _from("authoring.dependencies", "chain cross_downstream")
        | _from("authoring.arguments", "validate_key")
        | _from("authoring.utilities", "as_flattened_list at_most_one chunks exactly_one is_container merge_dicts")
    ),
    "airflow.utils.log.logging_mixin": _from("authoring.logging_mixin", "LoggingMixin"),
    "airflow.utils.module_loading": _IMPORT_STRING,
    "airflow.utils.operator_helpers": _CONTEXT_VARIABLES | _KEYWORDS,
    "airflow.utils.state": _STATES | _from("authoring.states", "State"),
    "airflow.utils.task_group": _TASK_GROUP,
    "airflow.utils.template": _LITERAL,
    "airflow.utils.timezone": _TIMEZONE,
    "airflow.utils.trigger_rule": _TRIGGER_RULE,
    "airflow.utils.types": _NOT_SET | _from("authoring.states", "DagRunType"),
    "airflow.utils.weight_rule": _WEIGHT_RULE,
    "airflow.utils.xcom": _RETURN_KEY,
    "airflow.version": _from("airflow_names.version", "version"),
}

# Those of NAMES, and the packages that hold them.
MODULES = frozenset(name.rsplit(".", depth)[0] for name in NAMES for depth in range(name.count(".") + 1))

# What Airflow 3.3 cannot import. It still serves many other old paths, so those show nothing.
_MODULES_GONE_FROM_3 = frozenset(
    {
        "airflow.decorators.python",
        "airflow.operators.bash_operator",
        "airflow.operators.dummy",
        "airflow.operators.dummy_operator",
        "airflow.operators.python_operator",
        "airflow.templates",
        "airflow.utils.dag_parsing_context",
        "airflow.utils.module_loading",
        "airflow.utils.template",
    }
)
_NAMES_GONE_FROM_3 = {
    "airflow.configuration": {"get", "getboolean", "getfloat", "getint", "has_option"},
    "airflow.exceptions": {"RemovedInAirflow3Warning"},
    "airflow.models": {"Operator", "ParamsDict", "XCOM_RETURN_KEY"},
    "airflow.models.operator": {"Operator"},
    "airflow.models.param": {"DagParam"},
    "airflow.models.taskinstance": {"Context"},
    "airflow.models.taskmixin": {"TaskMixin"},
    "airflow.models.xcom_arg": {"PlainXComArg"},
    "airflow.operators": {"BaseOperator", "BashOperator", "DummyOperator", "PythonOperator"},
    "airflow.operators.python": {"task"},
    "airflow.typing_compat": {"Protocol", "TypedDict"},
    "airflow.utils": {"apply_defaults"},
    "airflow.utils.dates": {"days_ago"},
    "airflow.utils.decorators": {"apply_defaults"},
    "airflow.utils.edgemodifier": {"EdgeModifier"},
    "airflow.utils.file": {"TemporaryDirectory"},
    "airflow.utils.helpers": {"chain", "cross_downstream"},
    "airflow.utils.operator_helpers": {"context_to_airflow_vars"},
    "airflow.utils.timezone": {"is_localized", "is_naive", "make_aware", "parse_timezone", "utc_epoch"},
}


def dialect_of_module(module: str) -> Dialect | None:
    """The only dialect whose Airflow has this module."""
    if module == "airflow.sdk" or module.startswith("airflow.sdk."):
        return Dialect.AIRFLOW_3
    return Dialect.AIRFLOW_2 if module in _MODULES_GONE_FROM_3 else None


def is_gone_from_airflow_3(module: str, name: str) -> bool:
    return name in _NAMES_GONE_FROM_3.get(module, ())
