"""A long history, written straight into the store: start-up, scheduling, lists and `db clean`."""

import os
import re
from datetime import UTC, datetime, timedelta

import httpx2

from benchmarks.growth.bystander import Bystander
from benchmarks.growth.figures import FLAT, STEADY, Figure
from benchmarks.growth.site import GrowthError, Site

_DAGS, _TASKS = 100, 10
_FIRST = datetime(2020, 1, 1, tzinfo=UTC)
# `db clean` removes the oldest runs: one in this many.
_CLEANED = 50
_FILE = f"""
from airflow.utils.dag_parsing_context import get_parsing_context

for dag_id in (f"old_{{number:03}}" for number in range({_DAGS})):
    if get_parsing_context().dag_id in (None, dag_id):
        first = datetime({_FIRST.year}, 1, 1)
        with DAG(dag_id, schedule="0 0 1 1 *", start_date=first, catchup=False, is_paused_upon_creation=True):
            for number in range({_TASKS}):
                PythonOperator(task_id=f"t{{number}}", python_callable=lambda: None, depends_on_past=number == 0)
"""
_FILL = (
    """
    CREATE TEMP TABLE hour AS
    WITH RECURSIVE counted(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted WHERE n + 1 < {runs})
    SELECT strftime('%Y-%m-%d %H:%M:%S.000000', '{first}', n || ' hours') AS at FROM counted
    """,
    """
    INSERT INTO run (dag_id, run_id, run_type, state, logical_date, interval_start, interval_end, run_after, conf,
        dialect, dag_version, queued_at, started_at, ended_at, is_awaited, is_test, missed)
    SELECT dag_id, 'scheduled__' || replace(substr(at, 1, 19), ' ', 'T') || '+00:00', 'scheduled', 'success',
        at, at, at, at, '{{}}', file_dialect, version, at, at, at, 0, 0, '[]'
    FROM dag CROSS JOIN hour
    """,
    """
    INSERT INTO task_instance (dag_id, run_id, task_id, map_index, state, try_number, max_tries, pool, pool_slots,
        started_at, ended_at, skips, reschedules)
    SELECT dag_id, run_id, 't' || value, -1, 'success', 1, 0, 'default_pool', 1, started_at, ended_at, '[]', 0
    FROM run CROSS JOIN json_each('{tasks}')
    """,
    """
    INSERT INTO attempt (id, dag_id, run_id, task_id, map_index, try_number, host, started_at, ended_at, result)
    SELECT printf('%032x', rowid), dag_id, run_id, task_id, map_index, 1, 'host', started_at, ended_at, 'success'
    FROM task_instance
    """,
)
_FIRST_RUN = f"scheduled__{_FIRST.isoformat()}"
_COMMANDS = {
    "dags list": (),
    "tasks states-for-dag-run": ("old_050", _FIRST_RUN),
    "why": ("old_050",),
}
_REQUESTS = {
    "the page of DAGs": "/",
    "a DAG's grid": "/dags/old_050",
    "a DAG's latest runs": "/api/v2/dags/old_050/dagRuns?order_by=-logical_date&limit=25",
    "all running runs": "/api/v2/dags/~/dagRuns?state=running",
    "all running tasks": "/api/v2/dags/~/dagRuns/~/taskInstances?state=running",
    "the pools": "/api/v2/pools",
}
# A page of these comes with the number of all that match.
_COUNTING_REQUESTS = {
    "all runs": "/api/v2/dags/~/dagRuns?order_by=-logical_date&limit=25",
    "all failed tasks": "/api/v2/dags/~/dagRuns/~/taskInstances?state=failed",
    "all tasks": "/api/v2/dags/~/dagRuns/~/taskInstances?limit=25",
}
_REPEATS = 3


def fill(site: Site, runs: int) -> None:
    site.write("old", _FILE)
    site.run("dags", "reserialize")
    with site.store.database.connected() as connection:
        # Nothing else has the file open yet, and it is thrown away afterwards.
        for setting in ("synchronous = OFF", "foreign_keys = OFF", "cache_size = -200000"):
            connection.exec_driver_sql(f"PRAGMA {setting}")
        for statement in _FILL:
            connection.exec_driver_sql(statement.format(runs=runs, first=_FIRST.date(), tasks=list(range(_TASKS))))
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    site.store.close()


