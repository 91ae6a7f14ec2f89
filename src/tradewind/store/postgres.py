"""PostgreSQL, through psycopg."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, create_engine, event, func, select, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from tradewind.model.errors import ConfigError, TradewindError
from tradewind.store.backend import ASK_LESS, CHECK_PASSWORD, GRANT_RIGHTS, KEEPALIVE_SECONDS, SILENCE_SECONDS
from tradewind.store.server import LOCK_WAIT_SECONDS, Server

_OLDEST_VERSION = 12
_MIGRATION_LOCK_KEY = int.from_bytes(b"tradewnd")
# The URL may set others.
_TIMEOUTS = {
    "connect_timeout": SILENCE_SECONDS,
    "tcp_user_timeout": SILENCE_SECONDS * 1000,
    "keepalives_idle": KEEPALIVE_SECONDS,
    "keepalives_interval": KEEPALIVE_SECONDS,
    "keepalives_count": SILENCE_SECONDS // KEEPALIVE_SECONDS - 1,
}
# A frozen reader blocks no writer, but would keep old rows from being vacuumed.
_SESSION = "SET idle_in_transaction_session_timeout = '10min'; SET tcp_keepalives_idle = 60"
# psycopg reads an instant in no other style.
_SESSION += "; SET DateStyle = ISO"
# A commit that a crash takes back would have its attempts start twice. Any stricter setting stays.
_SESSION += "; SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
# The settings last for the transaction, and are made before the row is locked.
_LOCK_HEAD = text(
    f"""SELECT set_config('lock_timeout', '{LOCK_WAIT_SECONDS}s', true),
    set_config('idle_in_transaction_session_timeout', '{SILENCE_SECONDS}s', true),
    set_config('tcp_user_timeout', '{SILENCE_SECONDS * 1000}', true) FROM head FOR UPDATE"""
)
# A writer that stops within a batch of statements counts as active, and no timeout of the server's applies to it.
_END_STALLED_WRITER = text(
    f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE usename = session_user AND state = 'active'
    AND (wait_event = 'ClientRead' OR wait_event = 'ClientWrite' AND client_addr IS NULL)
    AND state_change < clock_timestamp() - interval '{SILENCE_SECONDS} seconds' AND datname = current_database()
    AND pid IN (SELECT pid FROM pg_locks WHERE relation = 'head'::regclass AND mode = 'RowShareLock')"""
)
# A refusal to connect comes with no code.
_REMEDIES = {
    r"authentication failed|no password supplied|role \".*\" does not exist|not permitted to log in": CHECK_PASSWORD,
    r"database \".*\" does not exist": "Create it with CREATE DATABASE, or correct its name in the URL.",
    r"pg_hba\.conf": "Allow this machine and user in the server's pg_hba.conf.",
    r"permission denied for database": GRANT_RIGHTS,
    r"invalid connection option|invalid \S+ value|bad value for|invalid integer value": "Correct the URL's options.",
}


def _refuse_excess(context: ExceptionContext) -> None:
    """psycopg calls these operational, so they would pass for an outage and be waited out for ever."""
    error = context.original_exception
    if isinstance(error, psycopg.OperationalError) and (
        (error.sqlstate or "").startswith("54") or "number of parameters must be" in str(error)
    ):
        raise TradewindError(f"That is too much for PostgreSQL: {str(error).splitlines()[0]}. {ASK_LESS}")


class Postgres(Server):
    def __init__(self, url: URL, name: str) -> None:
        super().__init__()
        self._name = name
        options = {key: value for key, value in _TIMEOUTS.items() if key not in url.query}
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            hide_parameters=True,
            pool_pre_ping=True,
            # A writer has to see what was committed while it waited for the head.
            isolation_level="READ COMMITTED",
            connect_args=options | {"client_encoding": "utf8"},
        )
        event.listen(self.engine, "connect", self._configure, insert=True)
        event.listen(self.engine, "handle_error", _refuse_excess)

    def _configure(self, connection: psycopg.Connection[Any], _: object) -> None:
        if (version := connection.info.server_version // 10_000) < _OLDEST_VERSION:
            raise ConfigError(f"{self._name} is on PostgreSQL {version}. Upgrade it to {_OLDEST_VERSION} or later.")
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise ConfigError(
                f"{self._name} has the encoding {encoding}, which cannot hold every name. Use a database made with "
                "CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0."
            )
        connection.execute(_SESSION)
        connection.commit()

    def begin_reading(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    def _lock_head(self, connection: Connection) -> None:
        connection.execute(_LOCK_HEAD)

    def _may_wait_again(self, connection: Connection, error: DBAPIError) -> bool:
        if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
            return False
        connection.rollback()
        connection.execute(_END_STALLED_WRITER)
        return True

    def _ping(self, driver_connection: psycopg.Connection[Any]) -> None:
        driver_connection.execute("SELECT", prepare=False)

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK_KEY)))
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'")
        with self._speaking(connection):
            yield
        connection.commit()

    def remedy(self, error: DBAPIError) -> str | None:
        if isinstance(error.orig, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName):
            return GRANT_RIGHTS
        refusals = () if error.statement else _REMEDIES.items()
        return next((remedy for words, remedy in refusals if re.search(words, str(error.orig))), None)

    def is_outage(self, error: DBAPIError) -> bool:
        # During a failover the address can lead to a replica.
        return isinstance(error.orig, psycopg.errors.ReadOnlySqlTransaction)
