"""The schedulers that race, each in a home of its own."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

AIRFLOW_REQUIREMENTS = ("apache-airflow==2.11.2", "cryptography<46", "psycopg2-binary", "asyncpg")
AIRFLOW_SETTINGS = {
    "core.executor": "LocalExecutor",
    "core.load_examples": "False",
    "scheduler.scheduler_idle_sleep_time": "0.05",
    # So that parsing the same files again takes no CPU from the tasks.
    "scheduler.min_file_process_interval": "3600",
}


class BenchmarkError(Exception):
    pass


class Contender:
    def __init__(self, name: str, command: Path, folder: Path, environment: dict[str, str]) -> None:
        self.name = name
        self.dags, self.stamps, self.log = folder / "dags", folder / "stamps", folder / "scheduler.log"
        self.stamps.mkdir(parents=True)
        self._command = command
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("AIRFLOW", "TRADEWIND"))}
        path = f"{command.parent}{os.pathsep}{os.environ['PATH']}"
        self._environment = inherited | environment | {"STAMPS": str(self.stamps), "PATH": path}

    def run(self, *words: str) -> str:
        done = subprocess.run([self._command, *words], env=self._environment, capture_output=True, text=True)
        if done.returncode:
            raise BenchmarkError(f"{self.name}: `{' '.join(words)}` exited {done.returncode}.\n{done.stderr}")
        return done.stdout

    @contextlib.contextmanager
    def scheduling(self) -> Iterator[None]:
        with self.log.open("ab") as log:
            command = [self._command, "scheduler", "--skip-serve-logs"]
            scheduler = psutil.Popen(command, env=self._environment, stdout=log, stderr=log, start_new_session=True)
        try:
            yield
        finally:
            processes = [scheduler, *scheduler.children(recursive=True)]
            scheduler.terminate()
            with contextlib.suppress(psutil.TimeoutExpired):
                scheduler.wait(20)
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


def tradewind(folder: Path) -> Contender:
    return Contender("Tradewind", Path(sys.executable).with_name("tradewind"), folder, {"TRADEWIND_HOME": str(folder)})


def airflow(folder: Path, venv: Path, database_url: str) -> Contender:
    settings = AIRFLOW_SETTINGS | {"database.sql_alchemy_conn": database_url}
    environment = {f"AIRFLOW__{name.replace('.', '__').upper()}": value for name, value in settings.items()}
    return Contender("Airflow", venv / "bin" / "airflow", folder, environment | {"AIRFLOW_HOME": str(folder)})


def install_airflow() -> Path:
    """Into a venv of its own, which is kept for the next run."""
    if sys.version_info >= (3, 13):
        raise BenchmarkError("Airflow 2.11 needs Python 3.12 or older. Install it yourself, and pass --airflow VENV.")
    venv = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tradewind-benchmarks", "airflow-2.11.2")
    if not (venv / "installed").exists():
        print(f"Installing Airflow in {venv}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        subprocess.run([venv / "bin" / "pip", "install", "--quiet", *AIRFLOW_REQUIREMENTS], check=True)
        (venv / "installed").touch()
    return venv
