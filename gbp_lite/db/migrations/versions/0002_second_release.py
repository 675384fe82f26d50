"""The second release.

It adds signs of life, a backlog, tags, times, ranges, guardrails, extensions,
containers and flows.
"""

import time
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
    sa.column("resource_id"),
    sa.column("needs", Json()),
    sa.column("retry_at"),
)
_LINKS = sa.table(
    "held_links", *map(sa.column, ("driver", "change_id", "role", "resource_id"))
)
_WHEN_UNBLOCKED = 1e18
_CHANGES = sa.table("changes", sa.column("id"), sa.column("at", sa.Double()))
_RESOURCE_TABLES = (
    "application_policy_groups",
    "external_policies",
    "external_segments",
    "floatingips",
    "l2_policies",
    "l3_policies",
    "nat_pools",
    "network_service_policies",
    "networks",
    "policy_actions",
    "policy_classifiers",
    "policy_rule_sets",
    "policy_rules",
    "policy_target_groups",
    "policy_targets",
    "ports",
    "routers",
    "subnets",
)
# Each time, and the column that has the change from which it is taken.
_TIMES = {"created_at": "first_change", "updated_at": "last_change"}


def _column(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False, autoincrement=False)


def _number(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False, server_default="0")


def _list(name: str) -> sa.Column[Any]:
    return sa.Column(name, Json(), nullable=False, server_default="[]")


def _index(table: str, *columns: str) -> None:
    op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, columns)


def upgrade() -> None:
    _extend_the_schema()
    # The data comes last, so that even MariaDB commits it with the new version.
    # Until then release 1.0 can still use the database, and outdate what we derive.
    for table in _RESOURCE_TABLES:
        for name, change in _TIMES.items():
            _date_by_the_log(table, name, change)
    _index_the_backlog()


def _extend_the_schema() -> None:
    _add_liveness()
    for table in _RESOURCE_TABLES:
        op.add_column(table, _list("tags"))
        for name in _TIMES:
            op.add_column(table, sa.Column(name, ExactText(32)))
    op.add_column("external_policies", _list("cidrs"))
    op.add_column("external_policies", _list("except"))
    op.add_column(
        "policy_target_groups",
        sa.Column(
            "intra_ptg_allow", sa.Boolean(), nullable=False, server_default=sa.true()
        ),
    )
    _add_guardrails()
    _add_extensions()
    _add_containers()
    _add_flows()
    op.create_table(
        "retired_drivers",
        _column("driver", ExactText(128)),
        sa.PrimaryKeyConstraint("driver"),
        mysql_engine="InnoDB",
    )


def _add_flows() -> None:
    op.add_column(
        "policy_target_groups",
        sa.Column(
            "enforcement", ExactText(32), nullable=False, server_default="enforce"
        ),
    )
    for table in ("flows", "flow_losses", "flow_uses", "flow_watches", "flow_counts"):
        op.create_table(
            table,
            _column("id", ExactText(32)),
            _column("project_id", ExactText(255)),
            _column("bucket", ExactText(128)),
            _column("subject", sa.Text()),
            _column("connections", sa.BigInteger()),
            _column("first_at", sa.Double()),
            _column("last_at", sa.Double()),
            sa.PrimaryKeyConstraint("id"),
            mysql_engine="InnoDB",
        )
        for column in ("project_id", "bucket", "last_at"):
            _index(table, column)


def _add_containers() -> None:
    op.add_column("external_policies", _list("domains"))
    op.add_column("policy_targets", _list("published_ports"))
    op.add_column(
        "policy_targets",
        sa.Column("owner", ExactText(255), nullable=False, server_default=""),
    )
    _index("policy_targets", "owner")
    op.create_table(
        "attachments",
        _column("target_id", ExactText(36)),
        _column("namespace", ExactText(1024)),
        _column("interface", ExactText(15)),
        _column("dhcp", sa.Boolean()),
        _column("needs_process", sa.Boolean()),
        sa.PrimaryKeyConstraint("target_id"),
        sa.ForeignKeyConstraint(
            ["target_id"],
            ["policy_targets.id"],
            name=op.f("fk_attachments_target_id"),
            ondelete="CASCADE",
        ),
        mysql_engine="InnoDB",
    )
    op.create_table(
        "docker_networks",
        _column("id", ExactText(128)),
        _column("options", Json()),
        sa.PrimaryKeyConstraint("id"),
        mysql_engine="InnoDB",
    )


