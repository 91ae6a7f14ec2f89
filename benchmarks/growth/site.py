"""A temporary installation, and the meters on its processes."""

import contextlib
import itertools
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.growth.figures import FLAT, MIB, Figure
from tradewind.store.store import Store

_ROOT = Path(__file__).parents[2]
_POLL_SECONDS = 0.1
# Polls in a row that show no progress. They are counted, so that a benchmark that is suspended does not give up.
_PATIENCE = 3000
_HEADER = """\
from datetime import datetime, timedelta, timezone

from airflow import DAG
from airflow.decorators import task
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import PythonOperator

START = datetime(2024, 1, 1, tzinfo=timezone.utc)
"""


class GrowthError(Exception):
    pass


class Usage(NamedTuple):
    """In seconds."""

    wall: float
    cpu: float
    cpu_of_all: float
    writes: list[float]

    def per(self, count: int, unit: str, *, workers_too: bool = True) -> list[Figure]:
        """Only CPU time is judged, as wall time depends on what else the machine does."""
        # The system counts CPU time in hundredths of a second.
        flat = {"most_growth": FLAT, "resolution": 20 / count}
        figures = [
            Figure(f"Wall time per {unit}", self.wall * 1000 / count, "ms"),
            Figure(f"Scheduler's CPU per {unit}", self.cpu * 1000 / count, "ms", **flat),
        ]
        if workers_too:
            figures.append(Figure(f"All processes' CPU per {unit}", self.cpu_of_all * 1000 / count, "ms", **flat))
        return figures

    def write_lock(self, during: str) -> list[Figure]:
        """The longest is only reported: making a run, or taking up DAGs, is one write however large."""
        held, name = sorted(seconds * 1000 for seconds in self.writes), f"Write lock held, {during}"
        return [
            Figure(f"{name}: median", statistics.median(held), "ms of CPU", bound=15),
            Figure(f"{name}: 95th percentile", held[int(0.95 * (len(held) - 1))], "ms of CPU", bound=50),
            Figure(f"{name}: longest", held[-1], "ms of CPU"),
        ]


class Running:
    """A command, with all the processes that it starts."""

    def __init__(self, process: psutil.Popen, output: Path, writes: Path) -> None:
        self.process = process
        self.output = output
        self.peak_bytes = 0
        self._writes = writes
        self._last = Usage(time.monotonic(), 0, 0, [])

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def of_each(self, read: Callable[[psutil.Process], Any]) -> list[Any]:
        values = []
        for process in self.family():
            with contextlib.suppress(psutil.NoSuchProcess):
                values.append(read(process))
        return values

    def lap(self) -> Usage:
        """What has been used since the start, or since this was last called."""
        writes = [float(line) for line in self._writes.read_text().split()]
        cpu_of_all = sum(self.of_each(lambda process: sum(process.cpu_times()[:4])))
        last, self._last = self._last, Usage(time.monotonic(), sum(self.process.cpu_times()[:2]), cpu_of_all, writes)
        return Usage(*(now - then for now, then in zip(self._last[:3], last[:3], strict=True)), writes[len(last[3]) :])

    def wait_for(self, progress: Callable[[], int], goal: int = 1) -> None:
        reached, idle = None, 0
        while (now := progress()) < goal:
            reached, idle = now, idle + 1 if now == reached else 0
            if idle > _PATIENCE or self._has_exited():
                raise GrowthError(f"Stuck at {now:,} of {goal:,}.\n{self.output.read_text()[-2000:]}")
            self.pause()

    def pause(self, seconds: float = _POLL_SECONDS) -> None:
        self.peak_bytes = max(self.peak_bytes, self.process.memory_info().rss)
        time.sleep(seconds)

    def finish(self) -> Usage:
        # It is reaped only after its last figures have been read.
        while not self._has_exited():
            with contextlib.suppress(psutil.ZombieProcess):
                self.pause(0.02)
        usage = self.lap()
        if self.process.wait():
            raise GrowthError(f"{self.process.args} failed.\n{self.output.read_text()[-2000:]}")
        return usage

    def _has_exited(self) -> bool:
        return self.process.status() == psutil.STATUS_ZOMBIE

    def peak(self, most_growth: float | None = None, name: str = "Scheduler's peak memory") -> Figure:
        return Figure(name, self.peak_bytes / MIB, "MiB", most_growth)

    def stop(self) -> None:
        if self.process.poll() is None:
            family = self.family()
            self.process.terminate()
            with contextlib.suppress(psutil.TimeoutExpired):
                self.process.wait(30)
            for process in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


