"""Attempts on other machines."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "assignment",
        sa.Column("attempt_id", sa.String(length=32), nullable=False),
        sa.Column("queue", sa.String(length=250), nullable=True),
        sa.Column("fileloc", sa.Text(), nullable=False),
        sa.Column("dags_folder", sa.Text(), nullable=False),
        sa.Column("token_digest", sa.String(length=64), nullable=True),
        sa.Column("key_digest", sa.String(length=64), nullable=True),
        sa.Column("claimed_at", sa.DateTime(), nullable=True),
        sa.Column("heard_at", sa.DateTime(), nullable=True),
        sa.Column("timeout_seconds", sa.Integer(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("is_news", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["attempt_id"], ["attempt.id"], name=op.f("fk_assignment_attempt"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("attempt_id", name=op.f("pk_assignment")),
    )
    op.create_index("assignment_by_news", "assignment", ["is_news"])
    op.create_table(
        "queue_sighting",
        sa.Column("queue", sa.String(length=250), nullable=False),
        sa.Column("host", sa.String(length=255), nullable=False),
        sa.Column("heard_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("queue", name=op.f("pk_queue_sighting")),
    )
    op.create_table(
        "broker_namespace",
        sa.Column("name", sa.String(length=32), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_broker_namespace")),
    )
