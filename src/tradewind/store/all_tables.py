"""For whoever goes through every table. A table is in the metadata only once its module has been imported."""

from tradewind.store import access_tables, assignment_tables, import_tables  # noqa: F401
from tradewind.store.tables import metadata

__all__ = ["metadata"]
