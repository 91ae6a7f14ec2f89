"""Alembic runs this inside the transaction that `schema.ensure_schema` has opened."""

from alembic import context

from tradewind.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
