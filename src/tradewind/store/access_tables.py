"""The tables of users, roles, sessions and the audit log."""

from sqlalchemy import Column, ForeignKey, Index, Integer, String, Table, Text

from tradewind.model.access import Permission
from tradewind.store.column_types import Instant, Json
from tradewind.store.tables import metadata

_NAME = String(250)

account = Table(
    "account",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("username", _NAME, nullable=False),
    # The name in lower case, so that no two users differ by case alone.
    Column("login", _NAME, nullable=False),
    Column("email", _NAME, nullable=False),
    Column("first_name", _NAME, nullable=False),
    Column("last_name", _NAME, nullable=False),
    Column("roles", Json(tuple[str, ...]), nullable=False),
    Column("password_hash", Text),
    Column("created_at", Instant, nullable=False),
    Index("account_by_login", "login", unique=True),
)

# Custom roles. The five that are built in have no rows.
role = Table(
    "role",
    metadata,
    Column("name", _NAME, primary_key=True),
    Column("permissions", Json(frozenset[Permission]), nullable=False),
)

# A browser's session or an API token. Only its digest is kept, so a copy of the database logs nobody in.
web_session = Table(
    "web_session",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("account_id", Integer, ForeignKey("account.id", ondelete="CASCADE"), nullable=False),
    Column("expires_at", Instant, nullable=False),
    Index("web_session_by_account", "account_id"),
    Index("web_session_by_expiry", "expires_at"),
)

audit_entry = Table(
    "audit_entry",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("username", _NAME, nullable=False),
    Column("event", _NAME, nullable=False),
    Column("target", Text, nullable=False),
    Column("dag_id", _NAME),
    Column("status", Integer),
    Column("address", _NAME, nullable=False),
    Column("detail", Text, nullable=False),
    Index("audit_entry_by_dag", "dag_id", "id"),
    Index("audit_entry_by_user", "username", "id"),
)
