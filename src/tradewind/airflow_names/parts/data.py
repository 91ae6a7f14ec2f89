"""The names of variables, connections, hooks, and what providers are built on."""

from tradewind.airflow_names.parts import targets_in

_VARIABLE = targets_in("authoring.variables", "Variable")
_SDK_VARIABLE = targets_in("authoring.variables", Variable="SdkVariable")
_CONNECTION = targets_in("authoring.connections", "Connection")
_HOOK = targets_in("authoring.hooks", "BaseHook")
_MASK = targets_in("authoring.masking", "mask_secret")
_MASKER = (
    _MASK
    | targets_in("authoring.masking", "redact should_hide_value_for_key")
    | targets_in("config.sensitive", DEFAULT_SENSITIVE_FIELDS="SENSITIVE_WORDS")
)
_BACKEND = targets_in("authoring.secrets_backends", "BaseSecretsBackend")
_LINK = targets_in("authoring.provider_support", "BaseOperatorLink")
_LINEAGE = targets_in("authoring.provider_support", "NoOpCollector", get_hook_lineage_collector="NoOpCollector")
_MODULE_LOADING = targets_in("authoring.provider_support", "iter_namespace qualname") | targets_in(
    "authoring.utilities", "import_string"
)
_PATH = targets_in("authoring.object_storage_path", "ObjectStoragePath")
_STORES = targets_in("authoring.object_stores", "ObjectStore attach")
_FILE_SYSTEMS = targets_in("authoring.object_stores", "get_fs has_fs")
_XCOM = targets_in("authoring.stored_models", "XCom")
_DAG_MODEL = targets_in("authoring.stored_models", "DagModel")
_SESSIONS = targets_in("authoring.airflow_database", "NEW_SESSION provide_session", create_session="Session")


def _refused(names: str) -> dict[str, str]:
    return targets_in("authoring.airflow_database", names)


NAMES: dict[str, dict[str, str]] = {
    "airflow.configuration": targets_in("authoring.secret_lookup", ensure_secrets_loaded="all_backends"),
    "airflow.hooks": _HOOK,
    "airflow.hooks.base": _HOOK,
    "airflow.hooks.base_hook": _HOOK,
    "airflow.io": _FILE_SYSTEMS,
    "airflow.io.path": _PATH,
    "airflow.io.store": _STORES,
    "airflow.lineage.hook": _LINEAGE,
    "airflow.models": {
        **_VARIABLE,
        **_CONNECTION,
        **_LINK,
        **_XCOM,
        **_DAG_MODEL,
        **_refused("DagTag ImportError Log Pool RenderedTaskInstanceFields TaskFail TaskReschedule Trigger"),
        **_refused("clear_task_instances"),
    },
    "airflow.models.baseoperator": _LINK,
    "airflow.models.baseoperatorlink": _LINK,
    "airflow.models.connection": _CONNECTION,
    "airflow.models.dag": _DAG_MODEL | _refused("DagTag") | targets_in("authoring.stored_models", "get_last_dagrun"),
    "airflow.models.dagcode": _refused("DagCode"),
    "airflow.models.errors": _refused("ImportError ParseImportError"),
    "airflow.models.log": _refused("Log"),
    "airflow.models.pool": _refused("Pool"),
    "airflow.models.renderedtifields": _refused("RenderedTaskInstanceFields"),
    "airflow.models.serialized_dag": _refused("SerializedDagModel"),
    "airflow.models.taskfail": _refused("TaskFail"),
    "airflow.models.taskinstance": _refused("clear_task_instances"),
    "airflow.models.taskreschedule": _refused("TaskReschedule"),
    "airflow.models.trigger": _refused("Trigger"),
    "airflow.models.variable": _VARIABLE,
    "airflow.models.xcom": _XCOM | _refused("XComModel"),
    "airflow.providers_manager": targets_in("authoring.provider_registry", "HookInfo ProviderInfo ProvidersManager"),
    "airflow.sdk": _SDK_VARIABLE | _CONNECTION | _HOOK | _LINK | _PATH,
    "airflow.sdk._shared.module_loading": _MODULE_LOADING,
    "airflow.sdk._shared.secrets_masker": _MASKER,
    "airflow.sdk.bases.hook": _HOOK,
    "airflow.sdk.bases.operatorlink": _LINK,
    "airflow.sdk.bases.secrets_backend": _BACKEND,
    "airflow.sdk.definitions.connection": _CONNECTION,
    "airflow.sdk.definitions.variable": _SDK_VARIABLE,
    "airflow.sdk.exceptions": (
        targets_in("authoring.variables", "AirflowRuntimeError ErrorType")
        | targets_in("authoring.secret_lookup", "AirflowSecretsBackendAccessDenied")
    ),
    "airflow.sdk.execution_time.secrets_masker": _MASKER,
    "airflow.sdk.execution_time.xcom": _XCOM,
    "airflow.sdk.io": _PATH | _STORES | _FILE_SYSTEMS,
    "airflow.sdk.io.path": _PATH,
    "airflow.sdk.io.store": _STORES,
    "airflow.sdk.lineage": _LINEAGE,
    "airflow.sdk.log": _MASK | targets_in("authoring.masking", "redact"),
    "airflow.sdk.module_loading": _MODULE_LOADING,
    "airflow.secrets": _BACKEND,
    "airflow.secrets.base_secrets": _BACKEND,
    "airflow.secrets.environment_variables": targets_in(
        "authoring.secrets_backends", "CONN_ENV_PREFIX EnvironmentVariablesBackend VAR_ENV_PREFIX"
    ),
    "airflow.secrets.local_filesystem": targets_in(
        "authoring.secrets_backends", "LocalFilesystemBackend load_connections_dict load_variables"
    ),
    "airflow.secrets.metastore": targets_in("authoring.secrets_backends", "MetastoreBackend"),
    "airflow.settings": _refused("Session engine"),
    "airflow.utils.db": _SESSIONS | _refused("merge_conn"),
    "airflow.utils.log.secrets_masker": _MASKER,
    "airflow.utils.module_loading": _MODULE_LOADING,
    "airflow.utils.session": _SESSIONS,
}
MODULES_GONE_FROM_3: frozenset[str] = frozenset({"airflow.hooks.base_hook"})
NAMES_GONE_FROM_3: dict[str, set[str]] = {"airflow.hooks": {"BaseHook"}}
