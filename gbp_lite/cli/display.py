"""Shows resources to people: names for ids, and addresses where they help."""

from collections.abc import Sequence
from typing import Any

from gbp_lite.db.store import Store
from gbp_lite.model import kinds, references
from gbp_lite.model.schema import Kind, Resource

_CONTRACTS = ("provided_policy_rule_sets", "consumed_policy_rule_sets")
_COLUMNS = {
    "network": ("subnets", "router:external"),
    "subnet": ("cidr", "gateway_ip", "network_id"),
    "router": ("external_gateways", "routes"),
    "port": ("fixed_ips", "mac_address", "device_owner"),
    "floatingip": ("floating_ip_address", "fixed_ip_address", "floating_network_id"),
    "external_segment": ("cidr", "port_address_translation", "external_routes"),
    "nat_pool": ("ip_pool", "external_segment_id"),
    "l3_policy": ("ip_pool", "external_segments", "implicit"),
    "l2_policy": ("l3_policy_id", "policy_target_groups", "implicit"),
    "policy_classifier": ("protocol", "port_range", "direction"),
    "policy_action": ("action_type",),
    "policy_rule": ("policy_classifier_id", "policy_actions", "enabled"),
    "policy_rule_set": ("policy_rules", "parent_id"),
    "network_service_policy": ("network_service_params", "policy_target_groups"),
    "application_policy_group": ("policy_target_groups",),
    "policy_target_group": ("subnets", *_CONTRACTS),
    "policy_target": ("policy_target_group_id", "addresses", "mac_address"),
    "external_policy": ("external_segments", *_CONTRACTS),
}
_HEADINGS = {
    "provided_policy_rule_sets": "provides",
    "consumed_policy_rule_sets": "consumes",
    "policy_target_group_id": "group",
    "policy_target_groups": "groups",
    "port_address_translation": "source NAT",
    "floating_ip_address": "floating",
    "fixed_ip_address": "fixed",
    "floating_network_id": "network",
}
_MOST_NAMES = 50


def heading(attribute: str) -> str:
    return _HEADINGS.get(attribute) or attribute.removesuffix("_id").removeprefix(
        "policy_"
    ).replace("_", " ")


def columns(kind: Kind, rows: Sequence[Resource]) -> list[str]:
    pending = any(row["status"] not in ("ACTIVE", None) for row in rows)
    return ["name", *_COLUMNS.get(kind.name, ()), *(["status"] if pending else [])]


def add_addresses(store: Store, targets: Sequence[Resource]) -> None:
    """A target's addresses are its port's, but people look for them here."""
    ids = [target["port_id"] for target in targets if target["port_id"]]
    ports = {
        port["id"]: port
        for port in store.list("port", {"id": ids}, ["id", "fixed_ips", "mac_address"])
    }
    shown = {
        id: [fixed["ip_address"] for fixed in port["fixed_ips"]]
        for id, port in ports.items()
    }
    for one in store.list("floatingip", {"port_id": ids}):
        shown[one["port_id"]].append(f"floating {one['floating_ip_address']}")
    for target in targets:
        target["addresses"] = shown.get(target["port_id"], [])
        target["mac_address"] = ports.get(target["port_id"], {}).get("mac_address")


def _name(store: Store, kind: str, id: str) -> str:
    row = store.row(kinds.KINDS[kind], id)
    return str(row["cidr"] if kind == "subnet" else row["name"] or id)


def cell(store: Store, kind: Kind, resource: Resource, attribute: str) -> str:
    value = resource[attribute]
    declared = kind.attributes[attribute].type if attribute in kind.attributes else None
    if attribute == "name":
        return str(value or resource["id"])
    if isinstance(declared, references.SegmentAddresses):
        value = [
            " ".join([_name(store, declared.target, id), *given])
            for id, given in value.items()
        ]
    elif (
        isinstance(declared, references.Reference | references.Referrers)
        and attribute != "fixed_ips"
    ):
        other = (
            declared.target
            if isinstance(declared, references.Reference)
            else declared.source
        )
        ids = [value] if isinstance(value, str) else value or []
        value = [_name(store, other, id) for id in ids[:_MOST_NAMES]]
        value += [f"and {len(ids) - _MOST_NAMES:,} more"] if ids[_MOST_NAMES:] else []
    return _plain(store, value) or "-"


def _plain(store: Store, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(_plain(store, item) for item in value)
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    if "external_fixed_ips" in value:
        network = _name(store, "network", value["network_id"])
        return f"{network} {_plain(store, value['external_fixed_ips'])}" + (
            " (source NAT)" if value["enable_snat"] else ""
        )
    if "ip_address" in value:
        return str(value["ip_address"])
    joiner = " via " if "nexthop" in value else "-" if "start" in value else "/"
    return joiner.join(filter(None, value.values()))
