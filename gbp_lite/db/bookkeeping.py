"""The tables that say how far the schema has been migrated."""

import sqlalchemy as sa

# Not alembic's default name, which the host service may be using.
VERSIONS = sa.Table(
    "gbp_lite_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), primary_key=True),
    mysql_engine="InnoDB",
)
# Only on MariaDB, and only until an upgrade has finished.
STEPS = sa.Table(
    "gbp_lite_upgrade",
    sa.MetaData(),
    sa.Column("version", sa.String(32), primary_key=True),
    sa.Column("step", sa.Integer, nullable=False),
    # Whether the step may have been done.
    sa.Column("in_doubt", sa.Boolean, nullable=False),
    mysql_engine="InnoDB",
)
