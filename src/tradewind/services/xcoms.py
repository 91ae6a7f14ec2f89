"""Reading and changing XComs by hand."""

from datetime import UTC, datetime

from tradewind.model.calls import PullXComs
from tradewind.model.errors import ConflictError, NotFoundError, UsageError
from tradewind.model.queries import Found, Query, equal
from tradewind.model.runs import TaskKey
from tradewind.services.installation import Installation
from tradewind.store.searches import Searches
from tradewind.store.searches import XComEntry as XComEntry
from tradewind.store.transaction import Transaction

_MAX_KEY_CHARACTERS = 512


def find_xcoms(installation: Installation, query: Query) -> Found[XComEntry]:
    with installation.store.read() as transaction:
        return Searches(transaction.connection).xcoms(query)


def read_xcom(installation: Installation, owner: TaskKey, key: str) -> tuple[XComEntry, str]:
    """With its value as JSON text."""
    wanted = PullXComs(owner.dag_id, owner.run_id, key, task_ids=(owner.task_id,), map_indexes=(owner.map_index,))
    with installation.store.read() as transaction:
        entry = _required(transaction, owner, key)
        return entry, transaction.xcoms.pull(wanted)[0].json


def write_xcom(installation: Installation, owner: TaskKey, key: str, json: str, *, is_new: bool) -> None:
    if not (0 < len(key) <= _MAX_KEY_CHARACTERS and key.isprintable()):
        raise UsageError(f"An XCom's key is printable text of 1 to {_MAX_KEY_CHARACTERS} characters.")
    with installation.store.write() as transaction:
        if owner not in (each.key for each in transaction.runs.instances(*owner[:2], [owner.task_id])):
            raise NotFoundError(f"The run {owner.run_id!r} of {owner.dag_id} has no such instance of {owner.task_id}.")
        if not is_new:
            _required(transaction, owner, key)
        elif _entries(transaction, owner, key):
            raise ConflictError(f"{owner.task_id} already has an XCom {key!r} in that run. Change or delete it.")
        transaction.xcoms.write({owner: {key: json}}, datetime.now(UTC))


def delete_xcom(installation: Installation, owner: TaskKey, key: str) -> None:
    with installation.store.write() as transaction:
        _required(transaction, owner, key)
        transaction.xcoms.delete(owner, key)


def _entries(transaction: Transaction, owner: TaskKey, key: str) -> list[XComEntry]:
    conditions = (equal(name, value) for name, value in {**owner._asdict(), "key": key}.items())
    return Searches(transaction.connection).xcoms(Query(tuple(conditions))).rows


def _required(transaction: Transaction, owner: TaskKey, key: str) -> XComEntry:
    for entry in _entries(transaction, owner, key):
        return entry
    raise NotFoundError(f"{owner.task_id} has no XCom {key!r} at map index {owner.map_index} in that run.")
