"""The partition keys of runs and asset events."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    name = sa.String(length=250)
    for table in ("run", "asset_event"):
        op.add_column(table, sa.Column("partition_key", name, nullable=True))
        op.add_column(table, sa.Column("partition_date", sa.DateTime(), nullable=True))
    op.create_table(
        "partition_use",
        sa.Column("event_id", sa.String(length=32), nullable=False),
        sa.Column("dag_id", name, nullable=False),
        sa.Column("partition_key", name, nullable=False),
        sa.Column("run_id", name, nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("fk_partition_use_dag"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["event_id"], ["asset_event.id"], name=op.f("fk_partition_use_asset_event"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("event_id", "dag_id", "partition_key", name=op.f("pk_partition_use")),
    )
    op.create_index("partition_use_by_run", "partition_use", ["dag_id", "run_id"])
