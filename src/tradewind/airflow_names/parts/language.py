"""The names of the DAG language."""

from tradewind.airflow_names.parts import targets_in

_DAG = targets_in("authoring.dag", "DAG")
_AT_DAG = targets_in("authoring.dag_decorator", "dag")
_AT_TASK = targets_in("authoring.task_decorator", "task")
_AT_TASK_GROUP = targets_in("authoring.task_group", "task_group")
_DECORATOR_BASES = targets_in("authoring.task_decorator", "DecoratedOperator Task TaskDecorator task_decorator_factory")
_BASE_OPERATOR = targets_in("authoring.base_operator", "BaseOperator")
_ANY_OPERATOR = targets_in("authoring.base_operator", Operator="BaseOperator")
_APPLY_DEFAULTS = targets_in("authoring.default_args", "apply_defaults")
_WIRING = targets_in("authoring.dependencies", "chain chain_linear cross_downstream")
_LABELS = targets_in("authoring.dependencies", "EdgeModifier Label")
_TASK_GROUP = targets_in("authoring.task_group", "TaskGroup")
_TASK_GROUPS = _TASK_GROUP | targets_in("authoring.task_group", "MappedTaskGroup")
_XCOM_ARG = targets_in("authoring.xcom_arg", "XComArg")
_RETURN_KEY = targets_in("model.runs", XCOM_RETURN_KEY="RETURN_VALUE_KEY")
_PARAMS = targets_in("authoring.params", "Param ParamsDict")
_ALL_PARAMS = _PARAMS | targets_in("authoring.params", "DagParam")
_CONTEXT = targets_in("authoring.context", "Context")
_CURRENT_CONTEXT = targets_in("authoring.context", "get_current_context")
_CONTEXT_VARIABLES = targets_in("authoring.context", "context_to_airflow_vars")
_PARSING_CONTEXT = targets_in("authoring.collection", "get_parsing_context")
_LITERAL = targets_in("authoring.templater", "literal")
_DAG_RUN = targets_in("authoring.dag_run", "DagRun")
_TASK_INSTANCE = targets_in("authoring.task_instance", "TaskInstance")
_TASK_INSTANCE_KEY = targets_in("authoring.task_instance", "TaskInstanceKey")
_STATES = targets_in("model.states", DagRunState="RunState", TaskInstanceState="TaskState")
_TRIGGER_RULE = targets_in("model.states", "TriggerRule")
_WEIGHT_RULE = targets_in("authoring.states", "WeightRule")
_NOT_SET = targets_in("authoring.arguments", "ArgNotSet NOTSET")
_CONF = targets_in("authoring.configuration", "conf")
_HOME = targets_in("authoring.configuration", AIRFLOW_HOME="home_folder()")
_KEYWORDS = targets_in("authoring.signatures", "determine_kwargs make_kwargs_callable")
_IMPORT_STRING = targets_in("authoring.utilities", "import_string")
_EMPTY = targets_in("operators.empty", "EmptyOperator")
_DUMMY = targets_in("operators.empty", "DummyOperator")
_BASH = targets_in("operators.bash", "BashOperator")
_PYTHON = targets_in("operators.python", "PythonOperator")
_SUBPROCESS = targets_in("operators.subprocess_hook", "SubprocessHook SubprocessResult")
_INTERVAL_TIMETABLES = targets_in("authoring.timetables", "CronDataIntervalTimetable DeltaDataIntervalTimetable")
_TRIGGER_TIMETABLES = targets_in(
    "authoring.timetables", "CronTriggerTimetable DeltaTriggerTimetable MultipleCronTriggerTimetable"
)
_SIMPLE_TIMETABLES = targets_in("authoring.timetables", "ContinuousTimetable NullTimetable OnceTimetable")
_EVENTS_TIMETABLE = targets_in("authoring.timetables", "EventsTimetable")
_TIMEZONE = targets_in(
    "authoring.timezone",
    """coerce_datetime convert_to_utc datetime from_timestamp is_localized is_naive make_aware make_naive parse
    parse_timezone utc utc_epoch utcnow""",
)
_MACROS = targets_in(
    "authoring.macros",
    "datetime datetime_diff_for_humans dateutil ds_add ds_format ds_format_locale json random time timedelta uuid",
)
_EXCEPTIONS = targets_in(
    "authoring.exceptions",
    """AirflowBadRequest AirflowConfigException AirflowDagCycleException AirflowDagDuplicatedIdException
    AirflowException AirflowFailException AirflowNotFoundException AirflowOptionalProviderFeatureException
    AirflowProviderDeprecationWarning AirflowSensorTimeout AirflowSkipException AirflowTaskTerminated
    AirflowTaskTimeout AirflowTimetableInvalid DagNotFound DagRunAlreadyExists DagRunNotFound DuplicateTaskIdFound
    ParamValidationError RemovedInAirflow3Warning RemovedInAirflow4Warning TaskAlreadyInTaskGroup
    TaskInstanceNotFound TaskNotFound XComNotFound AirflowClusterPolicyError AirflowClusterPolicySkipDag
    AirflowClusterPolicyViolation AirflowDagInconsistent AirflowFileParseException AirflowRescheduleException
    AirflowRuntimeError AirflowUnsupportedFileTypeException ConnectionNotUnique DeserializingResultError
    DownstreamTasksSkipped FailFastDagInvalidTriggerRule PoolNotFound SerializationError TaskDeferralError
    TaskDeferralTimeout TaskDeferred UnmappableXComLengthPushed UnmappableXComTypePushed VariableNotUnique
    XComForMappingNotPushed""",
    FailStopDagInvalidTriggerRule="FailFastDagInvalidTriggerRule",
)
_SKIP_MIXIN = targets_in("authoring.skipping", "SkipMixin")
_SKIPPING = _SKIP_MIXIN | targets_in(
    "authoring.skipping", "XCOM_SKIPMIXIN_FOLLOWED XCOM_SKIPMIXIN_KEY XCOM_SKIPMIXIN_SKIPPED"
)
_SETUP_TEARDOWN = targets_in("authoring.task_marks", "setup teardown")
_SETUP_TEARDOWN_TASKS = targets_in("authoring.task_marks", setup_task="setup", teardown_task="teardown") | targets_in(
    "authoring.setup_teardown", "ContextWrapper", context_wrapper="ContextWrapper"
)
_MAPPED = targets_in("authoring.mapped_operator", "MappedOperator OperatorPartial")
_NOTIFIER = targets_in("authoring.notifiers", "BaseNotifier")
_ASSETS = targets_in("authoring.assets", "Asset AssetAccessControl AssetAlias AssetAll AssetAny AssetWatcher")
_DATASET = targets_in("authoring.assets", "Dataset")
_DATASETS = _DATASET | targets_in(
    "authoring.assets",
    BaseDataset="BaseAsset",
    DatasetAlias="AssetAlias",
    DatasetAll="AssetAll",
    DatasetAny="AssetAny",
)
_METADATA = targets_in("authoring.assets", "Metadata")
_AT_ASSET = targets_in("operators.asset_decorator", "asset")
_ASSET_OR_TIME = targets_in("authoring.timetables", "AssetOrTimeSchedule")
_ASSET_TRIGGERED = targets_in("authoring.timetables", "AssetTriggeredTimetable")
_DEADLINES = targets_in("authoring.deadlines", "DeadlineAlert DeadlineReference")
_DEADLINE_CALLBACKS = targets_in("authoring.deadlines", "AsyncCallback SyncCallback")
_RETRY_POLICIES = targets_in(
    "authoring.retry_policies", "ExceptionRetryPolicy RetryAction RetryDecision RetryPolicy RetryRule"
)
_NEVER_EXPIRE = targets_in("authoring.state_stores", "NEVER_EXPIRE")
_VERSION = targets_in("airflow_names.version", __version__="version")

