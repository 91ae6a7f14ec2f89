"""What an Airflow installation that shares our home shows of itself. It is only ever read."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from tradewind.config.celery import WORKER_VARIABLE
from tradewind.config.settings import Settings
from tradewind.model.errors import ConfigError
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval

_SQLITE_PREFIX = "sqlite:///"
_SQLITE_URL = re.compile(r"sqlite(?:\+\w+)?:///([^?]+)")
# Where the header of a SQLite file tells its journal mode.
_FORMAT_BYTE, _WAL_FORMAT = 18, b"\x02"
# Keys that only one version writes into the airflow.cfg that it generates.
_TELLING_KEYS = {
    Dialect.AIRFLOW_3: (("core", "execution_api_server_url"), ("dag_processor", "dag_bundle_config_list")),
    Dialect.AIRFLOW_2: (("webserver", "web_server_port"), ("core", "donot_pickle"), ("core", "sql_alchemy_conn")),
}


class UnreadableHistory(Exception):
    """Airflow may have run the DAG, and we cannot see how far."""


class AirflowHome:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _database_file(self) -> Path | None:
        """None where Airflow's database is on a server."""
        find = self._settings.sources.find
        sections = ("database", "core")
        if any(find(section, f"sql_alchemy_conn_{source}") for section in sections for source in ("cmd", "secret")):
            return None
        url = next((found.text for section in sections if (found := find(section, "sql_alchemy_conn"))), "")
        root = self._settings.home.root
        sqlite = _SQLITE_URL.match(url)
        if url and not sqlite:
            return None
        named = root / os.path.expanduser(sqlite[1] if sqlite else "airflow.db")
        # A home that was moved, or is mounted from a container, still names its old place.
        return named if os.path.isfile(named) else root / named.name

    def our_database_url(self) -> str:
        if self._settings.database_url:
            return self._settings.database_url
        own_file = self._settings.home.state / "tradewind.db"
        if WORKER_VARIABLE in os.environ and not own_file.exists():
            raise ConfigError(
                "This command needs the database, to which a Celery worker has no way. Use the Python API or the REST "
                "API in the task, or set [database] url on the worker."
            )
        if self._database_file is None:
            raise ConfigError(
                "Airflow's settings name a database server, and Tradewind has no database of its own. Set "
                f"TRADEWIND__DATABASE__URL to an empty database, or to {_SQLITE_PREFIX}{own_file} to use SQLite."
            )
        return f"{_SQLITE_PREFIX}{own_file}"

    @cached_property
    def dialect(self) -> Dialect | None:
        """The installation's dialect: the setting, else what Airflow's database or airflow.cfg shows."""
        if self._settings.airflow_version:
            return self._settings.airflow_version
        try:
            with self._runs_table() as (_, columns):
                if columns:
                    return Dialect.AIRFLOW_3 if "run_after" in columns else Dialect.AIRFLOW_2
        except UnreadableHistory:
            pass
        sections = self._settings.sources.airflow_file
        for dialect, keys in _TELLING_KEYS.items():
            if any(key in sections.get(section, {}) for section, key in keys):
                return dialect
        return None

    def may_have_run(self, dag_id: str) -> bool:
        try:
            return self.last_interval(dag_id) is not None
        except UnreadableHistory:
            return True

    def last_interval(self, dag_id: str) -> Interval | None:
        """The interval of the latest run that Airflow scheduled or backfilled."""
        for start, end in self._runs(dag_id, "{interval}", "{is_automatic} ORDER BY {date} DESC LIMIT 1"):
            if not (start and end):
                # Before 2.2 Airflow stored no intervals.
                raise UnreadableHistory
            return Interval(_instant(start), _instant(end))
        return None

    def dates_begun(self, dag_id: str) -> set[datetime]:
        """The logical dates for which Airflow has started a run."""
        return {_instant(date) for (date,) in self._runs(dag_id, "{date}", "state != 'queued'")}

    def unfinished_dates(self, dag_id: str) -> list[datetime]:
        """The logical dates of the scheduled and backfill runs that Airflow has made and not ended."""
        rows = self._runs(dag_id, "{date}", "{is_automatic} AND state IN ('queued', 'running')")
        return sorted(_instant(date) for (date,) in rows)

    def _runs(self, dag_id: str, selected: str, condition: str) -> list[tuple[str, ...]]:
        """Rows of the DAG's dated runs. The names in braces stand for what each version of Airflow calls them."""
        with self._runs_table() as (database, columns):
            if database is None or not columns:
                logs = self._settings.home.root / "logs"
                has_own_logs = self._settings.home.logs != logs
                if has_own_logs and any(os.path.isdir(logs / name) for name in (f"dag_id={dag_id}", dag_id)):
                    raise UnreadableHistory
                return []
            query = f"SELECT {selected} FROM dag_run WHERE dag_id = ? AND {{date}} IS NOT NULL AND {condition}".format(
                date="logical_date" if "logical_date" in columns else "execution_date",
                interval="data_interval_start, data_interval_end" if "data_interval_end" in columns else "NULL, NULL",
                is_automatic="run_type IN ('scheduled', 'backfill')"
                if "run_type" in columns
                else "(run_id GLOB 'scheduled__*' OR run_id GLOB 'backfill_*')",
            )
            return database.execute(query, [dag_id]).fetchall()

    @contextmanager
    def _runs_table(self) -> Iterator[tuple[sqlite3.Connection | None, set[str]]]:
        path = self._database_file
        if path is None:
            raise UnreadableHistory
        if not path.is_file():
            yield None, set()
            return
        try:
            with closing(open_read_only(path)) as database:
                yield database, {row[1] for row in database.execute("PRAGMA table_info(dag_run)")}
        except (sqlite3.Error, OSError) as error:
            raise UnreadableHistory from error


def is_closed_wal_database(path: Path) -> bool:
    """Then nobody has it open, and all its data is in the one file."""
    with path.open("rb") as file:
        is_in_wal_mode = file.read(_FORMAT_BYTE + 1)[_FORMAT_BYTE:] == _WAL_FORMAT
    return is_in_wal_mode and not os.path.exists(f"{path.resolve()}-wal")


def open_read_only(path: Path) -> sqlite3.Connection:
    """Opened merely read-only, a database in WAL mode would get side files, or have its -shm file rewritten."""
    mode = "immutable=1" if is_closed_wal_database(path) else "mode=ro&readonly_shm=1"
    return sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)


def _instant(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
