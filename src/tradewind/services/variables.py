"""Variables: named values that DAGs read."""

import io
import json
import os
from typing import Any

from tradewind.config import secret_files
from tradewind.config.keys import Cipher
from tradewind.config.secret_queries import SecretQuery, ask_in_worker, has_secrets_backend
from tradewind.model.errors import NotFoundError, TradewindError, did_you_mean
from tradewind.model.secrets import VariableRecord
from tradewind.model.states import Dialect
from tradewind.model.words import listed
from tradewind.services.installation import Installation
from tradewind.store.secrets import MAX_RECORD_BYTES


def variable_keys(installation: Installation) -> list[str]:
    with installation.store.read() as transaction:
        return transaction.secrets(Cipher(installation.settings)).variable_keys()


def stored_variables(installation: Installation) -> list[VariableRecord]:
    with installation.store.read() as transaction:
        return transaction.secrets(Cipher(installation.settings)).variables()


def find_value(installation: Installation, key: str) -> str | None:
    """What a task would get: from the secrets backend, else the environment, else the store."""
    value: str | None = os.environ.get(_environment_name(key))
    if has_secrets_backend(installation.settings):
        value = ask_in_worker(SecretQuery("variable", key))
    if value is not None:
        return value
    with installation.store.read() as transaction:
        stored = transaction.secrets(Cipher(installation.settings)).variable(key)
    return stored.value if stored else None


def unknown_variable(installation: Installation, key: str) -> NotFoundError:
    return NotFoundError(f"Variable {key} does not exist.{did_you_mean(key, variable_keys(installation))}")


def set_variable(installation: Installation, variable: VariableRecord) -> None:
    _save(installation, [variable], "overwrite")
    if (name := _environment_name(variable.key)) in os.environ:
        installation.notify(f"{name} is set in the environment, and tasks will read that instead.")


def delete_variable(installation: Installation, key: str) -> bool:
    with installation.store.write() as transaction:
        return transaction.secrets(Cipher(installation.settings)).delete_variable(key)


def import_variables(installation: Installation, path: str, on_existing: str) -> tuple[int, list[str]]:
    """All or none. Gives the number in the file, and the keys that were skipped."""
    entries = secret_files.read_entries(path)
    with installation.store.read() as transaction:
        dialect = installation.ambient_dialect(transaction)
    variables = [_from_entry(key, entry, dialect) for key, entry in entries.items()]
    if secret_files.format_of(path) == "env":
        _refuse_two_readings(variables, "Nothing was imported. Remove them, or to keep them use a .json or .yaml file.")
    return len(variables), _save(installation, variables, on_existing)


def export_variables(variables: list[VariableRecord], file_format: str) -> str:
    if file_format == "env":
        _refuse_two_readings(variables, "Export to .json or .yaml.")
        return secret_files.env_text({each.key: each.value for each in variables})
    entries = {each.key: _as_entry(each) for each in variables}
    return secret_files.yaml_text(entries) if file_format == "yaml" else json.dumps(entries, indent=4) + "\n"


def _refuse_two_readings(variables: list[VariableRecord], remedy: str) -> None:
    if keys := [each.key for each in variables if secret_files.reads_two_ways(each.value)]:
        raise TradewindError(
            f"There are quotes, a comment or spaces around the value of {listed(keys)}. In an env file Airflow keeps "
            f"those and a shell drops them. {remedy}"
        )


def _save(installation: Installation, variables: list[VariableRecord], on_existing: str) -> list[str]:
    cipher = Cipher(installation.settings).ready()
    with installation.store.write() as transaction:
        secrets = transaction.secrets(cipher)
        kept = set() if on_existing == "overwrite" else {each.key for each in variables} & {*secrets.variable_keys()}
        if kept and on_existing == "fail":
            raise TradewindError(f"Nothing was imported, as these variables exist: {', '.join(sorted(kept))}.")
        secrets.set_variables([each for each in variables if each.key not in kept])
    return sorted(kept)


def _environment_name(key: str) -> str:
    return f"AIRFLOW_VAR_{key.upper()}"


def _from_entry(key: str, entry: Any, dialect: Dialect | None) -> VariableRecord:
    """Airflow 3 writes {"value": ..., "description": ...}. An object with any other key is a value itself."""
    description = None
    if isinstance(entry, dict) and isinstance(entry.get("description"), str | None):
        fields = entry.keys()
        if fields == {"value", "description"} or (fields == {"value"} and dialect is Dialect.AIRFLOW_3):
            entry, description = entry["value"], entry.get("description")
    return VariableRecord(key, entry if isinstance(entry, str) else _indented(entry), description)


def _indented(value: object) -> str:
    """As Airflow stores it. Indentation can make a deep value many times larger, so it stops once it is too large."""
    text = io.StringIO()
    for piece in json.JSONEncoder(indent=2).iterencode(value):
        text.write(piece)
        if text.tell() > MAX_RECORD_BYTES:
            break
    return text.getvalue()


def _as_entry(variable: VariableRecord) -> Any:
    try:
        value = json.loads(variable.value)
    except (ValueError, RecursionError):
        value = variable.value
    # Text such as 1.10, or "quoted", would not come back as it is.
    if not isinstance(value, dict | list) and (isinstance(value, str) or json.dumps(value) != variable.value):
        value = variable.value
    if variable.description or (isinstance(value, dict) and "value" in value):
        return {"value": value, "description": variable.description}
    return value
