"""A home whose commands run in this process, which costs a hundredth of starting one."""

import contextlib
import io
import json
import os
import shlex
from unittest import mock

from tests.support.home import wait_until
from tradewind.cli.app import run

# A task made by `work` notes itself in $OUT/ran-DAG, fails while there is a file $OUT/fail-DAG-TASK, and waits while
# there is one $OUT/hold-DAG-TASK.
_FILE = """
import os, pathlib, signal, time
from datetime import datetime, timedelta, timezone
from airflow import DAG
from airflow.operators.python import BranchPythonOperator, PythonOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.sensors.python import PythonSensor
from airflow.datasets import Dataset

OUT = pathlib.Path(os.environ["OUT"])

def act(ti, ds):
    with open(OUT / f"ran-{{ti.dag_id}}", "a") as file:
        print(ti.task_id, ds, file=file)
    while (OUT / f"hold-{{ti.dag_id}}-{{ti.task_id}}").exists():
        time.sleep(0.02)
    assert not (OUT / f"fail-{{ti.dag_id}}-{{ti.task_id}}").exists(), "the disk is full"

def work(task_id, **more):
    return PythonOperator(task_id=task_id, python_callable=act, **more)

{before}
usual = dict(schedule_interval="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False)
with DAG({dag_id!r}, **usual | dict({arguments})):
    {body}
"""


def days(last, first=1):
    """The arguments of a DAG that has a run for each of these days of January 2024."""
    return f"schedule_interval='@daily', start_date=datetime(2024, 1, {first}), end_date=datetime(2024, 1, {last})"


class Bench:
    def __init__(self, home):
        self.home = home
        self.reported = set()
        self.unapplied = []

    def write(self, dag_id, body="work('a')", arguments="", before=""):
        self.home.write(f"{dag_id}.py", _FILE.format(dag_id=dag_id, body=body, arguments=arguments, before=before))

    def load(self, dag_id, *source, **more):
        self.write(dag_id, *source, **more)
        self.run("tasks", "list", dag_id)

    def flag(self, name):
        (path := self.home.out / name).touch()
        return path

    def run(self, *words, answer="", exits=0):
        """Gives what it wrote to stdout, and to stderr."""
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.home.env, clear=True),
            mock.patch("sys.stdin", io.StringIO(answer)),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            assert run(list(map(str, words))) == exits, err.getvalue()
        return out.buffer.getvalue().decode(), err.getvalue()

    def rows(self, *words):
        return json.loads(self.run(*words, "-o", "json")[0])

    def reasons(self, *words):
        return [row["reason"] for row in self.rows("why", *words)]

    def why(self, reason, *words):
        """Wait until `why` gives that reason, and give its row."""
        row = wait_until(lambda: next((r for r in self.rows("why", *words) if r["reason"] == reason), None), reason)
        self.reported.add(reason)
        if (row["remedy"] or "").startswith("tradewind "):
            self.unapplied.append(row)
        return row

    def apply(self, row, answer=""):
        """Run the remedy, split into words as a shell would."""
        self.unapplied.remove(row)
        for line in row["remedy"].split(" && "):
            program, *words = shlex.split(line)
            assert program == "tradewind"
            self.home.start(*words) if words[0] in ("scheduler", "celery") else self.run(*words, answer=answer)

    def reaches(self, dag_id, *states):
        """Wait until the DAG's runs, oldest first, have these states."""
        wait_until(lambda: tuple(run.state for run in self.home.runs(dag_id)) == states, f"{dag_id} to be {states}")

    def succeeds(self, dag_id, count=1):
        self.reaches(dag_id, *["success"] * count)

    def ran(self, dag_id):
        return self.home.lines(f"ran-{dag_id}")
