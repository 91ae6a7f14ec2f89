"""Homes that real Airflow 2.11 and 3.3 made, restored from airflow_homes/. No Airflow is needed to use them."""

import base64
import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import sqlalchemy as sa

HOMES = Path(__file__).with_name("airflow_homes")
RECORDED_HOME = "/opt/airflow"
_SERVER_TYPES = {
    "postgresql": {"TIMESTAMP": "TIMESTAMPTZ", "DATETIME": "TIMESTAMP", "BLOB": "BYTEA", "JSON": "JSONB"},
    "mysql": {"TIMESTAMP": "TIMESTAMP(6) NULL", "DATETIME": "DATETIME(6)", "BLOB": "LONGBLOB"},
}


@cache
def recording(version):
    return json.loads(gzip.decompress((HOMES / f"airflow_{version}.json.gz").read_bytes()))


def now_as_stored():
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"


class Recorded:
    def __init__(self, root, version):
        """Airflow is stopped, and all DAGs but `resting` and `follower` are unpaused in it."""
        self.root, self.version, self.file = root, version, root / "airflow.db"
        self.date = "execution_date" if version == 2 else "logical_date"
        shutil.copytree(HOMES / "dags", root / "dags", dirs_exist_ok=True, ignore=shutil.ignore_patterns("__*", "ret*"))
        for name, text in recording(version)["files"].items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text.replace(RECORDED_HOME, str(root)))
        with closing(sqlite3.connect(self.file)) as database, database:
            database.execute(f"PRAGMA journal_mode = {'DELETE' if version == 2 else 'WAL'}")
            database.execute("BEGIN")
            for name, columns, rows in self._tables():
                database.execute(f'CREATE TABLE "{name}" ({", ".join(f"`{c}` {kind}" for c, kind in columns.items())})')
                database.executemany(f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(columns))})', rows)

    def _tables(self):
        for name, table in recording(self.version)["tables"].items():
            rows = [[base64.b64decode(v["base64"]) if isinstance(v, dict) else v for v in row] for row in table["rows"]]
            yield name, table["columns"], rows

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.file)) as database, database:
            return database.execute(statement, values).fetchall()

    def copy_row(self, table, condition, **changes):
        names = recording(self.version)["tables"][table]["columns"]
        columns = ", ".join("?" if name in changes else f"`{name}`" for name in names)
        values = [changes[name] for name in names if name in changes]
        self.sql(f'INSERT INTO "{table}" SELECT {columns} FROM "{table}" WHERE {condition} LIMIT 1', *values)

    def move_horizon(self):
        """As the recording did before Airflow made `next_runs`."""
        (self.root / "dags/horizon.txt").write_text("2024-01-06T12:00:00+00:00")

    def files(self):
        paths = (path for path in self.root.rglob("*") if not path.is_relative_to(self.root / "tradewind"))
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def move_to_server(self, url):
        """With the types that Airflow gives its columns there."""
        url = sa.make_url(url)
        backend = url.get_backend_name()
        engine = sa.create_engine(url.set(drivername=f"{backend}+{'pymysql' if backend == 'mysql' else 'psycopg'}"))
        quote = engine.dialect.identifier_preparer.quote_identifier
        with engine.begin() as server:
            server.exec_driver_sql("SET time_zone = '+00:00'" if backend == "mysql" else "SET TIME ZONE 'UTC'")
            for name, columns, rows in self._tables():
                if rows:
                    kinds = [_SERVER_TYPES[backend].get(kind, kind) for kind in columns.values()]
                    defined = ", ".join(f"{quote(column)} {kind}" for column, kind in zip(columns, kinds, strict=True))
                    server.exec_driver_sql(f"CREATE TABLE {quote(name)} ({defined})")
                    values = [tuple(map(_for_server, row, kinds)) for row in rows]
                    server.exec_driver_sql(
                        f"INSERT INTO {quote(name)} VALUES ({', '.join(['%s'] * len(kinds))})", values
                    )
        engine.dispose()
        self.file.unlink()
        theirs = url.set(drivername=f"{backend}+{'mysqldb' if backend == 'mysql' else 'psycopg2'}")
        config = self.root / "airflow.cfg"
        secret = self.root / "url.txt"
        secret.write_text(theirs.render_as_string(hide_password=False))
        config.write_text(config.read_text().replace(f" = sqlite:///{self.file}", f"_cmd = cat {secret}"))


def _for_server(value, kind):
    if value is not None and kind == "BOOLEAN":
        return bool(value)
    return str(value) if value is not None and kind.startswith("JSON") else value


def run_import(home, *words):
    return json.loads(home.run("import-airflow", *words, "-o", "json").stdout)


def left(report, what):
    """Each reason, with the names that it gives."""
    return {each["why"]: each["names"] for each in report["left"] if each["what"] == what}
