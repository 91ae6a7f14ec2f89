"""The files that do not load, as last stored."""

from collections import defaultdict
from collections.abc import Set
from datetime import datetime
from typing import NamedTuple

from tradewind.services.installation import Installation
from tradewind.services.lookup import add_duplicate


class BrokenFile(NamedTuple):
    path: str
    error: str
    parsed_at: datetime


def broken_files(installation: Installation, visible: Set[str] | None) -> list[BrokenFile]:
    """A traceback shows source, so someone who sees only some DAGs gets only the files that hold no others."""
    with installation.store.read() as transaction:
        files = {file.path: file for file in transaction.dags.files()}
        errors = {path: file.error for path, file in files.items() if file.error}
        makes: defaultdict[str, set[str]] = defaultdict(set)
        for claim, holder in transaction.dags.lost_claims():
            add_duplicate(errors, claim.path, claim.line, claim.dag_id, holder)
        if visible is not None and errors:
            for dag_id, path in transaction.dags.filelocs():
                makes[path].add(dag_id)
    return [
        BrokenFile(path, errors[path], files[path].parsed_at)
        for path in sorted(errors)
        if visible is None or (makes[path] and makes[path] <= visible)
    ]
