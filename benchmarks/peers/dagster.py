"""Dagster: its daemon launches queued runs from a code server, with its default SQLite."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from benchmarks.contenders import Command, Contender, query_sqlite
from benchmarks.sizes import Sizes

_JOBS = Path(__file__).with_name("jobs") / "dagster_jobs.py"
_ENDS = {"SUCCESS": "success", "FAILURE": "failed"}


class Dagster(Contender):
    name = "Dagster"

    def __init__(self, folder: Path, venv: Path) -> None:
        environment = {"DAGSTER_HOME": str(folder), "DAGSTER_DISABLE_TELEMETRY": "1"}
        super().__init__(folder, [venv / "bin" / "dagster"], environment)
        (folder / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
        self._location = ["--python-file", self.dags / _JOBS.name, "--working-directory", self.dags]
        self._daemon = venv / "bin" / "dagster-daemon"

    def version(self) -> str:
        return self.run("--version").split()[-1]

    def install(self, jobs: Sequence[str], sizes: Sizes) -> None:
        super().install([], sizes)
        shutil.copy(_JOBS, self.dags)

    def migrate(self) -> None:
        # Makes the databases, and queues the first run for the daemon to find.
        self.trigger("once")

    def service_commands(self) -> list[Command]:
        return [[self._daemon, "run", *self._location]]

    def trigger(self, job: str) -> None:
        self.run("job", "launch", *self._location, "--job", job)

    def run_states(self, job: str) -> list[str]:
        statement = f"SELECT status FROM runs WHERE pipeline_name = '{job}'"
        return [_ENDS.get(state, state) for (state,) in query_sqlite(self.folder / "history" / "runs.db", statement)]
