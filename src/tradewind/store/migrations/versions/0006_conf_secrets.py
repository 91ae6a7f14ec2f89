"""The parts of a run's conf that the task which triggered it knew to be secret."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("run", sa.Column("conf_secrets", sa.Text(), nullable=True))
