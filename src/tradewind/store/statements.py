"""Helpers that turn records into rows and back."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, Executable, Select, Table, Update, bindparam, select, update

StructT = TypeVar("StructT", bound=Struct)
T = TypeVar("T")

# Well under every database's limit on the parameters of one statement.
_CHUNK = 500


def select_records(table: Table, kind: type[Struct]) -> Select[Any]:
    return select(*(table.c[name] for name in kind.__struct_fields__))


def records(
    connection: Connection, kind: type[StructT], query: Executable, parameters: dict[str, Any] | None = None
) -> list[StructT]:
    """The rows of a query made by `select_records`."""
    names = kind.__struct_fields__
    return [kind(**dict(zip(names, row, strict=True))) for row in connection.execute(query, parameters)]


def update_by_key(table: Table) -> Update:
    """For use with `save_records`."""
    return update(table).where(*(column == bindparam(f"key_{column.name}") for column in table.primary_key))


def save_records(connection: Connection, statement: Update, key: Collection[str], changed: Iterable[Struct]) -> None:
    rows = [asdict(record) for record in changed]
    for row in rows:
        for name in key:
            row[f"key_{name}"] = row.pop(name)
    execute_for_each(connection, statement, rows)


def execute_for_each(connection: Connection, statement: Executable, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(statement, rows)


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    listed = list(items)
    return (listed[start : start + _CHUNK] for start in range(0, len(listed), _CHUNK))
