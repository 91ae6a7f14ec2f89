"""Changing stored variables and connections for someone who is shown stars in place of their secrets."""

import json
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from tradewind.config.keys import Cipher
from tradewind.config.sensitive import STARS, Sensitivity
from tradewind.model.errors import ConflictError, NotFoundError
from tradewind.model.secrets import ConnectionRecord, VariableRecord
from tradewind.services import connections
from tradewind.services.installation import Installation
from tradewind.store.secrets import Secrets


def masked_variable(installation: Installation, variable: VariableRecord) -> VariableRecord:
    """With stars for the value of a sensitive key, or for the sensitive parts of JSON."""
    sensitivity = Sensitivity(installation.settings)
    if sensitivity.is_sensitive(variable.key):
        return replace(variable, value=STARS)
    parsed = _parsed(variable.value)
    hidden = sensitivity.hidden(parsed)
    return variable if hidden == parsed else replace(variable, value=json.dumps(hidden))


def stored_variable(installation: Installation, key: str) -> VariableRecord:
    with installation.store.read() as transaction:
        return _variable(transaction.secrets(Cipher(installation.settings)), key)


def add_variable(installation: Installation, variable: VariableRecord, *, may_replace: bool) -> VariableRecord:
    cipher = Cipher(installation.settings).ready()
    with installation.store.write() as transaction:
        secrets = transaction.secrets(cipher)
        if old := secrets.variable(variable.key):
            if not may_replace:
                raise ConflictError(f"The variable {variable.key!r} already exists. Change it, or delete it first.")
            shown = masked_variable(installation, old).value
            variable = replace(variable, value=_unstarred_text(variable.value, shown, old.value))
        secrets.set_variable(variable)
    return variable


def change_variable(installation: Installation, key: str, changes: Mapping[str, Any]) -> VariableRecord:
    cipher = Cipher(installation.settings).ready()
    with installation.store.write() as transaction:
        secrets = transaction.secrets(cipher)
        old = _variable(secrets, key)
        new = replace(old, **changes)
        new = replace(new, value=_unstarred_text(new.value, masked_variable(installation, old).value, old.value))
        secrets.set_variable(new)
    return new


def stored_connection(installation: Installation, conn_id: str) -> ConnectionRecord:
    with installation.store.read() as transaction:
        return _connection(transaction.secrets(Cipher(installation.settings)), conn_id)


def change_connection(installation: Installation, conn_id: str, changes: Mapping[str, Any]) -> ConnectionRecord:
    cipher = Cipher(installation.settings).ready()
    with installation.store.write() as transaction:
        secrets = transaction.secrets(cipher)
        old = _connection(secrets, conn_id)
        new, shown = replace(old, **changes), connections.masked(installation, old)
        if new.password == shown.password:
            new = replace(new, password=old.password)
        if new.extra and shown.extra and old.extra:
            new = replace(new, extra=_unstarred_text(new.extra, shown.extra, old.extra))
        connections.check(installation, new)
        secrets.set_connection(new)
    return new


def _variable(secrets: Secrets, key: str) -> VariableRecord:
    if found := secrets.variable(key):
        return found
    raise NotFoundError(f"No variable {key!r} is stored.")


def _connection(secrets: Secrets, conn_id: str) -> ConnectionRecord:
    if found := secrets.connection(conn_id):
        return found
    raise NotFoundError(f"No connection {conn_id!r} is stored.")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _unstarred_text(sent: str, shown: str, stored: str) -> str:
    if sent == shown:
        return stored
    parsed = _parsed(sent)
    whole = _unstarred(parsed, _parsed(stored))
    text = sent if whole == parsed else json.dumps(whole)
    # Stars in broken JSON, or under a key that was renamed, would be saved in place of the secret.
    if shown != stored and text.count(STARS) > stored.count(STARS):
        raise ConflictError(
            f"It is not clear which secret {STARS} stands for. Leave it in its place, or give the value."
        )
    return text


def _unstarred(sent: Any, stored: Any) -> Any:
    if isinstance(sent, dict) and isinstance(stored, dict):
        return {key: _unstarred(each, stored.get(key)) for key, each in sent.items()}
    if isinstance(sent, list) and isinstance(stored, list) and len(sent) == len(stored):
        whole = [_unstarred(*pair) for pair in zip(sent, stored, strict=True)]
        # An item that has stars and was changed too may have been moved, and would get another's secret.
        if all(new in (given, old) for new, given, old in zip(whole, sent, stored, strict=True)):
            return whole
    if stored is not None and json.dumps(STARS) in json.dumps(sent) and sent != STARS:
        raise ConflictError(
            "It is not clear which secret the stars stand for, as their place changed. Send the values."
        )
    return stored if sent == STARS and stored is not None else sent
