"""The files that do not load, as last stored."""

from collections.abc import Set
from datetime import datetime
from typing import NamedTuple

from tradewind.services.installation import Installation
from tradewind.services.searches import stored_files
from tradewind.services.views import dag_list


class BrokenFile(NamedTuple):
    path: str
    error: str
    parsed_at: datetime


def broken_files(installation: Installation, visible: Set[str] | None) -> list[BrokenFile]:
    errors = dag_list.import_errors(installation, visible)
    files = stored_files(installation) if errors else {}
    return [BrokenFile(path, error, files[path].parsed_at) for path, error in errors.items() if path in files]
