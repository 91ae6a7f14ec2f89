"""Counts what Airflow stores and Tradewind has no place for."""

from tradewind.migrate.airflow.database import View
from tradewind.migrate.airflow.job import Job

_NO_PLACE = "Tradewind has no place for them"
_TABLES = {
    "log": ("entries of Airflow's audit log", "they tell of Airflow's own commands and pages"),
    "rendered_task_instance_fields": ("rendered fields", "Tradewind renders them when asked"),
    "task_reschedule": ("pokes of sensors", _NO_PLACE),
    "sla_miss": ("SLA misses", _NO_PLACE),
    "deadline": ("deadlines", "those of unfinished runs are worked out again"),
    "backfill": ("records of backfills", "their runs are brought"),
    "hitl_detail": ("requests for a person's answer", _NO_PLACE),
    "dag_favorite": ("favourite DAGs", _NO_PLACE),
    "team": ("teams", _NO_PLACE),
    "asset_state_store": ("values in assets' state stores", "they are not imported"),
    "partitioned_asset_key_log": ("updates counted towards partitioned runs", "a partition counts them anew here"),
    "callback_request": ("callbacks that Airflow has yet to run", "they are not run here"),
}


def count_leftovers(job: Job, view: View) -> None:
    for table, (what, why) in _TABLES.items():
        job.report.leave(what, why, count=view.count(table))
    if not view.has("task_instance_history"):
        job.report.leave(
            "times of earlier tries", "Airflow keeps whole rows only since 2.10", count=view.count("task_fail")
        )
    backend = job.origin.setting("core", "xcom_backend")
    if backend and not backend.endswith(".BaseXCom"):
        job.report.warnings.append(
            f"Airflow keeps XComs through {backend}. What its database holds was brought, which may only point at them."
        )