def memory_per(count: int, unit: str, peak_bytes: int, empty_bytes: int) -> Figure:
    """For memory that may grow as fast as the live work, and no faster."""
    kib = (peak_bytes - empty_bytes) / 1024 / count
    return Figure(f"Scheduler's memory per {unit}", kib, "KiB", FLAT, resolution=4096 / count)


class Site:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.dags = root / "dags"
        self.dags.mkdir(parents=True)
        self.environment = {
            key: value for key, value in os.environ.items() if not key.startswith(("AIRFLOW", "TRADEW"))
        }
        self.environment["TRADEWIND_HOME"] = str(root)
        self.set(core__airflow_version=2, core__dags_are_paused_at_creation=False)
        self._numbers = itertools.count()
        (root / "run").mkdir(mode=0o700)
        self.store = Store(f"sqlite:///{root / 'tradewind.db'}", root / "run")
        self._reader = sqlite3.connect(root / "tradewind.db", isolation_level=None, timeout=30)

    def set(self, **settings: object) -> None:
        self.environment |= {f"TRADEWIND__{name.upper()}": str(value) for name, value in settings.items()}

    def write(self, name: str, body: str) -> None:
        """Save a DAG file, whole or not at all."""
        draft = self.root / "draft"
        draft.write_text(_HEADER + textwrap.dedent(body))
        draft.replace(self.dags / f"{name}.py")

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._reader.execute(query).fetchall()

    def count(self, rows: str) -> int:
        """As in `count("run WHERE state = 'failed'")`."""
        return self.rows(f"SELECT count(*) FROM {rows}")[0][0]

    def progress(self, rows: str) -> int:
        """A count that is waited for, which a failure would keep from being reached."""
        if self.count("run WHERE state = 'failed'"):
            reasons = self.rows("SELECT task_id, reason FROM task_instance WHERE state = 'failed' LIMIT 3")
            raise GrowthError(f"A run failed: {reasons}")
        return self.count(rows)

    def successes(self, dag_id: str | None = None) -> int:
        return self.progress("run WHERE state = 'success'" + (f" AND dag_id = '{dag_id}'" if dag_id else ""))

    def expect(self, rows: str, count: int) -> None:
        if (found := self.count(rows)) != count:
            raise GrowthError(f"There are {found:,} rows, and should be {count:,}, in {rows}.")

    def unpause(self) -> None:
        """Every DAG, at one instant. The command would take them one after another."""
        with self.store.write() as transaction:
            transaction.connection.exec_driver_sql("UPDATE dag SET paused = 0, next_run = NULL, next_run_basis = NULL")
            transaction.head.announce(transaction.dags.ids())

    @contextlib.contextmanager
    def start(self, *words: str, module: str = "metered") -> Iterator[Running]:
        output = self.root / f"command-{next(self._numbers)}.log"
        writes = output.with_suffix(".writes")
        writes.touch()
        with output.open("wb") as file:
            process = psutil.Popen(
                [sys.executable, "-m", f"benchmarks.growth.{module}", str(writes), *words],
                env=self.environment,
                cwd=_ROOT,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        running = Running(process, output, writes)
        try:
            yield running
        finally:
            running.stop()

    def run(self, *words: str) -> Usage:
        with self.start(*words) as command:
            return command.finish()

    @contextlib.contextmanager
    def scheduler(self) -> Iterator[Running]:
        """Once it has run a first task, so that what follows is not charged with its start."""
        done = self.successes("ready")
        with self.start("scheduler") as scheduler:
            if done:
                self.run("dags", "trigger", "ready")
            else:
                self.write("ready", _READY)
            scheduler.wait_for(lambda: self.successes("ready"), done + 1)
            yield scheduler

    def close(self) -> None:
        self._reader.close()
        self.store.close()
        shutil.rmtree(self.root)


_READY = """
with DAG("ready", schedule="@once", start_date=START, is_paused_upon_creation=False):
    PythonOperator(task_id="ready", python_callable=lambda: None)
"""
