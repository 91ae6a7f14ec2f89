"""Tradewind and Airflow 2.11 with a scheduler, a broker and one Celery worker of 16 places."""

from pathlib import Path

from benchmarks.contenders import Command, Tradewind
from benchmarks.peers.airflow import Airflow2
from benchmarks.rows import Setup
from tests.support.services import free_port

_WORKER = ("celery", "worker", "--concurrency", "16", "--skip-serve-logs", "--without-mingle", "--without-gossip")


class TradewindOnCelery(Tradewind):
    def __init__(self, folder: Path, database_url: str, broker_url: str) -> None:
        super().__init__(folder, database_url=database_url)
        port = free_port()
        self.environment |= {
            "TRADEWIND__CORE__EXECUTOR": "CeleryExecutor",
            "TRADEWIND__CELERY__BROKER_URL": broker_url,
            "TRADEWIND__WEBSERVER__WEB_SERVER_PORT": str(port),
            "TRADEWIND__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        }

    def service_commands(self) -> list[Command]:
        return [[*self.command, "webserver"], *super().service_commands(), [*self.command, *_WORKER]]


class AirflowOnCelery(Airflow2):
    def __init__(self, folder: Path, venv: Path, database_url: str, broker_url: str) -> None:
        super().__init__(folder, venv, database_url, Setup.CELERY)
        self.configure({"core.executor": "CeleryExecutor", "celery.broker_url": broker_url})

    def service_commands(self) -> list[Command]:
        return [*super().service_commands(), [*self.command, *_WORKER]]