def _add_extensions() -> None:
    for table in (*_RESOURCE_TABLES, "guardrails"):
        op.add_column(table, sa.Column("extension_values", Json()))
    op.add_column("driver_data", sa.Column("reported", Json()))
    for table in ("changes", "held_changes"):
        op.add_column(table, sa.Column("caller", Json()))
    op.add_column(
        "held_changes",
        sa.Column(
            "is_conflict", sa.Boolean(), nullable=False, server_default=sa.false()
        ),
    )


def _add_guardrails() -> None:
    op.create_table(
        "guardrails",
        _column("id", ExactText(36)),
        _column("name", ExactText(128)),
        _column("description", ExactText(255)),
        _column("project_id", ExactText(255)),
        _column("implicit", sa.Boolean()),
        _column("revision_number", sa.Integer()),
        _column("tags", Json()),
        *(sa.Column(name, ExactText(32)) for name in _TIMES),
        _column("from", ExactText(512)),
        _column("to", ExactText(512)),
        _column("deny", ExactText(1024)),
        sa.Column("made_for", ExactText(36)),
        _column("first_change", sa.BigInteger()),
        _column("last_change", sa.BigInteger()),
        sa.Column("applied", Json()),
        sa.PrimaryKeyConstraint("id"),
        mysql_engine="InnoDB",
    )
    _index("guardrails", "name", "project_id")
    for column in ("project_id", "made_for", "first_change"):
        _index("guardrails", column)


def _add_liveness() -> None:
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
    op.create_table(
        "held_links",
        _column("driver", ExactText(128)),
        _column("change_id", sa.BigInteger()),
        _column("role", ExactText(8)),
        _column("resource_id", ExactText(36)),
        sa.PrimaryKeyConstraint("driver", "change_id", "role", "resource_id"),
        mysql_engine="InnoDB",
    )
    _index("held_links", "resource_id", "role")


def _date_by_the_log(table_name: str, name: str, change: str) -> None:
    table = sa.table(table_name, *map(sa.column, ("id", name, change)))
    logged = sa.select(table.c.id, _CHANGES.c.at).where(
        _CHANGES.c.id == table.c[change]
    )
    bind = op.get_bind()
    rows = [
        {"key": id, name: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))}
        for id, at in bind.execute(logged)
    ]
    if rows:
        bind.execute(table.update().where(table.c.id == sa.bindparam("key")), rows)


def _index_the_backlog() -> None:
    held = op.get_bind().execute(sa.select(_HELD)).all()
    if not held:
        return
    owners = _owners()
    links = []
    for change in held:
        key = {"driver": change.driver, "change_id": change.id}
        links += [key | {"role": "needs", "resource_id": id} for id in change.needs]
        # By these, a target's status shows that a change to its port has failed.
        owner = owners.get(change.resource_id)
        while owner:
            links.append(key | {"role": "made for", "resource_id": owner})
            owner = owners.get(owner)
    if links:
        op.get_bind().execute(_LINKS.insert(), links)
    # Each finds its blocker again at its next attempt.
    blocked = _HELD.c.retry_at >= _WHEN_UNBLOCKED
    op.execute(_HELD.update().where(blocked).values(retry_at=0))


def _owners() -> dict[str, str]:
    """For each implicit resource, the one that it was made for."""
    owners = {}
    for name in _RESOURCE_TABLES:
        table = sa.table(name, sa.column("id"), sa.column("made_for"))
        made = sa.select(table).where(table.c.made_for.is_not(None))
        for id, owner in op.get_bind().execute(made):
            owners[id] = owner
    return owners
