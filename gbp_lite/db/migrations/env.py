"""Runs migrations on the connection that ``schema.upgrade`` has opened."""

from alembic import context

from gbp_lite.db import schema, tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=tables.METADATA,
    version_table=schema.VERSIONS.name,
)
with context.begin_transaction():
    context.run_migrations()
