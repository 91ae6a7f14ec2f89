"""The names that providers import from Airflow's insides, and DAG files seldom do."""

from tradewind.airflow_names.parts import targets_in

_ASYNC = targets_in("authoring.provider_bases", "BaseAsyncOperator")
_RESUMABLE = targets_in("authoring.provider_bases", "ResumableJobMixin")
_KEYWORDS = targets_in("authoring.signatures", "KeywordParameters")
_DECORATORS = targets_in("authoring.task_decorator", "get_unique_task_id") | targets_in(
    "authoring.mapped_operator", "DecoratedMappedOperator"
)
_BASE_XCOM = targets_in("authoring.stored_models", BaseXCom="XCom")
_LINEAGE = targets_in("authoring.provider_support", "HookLineage", HookLineageCollector="NoOpCollector")
_SCRIPT = targets_in("operators.isolation.script", "write_python_script")
_SERIALIZERS = targets_in("operators.isolation.script", _SERIALIZERS="SERIALIZER_MODULES")
_NOT_SET = targets_in("authoring.arguments", "ArgNotSet NOTSET is_arg_set")

NAMES: dict[str, dict[str, str]] = {
    "airflow.api_fastapi.auth.managers.models.resource_details": targets_in(
        "authoring.provider_support", "AssetDetails", AssetAliasDetails="AssetDetails"
    ),
    "airflow.decorators.base": _DECORATORS,
    "airflow.lineage.hook": _LINEAGE,
    "airflow.models.asset": targets_in("authoring.airflow_database", "expand_alias_to_assets"),
    "airflow.models.xcom": _BASE_XCOM,
    "airflow.providers.standard.operators.python": _SERIALIZERS,
    "airflow.providers.standard.utils.python_virtualenv": _SCRIPT,
    "airflow.sdk": _ASYNC | _RESUMABLE,
    "airflow.sdk._shared.module_loading": targets_in("authoring.provider_support", "is_valid_dotpath"),
    "airflow.sdk.bases.decorator": _DECORATORS | _KEYWORDS | targets_in("authoring.signatures", "is_async_callable"),
    "airflow.sdk.bases.operator": _ASYNC,
    "airflow.sdk.bases.resumablejobmixin": _RESUMABLE,
    "airflow.sdk.bases.xcom": _BASE_XCOM,
    "airflow.sdk.definitions._internal.types": _NOT_SET | targets_in("authoring.arguments", "SET_DURING_EXECUTION"),
    "airflow.sdk.execution_time.timeout": targets_in("authoring.time_limits", "timeout"),
    "airflow.sdk.lineage": _LINEAGE,
    "airflow.sdk.observability.stats": targets_in("authoring.stats", "Stats"),
    "airflow.sdk.providers_manager_runtime": targets_in(
        "authoring.provider_registry", ProvidersManagerTaskRuntime="ProvidersManager"
    ),
    "airflow.sdk.types": targets_in("authoring.task_instance", "TaskInstanceKey"),
    "airflow.serialization.definitions.notset": _NOT_SET,
    "airflow.settings": targets_in("authoring.local_settings", "pod_mutation_hook"),
    "airflow.utils.hashlib_wrapper": targets_in("authoring.utilities", "md5"),
    "airflow.utils.helpers": targets_in("authoring.utilities", "convert_camel_to_snake"),
    "airflow.utils.json": targets_in("authoring.stored_models", "XComDecoder XComEncoder"),
    "airflow.utils.operator_helpers": _KEYWORDS,
    "airflow.utils.platform": {"getuser": "getpass:getuser"},
    "airflow.utils.process_utils": targets_in("authoring.utilities", "patch_environ"),
    "airflow.utils.python_virtualenv": _SCRIPT,
    "airflow.utils.yaml": {"dump": "yaml:safe_dump"}
    | {name: f"yaml:{name}" for name in ("YAMLError", "safe_dump", "safe_dump_all", "safe_load", "safe_load_all")},
}
MODULES_GONE_FROM_3: frozenset[str] = frozenset()
NAMES_GONE_FROM_3: dict[str, set[str]] = {}
