"""The store's one way in."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tradewind.store.database import Database
from tradewind.store.schema import ensure_schema
from tradewind.store.transaction import Transaction

if TYPE_CHECKING:
    from tradewind.store.map_sources import MapSources


class Store:
    def __init__(self, url: str, lock_folder: Path) -> None:
        """Open the database, creating or migrating its tables if need be."""
        self.database = Database(url)
        ensure_schema(self.database, lock_folder)

    @cached_property
    def map_sources(self) -> "MapSources":
        # Most commands never need it.
        from tradewind.store.map_sources import MapSources

        return MapSources()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.database.reading() as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self.database.writing() as connection:
            yield Transaction(connection)

    def close(self) -> None:
        self.database.close()
