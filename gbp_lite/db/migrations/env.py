"""Runs migrations on the connection that ``migrator.migrate`` was given."""

from alembic import context

from gbp_lite.db import bookkeeping, tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=tables.METADATA,
    version_table=bookkeeping.VERSIONS.name,
)
with context.begin_transaction():
    context.run_migrations()
