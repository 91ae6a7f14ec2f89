"""Opening the database, and its transactions."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from tradewind.model.errors import ConfigError, UnavailableError
from tradewind.store.backend import Backend
from tradewind.store.head import Head
from tradewind.store.urls import name_of, parse_url

_LONG_WRITE_SECONDS = 3
_TIME_TO_RENEW = timedelta(seconds=5)


class StoreError(UnavailableError):
    """The database cannot be reached or written just now. Nothing is known of the transaction that was open."""


class Database:
    def __init__(self, url: str, origin: str = "[database] url") -> None:
        """`origin` says in errors where the URL was given."""
        parsed = parse_url(url, origin)
        # sqlite, postgresql or mysql.
        self.kind = parsed.drivername
        self.is_sqlite = self.kind == "sqlite"
        self.name = name_of(parsed)
        # Once it is, a refusal such as that of a changed password is an outage, which processes outlast.
        self.is_in_use = False
        self.backend = _backend(parsed, self.name)
        self.engine = self.backend.engine

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """All that it reads is of one instant."""
        with self.connected() as connection:
            self.backend.begin_reading(connection)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is the only writer, and is durable once the block ends."""
        with self.connected() as connection, self.backend.writing(connection):
            began = time.monotonic()
            yield connection
            if (seconds := time.monotonic() - began) >= _LONG_WRITE_SECONDS:
                # The leader, be it this writer or another, could not renew its lease meanwhile.
                Head(connection).prolong_lease(valid_ago=timedelta(seconds=seconds), by=_TIME_TO_RENEW)

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except PoolTimeoutError as error:
            raise StoreError(f"The database {self.name} cannot be used: all connections to it are busy") from error
        except DBAPIError as error:
            complaint = f"The database {self.name} cannot be used: {' '.join(str(error.orig).split())}"
            if remedy := self.backend.remedy(error):
                raise (StoreError if self.is_in_use else ConfigError)(f"{complaint.rstrip('.')}. {remedy}") from error
            if self.backend.is_outage(error):
                # Its address may lead to another server by now.
                self.engine.dispose()
            elif not (error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)):
                raise
            advice = self.backend.advice(error)
            raise StoreError(f"{complaint.rstrip('.')}. {advice}" if advice else complaint) from error

    def close(self) -> None:
        self.engine.dispose()


def _backend(url: URL, name: str) -> Backend:
    try:
        if url.drivername == "postgresql":
            from tradewind.store.postgres import Postgres

            return Postgres(url, name)
        if url.drivername == "mysql":
            from tradewind.store.mysql import MySQL

            return MySQL(url, name)
    except ImportError:
        driver, extra = ("PyMySQL", "mysql") if url.drivername == "mysql" else ("psycopg", "postgres")
        raise ConfigError(f"{name} needs the driver {driver}. Install Tradewind with its `{extra}` extra.") from None
    from tradewind.store.sqlite import Sqlite

    return Sqlite(url, name)
