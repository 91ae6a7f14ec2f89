"""What an import from Airflow remembers."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "import_mark",
        sa.Column("kind", sa.String(length=32), nullable=False),
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("name", sa.String(length=256), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("written", sa.Text(), nullable=False),
        sa.Column("has_logs", sa.Boolean(), nullable=False),
        sa.Column("leftovers", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "dag_id", "name", name=op.f("pk_import_mark")),
    )
    op.create_table(
        "imported_dag",
        sa.Column("dag_id", sa.String(length=250), nullable=False),
        sa.Column("seen_active_at", sa.DateTime(), nullable=True),
        sa.Column("last_event_id", sa.BigInteger(), nullable=True),
        sa.Column("switched_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("dag_id", name=op.f("pk_imported_dag")),
    )
