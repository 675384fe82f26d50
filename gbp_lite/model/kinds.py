"""Every kind of resource, declared once.

Tables, validation, in-use and sharing checks, hook names, REST routes and
policy-file keys all derive from these declarations.
"""

from typing import Any

from gbp_lite import exceptions as errors
from gbp_lite.model import (
    addresses,
    domains,
    published_ports,
    subnets,
    traffic,
    validators,
)
from gbp_lite.model.references import (
    FixedIps,
    Many,
    OnDelete,
    One,
    Reference,
    Referrers,
    RuleSets,
    SegmentAddresses,
)
from gbp_lite.model.schema import Access, Attribute, Kind, Resource
from gbp_lite.model.text import quote, suggest
from gbp_lite.model.values import (
    ADDRESS,
    BOOLEAN,
    CIDR,
    CIDRS,
    END,
    FIXED_IP,
    ID,
    MAC,
    PORT_RANGE,
    PROTOCOL,
    Choice,
    Formatted,
    Integer,
    IpVersion,
    ListOf,
    Record,
    Text,
    Type,
)

CREATE, DRIVER, READ = Access.CREATE, Access.DRIVER, Access.READ


def _referrers(name: str, source: str, attribute: str, **more: Any) -> Attribute:
    return Attribute(name, Referrers(source, attribute), [], READ, **more)


def _version_of(attribute: str) -> Attribute:
    def default(resource: Resource) -> int:
        return addresses.version(resource[attribute] or "")

    return Attribute(
        "ip_version", IpVersion(4, 6), default, CREATE, follows=(attribute,)
    )


def _fixed(name: str, type: Type, value: Any) -> Attribute:
    return Attribute(name, type, value, READ, derive=lambda _: value, constant=True)


def _allocated(name: str, type: Type, *follows: str) -> Attribute:
    return Attribute(name, type, access=CREATE, allocated=True, follows=follows)


_SHARED = Attribute("shared", BOOLEAN, False, admin_only=True)
# Clients send it unasked, and show DOWN without it.
_ALWAYS_UP = _fixed("admin_state_up", BOOLEAN, True)
_CONTRACTS = (
    Attribute(
        "provided_policy_rule_sets", RuleSets("policy_rule_set", shared=True), []
    ),
    Attribute(
        "consumed_policy_rule_sets", RuleSets("policy_rule_set", shared=True), []
    ),
)
_ROUTE = {"destination": CIDR, "nexthop": ADDRESS}
_GATEWAY = Record(
    {"network_id": ID, "enable_snat": BOOLEAN, "external_fixed_ips": ListOf(FIXED_IP)}
)

NETWORK = Kind(
    "network",
    "network",
    [
        _SHARED,
        _ALWAYS_UP,
        Attribute("mtu", Integer(1280, 65535), 1500, CREATE),
        Attribute("router:external", BOOLEAN, False, CREATE),
        _referrers("subnets", "subnet", "network_id"),
    ],
    not_found=errors.NetworkNotFound,
    in_use=errors.NetworkInUse,
)

SUBNET = Kind(
    "subnet",
    "subnet",
    [
        Attribute(
            "network_id",
            One("network", on_delete=OnDelete.CASCADE, owned=True),
            access=CREATE,
            required=True,
        ),
        _allocated("cidr", CIDR, "network_id", "ip_version"),
        _version_of("cidr"),
        Attribute(
            "gateway_ip",
            ADDRESS,
            subnets.default_gateway,
            nullable=True,
            follows=("cidr",),
        ),
        Attribute(
            "allocation_pools",
            ListOf(Record({"start": ADDRESS, "end": ADDRESS})),
            [],
            CREATE,
        ),
        Attribute("enable_dhcp", BOOLEAN, True),
        Attribute("dns_nameservers", ListOf(ADDRESS), []),
        Attribute("host_routes", ListOf(Record(_ROUTE)), []),
    ],
    not_found=errors.SubnetNotFound,
    in_use=errors.SubnetInUse,
    check=subnets.check,
    unsupported=("subnetpool_id", "ipv6_ra_mode", "ipv6_address_mode"),
    shared_through="network_id",
)

