"""What to use in place of the parts of Airflow that Tradewind does not have."""

import re

from tradewind.model.provider_packages import install_advice, provider_of_module

# From a pattern for the whole of a missing dotted name, less "airflow.". The first that matches is given.
_ADVICE = {
    r"listeners\.\w+|sdk\.(_shared\.)?listeners?": "Listeners are never called. Use callbacks, set by a task_policy.",
    r"(www|www_rbac|api_fastapi|api_connexion)(\.\w+)*": (
        "Airflow's web server cannot be extended here. Remove the view."
    ),
    r"__main__": "pip has rewritten the `airflow` command. Run `tradewind link-airflow` again.",
    r"dag_processing\.bundles": "It reads one DAG folder. Copy the bundle's files into it.",
    r"jobs": "It has no table of jobs. Use `tradewind jobs check`.",
    r"executors": "Tasks run where the scheduler's settings say. Remove the executor.",
    r"utils\.db\.(initdb|resetdb|upgradedb)": "Its database is made on first use. Remove the call.",
    r"utils\.log\.\w+_handler": "It writes its own log files. Read them with `tradewind tasks logs`.",
    r"providers\.standard\.\w+\.hitl(\.\w+)?": (
        "Human-in-the-loop tasks are not supported. Use a sensor that waits for a variable or a file."
    ),
    r"(contrib\.)?\w+\.(sqoop|qubole|hipchat)\w*": "Apache has retired its provider. Use a Bash or Python task.",
    r"kubernetes(\.\w+)*|(contrib\.)?(operators|sensors|hooks)(\.\w+){0,2}": (
        "If it is for a database or another service, install that provider and import it from airflow.providers. "
        "docs/compatibility.md lists what is supported."
    ),
}

# Classes that providers have dropped, and that cannot be made from a successor.
_SUCCESSORS = {
    r"(?i:dataflow)(Create)?(Java|Python)(Job)?Operator": (
        "Use BeamRunJavaPipelineOperator or BeamRunPythonPipelineOperator, from the apache-beam provider."
    ),
    r"Dataproc(ScaleCluster|ClusterScale)Operator": "Use DataprocUpdateClusterOperator.",
    r"BigQueryPatchDatasetOperator": "Use BigQueryUpdateDatasetOperator.",
    r"MLEngine\w+": "Use the google provider's operators for Vertex AI.",
    r"\w+Async(Sensor|Operator)": "Use the class without Async in its name, with deferrable=True.",
    r"S3KeySizeSensor": "Use S3KeySensor with a `check_fn`.",
}


def successor_advice(name: str) -> str | None:
    return next((advice for pattern, advice in _SUCCESSORS.items() if re.fullmatch(pattern, name)), None)


def advice_on_provider_module(module: str) -> str | None:
    return successor_advice("MLEngineOperator") if re.search(r"\.(gcp_)?mlengine\w*$", module) else None


def advice_on(missing: str) -> str | None:
    provider = provider_of_module(missing)
    if provider and missing.endswith(f".{provider}"):
        return install_advice(provider)
    if advice := successor_advice(missing.rpartition(".")[2]) or advice_on_provider_module(missing):
        return advice
    name = missing.removeprefix("airflow.")
    return next((advice for pattern, advice in _ADVICE.items() if re.fullmatch(pattern, name)), None)
