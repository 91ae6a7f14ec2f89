"""The names of small helpers and type aliases that DAG files import from Airflow's insides."""

from tradewind.airflow_names.parts import targets_in

_CALLBACK = targets_in("authoring.context", TaskStateChangeCallback="StateCallback")

NAMES: dict[str, dict[str, str]] = {
    "airflow.compat.functools": {name: f"functools:{name}" for name in ("cache", "cached_property")},
    "airflow.models.abstractoperator": _CALLBACK
    | targets_in("authoring.base_operator", AbstractOperator="BaseOperator"),
    "airflow.models.dag": dict.fromkeys(("ScheduleArg", "ScheduleInterval"), "typing:Any")
    | targets_in("authoring.collection", "DagContext"),
    "airflow.models.dagrun": targets_in("model.states", DagRunState="RunState")
    | targets_in("authoring.states", "DagRunType"),
    "airflow.models.taskmixin": targets_in("authoring.dependencies", DAGNode="DependencyMixin"),
    "airflow.security.permissions": targets_in(
        "authoring.permissions",
        "ACTION_CAN_CREATE ACTION_CAN_DELETE ACTION_CAN_EDIT ACTION_CAN_READ RESOURCE_DAG RESOURCE_DAG_RUN",
    ),
    "airflow.stats": targets_in("authoring.stats", "Stats"),
    "airflow.utils.context": targets_in(
        "authoring.exceptions", AirflowContextDeprecationWarning="RemovedInAirflow3Warning"
    ),
    "airflow.utils.dates": targets_in("authoring.date_ranges", "date_range"),
    "airflow.utils.helpers": targets_in("authoring.utilities", "as_tuple prune_dict"),
    "airflow.utils.net": dict.fromkeys(("get_hostname", "getfqdn"), "socket:getfqdn"),
    "airflow.utils.strings": targets_in("authoring.utilities", "to_boolean"),
    "airflow.utils.timeout": targets_in("authoring.time_limits", "timeout"),
}
MODULES_GONE_FROM_3: frozenset[str] = frozenset()
NAMES_GONE_FROM_3: dict[str, set[str]] = {"airflow.utils.dates": {"date_range"}}
