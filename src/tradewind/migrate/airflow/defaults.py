"""Finds which defaults the DAGs ran under, and pins them in tradewind.cfg.

Airflow's servers may have had settings in an environment that we cannot see, so what its database says of each DAG
counts for more than its airflow.cfg.
"""

import os
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.config.sources import save_setting
from tradewind.migrate.airflow.database import View, instant, json_value
from tradewind.migrate.airflow.job import Job
from tradewind.migrate.airflow.positions import last_interval
from tradewind.model.schedule_spec import CronIntervalSchedule, CronSchedule, DeltaIntervalSchedule, DeltaSchedule
from tradewind.model.states import Dialect
from tradewind.schedules.dialects import named_schedule, resolved_schedule
from tradewind.schedules.timing import Timing
from tradewind.services.lookup import KnownDag

_CATCHUP, _CRON, _DELTA = "catchup_by_default", "create_cron_data_intervals", "create_delta_data_intervals"


class Difference(NamedTuple):
    dag_id: str
    key: str
    # The value with which the DAG would be read as Airflow read it.
    wanted: bool


def pin_stated(job: Job, view: View) -> None:
    """What Airflow's settings say. It is done before any DAG file is read."""
    origin, is_2 = job.origin, view.dialect is Dialect.AIRFLOW_2
    wanted = {("core", "airflow_version"): view.dialect.value}
    if (zone := origin.setting("core", "default_timezone")) and zone.lower() != "utc":
        wanted["core", "default_timezone"] = zone
    for key in (_CATCHUP, _CRON, _DELTA):
        if (stated := origin.flag("scheduler", key)) is not None and stated != is_2:
            wanted["scheduler", key] = str(stated)
    _pin(job, wanted)


def pin_evident(job: Job, differences: list[Difference]) -> bool:
    """Says whether a setting was saved, after which the files have to be read again."""
    wanted = {}
    for key in (_CATCHUP, _CRON, _DELTA):
        if len(values := {each.wanted for each in differences if each.key == key}) == 1:
            wanted["scheduler", key] = str(values.pop())
    return _pin(job, wanted)


def _pin(job: Job, wanted: dict[tuple[str, str], str]) -> bool:
    """A key that tradewind.cfg had before this import is the user's, and stays."""
    installation, saved = job.installation, job.report.settings
    own = installation.settings.sources.own_file
    new = {
        (section, key): value
        for (section, key), value in wanted.items()
        if key not in own.get(section, {}) or f"{section}.{key}" in saved
    }
    for (section, key), value in new.items():
        saved[f"{section}.{key}"] = value
        if not job.is_dry:
            save_setting(installation.settings.home, section, key, value)
    if job.is_dry:
        # The workers that read the files take their settings from this process.
        os.environ.update({f"TRADEWIND__{section}__{key}".upper(): value for (section, key), value in new.items()})
    installation.settings = Settings(os.environ)
    installation.airflow = AirflowHome(installation.settings)
    return bool(new)


def differences(view: View, dags: list[KnownDag]) -> list[Difference]:
    """Where a file, as Airflow last read it, means something else here."""
    found = []
    for dag in dags:
        theirs = None if dag.spec.file_dialect is Dialect.NATIVE else _serialized(view, dag.dag_id)
        if theirs and (some := list(_differences_of(view, dag, theirs))) and _is_unedited(view, dag):
            found += some
    return found


def _differences_of(view: View, dag: KnownDag, theirs: dict[str, Any]) -> Iterator[Difference]:
    spec, timing = dag.spec.timing, Timing(dag.spec.timing, view.dialect)
    catchup = theirs.get("catchup")
    if catchup is None and timing.catchup and _skipped_ahead(view, dag, timing):
        catchup = False
    if catchup is not None and catchup != timing.catchup:
        yield Difference(dag.dag_id, _CATCHUP, catchup)
    plain = named_schedule(spec.schedule, view.dialect)
    if isinstance(plain, CronSchedule | DeltaSchedule) and (kind := (theirs.get("timetable") or {}).get("__type", "")):
        has_intervals = isinstance(resolved_schedule(spec, view.dialect), CronIntervalSchedule | DeltaIntervalSchedule)
        if kind.endswith("TriggerTimetable" if has_intervals else "DataIntervalTimetable"):
            yield Difference(dag.dag_id, _CRON if isinstance(plain, CronSchedule) else _DELTA, not has_intervals)


def _skipped_ahead(view: View, dag: KnownDag, timing: Timing) -> bool:
    """Airflow 2 does not store a `catchup` that is its default, but the run that it plans next can show it."""
    rows = view.find("dag", "next_dagrun last_parsed_time", dag_id=dag.dag_id)
    if timing.is_custom or not (rows and rows[0].next_dagrun and rows[0].last_parsed_time):
        return False
    planned, parsed_at = instant(rows[0].next_dagrun), instant(rows[0].last_parsed_time)
    last = last_interval(view, dag.dag_id, timing)
    every = timing.next_run(last, datetime.now(UTC))
    latest = Timing(replace(timing.spec, catchup=False), view.dialect).next_run(last, parsed_at)
    return bool(every and latest and every.logical_date < planned == latest.logical_date)


def _serialized(view: View, dag_id: str) -> dict[str, Any] | None:
    if not view.has("serialized_dag"):
        return None
    table = view["serialized_dag"]
    query = table.select("data data_compressed").where(table["dag_id"] == dag_id)
    for row in view.rows(query.order_by(table["created_at" if table.has("created_at") else "dag_id"].desc()).limit(1)):
        stored = json_value(zlib.decompress(row.data_compressed) if row.data_compressed else row.data)
        return (stored or {}).get("dag")
    return None


def _is_unedited(view: View, dag: KnownDag) -> bool:
    """After an edit that Airflow has not read, a difference says nothing of its settings."""
    if not view.has("dag_code"):
        return False
    code, their_dag = view["dag_code"], view["dag"]
    query = code.select("source_code").where(code["fileloc"] == their_dag["fileloc"], their_dag["dag_id"] == dag.dag_id)
    ours = Path(dag.record.fileloc)
    return any(
        ours.is_file() and row.source_code.split() == ours.read_text(errors="replace").split()
        for row in view.rows(query.order_by(code["last_updated"].desc()).limit(1))
    )
