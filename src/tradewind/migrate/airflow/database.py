"""Reading Airflow's database, whatever its version and server. Nothing is ever written to it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from tradewind.migrate.airflow.origin import Origin
from tradewind.migrate.airflow.sqlite_copy import copy_database
from tradewind.model.errors import ConfigError, NotFoundError, UnavailableError
from tradewind.model.states import Dialect

_DRIVERS = {
    "postgres": ("postgresql+psycopg", "postgres"),
    "postgresql": ("postgresql+psycopg", "postgres"),
    "mysql": ("mysql+pymysql", "mysql"),
    "mariadb": ("mysql+pymysql", "mysql"),
}
_CONNECT_SECONDS = 20
_PAGE = 500
# Airflow 3's names for what Airflow 2 called otherwise. The importer asks by the new name.
_OLD_COLUMNS = {"logical_date": "execution_date", "asset_id": "dataset_id"}

if TYPE_CHECKING:
    Row = sa.Row[*tuple[Any, ...]]
    Query = sa.Select[*tuple[Any, ...]]
else:
    # Before 2.1, SQLAlchemy's classes take other type arguments.
    Row, Query = sa.Row, sa.Select


class AirflowDatabase:
    def __init__(self, origin: Origin, scratch: Path) -> None:
        """`scratch` is an empty private folder."""
        url = _parsed(origin.database_url)
        backend = url.get_backend_name()
        if backend == "sqlite":
            path = origin.database_file(url.database or "airflow.db")
            if not path.is_file():
                raise NotFoundError(f"There is no Airflow database {path}. Give --airflow-home or --database-url.")
            self.name = str(path)
            self._engine = sa.create_engine(sa.URL.create("sqlite", database=str(copy_database(path, scratch))))
        elif backend in _DRIVERS:
            # Never with the password, which can also be given in the query.
            self.name = url.set(query={}).render_as_string()
            self._engine = _server_engine(url, self.name)
        else:
            raise ConfigError(f"Airflow's database is on {backend}. Only SQLite, PostgreSQL and MySQL can be imported.")
        self._schema = None if backend == "sqlite" else origin.setting("database", "sql_alchemy_schema") or None
        self._columns: dict[str, frozenset[str]] = {}
        with self.view() as view:
            self._tables = frozenset(sa.inspect(view.connection).get_table_names(self._schema))
            self._check_version(view)
            self.dialect = Dialect.AIRFLOW_3 if view.has("dag_run", "run_after") else Dialect.AIRFLOW_2

    def _check_version(self, view: "View") -> None:
        if not (view.has("dag_run") and view.has("task_instance") and view.has("dag")):
            raise ConfigError(f"{self.name} has none of Airflow's tables. Give its database with --database-url.")
        if not view.has("task_instance", "run_id"):
            version = "2.0 or 2.1" if view.has("dag_run", "run_type") else "1.10 or older"
            raise ConfigError(
                f"{self.name} is from Airflow {version}, and the oldest that can be imported is 2.2. Upgrade a copy of "
                "it with `airflow db upgrade`, and import that."
            )

    @contextmanager
    def view(self) -> Iterator["View"]:
        """All that is read through it is from one moment."""
        try:
            with self._engine.connect() as connection:
                if connection.dialect.name == "postgresql":
                    connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                elif connection.dialect.name == "mysql":
                    connection.exec_driver_sql("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
                yield View(self, connection)
        except DBAPIError as error:
            # Our own store is written while a view is open, and its faults are not Airflow's.
            if error.hide_parameters:
                raise
            cause = " ".join(str(error.orig).split())
            raise UnavailableError(f"Airflow's database {self.name} cannot be read: {cause}") from None

    def table_name(self, name: str) -> str | None:
        return next((each for each in (name, name.replace("asset", "dataset")) if each in self._tables), None)

    def table(self, connection: sa.Connection, name: str) -> sa.TableClause:
        if name not in self._columns:
            inspector = sa.inspect(connection)
            self._columns[name] = frozenset(column["name"] for column in inspector.get_columns(name, self._schema))
        return sa.table(name, *map(sa.column, self._columns[name]), schema=self._schema)

    def close(self) -> None:
        self._engine.dispose()


class Table:
    """Gives a column by its latest name, and NULL for one that this version lacks."""

    def __init__(self, clause: sa.TableClause) -> None:
        self.clause = clause

    def has(self, name: str) -> bool:
        return name in self.clause.c or _OLD_COLUMNS.get(name, name) in self.clause.c

    def __getitem__(self, name: str) -> sa.ColumnElement[Any]:
        columns = self.clause.c
        if not self.has(name):
            return sa.null()
        return columns[name if name in columns else _OLD_COLUMNS[name]]

    def columns(self, names: str) -> list[sa.Label[Any]]:
        return [self[name].label(name) for name in names.split()]

    def select(self, names: str) -> Query:
        return sa.select(*self.columns(names)).select_from(self.clause)


class View:
    def __init__(self, database: AirflowDatabase, connection: sa.Connection) -> None:
        self._database = database
        self.connection = connection
        self._tables: dict[str, Table] = {}

    @property
    def dialect(self) -> Dialect:
        return self._database.dialect

    def has(self, table: str, column: str | None = None) -> bool:
        return self._database.table_name(table) is not None and (column is None or self[table].has(column))

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = Table(self._database.table(self.connection, self._database.table_name(name) or name))
        return self._tables[name]

    def rows(self, query: Query) -> list[Row]:
        return list(self.connection.execute(query))

    def scalar(self, query: Query) -> Any:
        return self.connection.scalar(query)

    def find(self, table: str, names: str, **equal: Any) -> list[Row]:
        """Nothing if this version lacks the table. A list among `equal` stands for any of its items."""
        if not self.has(table):
            return []
        return self.rows(self[table].select(names).where(*self._conditions(table, equal)))

    def count(self, table: str, **equal: Any) -> int:
        if not self.has(table):
            return 0
        query = sa.select(sa.func.count()).select_from(self[table].clause).where(*self._conditions(table, equal))
        return int(self.scalar(query))

    def _conditions(self, table: str, equal: dict[str, Any]) -> list[sa.ColumnElement[bool]]:
        columns = self[table]
        return [
            columns[name].in_(value) if isinstance(value, list) else columns[name] == value
            for name, value in equal.items()
        ]

    def pages(self, query: Query, key: sa.ColumnElement[Any]) -> Iterator[list[Row]]:
        """In the order of a unique column, which the query selects as `id`."""
        query = query.order_by(key).limit(_PAGE)
        page = self.rows(query)
        while page:
            yield page
            page = self.rows(query.where(key > page[-1].id)) if len(page) == _PAGE else []


def instant(value: str | datetime) -> datetime:
    """SQLite gives text, and MySQL a time with no zone."""
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def instant_or_none(value: str | datetime | None) -> datetime | None:
    return instant(value) if value else None


def json_value(stored: Any) -> Any:
    """SQLite gives a JSON column's number as a number, and all else comes as text."""
    return json.loads(stored) if isinstance(stored, str | bytes) else stored


