"""PyMySQL's connection, with a known session, bounded waits and clear refusals."""

import re
import socket
import threading
from typing import Any

import pymysql
from pymysql.constants import ER
from pymysql.cursors import Cursor

from tradewind.model.errors import ConfigError, TradewindError
from tradewind.store.backend import KEEPALIVE_SECONDS, SILENCE_SECONDS
from tradewind.store.mysql_dialect import COLLATION
from tradewind.store.server import LOCK_WAIT_SECONDS

# The first with our collation, and with checks that are enforced.
_OLDEST_VERSION = (8, 0, 17)
_CHECK_VIOLATED = 3819
# For the rest of a row and of its statement.
_SPARE_BYTES = 64 << 10
_SESSION = {
    "sql_mode": "'STRICT_ALL_TABLES,ONLY_FULL_GROUP_BY,NO_ZERO_DATE,NO_ZERO_IN_DATE,"
    "ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION'",
    "time_zone": "'+00:00'",
    # A snapshot begins with the first plain read, which for a writer comes after it has locked the head.
    "transaction_isolation": "'REPEATABLE-READ'",
    "innodb_lock_wait_timeout": LOCK_WAIT_SECONDS,
    "foreign_key_checks": 1,
    "unique_checks": 1,
    "sql_safe_updates": 0,
    "sql_auto_is_null": 0,
    # A server's own would cut results short in silence.
    "sql_select_limit": 2**64 - 1,
    # A sort looks only at this many bytes of a text.
    "max_sort_length": 16 << 10,
    "sort_buffer_size": 4 << 20,
}
_TCP_OPTIONS = {
    "TCP_USER_TIMEOUT": SILENCE_SECONDS * 1000,
    "TCP_KEEPIDLE": KEEPALIVE_SECONDS,
    # macOS's name for it.
    "TCP_KEEPALIVE": KEEPALIVE_SECONDS,
    "TCP_KEEPINTVL": KEEPALIVE_SECONDS,
    "TCP_KEEPCNT": SILENCE_SECONDS // KEEPALIVE_SECONDS - 1,
}


class _Cursor(Cursor):
    connection: "Connection"

    def execute(self, query: str, args: object = None) -> int:
        # Until it has taken its result from the connection, which a ping would wipe.
        with self.connection.turn:
            return super().execute(query, args)


class Connection(pymysql.Connection):
    _sock: socket.socket
    server_version: str

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        # Another thread pings during a write, which therefore must not stream its results.
        self.turn = threading.Lock()
        self._packet_bytes = _SPARE_BYTES
        seconds = options.get("connect_timeout", SILENCE_SECONDS)
        ours = {
            "charset": "utf8mb4",
            "cursorclass": _Cursor,
            # PyMySQL would encode it as Latin-1.
            "password": options.get("password", "").encode(),
            "connect_timeout": seconds,
            # The handshake is bounded only by this.
            "read_timeout": seconds,
        }
        super().__init__(**(options | ours))
        self._read_timeout = options.get("read_timeout")
        if self._sock.family != socket.AF_UNIX:
            for option, value in _TCP_OPTIONS.items():
                if hasattr(socket, option):
                    self._sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        _check_version(name, self.server_version)
        with self.cursor() as cursor:
            settings = ", ".join(f"{key} = {value}" for key, value in _SESSION.items())
            cursor.execute(f"SET NAMES utf8mb4 COLLATE {COLLATION}, {settings}")
            cursor.execute("SELECT @@max_allowed_packet")
            [[self._packet_bytes]] = cursor.fetchall()

    @property
    def most_value_bytes(self) -> int:
        # Escaping can double a text.
        return (self._packet_bytes - _SPARE_BYTES) // 2

    def query(self, sql: str | bytes, unbuffered: bool = False) -> int:
        statement = sql.encode() if isinstance(sql, str) else sql
        if len(statement) + 1 >= self._packet_bytes:
            # The server would hang up, which looks like an outage and would be waited out for ever.
            raise TradewindError(
                f"A value is too large for MySQL: it takes {len(statement):,} bytes to send, and max_allowed_packet "
                f"is {self._packet_bytes:,}. Raise that setting on the server, or store less."
            )
        try:
            return super().query(statement, unbuffered)
        except pymysql.OperationalError as error:
            if error.args[0] in (_CHECK_VIOLATED, ER.NO_DEFAULT_FOR_FIELD):
                raise pymysql.IntegrityError(*error.args) from None
            raise

    def speak(self) -> None:
        with self.turn:
            self.ping(reconnect=False)


def _check_version(name: str, version: str) -> None:
    if "MariaDB" in version or tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST_VERSION:
        oldest = ".".join(map(str, _OLDEST_VERSION))
        raise ConfigError(f"{name} is on the server version {version}. Use MySQL {oldest} or later, or PostgreSQL.")
