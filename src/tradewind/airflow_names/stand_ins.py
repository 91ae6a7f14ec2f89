"""The common.compat provider, for where it is not installed. Every Airflow comes with it, so DAG files count on it."""

from tradewind.airflow_names.table import NAMES

_COMPAT = "airflow.providers.common.compat"
# Where its `sdk` takes its names from. A later module wins.
_SDK_SOURCES = """listeners models.xcom models.taskinstancekey utils.operator_helpers sdk.definitions.mappedoperator
    sdk.bases.decorator sdk.bases.sensor sdk.exceptions sdk.execution_time.context sdk.execution_time.xcom sdk.lineage
    sdk.log sdk.plugins_manager utils.context sdk"""


def _names_in(modules: str, only: str | None = None) -> dict[str, str]:
    found = {name: target for module in modules.split() for name, target in NAMES[f"airflow.{module}"].items()}
    return found if only is None else {name: found[name] for name in only.split()}


STAND_INS: dict[str, dict[str, str]] = {
    "airflow.providers.common": {},
    _COMPAT: {},
    f"{_COMPAT}.assets": _names_in("sdk", "Asset AssetAlias AssetAll AssetAny"),
    f"{_COMPAT}.lineage": {},
    f"{_COMPAT}.lineage.entities": _names_in("lineage.entities"),
    f"{_COMPAT}.lineage.hook": _names_in("lineage.hook", "get_hook_lineage_collector"),
    f"{_COMPAT}.module_loading": _names_in("sdk.module_loading"),
    f"{_COMPAT}.notifier": _names_in("sdk", "BaseNotifier"),
    # Our own module for `timezone`, as a use of airflow.sdk.timezone would show the file to be for Airflow 3.
    f"{_COMPAT}.sdk": _names_in(_SDK_SOURCES) | {"io": "airflow.io", "timezone": "tradewind.authoring.timezone"},
    f"{_COMPAT}.standard": {},
    f"{_COMPAT}.standard.operators": _names_in(
        "sdk providers.standard.operators.python",
        "BaseBranchOperator BaseOperator BranchMixIn PythonOperator ShortCircuitOperator get_current_context",
    ),
    f"{_COMPAT}.standard.triggers": _names_in("triggers.temporal", "TimeDeltaTrigger"),
    f"{_COMPAT}.standard.utils": _names_in("models.skipmixin utils.python_virtualenv"),
    f"{_COMPAT}.version_compat": _names_in("providers.standard.version_compat"),
}
