"""DAG files whose tasks leave evidence, so that what ran is judged from what the tasks themselves wrote."""

import textwrap

from tests.support.home import wait_until

# `work` notes "start TRY PID" in $OUT/DAG, waits while there is a file $OUT/hold-DAG, and notes "end TRY".
# `pulse` has its first try write lines without end, from Python and from a shell in a session of its own.
_FILE = """
import os, pathlib, subprocess, time
from datetime import datetime, timedelta
from airflow import DAG
from airflow.models import BaseOperator, Variable
from airflow.operators.python import PythonOperator

OUT = pathlib.Path(os.environ["OUT"])

def note(*words):
    with open(OUT / {dag_id!r}, "a") as file:
        file.write(" ".join(map(str, words)) + "\\n")

def hold():
    while (OUT / "hold-{dag_id}").exists():
        time.sleep(0.05)

def work(ti):
    note("start", ti.try_number, os.getpid())
    print("before the hold")
    hold()
    note("end", ti.try_number)
    return "made"

def pulse(ti):
    if ti.try_number == 1:
        shell = "trap '' TERM; while :; do echo shell >> $OUT/{dag_id}; sleep 0.2; done"
        subprocess.Popen(["bash", "-c", shell], start_new_session=True)
        while True:
            note("python")
            time.sleep(0.05)
    note("retry")

def task(function, task_id="a", **more):
    return PythonOperator(task_id=task_id, python_callable=function, retry_delay=timedelta(0), **more)

{before}
with DAG({dag_id!r}, schedule_interval="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    {body}
"""


def source(dag_id, body="task(work)", before=""):
    return _FILE.format(dag_id=dag_id, body=body, before=textwrap.dedent(before))


def write(home, dag_id, body="task(work)", before="", *, held=False):
    if held:
        (home.out / f"hold-{dag_id}").touch()
    home.write(f"{dag_id}.py", source(dag_id, body, before))


def let_go(home, dag_id):
    (home.out / f"hold-{dag_id}").unlink()


def notes(home, dag_id):
    """Without the process ids."""
    return [" ".join(line.split()[:2]) for line in home.lines(dag_id)]


def started(home, dag_id):
    """Wait for its first note, and give the task's process id."""
    return int(wait_until(lambda: home.lines(dag_id), f"{dag_id} to start")[0].split()[2])


def reaches(home, dag_id, state, task_id="a"):
    def found():
        instance = home.instances(dag_id).get(task_id) if home.runs(dag_id) else None
        return instance if instance and instance.state == state else None

    return wait_until(found, f"{dag_id} to be {state}")


def log_of(home, dag_id, task_id="a", attempt=1):
    try:
        return home.log(dag_id, home.runs(dag_id)[0].run_id, task_id, attempt)
    except (FileNotFoundError, IndexError):
        return ""


def ran_once(home, dag_id):
    assert reaches(home, dag_id, "success").try_number == 1
    assert notes(home, dag_id) == ["start 1", "end 1"]


def is_pulsing(home, dag_id):
    """For long enough that the guard has seen the shell's process group."""
    return home.lines(dag_id).count("shell") > 15


def never_overlapped(home, dag_id):
    lines = home.lines(dag_id)
    assert lines[lines.index("retry") :] == ["retry"]
