"""What a folder of ordinary DAG files costs: to parse, to list, and to keep while nothing is due."""

import contextlib
import json
import statistics
import time
from collections.abc import Iterator

from benchmarks import processes
from benchmarks.contenders import DAG_FILES, Contender, DagRunner
from benchmarks.errors import BenchmarkError
from benchmarks.sizes import Sizes

# The kernel counts CPU time in these steps.
_CPU_TICK_SECONDS = 0.01


def fill(contender: Contender, count: int, prefix: str = "ordinary") -> set[str]:
    """Gives the ids of the DAGs, which replace any that were there."""
    contender.dags.mkdir(exist_ok=True)
    for old in contender.dags.glob("*.py"):
        old.unlink()
    dag_ids = {f"{prefix}_{number}" for number in range(count)}
    source = (DAG_FILES / "ordinary.py").read_text()
    # No two files are alike, so that a cache of bytecode by content saves nothing.
    for dag_id in dag_ids:
        (contender.dags / f"{dag_id}.py").write_text(source.replace("ORDINARY", dag_id))
    return dag_ids


def first_parse(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    contender.migrate()
    fill(contender, sizes.parsed_files)
    began = time.time()
    with contender.parsing():
        _await_dags(contender, sizes.parsed_files)
        return time.time() - began


def _await_dags(contender: DagRunner, count: int) -> None:
    contender.wait_until(lambda: contender.stored_dags() == count, "its DAGs", contender.query_poll_seconds)


@contextlib.contextmanager
def stored_folder(contender: DagRunner, jobs: list[str], sizes: Sizes) -> Iterator[None]:
    contender.migrate()
    fill(contender, sizes.listed_files)
    contender.run("dags", "reserialize")
    yield


def list_stored(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    return _time_list(contender, {path.stem for path in contender.dags.glob("*.py")}, are_stored=True)


def list_new(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    return _time_list(contender, fill(contender, sizes.listed_files, f"new_{number}"), are_stored=False)


def _time_list(contender: DagRunner, dag_ids: set[str], *, are_stored: bool) -> float:
    began = time.time()
    output = contender.list_dags(are_stored=are_stored)
    # Airflow writes its log there too.
    rows, _ = json.JSONDecoder().raw_decode(output[max(output.find('[{"'), 0) :])
    if {row["dag_id"] for row in rows} != dag_ids:
        raise BenchmarkError(f"{contender.name} did not list the {len(dag_ids)} DAGs:\n{output[-2000:]}")
    return contender.command_ended_at - began


@contextlib.contextmanager
def idle_scheduler(contender: DagRunner, jobs: list[str], sizes: Sizes) -> Iterator[None]:
    contender.migrate()
    fill(contender, sizes.listed_files)
    with contender.scheduling():
        _await_dags(contender, sizes.listed_files)
        time.sleep(sizes.idle_seconds / 6)
        yield


def idle_cores(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    before = processes.cpu_seconds(contender.processes())
    time.sleep(sizes.idle_seconds)
    return max(processes.cpu_seconds(contender.processes()) - before, _CPU_TICK_SECONDS) / sizes.idle_seconds


def idle_bytes(contender: Contender, job: str, sizes: Sizes, number: int) -> float:
    samples = []
    for _ in range(5):
        time.sleep(sizes.idle_seconds / 50)
        samples.append(processes.memory_bytes(contender.processes()))
    return statistics.median(samples)
