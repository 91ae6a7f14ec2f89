"""Writes expected/airflow_N.json. Run it with real Airflow's Python, in an empty AIRFLOW_HOME."""

import json
import os
import runpy
import sqlite3
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def wiring(airflow):
    dags = {}
    enter = airflow.DAG.__enter__
    airflow.DAG.__enter__ = lambda dag: enter(dags.setdefault(dag.dag_id, dag))
    runpy.run_path(str(HERE / "dags" / "wiring.py"))
    return {
        f"{dag.dag_id}/{task.task_id}": {
            "upstream": sorted(task.upstream_task_ids),
            "marks": [task.is_setup, task.is_teardown, task.on_failure_fail_dagrun, task.trigger_rule],
            "setups": sorted(
                {each.task_id for each in task.get_upstreams_only_setups() if not task.is_teardown}
                - task.upstream_task_ids
            ),
        }
        for dag in dags.values()
        for task in dag.tasks
    }


def values():
    command = Path(sys.executable).with_name("airflow")
    subprocess.run([command, "db", "migrate"], check=True)
    subprocess.run([command, "dags", "test", "values", "2024-03-01"], check=False)
    rows = sqlite3.connect(Path(os.environ["AIRFLOW_HOME"], "airflow.db")).execute(
        """SELECT t.task_id, t.map_index, t.state, x.value, t.rendered_map_index FROM task_instance t
        LEFT JOIN xcom x ON (x.task_id, x.map_index, x.key) = (t.task_id, t.map_index, 'return_value')"""
    )
    return {
        f"{task_id}[{index}]": [state, json.loads(value) if isinstance(value, str | bytes) else value, label]
        for task_id, index, state, value, label in rows
    }


if __name__ == "__main__":
    os.environ.update(AIRFLOW__CORE__DAGS_FOLDER=str(HERE / "dags"), AIRFLOW__CORE__LOAD_EXAMPLES="False")
    import airflow

    major = airflow.__version__[0]
    recorded = {"values": values(), "wiring": wiring(airflow)}
    lines = {
        name: ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(rows.items()))
        for name, rows in recorded.items()
    }
    text = ",\n".join(f'"{name}": {{\n{rows}\n}}' for name, rows in lines.items())
    (HERE / "expected" / f"airflow_{major}.json").write_text(f"{{\n{text}\n}}\n")
