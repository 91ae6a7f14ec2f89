"""Makes each contender, with the venv and the servers that a setup calls for."""

import contextlib
import functools
import tempfile
from pathlib import Path

from benchmarks import venvs
from benchmarks.contenders import Contender, Tradewind
from benchmarks.errors import BenchmarkError
from benchmarks.floor.measures import Floor
from benchmarks.on_celery import AirflowOnCelery, TradewindOnCelery
from benchmarks.peers.airflow import Airflow2, Airflow3
from benchmarks.peers.dagster import Dagster
from benchmarks.peers.prefect import Prefect
from benchmarks.rows import Setup
from tests.support.services import Postgres, Redis, Server

CONTENDERS = ("tradewind", "floor", "airflow2", "airflow3", "prefect", "dagster")


class Entrants:
    def __init__(self, scratch: Path, servers: contextlib.ExitStack, given_venvs: dict[str, Path]) -> None:
        self._scratch, self._servers, self._given_venvs = scratch, servers, given_venvs

    def make(self, key: str, setup: Setup) -> Contender:
        """In an empty home."""
        folder = Path(tempfile.mkdtemp(prefix=f"{key}-", dir=self._scratch))
        venv = self._venv(key, setup)
        match key:
            case "tradewind" if setup is Setup.CELERY:
                return TradewindOnCelery(folder, self._postgres.new_database(), self._redis.new_database())
            case "airflow2" if setup is Setup.CELERY:
                return AirflowOnCelery(folder, venv, self._postgres.new_database(), self._redis.new_database())
            case "tradewind":
                return Tradewind(folder, venv, self._postgres.new_database() if setup is Setup.POSTGRES else None)
            case "floor":
                return Floor(folder, venv)
            case "airflow2":
                return Airflow2(folder, venv, self._postgres.new_database(), setup)
            case "airflow3":
                return Airflow3(folder, venv, self._postgres.new_database(), setup)
            case "prefect":
                return Prefect(folder, venv)
            case _:
                return Dagster(folder, venv)

    def _venv(self, key: str, setup: Setup) -> Path | None:
        if setup is Setup.LIBRARIES:
            return venvs.built("airflow2-libraries" if key == "airflow2" else "airflow3-libraries")
        if key in ("tradewind", "floor"):
            return None
        if setup is Setup.CELERY:
            return venvs.built(f"{key}-celery")
        return self._given_venvs.get(key) or venvs.built(key)

    @functools.cached_property
    def _postgres(self) -> Postgres:
        return self._start(Postgres)

    @functools.cached_property
    def _redis(self) -> Redis:
        return self._start(Redis)

    def _start(self, kind: type[Server]) -> Server:
        if not kind.programs():
            raise BenchmarkError(f"This needs the server of {kind.name}. Install it.")
        server = kind(durable=True)
        self._servers.callback(server.close)
        return server.start()
