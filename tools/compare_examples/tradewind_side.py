"""Does with the `tradewind` command what airflow_side.py does with Airflow."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import plan

from tradewind.model.calls import FindRuns
from tradewind.store.store import Store

TRADEWIND = [sys.executable, "-m", "tradewind"]


def record(home, env, folders, their_dags, load_only):
    (home / "dags").mkdir()
    for number, folder in enumerate(folders):
        (home / "dags" / f"set_{number}").symlink_to(folder)
    env = env | {"TRADEWIND_HOME": str(home)}
    with (home / "output.log").open("w") as log:

        def command(*words, check=True):
            options = {"env": env, "cwd": home, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            try:
                subprocess.run([*TRADEWIND, *words], check=check, timeout=plan.DAG_SECONDS, **options)
            except subprocess.TimeoutExpired as error:
                print(error, file=sys.stderr)

        def test(name):
            conf = json.dumps(plan.CONF.get(name, {}))
            command("dags", "test", name, plan.DATE.isoformat(), "--conf", conf, check=False)

        command("dags", "list")
        store = Store(f"sqlite:///{home / 'tradewind.db'}", home / "run")
        if not load_only:
            loaded = _read(store)["dags"]
            dags = {name: dag for name, dag in their_dags.items() if name in loaded}
            unpaused = plan.unpaused(dags)
            command("dags", "unpause", "-y", "--treat-dag-id-as-regex", f"^({'|'.join(map(re.escape, unpaused))})$")
            with ThreadPoolExecutor(plan.DAGS_AT_ONCE) as pool:
                for wave in plan.test_waves(dags):
                    list(pool.map(test, wave))
            for name in plan.TRIGGERED_BY_HAND & dags.keys():
                command("dags", "trigger", name, "-e", plan.DATE.isoformat())
            with plan.services([[*TRADEWIND, "scheduler"]], log, env):
                plan.wait_for_quiet(lambda: _has_open_run(store, unpaused))
    try:
        return _read(store)
    finally:
        store.close()


def _has_open_run(store, dag_ids):
    with store.read() as transaction:
        return any(run.ended_at is None for name in dag_ids for run in transaction.runs.find(FindRuns(name)))


def _read(store):
    with store.read() as transaction:

        def describe_run(run):
            instances = transaction.runs.instances(run.dag_id, run.run_id)
            states = {plan.task_name(each.task_id, each.map_index): each.state for each in instances}
            return {"type": run.run_type, "state": run.state, "tasks": states}

        dags = {
            record.dag_id: {
                "file": os.path.realpath(record.fileloc),
                "tasks": {
                    task.task_id: sorted(each.task_id for each in spec.tasks if task.task_id in each.upstream)
                    for task in spec.tasks
                },
                "runs": [describe_run(run) for run in transaction.runs.find(FindRuns(record.dag_id))],
            }
            for record, spec in transaction.dags.with_specs()
        }
        errors = {os.path.realpath(file.path): file.error for file in transaction.dags.files() if file.error}
    return {"dags": dags, "errors": errors}
