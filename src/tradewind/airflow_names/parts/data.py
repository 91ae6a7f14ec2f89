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

NAMES: dict[str, dict[str, str]] = {
    "airflow.configuration": targets_in("authoring.secret_lookup", ensure_secrets_loaded="all_backends"),
    "airflow.hooks": _HOOK,
    "airflow.hooks.base": _HOOK,
    "airflow.hooks.base_hook": _HOOK,
    "airflow.models": _VARIABLE | _CONNECTION,
    "airflow.models.connection": _CONNECTION,
    "airflow.models.variable": _VARIABLE,
    "airflow.providers_manager": targets_in("authoring.provider_registry", "HookInfo ProviderInfo ProvidersManager"),
    "airflow.sdk": _SDK_VARIABLE | _CONNECTION | _HOOK,
    "airflow.sdk._shared.secrets_masker": _MASKER,
    "airflow.sdk.bases.hook": _HOOK,
    "airflow.sdk.bases.secrets_backend": _BACKEND,
    "airflow.sdk.definitions.connection": _CONNECTION,
    "airflow.sdk.definitions.variable": _SDK_VARIABLE,
    "airflow.sdk.exceptions": (
        targets_in("authoring.variables", "AirflowRuntimeError ErrorType")
        | targets_in("authoring.secret_lookup", "AirflowSecretsBackendAccessDenied")
    ),
    "airflow.sdk.execution_time.secrets_masker": _MASKER,
    "airflow.sdk.log": _MASK,
    "airflow.secrets": _BACKEND,
    "airflow.secrets.base_secrets": _BACKEND,
    "airflow.secrets.environment_variables": targets_in(
        "authoring.secrets_backends", "CONN_ENV_PREFIX EnvironmentVariablesBackend VAR_ENV_PREFIX"
    ),
    "airflow.secrets.local_filesystem": targets_in(
        "authoring.secrets_backends", "LocalFilesystemBackend load_connections_dict load_variables"
    ),
    "airflow.secrets.metastore": targets_in("authoring.secrets_backends", "MetastoreBackend"),
    "airflow.utils.log.secrets_masker": _MASKER,
}
MODULES_GONE_FROM_3: frozenset[str] = frozenset({"airflow.hooks.base_hook"})
NAMES_GONE_FROM_3: dict[str, set[str]] = {"airflow.hooks": {"BaseHook"}}