def _parsed(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (ArgumentError, ValueError):
        url = None
    # After an @ in the password the rest of it is taken for the host or the name, which messages show.
    if url is None or (url.get_backend_name() != "sqlite" and "@" in f"{url.host}{url.database}"):
        raise ConfigError(
            "The URL of Airflow's database cannot be read. Write it as postgresql://USER:PASSWORD@HOST/NAME, with an @ "
            "in the password as %40."
        )
    return url


def _server_engine(url: sa.URL, name: str) -> sa.Engine:
    driver, extra = _DRIVERS[url.get_backend_name()]
    url = url.set(drivername=driver)
    options: dict[str, Any] = {} if "connect_timeout" in url.query else {"connect_timeout": _CONNECT_SECONDS}
    if extra == "mysql":
        url, options = _for_pymysql(url, options)
    try:
        engine = sa.create_engine(url, connect_args=options, pool_pre_ping=True)
    except ImportError as error:
        raise ConfigError(
            f"{name} needs the driver {error.name}. Install Tradewind with its `{extra}` extra."
        ) from None
    sa.event.listen(engine, "connect", _configure_mysql if extra == "mysql" else _configure_postgres)
    return engine


def _for_pymysql(url: sa.URL, options: dict[str, Any]) -> tuple[sa.URL, dict[str, Any]]:
    """Airflow's usual driver has `ssl_mode`, where ours has one argument for each check."""
    mode = str(url.query.get("ssl_mode", "")).upper()
    if mode in ("REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"):
        files = {name: url.query[f"ssl_{name}"] for name in ("ca", "cert", "key") if f"ssl_{name}" in url.query}
        options |= {"ssl": files | {"check_hostname": mode == "VERIFY_IDENTITY", "verify_mode": mode != "REQUIRED"}}
    return url.difference_update_query(["ssl_mode"]).update_query_dict({"charset": "utf8mb4"}), options


def _configure_postgres(connection: Any, _: object) -> None:
    from psycopg.types.string import TextLoader

    # As text, which is how the other databases give JSON and how we store it.
    for name in ("json", "jsonb"):
        connection.adapters.register_loader(name, TextLoader)


def _configure_mysql(connection: Any, _: object) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00'")
        cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
