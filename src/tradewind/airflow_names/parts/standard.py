"""The names of the standard operators, sensors and triggers."""

from tradewind.airflow_names.parts import targets_in

_STANDARD = "airflow.providers.standard"

_BRANCH_BASES = targets_in("operators.branching", "BaseBranchOperator BranchMixIn")
_PYTHON_FLOW = targets_in("operators.branching", "BranchPythonOperator ShortCircuitOperator")
_VIRTUALENV = targets_in("operators.virtualenv", "PythonVirtualenvOperator")
_PREPARE_VIRTUALENV = targets_in("operators.isolation.environments", "prepare_virtualenv")
_PYTHON = (
    _PYTHON_FLOW
    | _VIRTUALENV
    | targets_in(
        "operators.virtualenv", "BranchExternalPythonOperator BranchPythonVirtualenvOperator ExternalPythonOperator"
    )
)
_LATEST_ONLY = targets_in("operators.calendar_branches", "LatestOnlyOperator")
_WEEK_DAY = targets_in("operators.dates", "WeekDay")
_TRIGGER_DAGRUN = targets_in("operators.trigger_dagrun", "TriggerDagRunOperator")
_OLD_TRIGGER_DAGRUN = _TRIGGER_DAGRUN | targets_in("operators.trigger_dagrun", "DagRunOrder")
_SUBDAG = targets_in("operators.subdag", "SubDagOperator SkippedStatePropagationOptions")
_EMAIL = targets_in("operators.email", "EmailOperator")
_BASE_SENSOR = targets_in("operators.sensors.base", "BaseSensorOperator")
_POKE_RETURN_VALUE = targets_in("operators.sensors.base", "PokeReturnValue")
_SENSOR_BASES = _BASE_SENSOR | _POKE_RETURN_VALUE | targets_in("operators.sensors.base", "poke_mode_only")
_PYTHON_SENSOR = targets_in("operators.sensors.python", "PythonSensor")
_BASH_SENSOR = targets_in("operators.sensors.bash", "BashSensor")
_FILE_SENSOR = targets_in("operators.sensors.files", "FileSensor")
_DATE_TIME_SENSORS = targets_in("operators.sensors.clock", "DateTimeSensor DateTimeSensorAsync")
_TIME_SENSORS = targets_in("operators.sensors.clock", "TimeSensor TimeSensorAsync")
_TIME_DELTA_SENSORS = targets_in("operators.sensors.clock", "TimeDeltaSensor TimeDeltaSensorAsync WaitSensor")
_WEEKDAY_SENSOR = targets_in("operators.sensors.clock", "DayOfWeekSensor")
_EXTERNAL_TASK = targets_in("operators.sensors.external_task", "ExternalTaskMarker ExternalTaskSensor")
_EXTERNAL_LINK = targets_in("operators.links", "ExternalDagLink")
_FS_HOOK = targets_in("operators.hooks", "FSHook")
_TRIGGER_DAG = targets_in("operators.trigger_api", "trigger_dag")

# Airflow 2 has each of these under `airflow`, and Airflow 3 under its standard provider as well.
_IN_BOTH_PLACES = {
    "hooks.filesystem": _FS_HOOK,
    "hooks.package_index": targets_in("operators.hooks", "PackageIndexHook"),
    "operators.branch": _BRANCH_BASES,
    "operators.datetime": targets_in("operators.calendar_branches", "BranchDateTimeOperator"),
    "operators.latest_only": _LATEST_ONLY,
    "operators.python": _PYTHON,
    "operators.smooth": targets_in("operators.smooth", "SmoothOperator"),
    "operators.trigger_dagrun": (
        _TRIGGER_DAGRUN
        | targets_in("operators.trigger_dagrun", "DagIsPaused XCOM_LOGICAL_DATE_ISO")
        | targets_in("operators.links", "TriggerDagRunLink XCOM_RUN_ID")
    ),
    "operators.weekday": targets_in("operators.calendar_branches", "BranchDayOfWeekOperator") | _WEEK_DAY,
    "sensors.bash": _BASH_SENSOR,
    "sensors.date_time": _DATE_TIME_SENSORS,
    "sensors.external_task": _EXTERNAL_TASK | _EXTERNAL_LINK,
    "sensors.filesystem": _FILE_SENSOR,
    "sensors.python": _PYTHON_SENSOR | _POKE_RETURN_VALUE,
    "sensors.time_delta": _TIME_DELTA_SENSORS,
    "sensors.weekday": _WEEKDAY_SENSOR | _WEEK_DAY,
    "triggers.external_task": targets_in("operators.triggers.other_dags", "DagStateTrigger WorkflowTrigger"),
    "triggers.file": targets_in("operators.triggers.files", "DirectoryFileDeleteTrigger FileDeleteTrigger FileTrigger"),
    "triggers.temporal": targets_in("operators.triggers.temporal", "DateTimeTrigger TimeDeltaTrigger"),
    "utils.weekday": _WEEK_DAY,
}
_DECORATORS = {
    "branch_external_python": targets_in("operators.virtualenv", "branch_external_python_task"),
    "branch_python": targets_in("operators.branching", "branch_task"),
    "branch_virtualenv": targets_in("operators.virtualenv", "branch_virtualenv_task"),
    "external_python": targets_in("operators.virtualenv", "external_python_task"),
    "python_virtualenv": targets_in("operators.virtualenv", "virtualenv_task"),
    "sensor": targets_in("operators.sensors.python", "DecoratedSensorOperator sensor_task"),
    "short_circuit": targets_in("operators.branching", "short_circuit_task"),
}
_BEFORE_3 = {
    "airflow.api.common.experimental.trigger_dag": _TRIGGER_DAG,
    "airflow.contrib.hooks.fs_hook": _FS_HOOK,
    "airflow.contrib.sensors.bash_sensor": _BASH_SENSOR,
    "airflow.contrib.sensors.file_sensor": _FILE_SENSOR,
    "airflow.contrib.sensors.python_sensor": _PYTHON_SENSOR,
    "airflow.contrib.sensors.weekday_sensor": _WEEKDAY_SENSOR,
    "airflow.contrib.utils.weekday": _WEEK_DAY,
    "airflow.operators.branch_operator": _BRANCH_BASES,
    "airflow.operators.dagrun_operator": _OLD_TRIGGER_DAGRUN,
    "airflow.operators.email_operator": _EMAIL,
    "airflow.operators.latest_only_operator": _LATEST_ONLY,
    "airflow.operators.python_operator": _PYTHON_FLOW | _VIRTUALENV,
    "airflow.operators.sensors": _BASE_SENSOR | _EXTERNAL_TASK | _TIME_SENSORS | _TIME_DELTA_SENSORS,
    "airflow.operators.subdag": _SUBDAG,
    "airflow.operators.subdag_operator": _SUBDAG,
    "airflow.sensors.base_sensor_operator": _BASE_SENSOR,
    "airflow.sensors.date_time_sensor": _DATE_TIME_SENSORS,
    "airflow.sensors.external_task_sensor": _EXTERNAL_TASK,
    "airflow.sensors.time_delta_sensor": _TIME_DELTA_SENSORS,
    "airflow.utils.python_virtualenv": _PREPARE_VIRTUALENV,
    **{f"airflow.decorators.{module}": names for module, names in _DECORATORS.items()},
}
# Airflow 1.10 also has these straight in their packages.
_IN_OLD_PACKAGES = {
    "airflow.operators": {
        **_PYTHON_FLOW,
        **_TRIGGER_DAGRUN,
        **_SUBDAG,
        **_EMAIL,
        **_LATEST_ONLY,
        **_BEFORE_3["airflow.operators.sensors"],
    },
    "airflow.sensors": _BEFORE_3["airflow.operators.sensors"],
}

