"""A temporary installation, driven through the real command."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

from tradewind.model.calls import FindRuns
from tradewind.store.store import Store

TRADEWIND = str(Path(sys.executable).with_name("tradewind"))
PATIENCE_SECONDS = 60


def wait_until(condition, what="the condition"):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Home:
    def __init__(self, root, variable="TRADEWIND_HOME"):
        self.root = root
        self.state = root if variable == "TRADEWIND_HOME" else root / "tradewind"
        self.dags = root / "dags"
        self.dags.mkdir(parents=True)
        # Tasks leave evidence here. They find it in $OUT.
        self.out = root.parent / f"{root.name}-out"
        self.out.mkdir()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "TRADEWIND"))}
        self.env |= {variable: str(root), "OUT": str(self.out)}
        # Any free port, so that no test needs 8080.
        self.set(webserver__web_server_port=0)
        self._processes = []
        self._store = None

    def set(self, **settings):
        """As in `set(core__parallelism=1)`."""
        self.env |= {f"TRADEWIND__{name.upper()}": str(value) for name, value in settings.items()}

    def write(self, name, source):
        """Save a file in the DAG folder, whole or not at all."""
        path, draft = self.dags / name, self.out / "draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(textwrap.dedent(source))
        return draft.replace(path)

    def copy(self, *paths):
        for path in paths:
            shutil.copy(path, self.dags)

    def run(self, *words, answer="", exits=0):
        """Run a command to its end, and check its exit code and that it showed no traceback of ours."""
        done = subprocess.run(
            [TRADEWIND, *map(str, words)], env=self.env, input=answer, capture_output=True, text=True, cwd=self.out
        )
        assert done.returncode == exits, f"{words} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
        assert 'tradewind/cli/main.py", line' not in done.stderr, done.stderr
        return done

    def rows(self, *words, exits=0):
        return json.loads(self.run(*words, "-o", "json", exits=exits).stdout)

    def start(self, *words):
        """Start a command in the background. What it prints is in the file `process.output`."""
        output = self.out / f"command-{len(self._processes)}.log"
        with output.open("wb") as file:
            process = subprocess.Popen(
                [TRADEWIND, *map(str, words)],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                cwd=self.out,
                process_group=0,
            )
        process.output = output
        return self.keep(process)

    def keep(self, process):
        """Have it and its children end with the home."""
        self._processes.append(process)
        return process

    def start_scheduler(self):
        """Returns once it leads."""
        process = self.start("scheduler")
        wait_until(lambda: "Scheduling the DAGs" in process.output.read_text() or process.poll() is not None)
        assert process.poll() is None, process.output.read_text()
        return process

    @property
    def store(self):
        """For waiting and checking: it is read a hundred times faster than a command starts."""
        if self._store is None:
            url = self.env.get("TRADEWIND__DATABASE__URL", f"sqlite:///{self.state / 'tradewind.db'}")
            wait_until((self.state / "run").exists, "the home to be made")
            self._store = Store(url, self.state / "run")
        return self._store

    def runs(self, dag_id):
        """Oldest first."""
        with self.store.read() as transaction:
            return transaction.runs.find(FindRuns(dag_id))[::-1]

    def instances(self, dag_id, run_id=None):
        """By task id, with the map index in brackets. Of the DAG's only run, unless one is named."""
        if run_id is None:
            [run_id] = [run.run_id for run in self.runs(dag_id)]
        with self.store.read() as transaction:
            found = transaction.runs.instances(dag_id, run_id)
        return {each.task_id + (f"[{each.map_index}]" if each.map_index >= 0 else ""): each for each in found}

    def states(self, dag_id, run_id=None):
        return {name: instance.state for name, instance in self.instances(dag_id, run_id).items()}

    def finished_runs(self, dag_id, count=1):
        """Wait until that many runs have ended, and give all the DAG's runs."""
        wait_until(lambda: sum(run.ended_at is not None for run in self.runs(dag_id)) >= count, f"runs of {dag_id}")
        return self.runs(dag_id)

    def log(self, dag_id, run_id, task_id, attempt=1):
        folder = self.state / "logs" / f"dag_id={dag_id}" / f"run_id={run_id}" / f"task_id={task_id}"
        return (folder / f"attempt={attempt}.log").read_text(errors="replace")

    def lines(self, name):
        """The lines of a file that tasks wrote in $OUT."""
        path = self.out / name
        return path.read_text().splitlines() if path.exists() else []

    def processes(self):
        """Every live process that came from this home's commands."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("OUT") == str(self.out) and is_alive(process.pid):
                    found.append(process)
        return found

    def close(self):
        found = self.processes()
        # A server that sets its title, as Redis does, overwrites the environment by which the others are found.
        for started in self._processes:
            with contextlib.suppress(psutil.Error):
                found += psutil.Process(started.pid).children() if started.poll() is None else []
        for process in found:
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGKILL)
        for process in self._processes:
            process.kill()
            process.wait()
        if self._store:
            self._store.close()


def error_of(done):
    """The one line that a refused command prints."""
    assert done.stdout == ""
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: ")
    return line