def measure(site: Site, count: int) -> list[Figure]:
    runs = max(count // _DAGS // _TASKS, 2)
    fill(site, runs)
    figures = [
        Figure(f"CPU of `{name}`", site.run(*name.split(), *words).cpu * 1000, "ms", FLAT)
        for name, words in _COMMANDS.items()
    ]
    listing = site.run("dags", "list-runs", "-d", "old_050", "-o", "json")
    figures.append(Figure("CPU of `dags list-runs` per run listed", listing.cpu * 1000 / runs, "ms", FLAT))
    figures += _requests(site, runs * _DAGS * _TASKS)
    with site.start("scheduler") as scheduler:
        bystander = Bystander(site, scheduler)
        start = scheduler.lap()
        site.unpause()
        new_runs = "run WHERE state = 'success' AND dag_id IN (SELECT dag_id FROM dag WHERE dag_id LIKE 'old%')"
        scheduler.wait_for(lambda: site.progress(f"{new_runs} AND logical_date > '2024-01-01'"), _DAGS)
        figures += [
            Figure("Scheduler's CPU from start to first task", start.cpu * 1000, "ms", FLAT),
            *scheduler.lap().per(_DAGS * _TASKS, "new task"),
            scheduler.peak(STEADY),
        ]
        bystander.begin()
        return [*figures, *_cleaning(site, max(runs // _CLEANED, 1)), *bystander.lateness("during `db clean`")]


def _cleaning(site: Site, runs: int) -> list[Figure]:
    before, rows = _FIRST + timedelta(hours=runs), runs * _DAGS * _TASKS
    with site.start("db", "clean", "--clean-before-timestamp", before.isoformat(), "--yes") as command:
        usage = command.finish()
    site.expect("run WHERE dag_id = 'old_050' AND logical_date < '" + f"{before:%F %T}'", 0)
    site.expect(f"task_instance WHERE dag_id = 'old_050' AND run_id = '{_FIRST_RUN}'", 0)
    return [
        Figure("`db clean`: wall time per task instance removed", usage.wall * 1000 / rows, "ms"),
        Figure("`db clean`: CPU per task instance removed", usage.cpu * 1000 / rows, "ms", FLAT),
        *usage.write_lock("`db clean`"),
        command.peak(STEADY, "`db clean`: peak memory"),
    ]


def _requests(site: Site, rows: int) -> list[Figure]:
    login = {"username": "bench", "password": os.urandom(12).hex()}
    names = ["-u", "bench", "-p", login["password"], "-r", "Admin", "-e", "bench@example.com", "-f", "B", "-l", "B"]
    site.run("users", "create", *names)
    site.set(webserver__web_server_port=0)
    with site.start("webserver") as server:
        server.wait_for(lambda: server.output.read_text().count("API at "))
        url = re.findall(r"API at (\S+)", server.output.read_text())[0]
        with httpx2.Client(base_url=url, trust_env=False, timeout=None) as client:
            token = client.post("/auth/token", json=login).raise_for_status().json()["access_token"]
            client.headers["Authorization"] = f"Bearer {token}"

            def milliseconds(path: str) -> float:
                # The first request imports and compiles.
                if (answer := client.get(path)).is_error:
                    raise GrowthError(f"{path} gave {answer.status_code}: {answer.text[:500]}")
                server.lap()
                for _ in range(_REPEATS):
                    client.get(path).raise_for_status()
                return server.lap().cpu * 1000 / _REPEATS

            figures = [
                Figure(f"Server's CPU for {name}", milliseconds(path), "ms", FLAT, resolution=10)
                for name, path in _REQUESTS.items()
            ]
            for name, path in _COUNTING_REQUESTS.items():
                each = milliseconds(path) * 1e6 / rows
                name = f"Server's CPU for a page of {name}, per million stored"
                figures.append(Figure(name, each, "ms", FLAT, resolution=1e7 / rows))
            return figures
