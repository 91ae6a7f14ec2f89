"""Variables and connections, encrypted at rest."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Column, Connection, Select, bindparam, delete, insert, select

from tradewind.config.keys import Cipher
from tradewind.model.errors import TradewindError
from tradewind.model.secrets import ConnectionRecord, VariableRecord
from tradewind.store import tables

_MAX_NAME_CHARACTERS = 250
MAX_RECORD_BYTES = 8 << 20


def _is_storable(name: str) -> bool:
    return 0 < len(name) <= _MAX_NAME_CHARACTERS and name.isprintable()


def _checked_json(record: VariableRecord | ConnectionRecord, name: str, kind: str) -> str:
    if not _is_storable(name):
        raise TradewindError(
            f"A {kind}'s name is printable text of 1 to {_MAX_NAME_CHARACTERS} characters, not {name[:60]!r}."
        )
    try:
        encoded = msgspec.json.encode(record)
    except UnicodeEncodeError:
        raise TradewindError(f"The {kind} {name!r} is not valid UTF-8 text. Encode bytes as base64.") from None
    if len(encoded) > MAX_RECORD_BYTES:
        raise TradewindError(
            f"The {kind} {name!r} is larger than {MAX_RECORD_BYTES >> 20} MiB. Store the path of a file instead."
        )
    if "\0" in (record.description or ""):
        raise TradewindError(f"The description of the {kind} {name!r} holds a NUL character. Remove it.")
    return encoded.decode()


class Secrets:
    def __init__(self, connection: Connection, cipher: Cipher) -> None:
        self._connection = connection
        self._cipher = cipher

    def variable_keys(self) -> list[str]:
        return sorted(self._connection.scalars(select(tables.variable.c.key)))

    def variables(self) -> list[VariableRecord]:
        return sorted(self._variables(select(tables.variable)), key=lambda each: each.key)

    def variable(self, key: str) -> VariableRecord | None:
        query = select(tables.variable).where(tables.variable.c.key == key)
        return next(iter(self._variables(query)), None) if _is_storable(key) else None

    def _variables(self, query: Select[Any]) -> list[VariableRecord]:
        rows = self._connection.execute(query)
        return [VariableRecord(row.key, self._cipher.unseal(row.sealed_value), row.description) for row in rows]

    def set_variable(self, variable: VariableRecord) -> None:
        self.set_variables([variable])

    def set_variables(self, variables: Sequence[VariableRecord]) -> None:
        for each in variables:
            _checked_json(each, each.key, "variable")
        seal = self._cipher.seal
        rows = [
            {"key": each.key, "sealed_value": seal(each.value), "description": each.description} for each in variables
        ]
        self._replace(tables.variable.c.key, rows)

    def delete_variable(self, key: str) -> bool:
        statement = delete(tables.variable).where(tables.variable.c.key == key)
        return _is_storable(key) and self._connection.execute(statement).rowcount > 0

    def connection_ids(self) -> list[str]:
        return sorted(self._connection.scalars(select(tables.connection.c.conn_id)))

    def connections(self) -> list[ConnectionRecord]:
        return sorted(self._connections(select(tables.connection.c.sealed_record)), key=lambda each: each.conn_id)

    def connection(self, conn_id: str) -> ConnectionRecord | None:
        query = select(tables.connection.c.sealed_record).where(tables.connection.c.conn_id == conn_id)
        return next(iter(self._connections(query)), None) if _is_storable(conn_id) else None

    def _connections(self, query: Select[str]) -> list[ConnectionRecord]:
        sealed = self._connection.scalars(query)
        return [msgspec.json.decode(self._cipher.unseal(each), type=ConnectionRecord) for each in sealed]

    def set_connection(self, record: ConnectionRecord) -> None:
        self.set_connections([record])

    def set_connections(self, records: Sequence[ConnectionRecord]) -> None:
        texts = {each.conn_id: _checked_json(each, each.conn_id, "connection") for each in records}
        rows = [{"conn_id": conn_id, "sealed_record": self._cipher.seal(text)} for conn_id, text in texts.items()]
        self._replace(tables.connection.c.conn_id, rows)

    def delete_connection(self, conn_id: str) -> bool:
        statement = delete(tables.connection).where(tables.connection.c.conn_id == conn_id)
        return _is_storable(conn_id) and self._connection.execute(statement).rowcount > 0

    def _replace(self, key: Column[str], rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            names = [{"name": row[key.name]} for row in rows]
            self._connection.execute(delete(key.table).where(key == bindparam("name")), names)
            self._connection.execute(insert(key.table), rows)
