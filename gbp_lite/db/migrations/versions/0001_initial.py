"""The first format."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from gbp_lite.db.tables import ExactText, Json

revision = "0001"
down_revision = None


def _column(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False, autoincrement=False)


def _optional(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type)


def _foreign(column: str, table: str, **options: Any) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{table}.id"], **options)


def _table(name: str, *items: sa.schema.SchemaItem) -> None:
    op.create_table(name, *items, mysql_engine="InnoDB")


def _index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(
        op.f(f"ix_{table}_{'_'.join(columns)}"), table, columns, unique=unique
    )


def _resources(name: str, *own: sa.schema.SchemaItem) -> None:
    _table(
        name,
        _column("id", ExactText(36)),
        _column("name", ExactText(128)),
        _column("description", ExactText(255)),
        _column("project_id", ExactText(255)),
        _column("implicit", sa.Boolean()),
        _column("revision_number", sa.Integer()),
        *own,
        _optional("made_for", ExactText(36)),
        _column("first_change", sa.BigInteger()),
        _column("last_change", sa.BigInteger()),
        _optional("applied", Json()),
        sa.PrimaryKeyConstraint("id"),
    )
    _index(name, "name", "project_id")
    for column in ("project_id", "made_for", "first_change"):
        _index(name, column)


def upgrade() -> None:
    _table(
        "address_runs",
        _column("scope_id", ExactText(36)),
        _column("high", ExactText(33)),
        _column("low", ExactText(33)),
        sa.PrimaryKeyConstraint("scope_id", "high"),
    )
    _table(
        "agents",
        _column("host", ExactText(255)),
        _column("position", sa.BigInteger()),
        _column("errors", Json()),
        sa.PrimaryKeyConstraint("host"),
    )
    _resources("application_policy_groups", _column("shared", sa.Boolean()))
    _table(
        "changes",
        _column("id", sa.BigInteger()),
        _column("revision", sa.BigInteger()),
        _column("kind", ExactText(64)),
        _column("operation", ExactText(8)),
        _column("resource_id", ExactText(36)),
        _column("snapshot", Json()),
        _column("at", sa.Double()),
        _column("project_id", ExactText(255)),
        _column("user_name", ExactText(255)),
        _column("request_id", ExactText(255)),
        sa.PrimaryKeyConstraint("id"),
    )
    _index("changes", "resource_id")
    _table(
        "driver_cursors",
        _column("driver", ExactText(128)),
        _column("position", sa.BigInteger()),
        _optional("claim", ExactText(36)),
        _column("claim_expires", sa.Double()),
        _column("needs_repair", sa.Boolean()),
        sa.PrimaryKeyConstraint("driver"),
    )
    _table(
        "driver_data",
        _column("resource_id", ExactText(36)),
        _column("driver", ExactText(128)),
        _column("data", Json()),
        sa.PrimaryKeyConstraint("resource_id", "driver"),
    )
    _resources("external_policies", _column("shared", sa.Boolean()))
    _table(
        "held_changes",
        _column("driver", ExactText(128)),
        _column("id", sa.BigInteger()),
        _column("revision", sa.BigInteger()),
        _column("kind", ExactText(64)),
        _column("operation", ExactText(8)),
        _column("resource_id", ExactText(36)),
        _column("snapshot", Json()),
        _column("needs", Json()),
        _column("attempts", sa.Integer()),
        _column("retry_at", sa.Double()),
        _column("failed", sa.Boolean()),
        _column("message", ExactText(1024)),
        sa.PrimaryKeyConstraint("driver", "id"),
    )
    _index("held_changes", "resource_id")
    _resources(
        "l3_policies",
        _column("shared", sa.Boolean()),
        _column("ip_version", sa.Integer()),
        _column("ip_pool", ExactText(1024)),
        _column("subnet_prefix_length", sa.Integer()),
    )
    _resources(
        "network_service_policies",
        _column("shared", sa.Boolean()),
        _column("network_service_params", Json()),
    )
    _resources(
        "networks",
        _column("shared", sa.Boolean()),
        _column("mtu", sa.Integer()),
        _column("router_external", sa.Boolean()),
    )
    _resources(
        "policy_actions",
        _column("shared", sa.Boolean()),
        _optional("action_type", ExactText(32)),
    )
    _resources(
        "policy_classifiers",
        _column("shared", sa.Boolean()),
        _optional("protocol", ExactText(64)),
        _optional("port_range", ExactText(64)),
        _column("direction", ExactText(32)),
    )
    _resources("policy_rule_sets", _column("shared", sa.Boolean()))
    _resources(
        "routers", _column("routes", Json()), _column("external_gateways", Json())
    )
    _table(
        "state",
        _column("id", sa.Integer()),
        _column("revision", sa.BigInteger()),
        _column("last_change", sa.BigInteger()),
        _column("trimmed_to", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    _table(
        "external_policy_consumed_rule_sets",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "external_policies", ondelete="CASCADE"),
        _foreign("target_id", "policy_rule_sets"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("external_policy_consumed_rule_sets", "target_id")
    _table(
        "external_policy_provided_rule_sets",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "external_policies", ondelete="CASCADE"),
        _foreign("target_id", "policy_rule_sets"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("external_policy_provided_rule_sets", "target_id")
    _resources(
        "l2_policies",
        _column("shared", sa.Boolean()),
        _optional("l3_policy_id", ExactText(36)),
        _column("inject_default_route", sa.Boolean()),
        _optional("network_id", ExactText(36)),
        _foreign("l3_policy_id", "l3_policies"),
        _foreign("network_id", "networks"),
    )
    _index("l2_policies", "l3_policy_id")
    _index("l2_policies", "network_id", unique=True)
    _table(
        "l3_policy_routers",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "l3_policies", ondelete="CASCADE"),
        _foreign("target_id", "routers"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("l3_policy_routers", "target_id", unique=True)
    _table(
        "policy_rule_set_child_rule_sets",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "policy_rule_sets", ondelete="CASCADE"),
        _foreign("target_id", "policy_rule_sets"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("policy_rule_set_child_rule_sets", "target_id", unique=True)
    _resources(
        "policy_rules",
        _column("shared", sa.Boolean()),
        _column("policy_classifier_id", ExactText(36)),
        _column("enabled", sa.Boolean()),
        _foreign("policy_classifier_id", "policy_classifiers"),
    )
    _index("policy_rules", "policy_classifier_id")
    _resources(
        "ports",
        _column("network_id", ExactText(36)),
        _optional("mac_address", ExactText(64)),
        _column("admin_state_up", sa.Boolean()),
        _column("device_id", ExactText(255)),
        _column("device_owner", ExactText(255)),
        _column("plugged", sa.Boolean()),
        _foreign("network_id", "networks"),
        sa.UniqueConstraint("network_id", "mac_address"),
    )
    _index("ports", "device_id")
    _index("ports", "network_id")
    _resources(
        "subnets",
        _column("network_id", ExactText(36)),
        _optional("cidr", ExactText(64)),
        _column("ip_version", sa.Integer()),
        _optional("gateway_ip", ExactText(64)),
        _column("allocation_pools", Json()),
        _column("enable_dhcp", sa.Boolean()),
        _column("dns_nameservers", Json()),
        _column("host_routes", Json()),
        _foreign("network_id", "networks"),
    )
    _index("subnets", "network_id")
    _resources(
        "external_segments",
        _column("shared", sa.Boolean()),
        _column("cidr", ExactText(64)),
        _column("ip_version", sa.Integer()),
        _optional("subnet_id", ExactText(36)),
        _column("external_routes", Json()),
        _column("port_address_translation", sa.Boolean()),
        _foreign("subnet_id", "subnets"),
    )
    _index("external_segments", "subnet_id", unique=True)
    _resources(
        "floatingips",
        _column("floating_network_id", ExactText(36)),
        _optional("subnet_id", ExactText(36)),
        _optional("floating_ip_address", ExactText(64)),
        _optional("port_id", ExactText(36)),
        _optional("fixed_ip_address", ExactText(64)),
        _optional("router_id", ExactText(36)),
        _foreign("floating_network_id", "networks"),
        _foreign("port_id", "ports"),
        _foreign("router_id", "routers"),
        _foreign("subnet_id", "subnets"),
        sa.UniqueConstraint("subnet_id", "floating_ip_address"),
    )
    _index("floatingips", "floating_network_id")
    _index("floatingips", "port_id")
    _index("floatingips", "router_id")
    _index("floatingips", "subnet_id")
    _table(
        "leases",
        _column("subnet_id", ExactText(36)),
        _column("ip_address", ExactText(64)),
        _column("mac_address", ExactText(17)),
        _column("seconds", sa.Integer()),
        _optional("held_until", sa.Double()),
        _foreign("subnet_id", "subnets", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("subnet_id", "ip_address"),
    )
    _table(
        "policy_rule_policy_actions",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "policy_rules", ondelete="CASCADE"),
        _foreign("target_id", "policy_actions"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("policy_rule_policy_actions", "target_id")
    _table(
        "policy_rule_set_policy_rules",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "policy_rule_sets", ondelete="CASCADE"),
        _foreign("target_id", "policy_rules"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("policy_rule_set_policy_rules", "target_id")
    _resources(
        "policy_target_groups",
        _column("shared", sa.Boolean()),
        _optional("l2_policy_id", ExactText(36)),
        _optional("network_service_policy_id", ExactText(36)),
        _optional("application_policy_group_id", ExactText(36)),
        _foreign("application_policy_group_id", "application_policy_groups"),
        _foreign("l2_policy_id", "l2_policies"),
        _foreign("network_service_policy_id", "network_service_policies"),
    )
    _index("policy_target_groups", "application_policy_group_id")
    _index("policy_target_groups", "l2_policy_id")
    _index("policy_target_groups", "network_service_policy_id")
    _table(
        "port_fixed_ips",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _optional("ip_address", ExactText(64)),
        _foreign("source_id", "ports", ondelete="CASCADE"),
        _foreign("target_id", "subnets"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("port_fixed_ips", "target_id", "ip_address", unique=True)
    _table(
        "external_policy_external_segments",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "external_policies", ondelete="CASCADE"),
        _foreign("target_id", "external_segments"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("external_policy_external_segments", "target_id")
    _table(
        "l3_policy_external_segments",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _optional("ip_address", ExactText(64)),
        _foreign("source_id", "l3_policies", ondelete="CASCADE"),
        _foreign("target_id", "external_segments"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("l3_policy_external_segments", "target_id", "ip_address", unique=True)
    _resources(
        "nat_pools",
        _column("shared", sa.Boolean()),
        _column("external_segment_id", ExactText(36)),
        _column("ip_pool", ExactText(64)),
        _column("ip_version", sa.Integer()),
        _optional("subnet_id", ExactText(36)),
        _foreign("external_segment_id", "external_segments"),
        _foreign("subnet_id", "subnets"),
    )
    _index("nat_pools", "external_segment_id")
    _index("nat_pools", "subnet_id")
    _table(
        "policy_target_group_consumed_rule_sets",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "policy_target_groups", ondelete="CASCADE"),
        _foreign("target_id", "policy_rule_sets"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("policy_target_group_consumed_rule_sets", "target_id")
    _table(
        "policy_target_group_provided_rule_sets",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "policy_target_groups", ondelete="CASCADE"),
        _foreign("target_id", "policy_rule_sets"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("policy_target_group_provided_rule_sets", "target_id")
    _table(
        "policy_target_group_subnets",
        _column("source_id", ExactText(36)),
        _column("position", sa.Integer()),
        _column("target_id", ExactText(36)),
        _foreign("source_id", "policy_target_groups", ondelete="CASCADE"),
        _foreign("target_id", "subnets"),
        sa.PrimaryKeyConstraint("source_id", "position"),
    )
    _index("policy_target_group_subnets", "target_id", unique=True)
    _resources(
        "policy_targets",
        _optional("policy_target_group_id", ExactText(36)),
        _optional("port_id", ExactText(36)),
        _column("fixed_ips", Json()),
        _foreign("policy_target_group_id", "policy_target_groups"),
        _foreign("port_id", "ports"),
    )
    _index("policy_targets", "policy_target_group_id")
    _index("policy_targets", "port_id", unique=True)
    op.execute(
        "INSERT INTO state (id, revision, last_change, trimmed_to) VALUES (1, 0, 0, 0)"
    )
