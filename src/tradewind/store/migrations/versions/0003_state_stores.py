"""The state stores of tasks and assets, and the mark of a run that a test made."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    name, task_key = sa.String(length=250), ["dag_id", "run_id", "task_id", "map_index"]
    op.add_column("run", sa.Column("is_test", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "task_state_store",
        sa.Column("dag_id", name, nullable=False),
        sa.Column("run_id", name, nullable=False),
        sa.Column("task_id", name, nullable=False),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(length=512), nullable=False),
        sa.Column("json", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            task_key,
            [f"task_instance.{column}" for column in task_key],
            name=op.f("fk_task_state_store_task_instance"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(*task_key, "key", name=op.f("pk_task_state_store")),
    )
    op.create_table(
        "asset_state_store",
        sa.Column("name_digest", sa.String(length=32), nullable=False),
        sa.Column("key", sa.String(length=512), nullable=False),
        sa.Column("json", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("name_digest", "key", name=op.f("pk_asset_state_store")),
    )
