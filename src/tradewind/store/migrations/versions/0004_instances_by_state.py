"""An index by which the task instances that have not succeeded are found among millions that have."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    condition = sa.text("state <> 'success'")
    op.create_index(
        "task_instance_by_state",
        "task_instance",
        ["state", "dag_id"],
        sqlite_where=condition,
        postgresql_where=condition,
    )