ROUTER = Kind(
    "router",
    "router",
    [
        _ALWAYS_UP,
        Attribute("routes", ListOf(Record(_ROUTE)), [], DRIVER),
        Attribute("external_gateways", ListOf(_GATEWAY), [], DRIVER),
        Attribute(
            "external_gateway_info",
            _GATEWAY,
            access=READ,
            derive=lambda router: next(iter(router["external_gateways"]), None),
        ),
    ],
    not_found=errors.RouterNotFound,
    in_use=errors.RouterInUse,
)

PORT = Kind(
    "port",
    "port",
    [
        Attribute("network_id", One("network"), access=CREATE, required=True),
        Attribute("mac_address", MAC, allocated=True),
        Attribute("fixed_ips", FixedIps("subnet"), [], follows=("network_id",)),
        Attribute("admin_state_up", BOOLEAN, True),
        Attribute("device_id", Text(255), "", DRIVER, indexed=True),
        Attribute("device_owner", Text(255), "", DRIVER),
        Attribute("plugged", BOOLEAN, False, DRIVER),
    ],
    not_found=errors.PortNotFound,
    in_use=errors.PortInUse,
    unsupported=("security_groups", "allowed_address_pairs", "binding:host_id"),
    unique=[("network_id", "mac_address")],
)

FLOATINGIP = Kind(
    "floatingip",
    "floating address",
    [
        Attribute("floating_network_id", One("network"), access=CREATE, required=True),
        _allocated(
            "subnet_id", One("subnet"), "floating_network_id", "floating_ip_address"
        ),
        # A driver moves it if its backend has given the address to somebody else.
        Attribute(
            "floating_ip_address",
            ADDRESS,
            access=CREATE | DRIVER,
            allocated=True,
            follows=("floating_network_id", "subnet_id"),
        ),
        Attribute("port_id", One("port", on_delete=OnDelete.CASCADE), access=CREATE),
        Attribute(
            "fixed_ip_address", ADDRESS, access=CREATE | DRIVER, follows=("port_id",)
        ),
        Attribute(
            "router_id",
            One("router"),
            access=DRIVER,
            follows=("floating_network_id", "port_id", "fixed_ip_address"),
        ),
    ],
    not_found=errors.FloatingIPNotFound,
    unique=[("subnet_id", "floating_ip_address")],
)

EXTERNAL_SEGMENT = Kind(
    "external_segment",
    "external segment",
    [
        _SHARED,
        Attribute("cidr", CIDR, "172.16.0.0/12", CREATE),
        _version_of("cidr"),
        Attribute("subnet_id", One("subnet", owned=True, exclusive=True), None, CREATE),
        Attribute("external_routes", ListOf(Record(_ROUTE, {"nexthop": ""})), []),
        Attribute("port_address_translation", BOOLEAN, False),
        _referrers("l3_policies", "l3_policy", "external_segments"),
        _referrers("external_policies", "external_policy", "external_segments"),
        _referrers("nat_pools", "nat_pool", "external_segment_id"),
    ],
    not_found=errors.ExternalSegmentNotFound,
    in_use=errors.ExternalSegmentInUse,
    check=validators.external_segment,
)

NAT_POOL = Kind(
    "nat_pool",
    "NAT pool",
    [
        _SHARED,
        Attribute(
            "external_segment_id",
            One("external_segment", shared=True, owned=True),
            required=True,
        ),
        Attribute("ip_pool", CIDR, access=CREATE, required=True),
        _version_of("ip_pool"),
        Attribute("subnet_id", One("subnet"), access=DRIVER),
    ],
    not_found=errors.NATPoolNotFound,
    check=validators.nat_pool,
)

L3_POLICY = Kind(
    "l3_policy",
    "L3 policy",
    [
        _SHARED,
        Attribute("ip_version", IpVersion(4, 6, 46), 4, CREATE),
        Attribute("ip_pool", CIDRS, "10.0.0.0/8", CREATE),
        Attribute("subnet_prefix_length", Integer(-(2**31)), 24),
        Attribute(
            "external_segments", SegmentAddresses("external_segment", shared=True), {}
        ),
        Attribute("routers", Many("router", exclusive=True), []),
        _referrers("l2_policies", "l2_policy", "l3_policy_id"),
    ],
    not_found=errors.L3PolicyNotFound,
    in_use=errors.L3PolicyInUse,
    check=validators.l3_policy,
    unsupported=(
        "address_scope_v4_id",
        "address_scope_v6_id",
        "subnetpools_v4",
        "subnetpools_v6",
    ),
)

