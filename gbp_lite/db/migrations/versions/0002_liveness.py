"""Signs of life, full checks, and a backlog that can be searched."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from gbp_lite.db.tables import ExactText, Json

revision = "0002"
down_revision = "0001"

_HELD = sa.table(
    "held_changes",
    sa.column("driver"),
    sa.column("id"),
    sa.column("needs", Json()),
    sa.column("retry_at"),
)
_WHEN_UNBLOCKED = 1e18


def _column(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False, autoincrement=False)


def _number(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False, server_default="0")


def _index(table: str, *columns: str) -> None:
    op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, columns)


def upgrade() -> None:
    op.create_table(
        "pulses",
        _column("name", ExactText(255)),
        _column("at", sa.Double()),
        sa.PrimaryKeyConstraint("name"),
        mysql_engine="InnoDB",
    )
    op.add_column("state", sa.Column("file", ExactText(255)))
    for name in ("asked", "check_asked", "answered"):
        op.add_column("agents", _number(name, sa.BigInteger()))
    op.add_column("driver_cursors", _number("repair_at", sa.Double()))
    op.add_column("driver_cursors", sa.Column("late_calls", Json()))
    op.add_column("driver_cursors", sa.Column("last_check", Json()))
    op.add_column("held_changes", sa.Column("blocked_by", sa.BigInteger()))
    _index("held_changes", "blocked_by")
    _index("held_changes", "driver", "retry_at")
    links = op.create_table(
        "held_links",
        _column("driver", ExactText(128)),
        _column("change_id", sa.BigInteger()),
        _column("role", ExactText(8)),
        _column("resource_id", ExactText(36)),
        sa.PrimaryKeyConstraint("driver", "change_id", "role", "resource_id"),
        mysql_engine="InnoDB",
    )
    _index("held_links", "resource_id", "role")
    _index_the_backlog(links)


def _index_the_backlog(links: sa.Table) -> None:
    held = op.get_bind().execute(sa.select(_HELD)).all()
    rows = [
        {"driver": row.driver, "change_id": row.id, "role": "needs", "resource_id": id}
        for row in held
        for id in row.needs
    ]
    op.bulk_insert(links, rows)
    # Each finds its blocker again at its next attempt.
    blocked = _HELD.c.retry_at >= _WHEN_UNBLOCKED
    op.execute(_HELD.update().where(blocked).values(retry_at=0))