NAMES: dict[str, dict[str, str]] = {
    **{f"{root}.{module}": names for root in ("airflow", _STANDARD) for module, names in _IN_BOTH_PLACES.items()},
    **{f"{_STANDARD}.decorators.{module}": names for module, names in _DECORATORS.items()},
    **_BEFORE_3,
    **_IN_OLD_PACKAGES,
    "airflow.api.client": targets_in("operators.trigger_api", get_current_api_client="Client"),
    "airflow.api.client.local_client": targets_in("operators.trigger_api", "Client"),
    "airflow.api.common.trigger_dag": _TRIGGER_DAG,
    "airflow.operators.email": _EMAIL,
    "airflow.operators.python": _PYTHON | targets_in("operators.virtualenv", "is_venv_installed"),
    f"{_STANDARD}.decorators.stub": targets_in("operators.refused", "stub"),
    f"{_STANDARD}.exceptions": targets_in(
        "operators.sensors.external_task",
        """AirflowExternalTaskSensorException DuplicateStateError ExternalDagDeletedError ExternalDagFailedError
        ExternalDagNotFoundError ExternalTaskFailedError ExternalTaskGroupFailedError ExternalTaskGroupNotFoundError
        ExternalTaskNotFoundError""",
    ),
    f"{_STANDARD}.operators.hitl": targets_in(
        "operators.refused", "ApprovalOperator HITLBranchOperator HITLEntryOperator HITLOperator"
    ),
    f"{_STANDARD}.sensors.asset": targets_in(
        "operators.sensors.assets",
        "AssetEventSensor AssetEventTimeBound DataIntervalEnd DataIntervalStart LogicalDate RunAfter RunStart",
    ),
    f"{_STANDARD}.sensors.time": _TIME_SENSORS,
    f"{_STANDARD}.utils.python_virtualenv": _PREPARE_VIRTUALENV,
    f"{_STANDARD}.version_compat": targets_in(
        "operators.version_compat", " ".join(f"AIRFLOW_V_3_{each}_PLUS" for each in ("0", "1", "1_3", "2", "3", "4"))
    ),
    "airflow.sdk": _BRANCH_BASES | _BASE_SENSOR | _POKE_RETURN_VALUE,
    "airflow.sdk.bases.branch": _BRANCH_BASES,
    "airflow.sdk.bases.sensor": _SENSOR_BASES,
    "airflow.sensors.base": _SENSOR_BASES,
    "airflow.sensors.external_task": (
        _EXTERNAL_TASK | _EXTERNAL_LINK | targets_in("operators.links", ExternalTaskSensorLink="ExternalDagLink")
    ),
    "airflow.sensors.time_sensor": _TIME_SENSORS,
    "airflow.triggers.testing": targets_in("operators.triggers.testing", "FailureTrigger SuccessTrigger"),
    "airflow.utils.email": (
        targets_in("authoring.email", "send_email")
        | targets_in("authoring.email_messages", "build_mime_message get_email_address_list")
        | targets_in("authoring.smtp", "send_email_smtp send_mime_email", send_MIME_email="send_mime_email")
    ),
}

MODULES_GONE_FROM_3 = frozenset(_BEFORE_3)
NAMES_GONE_FROM_3: dict[str, set[str]] = {
    **{package: set(names) for package, names in _IN_OLD_PACKAGES.items()},
    "airflow.operators.python": {"is_venv_installed"},
    "airflow.utils.email": {"send_MIME_email"},
}
