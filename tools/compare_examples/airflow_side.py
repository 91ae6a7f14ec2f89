"""Records what Airflow gives. Runs under its Python, with an empty AIRFLOW_HOME: airflow_side.py RESULT FOLDER..."""

import contextlib
import json
import multiprocessing
import os
import secrets
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import plan

IS_2 = version("apache-airflow").startswith("2.")
HOME = Path(os.environ["AIRFLOW_HOME"])
AIRFLOW = [sys.executable, "-m", "airflow"]
DAGS = {}


def configure():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "CORE__LOAD_EXAMPLES": True,
        "CORE__EXECUTOR": "LocalExecutor",
        "CORE__PARALLELISM": 12,
        "CORE__DAGBAG_IMPORT_TIMEOUT": 300,
        "CORE__FERNET_KEY": "",
        "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{HOME}/airflow.db?timeout=120",
        # The files are stored once, and nothing parses them again.
        "SCHEDULER__STANDALONE_DAG_PROCESSOR": True,
        "SCHEDULER__DAG_STALE_NOT_SEEN_DURATION": 86400,
        "API__BASE_URL": f"http://127.0.0.1:{port}",
        "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "API_AUTH__JWT_SECRET": secrets.token_hex(64),
    }
    os.environ.update({f"AIRFLOW__{name}": str(value) for name, value in settings.items()})
    os.environ["_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK"] = "1"
    return port


def query(statement, *values):
    with contextlib.closing(sqlite3.connect(HOME / "airflow.db", timeout=120)) as database, database:
        return database.execute(statement, values).fetchall()


def describe(dag):
    return {
        "file": dag.fileloc,
        "tasks": {task.task_id: sorted(task.downstream_task_ids) for task in dag.tasks},
        "is_subdag": getattr(dag, "parent_dag", None) is not None,
        "reads_assets": any(task.inlets for task in dag.tasks),
        "follows_assets": "asset" in type(dag.timetable).__name__.lower(),
    }


def give_up(*_):
    raise SystemExit(f"No end after {plan.DAG_SECONDS} seconds.")


def test(dag_id):
    # Airflow uses SIGALRM itself.
    signal.signal(signal.SIGUSR1, give_up)
    limit = threading.Timer(plan.DAG_SECONDS, os.kill, (os.getpid(), signal.SIGUSR1))
    limit.start()
    try:
        DAGS[dag_id].test(run_conf=plan.CONF.get(dag_id), **{"execution_date" if IS_2 else "logical_date": plan.DATE})
    except BaseException:
        print(f"The test of {dag_id} raised:\n{traceback.format_exc()}", flush=True)
    finally:
        limit.cancel()


def runs_of(dag_id):
    def states(run_id):
        rows = query("SELECT task_id, map_index, state FROM task_instance WHERE dag_id=? AND run_id=?", dag_id, run_id)
        return {plan.task_name(task_id, index): state for task_id, index, state in rows}

    rows = query("SELECT run_id, run_type, state FROM dag_run WHERE dag_id=?", dag_id)
    return [{"type": kind, "state": state, "tasks": states(run_id)} for run_id, kind, state in rows]


def main(result, *folders):
    port = configure()
    subprocess.run([*AIRFLOW, "db", "migrate"], check=True)
    query("PRAGMA journal_mode=WAL")
    subprocess.run([*AIRFLOW, "dags", "reserialize"], check=True)
    from airflow.models import DagBag

    errors = {}
    for folder in folders:
        bag = DagBag(folder, **({"include_examples": False} if IS_2 else {}))
        DAGS.update(bag.dags)
        errors.update(bag.import_errors)
    dags = {dag_id: describe(dag) for dag_id, dag in DAGS.items()}
    for dag_id in plan.unpaused(dags):
        query("UPDATE dag SET is_paused=0 WHERE ? IN (dag_id, substr(dag_id, 1, instr(dag_id, '.') - 1))", dag_id)
    with ProcessPoolExecutor(plan.DAGS_AT_ONCE, multiprocessing.get_context("fork")) as pool:
        for wave in plan.test_waves(dags):
            list(pool.map(test, wave))

    for dag_id in plan.TRIGGERED_BY_HAND:
        subprocess.run([*AIRFLOW, "dags", "trigger", dag_id, "-e" if IS_2 else "-l", plan.DATE.isoformat()], check=True)
    commands = [[*AIRFLOW, name, "--skip-serve-logs"] for name in ("scheduler", "triggerer")]
    if not IS_2:
        commands.append([*AIRFLOW, "api-server", "--apps", "execution", "--host", "127.0.0.1", "--port", str(port)])
    is_open = "SELECT 1 FROM dag_run JOIN dag USING (dag_id) WHERE NOT is_paused AND state IN ('queued', 'running')"
    with plan.services(commands, sys.stdout):
        plan.wait_for_quiet(lambda: query(is_open))
    for dag_id, dag in dags.items():
        dag["runs"] = runs_of(dag_id)
    Path(result).write_text(json.dumps({"dags": dags, "errors": errors}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
