"""The audit log: who changed what. It holds names, never the values that were set."""

import os
import pwd
from collections.abc import Collection
from datetime import UTC, datetime

from tradewind.model.access import AuditEntry
from tradewind.services.installation import Installation

_LONGEST_NAME, _LONGEST_TEXT = 250, 1000


def entry(
    username: str,
    event: str,
    target: str = "",
    *,
    dag_id: str | None = None,
    status: int | None = None,
    address: str = "",
    detail: str = "",
) -> AuditEntry:
    return AuditEntry(
        at=datetime.now(UTC),
        username=_fitted(username, _LONGEST_NAME),
        event=_fitted(event, _LONGEST_NAME),
        target=_fitted(target, _LONGEST_TEXT),
        dag_id=dag_id and _fitted(dag_id, _LONGEST_NAME),
        status=status,
        address=_fitted(address, _LONGEST_NAME),
        detail=_fitted(detail, _LONGEST_TEXT),
    )


def record(installation: Installation, new: AuditEntry) -> None:
    with installation.store.write() as transaction:
        transaction.audit.add(new)


def record_command(installation: Installation, command: str, target: str, detail: str = "") -> None:
    """Under the name of the system's user who typed it."""
    try:
        who = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        who = str(os.getuid())
    record(installation, entry(who, command, target, address="command line", detail=detail))


def latest(
    installation: Installation,
    limit: int,
    visible: Collection[str] | None = None,
    *,
    before: int | None = None,
    username: str = "",
    dag_id: str = "",
) -> list[AuditEntry]:
    """Newest first. Of the entries that are about a DAG, only those about a visible one."""
    with installation.store.read() as transaction:
        return transaction.audit.latest(
            limit,
            visible,
            before=before,
            username=_fitted(username, _LONGEST_NAME),
            dag_id=_fitted(dag_id, _LONGEST_NAME),
        )


def _fitted(text: str, length: int) -> str:
    """Whatever a request holds, its entry must be one that the database takes."""
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text[:length])
