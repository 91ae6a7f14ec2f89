"""Small DAG files, and ways to look at what became of them."""

import textwrap

from tests.support.home import wait_until

HEADER = """\
import os, signal, subprocess, sys, time
from datetime import datetime, timedelta
from pathlib import Path

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator

def note(name, *words):
    with open(Path(os.environ["OUT"], name), "a") as file:
        file.write(" ".join(map(str, words)) + "\\n")

def wait_for(name):
    while not Path(os.environ["OUT"], name).exists():
        time.sleep(0.02)
"""


def write_dag(home, dag_id, body, *, top="", arguments='schedule="@once"'):
    """A DAG that is not paused, and so by default runs once as soon as a scheduler sees it."""
    opening = (
        f'with DAG("{dag_id}", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False, {arguments},\n'
        '         default_args={"retry_delay": timedelta(0)}):'
    )
    body = textwrap.indent(textwrap.dedent(body), "    ")
    return home.write(f"{dag_id}.py", "\n".join([HEADER, textwrap.dedent(top), opening, body]))


def plain_dag(dag_id, more=""):
    return f'from airflow import DAG\ndag = DAG("{dag_id}", schedule=None)\n{more}\n'


def files(home):
    """What is stored of each file, by its name."""
    with home.store.read() as transaction:
        return {file.path.removeprefix(f"{home.dags}/"): file for file in transaction.dags.files()}


def present(home):
    with home.store.read() as transaction:
        return {record.dag_id: record for record, _ in transaction.dags.with_specs() if record.present}


def wait_for_dags(home, *dag_ids):
    wait_until(lambda: set(present(home)) == set(dag_ids), f"the DAGs to be {dag_ids}")


def noted_pid(home, name, line=0):
    return int(wait_until(lambda: home.lines(name)[line:], f"line {line} of {name}")[0].split()[0])


def release(home, name):
    (home.out / name).touch()


def log_of(home, dag_id, task_id, attempt=1):
    return home.log(dag_id, home.runs(dag_id)[0].run_id, task_id, attempt)
