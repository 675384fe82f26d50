"""Shows resources to people: names for ids, and addresses where they help."""

from collections.abc import Sequence

from gbp_lite import Plugin, RequestContext
from gbp_lite.model import references, wording
from gbp_lite.model.extensions import is_extension
from gbp_lite.model.schema import AttributeMap, Kind, Resource
from gbp_lite.model.text import some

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
    "policy_target": ("policy_target_group_id", "addresses", "mac_address", "state"),
    "external_policy": ("external_segments", *_CONTRACTS),
    "guardrail": ("from", "to", "deny"),
}
# Listed only if some row has other than the default.
_OCCASIONAL = (
    "cidrs",
    "except",
    "domains",
    "published_ports",
    "intra_ptg_allow",
    "enforcement",
    "tags",
)
# More would leave no room for the rest of a row.
_MOST_EXTENSIONS = 3
_MOST_NAMES = 50


def columns(kind: Kind, declared: AttributeMap, rows: Sequence[Resource]) -> list[str]:
    """The attributes to list. Some are added only where a row stands out by them."""
    names = ["name", *_COLUMNS.get(kind.name, ())]

    def stands_out(name: str) -> bool:
        attribute = declared.attributes.get(name)
        return bool(attribute and any(row[name] != attribute.default for row in rows))

    names += filter(stands_out, _OCCASIONAL)
    added = filter(stands_out, filter(is_extension, declared.attributes))
    names += list(added)[:_MOST_EXTENSIONS]
    if any(row["status"] not in ("ACTIVE", None) for row in rows):
        names.append("status")
    return names


class Display:
    """Looks up what a table shows beside a resource. Use it inside one snapshot."""

    def __init__(self, plugin: Plugin, context: RequestContext) -> None:
        self._plugin = plugin
        self._context = context
        self._names: dict[str, str] = {}

    def resources(self, kind: str, ids: Sequence[str]) -> list[Resource]:
        """Those of these resources that exist."""
        return self._plugin.list(self._context, kind, {"id": ids}) if ids else []

    def add_addresses(self, targets: Sequence[Resource]) -> None:
        """A target's addresses and state are its port's, but people look here."""
        ids = [target["port_id"] for target in targets if target["port_id"]]
        ports, addresses = {}, {}
        fields = ["id", "fixed_ips", "mac_address", "plugged", "admin_state_up"]
        for port in self._plugin.list(self._context, "port", {"id": ids}, fields):
            ports[port["id"]] = port
            addresses[port["id"]] = [fixed["ip_address"] for fixed in port["fixed_ips"]]
        for floating in self._plugin.list(
            self._context, "floatingip", {"port_id": ids}
        ):
            address = floating["floating_ip_address"]
            addresses[floating["port_id"]].append(f"floating {address}")
        for target in targets:
            target["addresses"] = addresses.get(target["port_id"], [])
            port = ports.get(target["port_id"], {})
            target["mac_address"] = port.get("mac_address")
            target["state"] = _state(target, port)

    def name(self, kind: str, id: str) -> str:
        """What people know a resource by: a subnet's CIDR, and else a name."""
        if id not in self._names:
            field = "cidr" if kind == "subnet" else "name"
            found = self._plugin.get(self._context, kind, id, [field])
            self._names[id] = found[field] or id
        return self._names[id]

    def cell(self, kind: Kind, resource: Resource, attribute: str) -> str:
        """One attribute as text, with names in place of ids."""
        value = wording.flat(attribute, resource[attribute])
        if attribute == "name":
            return str(value or resource["id"])
        reference = kind.references.get(attribute)
        if isinstance(reference, references.SegmentAddresses):
            value = [
                " ".join([self.name(reference.target, id), *given])
                for id, given in value.items()
            ]
        elif reference and not isinstance(reference, references.FixedIps):
            value = self._named(reference.target, value)
        elif attribute in kind.referrers:
            value = self._named(kind.referrers[attribute].source, value)
        elif attribute == "external_gateways":
            value = [self._gateway(gateway) for gateway in value]
        elif attribute == "external_gateway_info" and value:
            value = self._gateway(value)
        elif attribute in ("cidrs", "except", "domains"):
            value = some(value, _MOST_NAMES)
        return wording.text(value) or "-"

    def _named(self, kind: str, value: str | list[str] | None) -> list[str]:
        ids = [value] if isinstance(value, str) else value or []
        names = [self.name(kind, id) for id in ids[:_MOST_NAMES]]
        if more := len(ids) - len(names):
            names.append(f"and {more:,} more")
        return names

    def _gateway(self, gateway: Resource) -> Resource:
        return gateway | {"network_id": self.name("network", gateway["network_id"])}


def _state(target: Resource, port: Resource) -> list[str]:
    """Whether a workload is attached, by which runtime, and whether it is cut off."""
    words = []
    if port.get("plugged"):
        runtime = target["owner"].partition(":")[0]
        words.append(f"attached ({runtime})" if runtime else "attached")
    if port and not port["admin_state_up"]:
        words.append("disabled")
    return words
