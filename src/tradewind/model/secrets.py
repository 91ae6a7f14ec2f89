"""Variables and connections, in the clear. The store encrypts them."""

from msgspec import Struct


class VariableRecord(Struct, frozen=True):
    key: str
    value: str
    description: str | None = None

    def __repr__(self) -> str:
        return f"VariableRecord({self.key!r})"


class ConnectionRecord(Struct, frozen=True, kw_only=True):
    conn_id: str
    conn_type: str | None = None
    description: str | None = None
    host: str | None = None
    schema: str | None = None
    login: str | None = None
    password: str | None = None
    port: int | None = None
    extra: str | None = None

    def __repr__(self) -> str:
        return f"ConnectionRecord({self.conn_id!r})"
