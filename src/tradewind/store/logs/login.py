"""The options of an fsspec file system, from the connection that `[logging] remote_log_conn_id` names."""

import os
from typing import Any

import msgspec

from tradewind.config.keys import Cipher
from tradewind.config.secret_queries import SecretQuery, ask_in_worker, has_secrets_backend
from tradewind.config.settings import Settings
from tradewind.model import connection_forms
from tradewind.model.errors import ConfigError
from tradewind.model.secrets import ConnectionRecord
from tradewind.store.store import Store

S3_SCHEMES = ("s3", "s3a")
_S3_PATIENCE = {"connect_timeout": 5, "read_timeout": 20, "retries": {"total_max_attempts": 1}}
# To ignore one of these would be to log in as someone else.
_UNSUPPORTED_LOGINS = ("role_arn", "assume_role_method", "s3_config_file", "session_kwargs")


def options_for(scheme: str, conn_id: str, settings: Settings, store: Store) -> tuple[dict[str, Any], list[str]]:
    """Also gives the secrets among them. With no connection, the file system looks in the environment."""
    record = _connection(conn_id, settings, store) if conn_id and scheme != "file" else ConnectionRecord(conn_id="")
    extra = connection_forms.extra_of(record) or {}
    if not isinstance(extra, dict):
        raise ConfigError(f"the extra of the connection {conn_id!r} is not a JSON object")
    if scheme in S3_SCHEMES:
        options = _for_s3(record, extra)
    else:
        options = {"host": record.host, "port": record.port, "username": record.login, "password": record.password}
        options |= extra
    options = {name: value for name, value in options.items() if value not in (None, "")}
    return options, [str(options[name]) for name in ("secret", "token", "password") if name in options]


def _for_s3(record: ConnectionRecord, extra: dict[str, Any]) -> dict[str, Any]:
    for name in filter(extra.get, _UNSUPPORTED_LOGINS):
        raise ConfigError(
            f"{name} in the connection {record.conn_id!r} is not supported for logs. Put the role in an AWS profile, "
            "and give profile_name"
        )
    return {
        "key": record.login or extra.get("aws_access_key_id"),
        "secret": record.password or extra.get("aws_secret_access_key"),
        "token": extra.get("aws_session_token"),
        "profile": extra.get("profile_name"),
        "endpoint_url": extra.get("service_config", {}).get("s3", {}).get("endpoint_url") or extra.get("endpoint_url"),
        "client_kwargs": {name: extra[name] for name in ("region_name", "verify") if extra.get(name) is not None},
        "config_kwargs": _S3_PATIENCE | extra.get("config_kwargs", {}),
    }


def _connection(conn_id: str, settings: Settings, store: Store) -> ConnectionRecord:
    """The one that a task would get."""
    if has_secrets_backend(settings):
        if found := ask_in_worker(SecretQuery("connection", conn_id)):
            return msgspec.convert(found, ConnectionRecord, strict=False)
    elif text := os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}"):
        return connection_forms.from_text(conn_id, text)
    with store.read() as transaction:
        stored = transaction.secrets(Cipher(settings)).connection(conn_id)
    if stored is None:
        raise ConfigError(f"there is no connection {conn_id!r}")
    return stored
