"""Copying every row of one database into another that is empty, of any kind."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    TableClause,
    TypeDecorator,
    column,
    delete,
    func,
    insert,
    inspect,
    select,
    table,
    update,
)
from sqlalchemy.exc import DataError, IntegrityError

from tradewind.model.errors import ConflictError, TradewindError
from tradewind.store import all_tables, tables
from tradewind.store.database import Database
from tradewind.store.head import Head
from tradewind.store.schema import COPY_MARK, ensure_schema, refuse_airflows

_BATCH_ROWS = 1000
_BATCH_CHARACTERS = 4 << 20
# How many rows are fetched from a server at once. Each may hold a large XCom.
_FETCHED_ROWS = 50
_MARK = Table(COPY_MARK, MetaData(), Column("id", Integer, primary_key=True, autoincrement=False))


def copied_tables() -> list[Table]:
    """Each after those that it refers to."""
    return [each for each in all_tables.metadata.sorted_tables if each is not tables.head]


def copy_rows(source: Connection, target: Database, lock_folder: Path) -> dict[str, int]:
    """Gives the count of each table. Nothing can open the target until `release` is called, but a copy can."""
    declared = copied_tables()
    _claim(target, {each.name for each in declared})
    ensure_schema(target, lock_folder, for_copy=True)
    with target.writing() as connection:
        names = set(inspect(connection).get_table_names())
        if COPY_MARK not in names:
            raise ConflictError(f"Another copy has filled {target.name} meanwhile.")
        if missed := _of_data(names) - set(all_tables.metadata.tables):
            raise TradewindError(f"The tables {', '.join(sorted(missed))} are not declared. Report this as a fault.")
        # What a copy left that was killed after its commit.
        for each in reversed(declared):
            connection.execute(delete(each))
        counts = {each.name: _copy_table(each, source, connection) for each in declared}
        term, revision = Head(source).term_and_revision()
        connection.execute(update(tables.head).values(term=term, revision=revision, holder=None, expires_at=None))
    return counts


def release(target: Database) -> None:
    with target.connected() as connection:
        _MARK.drop(connection)
        connection.commit()


def _of_data(names: Iterable[str]) -> set[str]:
    """Without the tables that say how far a migration or a copy has come."""
    return {name for name in names if not name.startswith("tradewind_")}


def _claim(target: Database, ours: set[str]) -> None:
    with target.connected() as connection:
        names = inspect(connection).get_table_names()
        if COPY_MARK in names:
            return
        refuse_airflows(names, target.name)
        for name in sorted(_of_data(names) - {tables.head.name}):
            if name not in ours or connection.scalar(select(1).select_from(table(name)).limit(1)):
                raise ConflictError(f"{target.name} is not empty: see its table {name}. Name an empty database.")
        leader = select(tables.head.c.host).where(tables.head.c.expires_at >= Head(connection).clock())
        if tables.head.name in names and (host := connection.scalar(leader)):
            raise ConflictError(f"A scheduler on {host} is using {target.name}. Stop it first.")
        _MARK.create(connection)
        connection.commit()


def _as_stored(declared: Table) -> TableClause:
    """So that JSON is copied as the text that it is."""
    types = {each.name: each.type.impl if isinstance(each.type, TypeDecorator) else each.type for each in declared.c}
    return table(declared.name, *(column(name, kind) for name, kind in types.items()))


def _copy_table(declared: Table, source: Connection, target: Connection) -> int:
    stored = _as_stored(declared)
    streaming = {"stream_results": True, "max_row_buffer": 1 if source.dialect.name == "sqlite" else _FETCHED_ROWS}
    with source.execute(select(stored), execution_options=streaming) as rows:
        for batch in _batches(row._asdict() for row in rows):
            try:
                target.execute(insert(stored), batch)
            except (DataError, IntegrityError) as error:
                raise TradewindError(
                    f"A row of the table {declared.name} cannot be stored: {str(error.orig).splitlines()[0]}. "
                    "Remove or correct it, and copy again."
                ) from error
    wanted, found = (each.execute(select(func.count()).select_from(stored)).scalar_one() for each in (source, target))
    if found != wanted:
        raise TradewindError(f"The table {declared.name} has {wanted} rows, but its copy has {found}. Copy again.")
    # The other databases count on from the highest id by themselves.
    if target.dialect.name == "postgresql" and (counter := declared.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(declared.name, counter.name)
        target.execute(select(func.setval(sequence, func.coalesce(func.max(counter), 0) + 1, False)))
    return found


def _batches(rows: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += sum(len(value) for value in row.values() if isinstance(value, str | bytes))
        if len(batch) >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
