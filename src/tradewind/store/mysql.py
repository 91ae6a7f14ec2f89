"""MySQL 8, through PyMySQL."""

import contextlib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pymysql.constants import ER
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.dialects import registry
from sqlalchemy.exc import DBAPIError

from tradewind.model.errors import ConfigError
from tradewind.store import mysql_connection, mysql_dialect
from tradewind.store.backend import CHECK_PASSWORD, GRANT_RIGHTS, SILENCE_SECONDS
from tradewind.store.server import Server

# The count is for `CommitWatch`, as MySQL keeps none. The other databases lack the column.
_LOCK_HEAD = "UPDATE head SET writes = writes + 1 WHERE id = 1"
# MySQL has no timeout for transactions alone, so these are short only during a write.
_TIMEOUTS = "SET wait_timeout = {0}, net_read_timeout = {0}, net_write_timeout = {0}"
# The names of locks are shared among a server's databases, and hold 64 characters.
_MIGRATION_LOCK = "CONCAT('tradewind ', MD5(DATABASE()))"
_OPTIONS = frozenset(
    {"charset", "unix_socket", "user", "password", "connect_timeout", "read_timeout", "write_timeout"}
    | {"ssl_mode", "ssl_ca", "ssl_cert", "ssl_key"}
)
_SSL_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_REMEDIES = {
    ER.ACCESS_DENIED_ERROR: CHECK_PASSWORD,
    ER.BAD_DB_ERROR: "Create it with CREATE DATABASE, or correct its name in the URL.",
    ER.DBACCESS_DENIED_ERROR: f"Check that a database of that name exists. {GRANT_RIGHTS}",
    ER.TABLEACCESS_DENIED_ERROR: GRANT_RIGHTS,
    ER.HOST_NOT_PRIVILEGED: "Give the user an account for this machine on the server.",
    ER.UNKNOWN_CHARACTER_SET: "Use MySQL 8.",
}
_READ_ONLY = (ER.OPTION_PREVENTS_STATEMENT, 1792, 1836)
# What a change of the schema is answered with if it was made before.
_ALREADY_DONE = frozenset(
    {ER.TABLE_EXISTS_ERROR, ER.DUP_FIELDNAME, ER.DUP_KEYNAME, ER.BAD_TABLE_ERROR, ER.CANT_DROP_FIELD_OR_KEY, 1826, 3822}
)
_BEGUN = "tradewind_migrating"

registry.register("mysql.tradewind", mysql_dialect.__name__, "Dialect")


class MySQL(Server):
    def __init__(self, url: URL, name: str) -> None:
        super().__init__()
        self._name = name
        for option, value in url.query.items():
            is_number = option.endswith("_timeout")
            if option not in _OPTIONS or not isinstance(value, str) or (is_number and not _is_seconds(value)):
                raise ConfigError(
                    f"The URL of {name} has an option that is unknown, given twice or not a number of seconds. "
                    f"The options are {', '.join(sorted(_OPTIONS))}."
                )
        self.engine = create_engine(
            url.set(drivername="mysql+tradewind").difference_update_query(key for key in _OPTIONS if "ssl" in key),
            hide_parameters=True,
            pool_pre_ping=True,
            connect_args=_encryption(name, {key: str(value) for key, value in url.query.items()}),
        )
        event.listen(self.engine, "do_connect", self._connect)

    def _connect(self, _dialect: object, _record: object, _words: object, options: dict[str, Any]) -> Any:
        connection = mysql_connection.Connection(self._name, options)
        # A session keeps the limit that it began with, so a higher one does not hold for all.
        self.most_value_bytes = min(connection.most_value_bytes, self.most_value_bytes or connection.most_value_bytes)
        return connection

    def begin_reading(self, connection: Connection) -> None:
        """Every session reads from a snapshot."""

    @contextmanager
    def writing(self, connection: Connection) -> Iterator[None]:
        with _impatient(connection), super().writing(connection):
            yield

    def _lock_head(self, connection: Connection) -> None:
        connection.exec_driver_sql(_LOCK_HEAD)

    def _may_wait_again(self, connection: Connection, error: DBAPIError) -> bool:
        return _code(error) == ER.LOCK_WAIT_TIMEOUT

    def _ping(self, driver_connection: mysql_connection.Connection) -> None:
        driver_connection.speak()

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        """Each change of the schema commits by itself, so it is first noted as begun, and may then be repeated."""
        try:
            connection.exec_driver_sql(_TIMEOUTS.format(SILENCE_SECONDS))
            connection.exec_driver_sql(f"DO GET_LOCK({_MIGRATION_LOCK}, -1)")
            connection.rollback()
            with self._speaking(connection):
                connection.exec_driver_sql(
                    f"CREATE TABLE IF NOT EXISTS {_BEGUN} (digest CHAR(64) PRIMARY KEY) ENGINE=InnoDB"
                )
                event.listen(self.engine, "do_execute", _execute_repeatably)
                try:
                    yield
                finally:
                    event.remove(self.engine, "do_execute", _execute_repeatably)
            connection.commit()
            connection.exec_driver_sql(f"DROP TABLE {_BEGUN}")
        finally:
            # The lock and the timeouts end with the session.
            connection.invalidate()

    def remedy(self, error: DBAPIError) -> str | None:
        return _REMEDIES.get(_code(error))

    def is_outage(self, error: DBAPIError) -> bool:
        return _code(error) in _READ_ONLY


