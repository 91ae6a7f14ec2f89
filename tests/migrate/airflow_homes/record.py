"""Makes a home by really running Airflow.

    python record.py AIRFLOW_VENV FOLDER [DATABASE_URL]

FOLDER/kept is the home after a first spell of scheduling. Airflow then goes on in FOLDER/home with a later end date,
and FOLDER/next.json lists the runs that it adds. `pack.py` turns FOLDER into a fixture. With a database server it
stops after the first spell, for `round_trip.py`.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

HERE = Path(__file__).parent
OLD_KEY = "b2xkLWtleS1vbGQta2V5LW9sZC1rZXktb2xkLWtleS0="
NEW_KEY = "bmV3LWtleS1uZXcta2V5LW5ldy1rZXktbmV3LWtleS0="
LATER_HORIZON = "2024-01-06T12:00:00+00:00"
UNPAUSED = "daily delta ticks once seoul latest etl pricing on_orders on_both waiting retired"
CONFIG = """\
[core]
load_examples = False
fernet_key = {keys}
parallelism = 2
simple_auth_manager_users = ada:admin,vera:viewer,otto:op

[database]
sql_alchemy_conn = {url}
"""


class Airflow:
    def __init__(self, venv, home, url=None):
        self.venv, self.home = Path(venv), Path(home)
        self.url = url or f"sqlite:///{self.home}/airflow.db"
        self.is_3 = any(self.venv.glob("lib/*/site-packages/airflow/sdk"))
        self.database = sa.create_engine(self.url.replace("+psycopg2", "+psycopg"), poolclass=sa.NullPool)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = {
            "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
            "CORE__DAGBAG_IMPORT_TIMEOUT": 600,
            "CORE__DAG_FILE_PROCESSOR_TIMEOUT": 600,
            "DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": 600,
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 3600,
            "SCHEDULER__MIN_FILE_PROCESS_INTERVAL": 3600,
            "EXECUTION_API__JWT_EXPIRATION_TIME": 3600,
            "WORKERS__EXECUTION_API_TIMEOUT": 120,
            "API__HOST": "127.0.0.1",
            "API__PORT": port,
            "API_AUTH__JWT_SECRET": "recording" * 8,
        }
        if self.is_3:
            # Not the defaults of Airflow 3, and not in airflow.cfg: only the database will show them.
            settings |= {"SCHEDULER__CATCHUP_BY_DEFAULT": True, "SCHEDULER__CREATE_CRON_DATA_INTERVALS": True}
        self.environment = {
            **os.environ,
            **{f"AIRFLOW__{key}": str(value) for key, value in settings.items()},
            "AIRFLOW_HOME": str(self.home),
            "PATH": f"{self.venv}/bin:{os.environ['PATH']}",
        }

    def configure(self, keys):
        (self.home / "airflow.cfg").write_text(CONFIG.format(keys=keys, url=self.url))

    def run(self, *commands):
        words = [command.split() if isinstance(command, str) else command for command in commands]
        python = self.venv / "bin/python"
        subprocess.run([python, HERE / "commands.py", json.dumps(words)], env=self.environment, check=True)

    def rows(self, query):
        with self.database.connect() as connection:
            return connection.execute(sa.text(query)).all()

    def wait_for(self, query, count):
        while len(self.rows(query)) < count:
            time.sleep(1)

    @contextmanager
    def scheduling(self, runs_tasks=True):
        parts = [
            "scheduler --skip-serve-logs",
            *(["api-server --apps core,execution"] if self.is_3 and runs_tasks else []),
        ]
        processes = [
            subprocess.Popen([self.venv / "bin/airflow", *part.split()], env=self.environment, start_new_session=True)
            for part in parts
        ]
        try:
            yield
        finally:
            for process in processes:
                process.send_signal(signal.SIGTERM)
            for process in processes:
                process.wait()

    def runs(self):
        date = "logical_date" if self.is_3 else "execution_date"
        columns = f"dag_id, run_id, run_type, {date}, data_interval_start, data_interval_end"
        return {tuple(value and str(value) for value in row) for row in self.rows(f"SELECT {columns} FROM dag_run")}


def accounts():
    def user(name, role):
        return f"users create -u {name} -f {name.title()} -l Test -e {name}@example.com -p {name}-password -r {role}"

    return [
        "sync-perm",
        "roles create analysts",
        ["roles", "add-perms", "analysts", "-a", "can_read", "-r", "DAG:etl", "DAG Runs", "Task Instances", "Website"],
        "roles add-perms analysts -a can_edit -r DAG:etl",
        user("ada", "Admin"),
        user("vera", "Viewer"),
        user("otto", "Op"),
        user("ann", "analysts"),
    ]


def first_spell(airflow):
    shutil.copytree(HERE / "dags", airflow.home / "dags", ignore=shutil.ignore_patterns("__pycache__"))
    airflow.configure(OLD_KEY)
    airflow.run(
        "db migrate",
        "variables set region eu-wést --description Where",
        "connections add shop --conn-uri postgres://reader:s3cret-pw@db.example.com:5433/shop?sslmode=require",
        "pools set warehouse 3 Queries",
    )
    airflow.configure(f"{NEW_KEY},{OLD_KEY}")
    airflow.run(
        "variables set api_token t0ken-value",
        "dags reserialize",
        *([] if airflow.is_3 else accounts()),
        *(f"dags unpause {dag_id}" for dag_id in UNPAUSED.split()),
        ["dags", "trigger", "etl", "-r", "by_hand", "-c", '{"full": true}'],
        "dags trigger waiting -r unfinished",
        f"dags trigger daily -r extra {'-l' if airflow.is_3 else '-e'} 2024-01-03T05:00:00+00:00",
    )
    with airflow.scheduling():
        airflow.wait_for("SELECT 1 FROM dag_run WHERE dag_id IN ('etl', 'on_orders') AND state = 'success'", 2)
        airflow.wait_for("SELECT 1 FROM task_instance WHERE state = 'deferred'", 1)
        airflow.wait_for("SELECT 1 FROM dag_run WHERE dag_id = 'delta' AND state = 'success'", 4)
    (airflow.home / "dags/retired.py").unlink()


def second_spell(airflow):
    (airflow.home / "dags/horizon.txt").write_text(LATER_HORIZON)
    airflow.run("dags reserialize", "dags trigger pricing -r prices")
    with airflow.scheduling():
        airflow.wait_for("SELECT 1 FROM dag_run WHERE dag_id = 'on_both' AND state = 'success'", 1)
        airflow.wait_for("SELECT 1 FROM dag_run WHERE dag_id = 'delta' AND state = 'success'", 8)


def record(venv, folder, url=None):
    folder = Path(folder)
    airflow = Airflow(venv, folder / "home", url)
    first_spell(airflow)
    shutil.copytree(airflow.home, folder / "kept", symlinks=True)
    if url:
        return
    before = airflow.runs()
    second_spell(airflow)
    (folder / "next.json").write_text(json.dumps(sorted(airflow.runs() - before, key=str), indent=1))


if __name__ == "__main__":
    record(*sys.argv[1:])
