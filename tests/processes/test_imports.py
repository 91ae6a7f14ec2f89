"""Starting up is nearly all importing, so what each command imports is counted here."""

import subprocess
import sys

from tests.support.home import TRADEWIND, wait_until

DAG = """
import os, sys
from datetime import datetime
from airflow import DAG
from airflow.operators.python import PythonOperator

def note_modules():
    with open(os.path.join(os.environ["OUT"], "modules"), "w") as file:
        file.write("\\n".join(sys.modules))

with DAG("d", schedule=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    PythonOperator(task_id="t", python_callable=note_modules)
"""
# Runs the command, and notes its modules as it exits.
NOTING = """
import atexit, pathlib, runpy, sys
notes = pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: notes.write_text("\\n".join(sys.modules)))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""
NEVER_ON_SQLITE = {
    *("alembic", "sqlalchemy.orm", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.mysql"),
    *("celery", "cryptography", "fastapi", "jinja2", "jsonschema", "pendulum", "pydantic", "rich", "yaml"),
    *("tradewind.authoring", "tradewind.web"),
}
ONLY_FOR_WORKERS = {"tradewind.scheduler.parents", "tradewind.scheduler.loop", "tradewind.diagnosis", "watchdog"}


def start_noting(home, name, *words):
    command = [sys.executable, "-P", "-c", NOTING, home.out / name, TRADEWIND, *words]
    return subprocess.Popen(command, env=home.env, stdout=subprocess.DEVNULL)


def check(home, name, *, never, most_of_ours):
    """Only our own are counted, as the others vary with the versions of Python and the libraries."""
    modules = set(home.lines(name))
    assert not modules & never, name
    assert 0 < sum(module.startswith("tradewind.") for module in modules) <= most_of_ours, name


def test_each_process_imports_only_what_it_needs(home):
    home.set(core__airflow_version=2)
    home.write("d.py", DAG)
    # The first in the home, so it is also the one that makes the database.
    scheduler = start_noting(home, "scheduler", "scheduler")
    wait_until(lambda: any((home.state / "run").glob("*.leader")), "it to lead")
    wait_until(lambda: is_stored(home), "the DAG")
    for name, *words in (("version", "version"), ("list", "dags", "list"), ("trigger", "dags", "trigger", "d")):
        assert start_noting(home, name, *words).wait() == 0
    home.finished_runs("d")
    scheduler.terminate()
    assert scheduler.wait() == 0

    check(home, "version", never=NEVER_ON_SQLITE | {"asyncio", "sqlalchemy"}, most_of_ours=30)
    check(home, "list", never=NEVER_ON_SQLITE | ONLY_FOR_WORKERS | {"tradewind.engine.core"}, most_of_ours=105)
    check(home, "trigger", never=NEVER_ON_SQLITE | ONLY_FOR_WORKERS, most_of_ours=175)
    check(home, "scheduler", never=NEVER_ON_SQLITE, most_of_ours=220)
    never_in_a_task = {"asyncio", "pydantic", "sqlalchemy", "ssl", "typer", "yaml", "tradewind.store"}
    check(home, "modules", never=never_in_a_task, most_of_ours=265)


def is_stored(home):
    with home.store.read() as transaction:
        return transaction.dags.record("d")