def _is_seconds(text: str) -> bool:
    return text.isdecimal() and 0 < int(text) <= 86_400


def _encryption(name: str, query: dict[str, str]) -> dict[str, Any]:
    """PyMySQL's arguments for the options that MySQL's own clients take."""
    implied = "VERIFY_CA" if "ssl_ca" in query else "REQUIRED" if "ssl_cert" in query else "PREFERRED"
    mode = query.get("ssl_mode", implied).upper()
    if mode not in _SSL_MODES:
        raise ConfigError(f"The URL of {name} has an unknown ssl_mode. Choose from {', '.join(_SSL_MODES)}.")
    if mode in ("DISABLED", "PREFERRED"):
        return {"ssl_disabled": mode == "DISABLED"}
    try:
        context = ssl.create_default_context(cafile=query.get("ssl_ca"))
        if "ssl_cert" in query:
            context.load_cert_chain(query["ssl_cert"], query.get("ssl_key"))
    except OSError as error:
        raise ConfigError(f"Cannot read ssl_ca, ssl_cert or ssl_key of {name}: {error}. Name PEM files.") from None
    # The certificates that MySQL makes for itself do not pass the strict rules.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = mode == "VERIFY_IDENTITY"
    context.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
    return {"ssl": context}


def _code(error: DBAPIError) -> int:
    code = error.orig.args[0] if error.orig and error.orig.args else None
    return code if isinstance(code, int) else 0


@contextmanager
def _impatient(connection: Connection) -> Iterator[None]:
    connection.exec_driver_sql(_TIMEOUTS.format(SILENCE_SECONDS))
    try:
        yield
    finally:
        # The write is over either way, and a broken connection is replaced.
        with contextlib.suppress(DBAPIError):
            if not connection.invalidated:
                connection.rollback()
                connection.exec_driver_sql(_TIMEOUTS.format("DEFAULT"))


def _execute_repeatably(cursor: Any, statement: str, parameters: Any, context: Any) -> bool:
    if not context.isddl:
        return False
    is_repeat = not cursor.execute(f"INSERT IGNORE INTO {_BEGUN} VALUES (SHA2(%s, 256))", [statement])
    try:
        cursor.execute(statement, parameters)
    except context.dialect.loaded_dbapi.Error as error:
        if error.args[0] not in _ALREADY_DONE:
            raise
        if not is_repeat:
            # It is not ours, and must not be taken for ours the next time.
            cursor.execute(f"DELETE FROM {_BEGUN} WHERE digest = SHA2(%s, 256)", [statement])
            cursor.connection.commit()
            raise
    return True
