"""The tables that remember an import from Airflow."""

from sqlalchemy import BigInteger, Boolean, Column, String, Table, Text

from tradewind.store.column_types import Instant, Json
from tradewind.store.tables import metadata

# No foreign keys: a mark outlives what it marks, so that what a user has deleted is not brought again.
import_mark = Table(
    "import_mark",
    metadata,
    Column("kind", String(32), primary_key=True),
    Column("dag_id", String(250), primary_key=True),
    Column("name", String(256), primary_key=True),
    Column("source", Text, nullable=False),
    Column("written", Text, nullable=False),
    Column("has_logs", Boolean, nullable=False),
    Column("leftovers", Json(tuple[tuple[str, str, int], ...]), nullable=False),
)

imported_dag = Table(
    "imported_dag",
    metadata,
    Column("dag_id", String(250), primary_key=True),
    Column("seen_active_at", Instant),
    Column("last_event_id", BigInteger),
    Column("switched_at", Instant),
)
