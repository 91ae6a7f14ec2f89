"""The tables of attempts that run where a leader may not see them."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, String, Table, Text

from tradewind.model.runs import Outcome
from tradewind.store.column_types import Instant, Json
from tradewind.store.tables import metadata

# It lasts until the attempt's end is recorded and its worker has let go.
assignment = Table(
    "assignment",
    metadata,
    Column("attempt_id", String(32), ForeignKey("attempt.id", ondelete="CASCADE"), primary_key=True),
    # NULL for one that a scheduler runs on its own machine.
    Column("queue", String(250)),
    # As the leader knows them. A worker looks for the file in the same place within its own DAG folder.
    Column("fileloc", Text, nullable=False),
    Column("dags_folder", Text, nullable=False),
    # Digests only, so a copy of the database lets nobody act for an attempt.
    Column("token_digest", String(64)),
    Column("key_digest", String(64)),
    Column("claimed_at", Instant),
    # By the database's clock.
    Column("heard_at", Instant),
    Column("timeout_seconds", Integer, nullable=False),
    Column("outcome", Json(Outcome)),
    # It was claimed or has ended since the leader last looked.
    Column("is_news", Boolean, nullable=False),
    Index("assignment_by_news", "is_news"),
)

# The worker that last took a task from each queue.
queue_sighting = Table(
    "queue_sighting",
    metadata,
    Column("queue", String(250), primary_key=True),
    Column("host", String(255), nullable=False),
    Column("heard_at", Instant, nullable=False),
)

# At most one row: what keeps this installation's keys on the broker apart from any other's.
broker_namespace = Table("broker_namespace", metadata, Column("name", String(32), primary_key=True))
