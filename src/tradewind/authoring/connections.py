"""Connections, in the signatures of every Airflow."""

import json
import logging
from contextlib import suppress
from typing import Any, Self

from msgspec.structs import asdict

from tradewind.authoring.exceptions import AirflowNotFoundException, InvalidArgument
from tradewind.authoring.masking import mask_secret, mask_stored_text
from tradewind.authoring.provider_registry import hook_class_for
from tradewind.authoring.secret_lookup import look_up
from tradewind.model import connection_forms
from tradewind.model.secrets import ConnectionRecord

log = logging.getLogger("airflow.models.connection")

# These stand in for any stored one of their id: one that is being tested, or that a file gave as a bare token.
_in_process: dict[str, "Connection"] = {}


class Connection:
    EXTRA_KEY = connection_forms.EXTRA_KEY

    def __init__(
        self,
        conn_id: str | None = None,
        conn_type: str | None = None,
        description: str | None = None,
        host: str | None = None,
        login: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        port: int | None = None,
        extra: str | dict[str, Any] | None = None,
        uri: str | None = None,
    ) -> None:
        if uri:
            if conn_type or host or login or password or schema or port or extra:
                raise InvalidArgument("A Connection takes `uri` or the separate fields, not both.")
            parsed = connection_forms.from_uri(conn_id or "", uri)
            conn_type, host, port, schema = parsed.conn_type, parsed.host, parsed.port, parsed.schema
            login, password, extra = parsed.login, parsed.password, parsed.extra
        self.conn_id, self.conn_type, self.description = conn_id or None, conn_type, description
        self.host, self.port, self.schema = host, port, schema
        self.login, self.password = login, password
        self.extra: str | None = (extra if isinstance(extra, str) else json.dumps(extra)) if extra else None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "password":
            mask_secret(value)
        elif name == "extra" and isinstance(value, str):
            mask_stored_text(value, name)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return self.conn_id or ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Connection) and self.as_record() == other.as_record()

    def __hash__(self) -> int:
        return hash(self.conn_id)

    @classmethod
    def get(cls, conn_id: str) -> "Connection":
        found = None
        if conn_id:
            found = _in_process.get(conn_id) or look_up(
                "connection", conn_id, lambda backend: backend.get_connection(conn_id=conn_id)
            )
        if found is None:
            # Providers and DAG files match on these words.
            raise AirflowNotFoundException(f"The conn_id `{conn_id}` isn't defined")
        return found

    get_connection_from_secrets = get

    @classmethod
    async def async_get(cls, conn_id: str) -> "Connection":
        import asyncio

        return await asyncio.to_thread(cls.get, conn_id)

    @classmethod
    def from_record(cls, record: ConnectionRecord) -> Self:
        return cls(**asdict(record))

    @classmethod
    def from_uri(cls, uri: str, conn_id: str) -> Self:
        return cls(conn_id, uri=uri)

    @classmethod
    def from_json(cls, value: str, conn_id: str | None = None) -> Self:
        return cls.from_record(connection_forms.from_json(conn_id or "", value))

    def as_record(self) -> ConnectionRecord:
        return ConnectionRecord(**{name: getattr(self, name) for name in ConnectionRecord.__struct_fields__})

    def get_uri(self) -> str:
        return connection_forms.to_uri(self.as_record())

    async def aget_uri(self) -> str:
        return self.get_uri()

    def to_dict(self, *, prune_empty: bool = False, validate: bool = True) -> dict[str, Any]:
        names = ("conn_id", "conn_type", "description", "host", "login", "password", "schema", "port")
        fields = {name: getattr(self, name) for name in names} | {"extra": self.extra_dejson}
        if validate:
            json.dumps(fields)
        return {name: value for name, value in fields.items() if not prune_empty or value not in (None, {})}

    def as_json(self) -> str:
        return json.dumps({name: value for name, value in self.to_dict(prune_empty=True).items() if name != "conn_id"})

    @property
    def extra_dejson(self) -> Any:
        return self.get_extra_dejson()

    async def aextra_dejson(self) -> Any:
        return self.extra_dejson

    def get_extra_dejson(self, nested: bool = False) -> Any:
        try:
            extra = json.loads(self.extra or "{}")
        except ValueError as error:
            log.error("The extra of the connection %s is not JSON (%s), and is taken as empty.", self.conn_id, error)
            return {}
        for key in extra if nested else ():
            with suppress(ValueError, TypeError):
                extra[key] = json.loads(extra[key])
                mask_secret(extra[key], key)
        return extra

    def get_password(self) -> str | None:
        return self.password

    def set_password(self, value: str | None) -> None:
        self.password = value

    def get_extra(self) -> str | None:
        return self.extra

    def set_extra(self, value: str | None) -> None:
        self.extra = value

    def get_hook(self, *, hook_params: dict[str, Any] | None = None) -> Any:
        hook_class = hook_class_for(self.conn_type)
        return hook_class(**{hook_class.conn_name_attr: self.conn_id}, **hook_params or {})

    def test_connection(self) -> tuple[bool, str]:
        _in_process[self.conn_id or ""] = self
        try:
            hook = self.get_hook()
            if not hasattr(hook, "test_connection"):
                return False, f"{type(hook).__name__} has no way to test a connection."
            works, message = hook.test_connection()
            return works, message
        except Exception as error:
            return False, str(error)
        finally:
            _in_process.pop(self.conn_id or "", None)


def keep_in_process(connection: Connection) -> str:
    """Gives an id by which a hook in this process finds it."""
    connection.conn_id = f"given-in-the-file-{len(_in_process)}"
    _in_process[connection.conn_id] = connection
    return connection.conn_id


class _TemplateConnections:
    def __getattr__(self, conn_id: str) -> Connection:
        # Jinja, copy and pickle probe for these.
        if conn_id.startswith("__"):
            raise AttributeError(conn_id)
        return Connection.get(conn_id)

    def __repr__(self) -> str:
        return "<connections>"

    def get(self, conn_id: str, default_conn: Any = None) -> Any:
        try:
            return Connection.get(conn_id)
        except AirflowNotFoundException:
            return default_conn


def template_connections() -> Any:
    """The context's `conn`."""
    return _TemplateConnections()