L2_POLICY = Kind(
    "l2_policy",
    "L2 policy",
    [
        _SHARED,
        Attribute("l3_policy_id", One("l3_policy", shared=True)),
        Attribute("inject_default_route", BOOLEAN, True),
        Attribute("network_id", One("network", exclusive=True), access=CREATE),
        _referrers("policy_target_groups", "policy_target_group", "l2_policy_id"),
    ],
    not_found=errors.L2PolicyNotFound,
    in_use=errors.L2PolicyInUse,
)

POLICY_CLASSIFIER = Kind(
    "policy_classifier",
    "classifier",
    [
        _SHARED,
        Attribute("protocol", PROTOCOL),
        Attribute("port_range", PORT_RANGE),
        Attribute("direction", Choice("in", "out", "bi"), "bi"),
        _referrers("policy_rules", "policy_rule", "policy_classifier_id", hidden=True),
    ],
    not_found=errors.PolicyClassifierNotFound,
    in_use=errors.PolicyClassifierInUse,
    check=validators.policy_classifier,
)

POLICY_ACTION = Kind(
    "policy_action",
    "action",
    [
        _SHARED,
        Attribute("action_type", Choice("allow"), "allow", CREATE, nullable=True),
        _fixed("action_value", ID, None),
        _referrers("policy_rules", "policy_rule", "policy_actions", hidden=True),
    ],
    not_found=errors.PolicyActionNotFound,
    in_use=errors.PolicyActionInUse,
    unsupported=("action_value",),
)

POLICY_RULE = Kind(
    "policy_rule",
    "rule",
    [
        _SHARED,
        Attribute(
            "policy_classifier_id", One("policy_classifier", shared=True), required=True
        ),
        Attribute("policy_actions", Many("policy_action", shared=True), []),
        Attribute("enabled", BOOLEAN, True),
        _referrers("policy_rule_sets", "policy_rule_set", "policy_rules", hidden=True),
    ],
    not_found=errors.PolicyRuleNotFound,
    in_use=errors.PolicyRuleInUse,
)

POLICY_RULE_SET = Kind(
    "policy_rule_set",
    "rule set",
    [
        _SHARED,
        Attribute("policy_rules", Many("policy_rule", shared=True), []),
        Attribute(
            "child_policy_rule_sets",
            Many(
                "policy_rule_set", on_delete=OnDelete.DETACH, owned=True, exclusive=True
            ),
            [],
        ),
        Attribute(
            "parent_id",
            Referrers("policy_rule_set", "child_policy_rule_sets", single=True),
            access=READ,
        ),
        _referrers(
            "providing_policy_target_groups",
            "policy_target_group",
            "provided_policy_rule_sets",
        ),
        _referrers(
            "consuming_policy_target_groups",
            "policy_target_group",
            "consumed_policy_rule_sets",
        ),
        _referrers(
            "providing_external_policies",
            "external_policy",
            "provided_policy_rule_sets",
        ),
        _referrers(
            "consuming_external_policies",
            "external_policy",
            "consumed_policy_rule_sets",
        ),
    ],
    not_found=errors.PolicyRuleSetNotFound,
    in_use=errors.PolicyRuleSetInUse,
    check=validators.policy_rule_set,
)

NETWORK_SERVICE_POLICY = Kind(
    "network_service_policy",
    "network service policy",
    [
        _SHARED,
        Attribute(
            "network_service_params",
            ListOf(
                Record({"type": Text(64), "name": Text(128), "value": Formatted(str)})
            ),
            [],
            CREATE,
        ),
        _referrers(
            "policy_target_groups", "policy_target_group", "network_service_policy_id"
        ),
    ],
    not_found=errors.NetworkServicePolicyNotFound,
    in_use=errors.NetworkServicePolicyInUse,
    check=validators.network_service_policy,
)

APPLICATION_POLICY_GROUP = Kind(
    "application_policy_group",
    "application policy group",
    [
        _SHARED,
        _referrers(
            "policy_target_groups", "policy_target_group", "application_policy_group_id"
        ),
    ],
    not_found=errors.ApplicationPolicyGroupNotFound,
)

#: The values of a group's ``enforcement``.
ENFORCE, AUDIT = "enforce", "audit"


def is_audited(group: Resource) -> bool:
    """Whether a group is in audit mode."""
    return bool(group["enforcement"] == AUDIT)


