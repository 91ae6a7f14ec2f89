"""How fast the pages of a large installation answer. Run it with `python -m benchmarks.web`.

The history is written straight into the store. The server is the real command, asked over HTTP by one client.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2 as httpx
import psutil
from msgspec.structs import asdict
from sqlalchemy import insert, literal, select

from benchmarks.machine import describe_machine
from tradewind.model.dag_spec import DagSpec, TaskSpec
from tradewind.model.dags import DagRecord
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance, TaskKey
from tradewind.model.schedule_spec import CronSchedule, TimingSpec
from tradewind.model.states import Dialect, RunState, RunType, TaskState
from tradewind.store import tables
from tradewind.store.store import Store
from tradewind.worker.logs import log_path

TRADEWIND = str(Path(sys.executable).with_name("tradewind"))
REQUIRED_MS = 200
START = datetime(2024, 1, 1, tzinfo=UTC)
# The tasks and the runs of each DAG.
SHAPES = {f"dag_{number:04}": (20, 22) for number in range(1998)} | {"wide": (1000, 30), "long": (10, 10_000)}


def spec_of(dag_id: str, count: int) -> DagSpec:
    """Layers of tasks, each of which waits for up to two in the layer before."""
    chance, width = random.Random(dag_id), max(count // 40, 3)
    tasks = []
    for number in range(count):
        layer = number // width * width
        above = {f"task_{chance.randrange(layer - width, layer)}" for _ in range(2 if layer else 0)}
        tasks.append(TaskSpec(f"task_{number}", "BashOperator", tuple(sorted(above))))
    timing = TimingSpec(CronSchedule(f"{chance.randrange(60)} * * * *"), start_date=START)
    labels = {"tags": (f"team_{chance.randrange(40)}",), "owners": (f"owner_{chance.randrange(100)}",)}
    return DagSpec(dag_id, timing, tuple(tasks), Dialect.AIRFLOW_2, **labels)


def run_of(dag_id: str, version: str, number: int) -> Run:
    date, hour = START + timedelta(hours=number), timedelta(hours=1)
    return Run(
        dag_id=dag_id,
        run_id=f"run_{number}",
        run_type=RunType.SCHEDULED,
        state=RunState.SUCCESS,
        logical_date=date,
        interval_start=date,
        interval_end=date + hour,
        run_after=date + hour,
        dialect=Dialect.AIRFLOW_2,
        dag_version=version,
        queued_at=date + hour,
        started_at=date + hour,
        ended_at=date + hour + timedelta(minutes=5 + number % 7),
    )


def fill(store: Store) -> int:
    """Gives how many task instances it made."""
    runs, instances = tables.run, tables.task_instance
    with store.write() as transaction:
        connection, by_size = transaction.connection, {}
        for dag_id, (task_count, run_count) in SHAPES.items():
            version = transaction.dags.add_version(spec_of(dag_id, task_count))
            record = DagRecord(dag_id=dag_id, fileloc=dag_id, version=version, paused=False)
            record.file_dialect = Dialect.AIRFLOW_2
            transaction.dags.add(record)
            connection.execute(insert(runs), [asdict(run_of(dag_id, version, each)) for each in range(run_count)])
            by_size.setdefault(task_count, []).append(dag_id)
        # The database multiplies runs by tasks far faster than a million rows can be sent to it.
        for task_count, dag_ids in by_size.items():
            for number in range(task_count):
                like = TaskInstance(
                    dag_id="", run_id="", task_id=f"task_{number}", state=TaskState.SUCCESS, try_number=1
                )
                values = {name: literal(value, instances.c[name].type) for name, value in asdict(like).items()}
                values |= {name: runs.c[name] for name in ("dag_id", "run_id", "started_at", "ended_at")}
                rows = select(*values.values()).where(runs.c.dag_id.in_(dag_ids))
                connection.execute(insert(instances).from_select(list(values), rows))
        return connection.exec_driver_sql("SELECT count(*) FROM task_instance").scalar_one()


def write_log(logs: Path, size: int) -> None:
    path = Path(log_path(logs, TaskKey("long", "run_0", "task_0", NOT_MAPPED), 1))
    path.parent.mkdir(parents=True)
    block = b"[2024-01-01T01:00:00.000+00:00] INFO - Copied one more batch of rows to the warehouse.\n" * 10_000
    with path.open("wb") as log:
        while log.tell() < size:
            log.write(block)
        log.write(b"the last line\n")


def milliseconds(client: httpx.Client, path: str, expected: str) -> float:
    began = time.perf_counter()
    answer = client.get(path).raise_for_status()
    took = (time.perf_counter() - began) * 1000
    assert expected in answer.text, f"{path} does not show {expected}"
    return took


def measure(client: httpx.Client, server: psutil.Process, count: int) -> bool:
    """Says whether the list and the grid are fast enough."""
    chance, slowest = random.Random(0), 0.0
    print(f"The first request, with nothing cached: {milliseconds(client, '/', 'dag_0000'):.0f} ms\n")
    print("| Page | Median | 95th percentile | The server's CPU, mean |\n|---|---|---|---|")
    for name, path, expected in [
        ("List", lambda: f"/?page={chance.randint(1, 39)}", "dag_"),
        ("List, searched", lambda: f"/?q=team_{chance.randrange(40)}&state=active", "dag_"),
        ("Grid, 20 tasks", lambda: f"/dags/dag_{chance.randrange(1998):04}", "run_21/tasks/task_19"),
        ("Grid, 10,000 runs", lambda: "/dags/long", "run_9999/tasks/task_9"),
        ("Grid, 1,000 tasks", lambda: f"/dags/wide?page={chance.randint(1, 10)}", "run_29/tasks/"),
    ]:
        before = sum(server.cpu_times()[:2])
        times = [milliseconds(client, path(), expected) for _ in range(count)]
        cpu = (sum(server.cpu_times()[:2]) - before) * 1000 / count
        high = statistics.quantiles(times, n=20, method="inclusive")[-1]
        slowest = max(slowest, high)
        print(f"| {name} | {statistics.median(times):.0f} ms | {high:.0f} ms | {cpu:.0f} ms |", flush=True)
    first, again = (milliseconds(client, "/dags/wide/graph", "tasks/task_999") for _ in range(2))
    print(f"\nA graph of 1,000 tasks: {first:.0f} ms, and {again:.0f} ms once its layout is cached")
    task, before = "/dags/long/runs/run_0/tasks/task_0", server.memory_info().rss
    opened = milliseconds(client, task, "Download") + milliseconds(client, f"{task}/log", "the last line")
    searched = milliseconds(client, f"{task}/log?search=LAST+LINE", "the last line")
    with client.stream("GET", f"{task}/log?download=true") as download:
        peak = max(server.memory_info().rss for _ in download.raise_for_status().iter_raw(1 << 20))
    print(
        f"A log of {download.num_bytes_downloaded / 1e9:.1f} GB: {opened:.0f} ms to open, {searched:.0f} ms to search"
    )
    print(f"The server's memory: {before >> 20} MiB before, and at most {peak >> 20} MiB while it was then downloaded")
    return slowest < REQUIRED_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100, help="for each page")
    count = parser.parse_args().requests
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        print(describe_machine(home), flush=True)
        env = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "TRADEWIND"))}
        env |= {"TRADEWIND_HOME": folder, "TRADEWIND__WEBSERVER__WEB_SERVER_PORT": "0"}
        login = {"username": "bench", "password": os.urandom(12).hex()}
        names = ["-u", "bench", "-p", login["password"], "-r", "Admin", "-e", "bench@example.com", "-f", "B", "-l", "B"]
        subprocess.run([TRADEWIND, "users", "create", *names], env=env, check=True, capture_output=True)
        store = Store(f"sqlite:///{home / 'tradewind.db'}", home / "run")
        print(f"{len(SHAPES):,} DAGs, {fill(store):,} task instances", flush=True)
        store.close()
        write_log(home / "logs", 10**9)
        with subprocess.Popen(
            [TRADEWIND, "webserver"], env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as server:
            try:
                url = next(found[1] for line in server.stdout if (found := re.search(r"API at (\S+)", line)))
                with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                    token = client.post("/auth/token", json=login).raise_for_status().json()["access_token"]
                    client.headers["Authorization"] = f"Bearer {token}"
                    is_fast = measure(client, psutil.Process(server.pid), count)
            finally:
                server.terminate()
    if not is_fast:
        sys.exit(f"The list and the grid must answer in under {REQUIRED_MS} ms at the 95th percentile.")


if __name__ == "__main__":
    main()
