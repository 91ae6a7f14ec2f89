"""The work that is timed, and the checks that it was really done."""

import json
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.contenders import BenchmarkError, Contender
from benchmarks.dags.stamps import CHAIN_LENGTH, FAN_WIDTH

LISTED_DAGS = 100
_PATIENCE_SECONDS = 900
_LISTED_FILE = """\
from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

with DAG("{dag_id}", schedule="{minute} 3 * * *", start_date=datetime(2024, 1, 1), catchup=False):
    extract = BashOperator(task_id="extract", bash_command="echo {{{{ ds }}}}")
    extract >> [PythonOperator(task_id=f"load_{{n}}", python_callable=lambda: None) for n in range(4)]
"""


class Stamp(NamedTuple):
    task_id: str
    at: float
    pid: int
    # Made anew each time that the DAG file is executed.
    execution: str


def install_dags(contender: Contender) -> None:
    shutil.copytree(Path(__file__).with_name("dags"), contender.dags, ignore=shutil.ignore_patterns("__pycache__"))
    contender.run("db", "migrate")
    # Airflow cannot trigger a DAG until its scheduler has stored it.
    if contender.name == "Airflow":
        contender.run("dags", "reserialize")


def chain_seconds_per_hop(contender: Contender, number: int) -> float:
    stamps = _run(contender, "chain", number, CHAIN_LENGTH)
    check_stamps(stamps, CHAIN_LENGTH, in_sequence=True)
    return (stamps[-1].at - stamps[1].at) / (CHAIN_LENGTH - 1)


def fan_out_seconds_per_task(contender: Contender, number: int) -> float:
    stamps = _run(contender, "fan_out", number, FAN_WIDTH)
    check_stamps(stamps, FAN_WIDTH, in_sequence=False)
    return (stamps[-1].at - stamps[0].at) / FAN_WIDTH


def check_stamps(stamps: list[Stamp], count: int, *, in_sequence: bool) -> None:
    """`stamps` are in order of time."""
    ran, expected = [stamp.task_id for stamp in stamps], ["gate", *(f"t{number}" for number in range(count))]
    if sorted(ran) != sorted(expected):
        raise BenchmarkError(f"Not every task ran exactly once: {ran}")
    if ran[0] != "gate" or (in_sequence and ran != expected):
        raise BenchmarkError(f"The tasks ran out of order: {ran}")
    if len({stamp.pid for stamp in stamps}) < len(stamps):
        raise BenchmarkError("Some tasks shared a process.")
    if len({stamp.execution for stamp in stamps}) < len(stamps):
        raise BenchmarkError("Some tasks shared an execution of their DAG file.")


def _run(contender: Contender, dag_id: str, number: int, count: int) -> list[Stamp]:
    run_id = f"{dag_id}-{number}"
    path = contender.stamps / run_id
    path.touch()
    contender.run("dags", "trigger", dag_id, "--run-id", run_id)
    (contender.stamps / f"{run_id}.go").touch()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    # A command is started only once the stamps are in, as it would take CPU from the tasks.
    while path.read_text().count("\n") <= count or not _has_succeeded(contender, dag_id, run_id):
        if time.monotonic() > deadline:
            raise BenchmarkError(f"{contender.name} did not finish {run_id}.\n{contender.log.read_text()[-2000:]}")
        time.sleep(0.2)
    lines = map(str.split, path.read_text().splitlines())
    stamps = [Stamp(task_id, float(at), int(pid), execution) for task_id, at, pid, execution in lines]
    return sorted(stamps, key=lambda stamp: stamp.at)


def _has_succeeded(contender: Contender, dag_id: str, run_id: str) -> bool:
    return run_id in contender.run("dags", "list-runs", "-d", dag_id, "--state", "success", "-o", "plain")


def list_seconds(contender: Contender, number: int) -> tuple[float, float]:
    """`dags list` on a folder of files that it has never seen, and again with nothing changed."""
    shutil.rmtree(contender.dags)
    contender.dags.mkdir()
    dag_ids = {f"listed_{number}_{each}" for each in range(LISTED_DAGS)}
    for minute, dag_id in enumerate(sorted(dag_ids)):
        (contender.dags / f"{dag_id}.py").write_text(_LISTED_FILE.format(dag_id=dag_id, minute=minute % 60))
    return _time_list(contender, dag_ids), _time_list(contender, dag_ids)


def _time_list(contender: Contender, dag_ids: set[str]) -> float:
    began = time.perf_counter()
    output = contender.run("dags", "list", "-o", "json")
    seconds = time.perf_counter() - began
    # Airflow writes its log there too.
    if {row["dag_id"] for row in json.loads(output[output.index("[{") :] if "[{" in output else output)} != dag_ids:
        raise BenchmarkError(f"{contender.name} did not list the {LISTED_DAGS} DAGs:\n{output}")
    return seconds