NAMES: dict[str, dict[str, str]] = {
    "airflow": _DAG
    | _DATASET
    | targets_in("authoring.assets", "Asset")
    | _XCOM_ARG
    | _VERSION
    | targets_in("authoring.exceptions", "AirflowException"),
    "airflow.configuration": (
        _CONF
        | _HOME
        | targets_in("authoring.exceptions", "AirflowConfigException")
        | targets_in(
            "authoring.configuration",
            **{name: f"conf.{name}" for name in ("get", "getboolean", "getfloat", "getint", "has_option")},
        )
    ),
    "airflow.datasets": _DATASETS,
    "airflow.datasets.metadata": _METADATA,
    "airflow.decorators": _AT_DAG | _AT_TASK | _AT_TASK_GROUP | _SETUP_TEARDOWN,
    "airflow.decorators.setup_teardown": _SETUP_TEARDOWN_TASKS,
    "airflow.decorators.base": _DECORATOR_BASES,
    "airflow.decorators.python": targets_in("operators.python", "python_task"),
    "airflow.decorators.task_group": _AT_TASK_GROUP,
    "airflow.exceptions": _EXCEPTIONS,
    "airflow.hooks.subprocess": _SUBPROCESS,
    "airflow.lineage": targets_in("authoring.lineage", "AUTO"),
    "airflow.lineage.entities": targets_in("authoring.lineage", "Column File Table Tag User"),
    "airflow.macros": _MACROS,
    "airflow.models": (
        _DAG
        | _BASE_OPERATOR
        | _ANY_OPERATOR
        | _DAG_RUN
        | _TASK_INSTANCE
        | _PARAMS
        | _RETURN_KEY
        | _SKIP_MIXIN
        | targets_in("authoring.mapped_operator", "MappedOperator")
        | targets_in("authoring.callbacks", "SlaMiss")
    ),
    "airflow.models.baseoperator": _BASE_OPERATOR | _WIRING,
    "airflow.models.dag": _DAG | _AT_DAG | targets_in("authoring.context", DagStateChangeCallback="StateCallback"),
    "airflow.models.dagrun": _DAG_RUN,
    "airflow.models.mappedoperator": _MAPPED,
    "airflow.models.operator": _ANY_OPERATOR,
    "airflow.models.param": _ALL_PARAMS,
    "airflow.models.skipmixin": _SKIPPING,
    "airflow.models.slamiss": targets_in("authoring.callbacks", "SlaMiss"),
    "airflow.models.taskinstance": _TASK_INSTANCE | _TASK_INSTANCE_KEY | _CONTEXT,
    "airflow.models.taskinstancekey": _TASK_INSTANCE_KEY,
    "airflow.models.taskmixin": targets_in("authoring.dependencies", "DependencyMixin", TaskMixin="DependencyMixin"),
    "airflow.models.xcom": _RETURN_KEY,
    "airflow.models.xcom_arg": _XCOM_ARG | targets_in("authoring.xcom_arg", PlainXComArg="XComArg"),
    "airflow.notifications.basenotifier": _NOTIFIER,
    "airflow.operators": _BASE_OPERATOR | _BASH | _DUMMY | _PYTHON,
    "airflow.operators.bash": _BASH,
    "airflow.operators.bash_operator": _BASH,
    "airflow.operators.dummy": _DUMMY | _EMPTY,
    "airflow.operators.dummy_operator": _DUMMY | _EMPTY,
    "airflow.operators.empty": _EMPTY,
    "airflow.operators.python": _PYTHON | _CURRENT_CONTEXT | _AT_TASK,
    "airflow.operators.python_operator": _PYTHON,
    "airflow.providers.standard.decorators.bash": targets_in("operators.bash", "bash_task"),
    "airflow.providers.standard.decorators.python": targets_in("operators.python", "python_task"),
    "airflow.providers.standard.hooks.subprocess": _SUBPROCESS,
    "airflow.providers.standard.utils.skipmixin": _SKIPPING,
    "airflow.providers.standard.operators.bash": _BASH,
    "airflow.providers.standard.operators.empty": _EMPTY,
    "airflow.providers.standard.operators.python": _PYTHON | _CURRENT_CONTEXT,
    "airflow.sdk": _RETRY_POLICIES
    | _NEVER_EXPIRE
    | {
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
        **_SKIP_MIXIN,
        **_SETUP_TEARDOWN,
        **_NOTIFIER,
        **_ASSETS,
        **_METADATA,
        **_AT_ASSET,
        **_ASSET_OR_TIME,
        **_DEADLINES,
        **_DEADLINE_CALLBACKS,
        **_INTERVAL_TIMETABLES,
        **_TRIGGER_TIMETABLES,
        **_EVENTS_TIMETABLE,
    },
    "airflow.sdk.bases.decorator": _DECORATOR_BASES | _KEYWORDS,
    "airflow.sdk.bases.notifier": _NOTIFIER,
    "airflow.sdk.bases.operator": _BASE_OPERATOR | _WIRING,
    "airflow.sdk.bases.skipmixin": _SKIPPING,
    "airflow.sdk.configuration": _CONF,
    "airflow.sdk.definitions.asset": _ASSETS | _DATASET | targets_in("authoring.assets", "AssetRef BaseAsset Model"),
    "airflow.sdk.definitions.asset.decorators": _AT_ASSET,
    "airflow.sdk.definitions.asset.metadata": _METADATA,
    "airflow.sdk.definitions.callback": _DEADLINE_CALLBACKS,
    "airflow.sdk.definitions.context": _CONTEXT | _CURRENT_CONTEXT | _PARSING_CONTEXT,
    "airflow.sdk.definitions.dag": _DAG | _AT_DAG,
    "airflow.sdk.definitions.deadline": _DEADLINES | _DEADLINE_CALLBACKS,
    "airflow.sdk.definitions.decorators": _AT_DAG | _AT_TASK | _AT_TASK_GROUP | _SETUP_TEARDOWN,
    "airflow.sdk.definitions.decorators.setup_teardown": _SETUP_TEARDOWN_TASKS,
    "airflow.sdk.definitions.decorators.task_group": _AT_TASK_GROUP,
    "airflow.sdk.definitions.edges": _LABELS,
    "airflow.sdk.definitions.mappedoperator": _MAPPED,
    "airflow.sdk.definitions.retry_policy": _RETRY_POLICIES,
    "airflow.sdk.definitions.param": _ALL_PARAMS,
    "airflow.sdk.definitions.taskgroup": _TASK_GROUPS,
    "airflow.sdk.definitions.template": _LITERAL,
    "airflow.sdk.definitions.timetables.assets": _ASSET_OR_TIME | _ASSET_TRIGGERED,
    "airflow.sdk.definitions.timetables.events": _EVENTS_TIMETABLE,
    "airflow.sdk.definitions.timetables.interval": _INTERVAL_TIMETABLES,
    "airflow.sdk.definitions.timetables.simple": _SIMPLE_TIMETABLES,
    "airflow.sdk.definitions.timetables.trigger": _TRIGGER_TIMETABLES,
    "airflow.sdk.definitions.xcom_arg": _XCOM_ARG | targets_in("authoring.xcom_arg", PlainXComArg="XComArg"),
    "airflow.sdk.exceptions": _EXCEPTIONS,
    "airflow.sdk.execution_time.context": _CONTEXT_VARIABLES | _NEVER_EXPIRE,
    "airflow.sdk.execution_time.macros": _MACROS,
    "airflow.sdk.execution_time.task_runner": targets_in("authoring.task_instance", RuntimeTaskInstance="TaskInstance"),
    "airflow.sdk.macros": _MACROS,
    "airflow.sdk.timezone": _TIMEZONE,
    "airflow.sdk.types": (
        _ANY_OPERATOR
        | targets_in("authoring.dag_run", DagRunProtocol="DagRun")
        | targets_in("authoring.task_instance", RuntimeTaskInstanceProtocol="TaskInstance")
    ),
    "airflow.settings": (
        _CONF
        | _HOME
        | targets_in("authoring.configuration", DAGS_FOLDER="dags_folder()", PLUGINS_FOLDER="plugins_folder()")
        | targets_in("authoring.timezone", TIMEZONE="default_timezone()")
    ),
    "airflow.task.trigger_rule": _TRIGGER_RULE,
    "airflow.task.priority_strategy": targets_in("authoring.priorities", "PriorityWeightStrategy"),
    "airflow.task.weight_rule": _WEIGHT_RULE,
    "airflow.templates": targets_in("authoring.jinja_environment", "NativeEnvironment SandboxedEnvironment"),
    "airflow.timetables.assets": _ASSET_OR_TIME,
    "airflow.timetables.base": targets_in("authoring.timetables", "DagRunInfo DataInterval TimeRestriction Timetable"),
    "airflow.timetables.datasets": targets_in("authoring.timetables", DatasetOrTimeSchedule="AssetOrTimeSchedule"),
    "airflow.timetables.events": _EVENTS_TIMETABLE,
    "airflow.timetables.interval": _INTERVAL_TIMETABLES,
    "airflow.timetables.simple": _SIMPLE_TIMETABLES
    | _ASSET_TRIGGERED
    | targets_in("authoring.timetables", DatasetTriggeredTimetable="AssetTriggeredTimetable"),
    "airflow.timetables.trigger": _TRIGGER_TIMETABLES
    | targets_in("authoring.timetables", CronPartitionTimetable="PartitionedTimetable"),
    "airflow.triggers.base": targets_in(
        "authoring.triggers",
        """BaseEventTrigger BaseTaskEndEvent BaseTrigger StartTriggerArgs TaskFailedEvent TaskSkippedEvent
        TaskSuccessEvent TriggerEvent""",
    ),
    "airflow.typing_compat": {
        name: f"typing:{name}" for name in ("Literal", "ParamSpec", "Protocol", "Self", "TypedDict")
    },
    "airflow.utils": _APPLY_DEFAULTS,
    "airflow.utils.context": _CONTEXT | targets_in("authoring.context", "context_merge"),
    "airflow.utils.dag_cycle_tester": targets_in("authoring.dag", check_cycle="DAG.check_cycle"),
    "airflow.utils.dag_parsing_context": _PARSING_CONTEXT,
    "airflow.utils.dates": targets_in("authoring.timezone", "days_ago"),
    "airflow.utils.decorators": _APPLY_DEFAULTS,
    "airflow.utils.edgemodifier": _LABELS,
    "airflow.utils.file": {"TemporaryDirectory": "tempfile:TemporaryDirectory"},
    "airflow.utils.helpers": (
        targets_in("authoring.dependencies", "chain cross_downstream")
        | targets_in("authoring.arguments", "validate_key")
        | targets_in("authoring.utilities", "as_flattened_list at_most_one chunks exactly_one is_container merge_dicts")
    ),
    "airflow.utils.log.logging_mixin": targets_in("authoring.logging_mixin", "LoggingMixin"),
    "airflow.utils.module_loading": _IMPORT_STRING,
    "airflow.utils.operator_helpers": _CONTEXT_VARIABLES | _KEYWORDS,
    "airflow.utils.state": _STATES | targets_in("authoring.states", "State"),
    "airflow.utils.task_group": _TASK_GROUPS,
    "airflow.utils.template": _LITERAL,
    "airflow.utils.timezone": _TIMEZONE,
    "airflow.utils.trigger_rule": _TRIGGER_RULE,
    "airflow.utils.types": _NOT_SET | targets_in("authoring.states", "DagRunType"),
    "airflow.utils.weight_rule": _WEIGHT_RULE,
    "airflow.utils.xcom": _RETURN_KEY,
    "airflow.version": targets_in("airflow_names.version", "version"),
}

MODULES_GONE_FROM_3 = frozenset(
    {
        "airflow.decorators.python",
        "airflow.decorators.task_group",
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
NAMES_GONE_FROM_3: dict[str, set[str]] = {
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
