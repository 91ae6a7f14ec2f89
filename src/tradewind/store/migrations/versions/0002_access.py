"""Users, roles, sessions and the audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    name = sa.String(length=250)
    op.create_table(
        "account",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("username", name, nullable=False),
        sa.Column("login", name, nullable=False),
        sa.Column("email", name, nullable=False),
        sa.Column("first_name", name, nullable=False),
        sa.Column("last_name", name, nullable=False),
        sa.Column("roles", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_account")),
    )
    op.create_index("account_by_login", "account", ["login"], unique=True)
    op.create_table(
        "role",
        sa.Column("name", name, nullable=False),
        sa.Column("permissions", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_role")),
    )
    op.create_table(
        "web_session",
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["account.id"], name=op.f("fk_web_session_account"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_web_session")),
    )
    op.create_index("web_session_by_account", "web_session", ["account_id"])
    op.create_index("web_session_by_expiry", "web_session", ["expires_at"])
    op.create_table(
        "audit_entry",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("username", name, nullable=False),
        sa.Column("event", name, nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("dag_id", name, nullable=True),
        sa.Column("status", sa.Integer(), nullable=True),
        sa.Column("address", name, nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_entry")),
    )
    op.create_index("audit_entry_by_dag", "audit_entry", ["dag_id", "id"])
    op.create_index("audit_entry_by_user", "audit_entry", ["username", "id"])
