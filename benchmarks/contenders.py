"""What the workloads ask of a scheduler in a home of its own, and how Tradewind answers."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from pathlib import Path

import psutil

from benchmarks import processes, stamps
from benchmarks.errors import BenchmarkError
from benchmarks.sizes import Sizes
from benchmarks.venvs import CACHE, PROJECT

BYTECODE = CACHE / "bytecode"
DAG_FILES = Path(__file__).with_name("dags")
_PATIENCE_SECONDS = 300
_FOREIGN = ("AIRFLOW", "TRADEWIND", "PREFECT", "DAGSTER", "AWS", "PYTHON")

Command = Sequence[str | Path]


class Contender:
    name = ""
    # Where it does not give each task a process and a fresh execution of the file: the words for beside its figures.
    caveat = ""

    def __init__(self, folder: Path, command: Command, environment: dict[str, str]) -> None:
        self.folder, self.command = folder, command
        self.dags, self.stamps, self.log = folder / "dags", folder / "stamps", folder / "services.log"
        self.stamps.mkdir(parents=True)
        self._services: list[psutil.Popen] = []
        self.command_ended_at = 0.0
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith(_FOREIGN)} | {
            "STAMPS": str(self.stamps),
            "PATH": f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}",
            "AWS_EC2_METADATA_DISABLED": "true",
            **environment,
        }
        if not Path(command[0]).is_relative_to(sys.prefix):
            # So that a venv with no bytecode is neither compiled at each start nor written to.
            self.environment["PYTHONPYCACHEPREFIX"] = str(BYTECODE)

    def version(self) -> str:
        return self.run("version").split()[-1]

    def install(self, jobs: Sequence[str], sizes: Sizes) -> None:
        self.dags.mkdir(exist_ok=True)
        (self.dags / "sizes.py").write_text("".join(f"{name} = {size}\n" for name, size in sizes._asdict().items()))
        for name in ("stamps", *jobs):
            shutil.copy(DAG_FILES / f"{name}.py", self.dags)

    def migrate(self) -> None:
        """Makes its database."""
        self.run("db", "migrate")

    def service_commands(self) -> list[Command]:
        raise NotImplementedError

    def trigger(self, job: str) -> None:
        self.run("dags", "trigger", job)

    def run_states(self, job: str) -> list[str]:
        """Ended runs are given as "success" or "failed"."""
        raise NotImplementedError

    def run(self, *words: str | Path) -> str:
        return self.execute([*self.command, *words])

    def execute(self, command: Command) -> str:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with processes.running(command, env=self.environment, cwd=self.folder, **pipes) as process:
            output, errors = process.communicate(timeout=_PATIENCE_SECONDS)
            # Before the search for what it left behind, which is no part of its time.
            self.command_ended_at = time.time()
        if process.returncode:
            said = (output + errors)[-2000:]
            raise BenchmarkError(f"{self.name}: `{' '.join(map(str, command))}` exited {process.returncode}.\n{said}")
        return output

    def scheduling(self) -> contextlib.AbstractContextManager[None]:
        return self.serving(*self.service_commands())

    @contextlib.contextmanager
    def serving(self, *commands: Command) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            log = stack.enter_context(self.log.open("ab"))
            options = {"env": self.environment, "cwd": self.folder, "stdout": log, "stderr": log}
            for command in commands:
                self._services.append(stack.enter_context(processes.running(command, **options)))
                stack.callback(self._services.pop)
            yield

    def processes(self) -> set[psutil.Process]:
        self.check_services()
        return set().union(*map(processes.family, self._services))

    def check_services(self) -> None:
        if any(service.poll() is not None for service in self._services):
            raise self._fault("a service has exited")

    def wait_until(self, condition: Callable[[], object], what: str, poll_seconds: float = 0.05) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            self.check_services()
            if time.monotonic() > deadline:
                raise self._fault(f"gave up waiting for {what}")
            time.sleep(poll_seconds)

    def finish(self, job: str, tasks: int) -> list[stamps.Stamp]:
        """Waits for that many stamps, and for all the job's runs to succeed."""
        path, next_look = self.stamps / job, time.monotonic() + 2

        def is_done() -> bool:
            nonlocal next_look
            is_stamped = stamps.count(path) >= tasks
            # Seldom, as a query takes CPU from the tasks.
            if not is_stamped and time.monotonic() < next_look:
                return False
            next_look, states = time.monotonic() + 2, set(self.run_states(job))
            if "failed" in states:
                raise self._fault(f"a run of {job} failed")
            return is_stamped and states == {"success"}

        self.wait_until(is_done, job)
        taken = stamps.take(path)
        if not self.caveat:
            stamps.check_isolation(taken)
        return taken

    def _fault(self, what: str) -> BenchmarkError:
        return BenchmarkError(f"{self.name}: {what}.\n{self.log.read_text(errors='replace')[-2000:]}")


class DagRunner(Contender):
    """One that runs Airflow's DAG files and takes its commands."""

    runs_table = ""
    needs_migration = False
    # Short beside the time that a folder takes to parse.
    query_poll_seconds = 0.02

    def query(self, statement: str) -> list[tuple]:
        raise NotImplementedError

    def run_states(self, job: str) -> list[str]:
        return [state for (state,) in self.query(f"SELECT state FROM {self.runs_table} WHERE dag_id = '{job}'")]

    def stored_dags(self) -> int:
        return self.query("SELECT count(*) FROM dag")[0][0]

    def service_commands(self) -> list[Command]:
        return [[*self.command, "scheduler", "--skip-serve-logs"]]

    def parsing(self) -> contextlib.AbstractContextManager[None]:
        """The fewest services that will store the folder's DAGs."""
        return self.scheduling()

    def backfill(self, job: str, first: date, last: date) -> None:
        self.run("dags", "backfill", job, "-s", str(first), "-e", str(last), "--delay-on-limit", "0.05")

    def list_dags(self, *, are_stored: bool) -> str:
        return self.run("dags", "list", "-o", "json")


class Tradewind(DagRunner):
    name = "Tradewind"
    runs_table = "run"

    def __init__(self, folder: Path, venv: Path | None = None, database_url: str | None = None) -> None:
        """`venv` has its dependencies. The source is always this checkout's."""
        self._database_url = database_url
        # The files suit both Airflows, so nothing in them tells whose dates they mean.
        environment = {"TRADEWIND_HOME": str(folder), "TRADEWIND__CORE__AIRFLOW_VERSION": "2"}
        if database_url:
            environment["TRADEWIND__DATABASE__URL"] = database_url
        command: Command = [Path(sys.executable).with_name("tradewind")]
        if venv:
            environment["PYTHONPATH"] = str(PROJECT / "src")
            command = [venv / "bin" / "python", *command]
        super().__init__(folder, command, environment)

    def query(self, statement: str) -> list[tuple]:
        if self._database_url:
            return query_postgres(self._database_url, statement)
        return query_sqlite(self.folder / "tradewind.db", statement)


def query_sqlite(path: Path, statement: str) -> list[tuple]:
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=30)) as connection:
        return connection.execute(statement).fetchall()


def query_postgres(url: str, statement: str) -> list[tuple]:
    import psycopg

    with psycopg.connect(url) as connection:
        return connection.execute(statement).fetchall()


def tradewind(folder: Path) -> Tradewind:
    return Tradewind(folder)
