"""Takes a recorded home to Tradewind and back to real Airflow, which must repeat no run and miss none.

    python round_trip.py AIRFLOW_VENV FOLDER DATABASE_URL

FOLDER and DATABASE_URL are as `record.py` left them.
"""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from record import LATER_HORIZON, Airflow

TRADEWIND = Path(sys.executable).with_name("tradewind")
MOVED = ["daily", "delta", "on_both", "pricing"]


def round_trip(venv, folder, url):
    airflow = Airflow(venv, Path(folder) / "home", url)
    state, horizon = airflow.home / "tradewind", airflow.home / "dags/horizon.txt"
    environment = os.environ | {"AIRFLOW_HOME": str(airflow.home)}
    environment["TRADEWIND__DATABASE__URL"] = f"sqlite:///{state}/tradewind.db"

    def tradewind(*words):
        subprocess.run([TRADEWIND, *words], env=environment, check=True)

    def successes():
        with closing(sqlite3.connect(state / "tradewind.db")) as ours:
            return dict(ours.execute("SELECT dag_id, count(*) FROM run WHERE state = 'success' GROUP BY dag_id"))

    with airflow.database.begin() as theirs:
        theirs.execute(sa.text("UPDATE dag SET is_paused = true"))
    horizon.write_text(LATER_HORIZON)
    tradewind("import-airflow", "--switch", *MOVED)
    tradewind("dags", "trigger", "pricing")
    with subprocess.Popen([TRADEWIND, "scheduler"], env=environment) as scheduler:
        while not successes().items() >= {"daily": 7, "delta": 8, "on_both": 1}.items():
            time.sleep(1)
        scheduler.terminate()

    script = Path(folder) / "back.py"
    tradewind("hand-back", "--script", script)
    subprocess.run([airflow.venv / "bin/python", script], env=airflow.environment, check=True)
    marked = airflow.runs()
    horizon.write_text("2024-01-08T12:00:00+00:00")
    airflow.run("dags reserialize", *(f"dags unpause {dag_id}" for dag_id in MOVED))
    with airflow.scheduling(runs_tasks=False):
        airflow.wait_for("SELECT 1 FROM dag_run WHERE dag_id = 'daily' AND state = 'success'", 9)
        airflow.wait_for("SELECT 1 FROM dag_run WHERE dag_id = 'delta' AND state = 'success'", 11)

    added = sorted(
        (run[0], f"{datetime.fromisoformat(run[3]).astimezone(UTC):%Y-%m-%d %H}") for run in airflow.runs() - marked
    )
    print("Airflow then made", added)
    assert added == [
        ("daily", "2024-01-07 00"),
        ("daily", "2024-01-08 00"),
        ("delta", "2024-01-07 00"),
        ("delta", "2024-01-07 18"),
        ("delta", "2024-01-08 12"),
    ]
    assert airflow.rows("SELECT DISTINCT state, try_number FROM task_instance WHERE dag_id = 'daily'") == [
        ("success", 1)
    ]
    print("The round trip is right.")


if __name__ == "__main__":
    round_trip(*sys.argv[1:])
