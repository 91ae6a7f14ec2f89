"""The deferral of a callback that tells a trigger to stop its job."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("callback", sa.Column("deferral", sa.Text(), nullable=True))
