"""Connections: where a service is, and how to log in to it."""

import json
import os
import re

import msgspec
from msgspec.structs import replace

from tradewind.config import secret_files
from tradewind.config.keys import Cipher
from tradewind.config.secret_queries import SecretQuery, ask_in_worker, has_secrets_backend
from tradewind.config.sensitive import STARS, Sensitivity
from tradewind.model import connection_forms
from tradewind.model.errors import ConflictError, NotFoundError, TradewindError, did_you_mean
from tradewind.model.secrets import ConnectionRecord
from tradewind.services.installation import Installation
from tradewind.services.variables import stored_variables

_is_id = re.compile(r"[\w.-]{1,200}").fullmatch


def stored_connections(installation: Installation) -> list[ConnectionRecord]:
    with installation.store.read() as transaction:
        return transaction.secrets(Cipher(installation.settings)).connections()


def find_connection(installation: Installation, conn_id: str) -> tuple[ConnectionRecord, bool]:
    """What a task would get, and whether it is the stored one."""
    if has_secrets_backend(installation.settings):
        if found := ask_in_worker(SecretQuery("connection", conn_id)):
            return msgspec.convert(found, ConnectionRecord, strict=False), False
    elif text := os.environ.get(_environment_name(conn_id)):
        return connection_forms.from_text(conn_id, text), False
    with installation.store.read() as transaction:
        stored = transaction.secrets(Cipher(installation.settings)).connection(conn_id)
    if stored is None:
        raise _unknown(installation, conn_id)
    return stored, True


def masked(installation: Installation, record: ConnectionRecord, *, whole_extra: bool = False) -> ConnectionRecord:
    """With stars for the password and for the sensitive parts of `extra`."""
    parsed, extra = connection_forms.extra_of(record), record.extra
    if parsed and isinstance(parsed, dict):
        sensitivity = Sensitivity(installation.settings)
        extra = json.dumps(dict.fromkeys(parsed, STARS) if whole_extra else sensitivity.hidden(parsed))
    elif extra and extra.strip() != "{}":
        extra = json.dumps(STARS)
    return replace(record, password=record.password and STARS, extra=extra)


def add_connection(installation: Installation, record: ConnectionRecord) -> None:
    if _save(installation, [record], overwrite=False):
        raise ConflictError(
            f"A connection with `conn_id`={record.conn_id} already exists. "
            f"Remove it first with `tradewind connections delete {record.conn_id}`."
        )
    if (name := _environment_name(record.conn_id)) in os.environ:
        installation.notify(f"{name} is set in the environment, and tasks will read that instead.")


def delete_connection(installation: Installation, conn_id: str) -> None:
    with installation.store.write() as transaction:
        was_there = transaction.secrets(Cipher(installation.settings)).delete_connection(conn_id)
    if not was_there:
        raise _unknown(installation, conn_id)


def import_connections(installation: Installation, path: str, *, overwrite: bool) -> tuple[int, list[str]]:
    """All or none. Gives the number in the file, and the ids that were skipped."""
    records = list(secret_files.read_connections(path).values())
    return len(records), _save(installation, records, overwrite=overwrite)


def export_connections(records: list[ConnectionRecord], file_format: str, *, json_lines: bool) -> str:
    entries = {each.conn_id: connection_forms.fields_of(each) for each in records}
    if file_format == "env":
        return secret_files.env_text(
            {
                each.conn_id: json.dumps(entries[each.conn_id]) if json_lines else connection_forms.to_uri(each)
                for each in records
            }
        )
    return secret_files.yaml_text(entries) if file_format == "yaml" else json.dumps(entries, indent=2) + "\n"


def try_connection(installation: Installation, conn_id: str) -> tuple[bool, str]:
    """Whether its hook can connect, and what the hook said."""
    setting = installation.settings.sources.find("core", "test_connection")
    if not setting or setting.bare.lower() != "enabled":
        raise TradewindError("Testing connections is disabled. Set TRADEWIND__CORE__TEST_CONNECTION=Enabled.")
    query = SecretQuery("test", conn_id, stored_variables(installation), stored_connections(installation))
    works, message = ask_in_worker(query)
    return works, message


def _save(installation: Installation, records: list[ConnectionRecord], *, overwrite: bool) -> list[str]:
    for record in records:
        check(installation, record)
    cipher = Cipher(installation.settings).ready()
    with installation.store.write() as transaction:
        secrets = transaction.secrets(cipher)
        kept = set() if overwrite else {each.conn_id for each in records} & {*secrets.connection_ids()}
        secrets.set_connections([each for each in records if each.conn_id not in kept])
    return sorted(kept)


def check(installation: Installation, record: ConnectionRecord) -> None:
    if not _is_id(record.conn_id):
        raise TradewindError(
            f"{record.conn_id[:60]!r} cannot be a connection's id. Use up to 200 letters, digits, '_', '-' and '.'."
        )
    if not record.conn_type:
        raise TradewindError(f"The connection {record.conn_id!r} has no type. Give `conn_type`, such as generic.")
    extra = connection_forms.extra_of(record)
    if record.extra and record.extra.strip() != "{}" and not (extra and isinstance(extra, dict)):
        installation.notify(f"The extra of {record.conn_id} is not a JSON object, which most hooks need it to be.")


def _environment_name(conn_id: str) -> str:
    return f"AIRFLOW_CONN_{conn_id.upper()}"


def _unknown(installation: Installation, conn_id: str) -> NotFoundError:
    with installation.store.read() as transaction:
        known = transaction.secrets(Cipher(installation.settings)).connection_ids()
    return NotFoundError(f"Connection not found: {conn_id!r}.{did_you_mean(conn_id, known)}")