POLICY_TARGET_GROUP = Kind(
    "policy_target_group",
    "group",
    [
        _SHARED,
        Attribute("l2_policy_id", One("l2_policy", shared=True)),
        *_CONTRACTS,
        Attribute(
            "network_service_policy_id", One("network_service_policy", shared=True)
        ),
        Attribute(
            "application_policy_group_id",
            One("application_policy_group", on_delete=OnDelete.DETACH),
        ),
        Attribute("intra_ptg_allow", BOOLEAN, True),
        Attribute("enforcement", Choice(ENFORCE, AUDIT), ENFORCE),
        Attribute("subnets", Many("subnet", owned=True, exclusive=True), []),
        _fixed("service_management", BOOLEAN, False),
        _referrers("policy_targets", "policy_target", "policy_target_group_id"),
    ],
    not_found=errors.PolicyTargetGroupNotFound,
    in_use=errors.PolicyTargetGroupInUse,
    check=validators.policy_target_group,
    unsupported=("service_management",),
)

POLICY_TARGET = Kind(
    "policy_target",
    "target",
    [
        Attribute(
            "policy_target_group_id",
            One("policy_target_group"),
            required=True,
            nullable=True,
        ),
        Attribute(
            "port_id",
            One("port", on_delete=OnDelete.DETACH, exclusive=True),
            access=CREATE | DRIVER,
        ),
        # What was asked for. The port has the addresses themselves.
        Attribute("fixed_ips", ListOf(FIXED_IP), [], hidden=True),
        _fixed("cluster_id", Text(36), ""),
        Attribute("published_ports", ListOf(published_ports.TYPE), [], admin_only=True),
        Attribute("owner", Text(255), "", DRIVER, indexed=True),
    ],
    not_found=errors.PolicyTargetNotFound,
    check=validators.policy_target,
    unsupported=("cluster_id",),
)

EXTERNAL_POLICY = Kind(
    "external_policy",
    "external policy",
    [
        _SHARED,
        Attribute("external_segments", Many("external_segment", shared=True), []),
        *_CONTRACTS,
        Attribute("cidrs", ListOf(CIDR), []),
        Attribute("except", ListOf(CIDR), []),
        Attribute("domains", ListOf(domains.TYPE), []),
    ],
    not_found=errors.ExternalPolicyNotFound,
    check=validators.external_policy,
)

GUARDRAIL = Kind(
    "guardrail",
    "guardrail",
    [
        Attribute("from", END, required=True),
        Attribute("to", END, required=True),
        Attribute("deny", traffic.LIST, required=True),
    ],
    not_found=errors.GuardrailNotFound,
    check=validators.guardrail,
)

MAPPED = (NETWORK, SUBNET, ROUTER, PORT, FLOATINGIP)

# A kind refers only to itself and to kinds before it.
KINDS = {
    kind.name: kind
    for kind in (
        *MAPPED,
        EXTERNAL_SEGMENT,
        NAT_POOL,
        L3_POLICY,
        L2_POLICY,
        POLICY_CLASSIFIER,
        POLICY_ACTION,
        POLICY_RULE,
        POLICY_RULE_SET,
        NETWORK_SERVICE_POLICY,
        APPLICATION_POLICY_GROUP,
        POLICY_TARGET_GROUP,
        POLICY_TARGET,
        EXTERNAL_POLICY,
        GUARDRAIL,
    )
}
RANK = {name: rank for rank, name in enumerate(KINDS)}

# For each kind, every attribute that can point at it.
INCOMING: dict[str, list[tuple[Kind, str, Reference]]] = {
    target: [
        (kind, name, reference)
        for kind in KINDS.values()
        for name, reference in kind.references.items()
        if reference.target == target
    ]
    for target in KINDS
}


def named(name: str) -> Kind:
    """The kind of that name, or ``HTTPBadRequest`` with a suggestion."""
    if not isinstance(name, str) or name not in KINDS:
        # Messages call a kind by its label, such as "group".
        meant = next((kind.name for kind in KINDS.values() if kind.label == name), name)
        raise errors.HTTPBadRequest(
            f"unknown kind {quote(name)}{suggest(meant, KINDS)}"
        )
    return KINDS[name]


def dependencies(kind: Kind, resource: Resource) -> set[str]:
    """The ids of all that must exist before this resource does."""
    ids = {id for found in kind.referenced(resource).values() for id in found}
    if kind is PORT and resource["device_owner"] in subnets.ROUTER_PORTS:
        ids.add(resource["device_id"])
    return ids
