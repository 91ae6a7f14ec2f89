"""Prefect: a server on loopback with its default SQLite, and deployments that are served."""

import contextlib
import shutil
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.contenders import Contender, query_sqlite
from benchmarks.sizes import Sizes
from tests.support.services import free_port

_FLOWS = Path(__file__).with_name("jobs") / "prefect_flows.py"
_ENDS = {"COMPLETED": "success", "FAILED": "failed", "CRASHED": "failed"}


class Prefect(Contender):
    name = "Prefect"
    caveat = "all tasks share one process"

    def __init__(self, folder: Path, venv: Path) -> None:
        self._python, self._port = venv / "bin" / "python", free_port()
        environment = {
            "PREFECT_HOME": str(folder),
            "PREFECT_API_URL": f"http://127.0.0.1:{self._port}/api",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
            "PREFECT_SERVER_UI_ENABLED": "false",
            # Only shortens the wait for a run to begin, which is not timed.
            "PREFECT_RUNNER_POLL_FREQUENCY": "2",
        }
        super().__init__(folder, [venv / "bin" / "prefect"], environment)

    def version(self) -> str:
        return self.run("--version").strip()

    def install(self, jobs: Sequence[str], sizes: Sizes) -> None:
        super().install([], sizes)
        shutil.copy(_FLOWS, self.dags)

    def migrate(self) -> None:
        """Its server does so as it starts."""

    @contextlib.contextmanager
    def scheduling(self) -> Iterator[None]:
        with self.serving([*self.command, "server", "start", "--host", "127.0.0.1", "--port", str(self._port)]):
            self.wait_until(self._is_listening, "its server")
            with self.serving([self._python, self.dags / _FLOWS.name]):
                self.wait_until(lambda: len(self._query("SELECT id FROM deployment")) == 3, "its deployments")
                self.trigger("once")
                yield

    def trigger(self, job: str) -> None:
        self.run("deployment", "run", f"{job}/race")

    def run_states(self, job: str) -> list[str]:
        rows = self._query(f"SELECT state_type FROM flow_run JOIN flow ON flow.id = flow_id WHERE flow.name = '{job}'")
        return [_ENDS.get(state, state) for (state,) in rows]

    def _query(self, statement: str) -> list[tuple]:
        return query_sqlite(self.folder / "prefect.db", statement)

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
