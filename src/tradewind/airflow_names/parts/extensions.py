"""The names with which users extend Airflow, and test what they wrote."""

from tradewind.airflow_names.parts import targets_in

_PLUGIN = targets_in("authoring.plugins", "AirflowPlugin")
_PLUGIN_ERROR = targets_in("authoring.exceptions", "AirflowPluginException")
_DAG_BAG = targets_in("authoring.dag_bag", "DagBag")
_DAG_BAGS = _DAG_BAG | targets_in("authoring.dag_bag", "FileLoadStat", BundleDagBag="DagBag")

NAMES: dict[str, dict[str, str]] = {
    "airflow.dag_processing.dagbag": _DAG_BAGS,
    "airflow.listeners": targets_in("authoring.plugins", "hookimpl"),
    "airflow.models": _DAG_BAG,
    "airflow.models.dagbag": _DAG_BAGS,
    "airflow.utils.dag_cycle_tester": targets_in("authoring.graph", "test_cycle"),
    "airflow.exceptions": _PLUGIN_ERROR,
    "airflow.plugins_manager": (
        _PLUGIN
        | _PLUGIN_ERROR
        | targets_in(
            "authoring.plugins", "ensure_plugins_loaded", plugins="all_plugins()", import_errors="import_errors()"
        )
    ),
    "airflow.sdk.plugins_manager": _PLUGIN,
    "airflow.timetables._cron": targets_in("authoring.timetables", CronMixin="CronDataIntervalTimetable"),
}

MODULES_GONE_FROM_3: frozenset[str] = frozenset()
NAMES_GONE_FROM_3: dict[str, set[str]] = {}
