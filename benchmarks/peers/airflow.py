"""Airflow 2.11 and 3.3, on PostgreSQL."""

import contextlib
import secrets
from datetime import date
from pathlib import Path
from typing import ClassVar

from benchmarks.contenders import Command, DagRunner, query_postgres
from benchmarks.rows import Setup
from tests.support.services import free_port


class Airflow2(DagRunner):
    name = "Airflow"
    runs_table = "dag_run"
    needs_migration = True
    query_poll_seconds = 0.5
    _parser_section = "scheduler"
    # It looks for new files every five minutes otherwise.
    _discovery: ClassVar = {"scheduler.dag_dir_list_interval": "0"}

    def __init__(self, folder: Path, venv: Path, database_url: str, setup: Setup) -> None:
        super().__init__(folder, [venv / "bin" / "airflow"], {"AIRFLOW_HOME": str(folder)})
        self._database_url = database_url
        self.configure(
            {
                "core.executor": "LocalExecutor",
                "core.load_examples": "False",
                "database.sql_alchemy_conn": database_url.replace("postgresql:", "postgresql+psycopg2:"),
            }
        )
        # An idle Airflow is measured without these, as the first would make it burn more CPU.
        if setup is not Setup.DEFAULTS:
            self.configure(
                {
                    "scheduler.scheduler_idle_sleep_time": "0.05",
                    # So that parsing the same files again takes no CPU from the tasks.
                    f"{self._parser_section}.min_file_process_interval": "3600",
                }
            )
        if setup is Setup.DISCOVERY:
            self.configure(self._discovery)

    def configure(self, settings: dict[str, str]) -> None:
        self.environment |= {f"AIRFLOW__{key.replace('.', '__').upper()}": value for key, value in settings.items()}

    def query(self, statement: str) -> list[tuple]:
        return query_postgres(self._database_url, statement)


class Airflow3(Airflow2):
    _parser_section = "dag_processor"
    _discovery: ClassVar = {"dag_processor.refresh_interval": "0", "dag_processor.bundle_refresh_check_interval": "0"}

    def __init__(self, folder: Path, venv: Path, database_url: str, setup: Setup) -> None:
        super().__init__(folder, venv, database_url, setup)
        port = free_port()
        self.configure(
            {
                "api.host": "127.0.0.1",
                "api.port": str(port),
                "api_auth.jwt_secret": secrets.token_hex(32),
                "core.execution_api_server_url": f"http://127.0.0.1:{port}/execution/",
                # The first task may be ready before the API server is, and should neither fail nor back off.
                "workers.execution_api_retries": "300",
                "workers.execution_api_retry_wait_min": "0.1",
                "workers.execution_api_retry_wait_max": "0.2",
            }
        )

    def service_commands(self) -> list[Command]:
        api_for_tasks = [*self.command, "api-server", "--apps", "execution"]
        return [api_for_tasks, [*self.command, "dag-processor"], *super().service_commands()]

    def parsing(self) -> contextlib.AbstractContextManager[None]:
        return self.serving([*self.command, "dag-processor"])

    def backfill(self, job: str, first: date, last: date) -> None:
        dates = ["--from-date", str(first), "--to-date", str(last)]
        self.run("backfill", "create", "--dag-id", job, *dates, "--max-active-runs", "1")

    def list_dags(self, *, are_stored: bool) -> str:
        return self.run("dags", "list", "-o", "json", *([] if are_stored else ["--local"]))
