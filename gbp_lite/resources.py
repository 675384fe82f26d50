"""A TypedDict for each kind of resource.

Generated from ``model/kinds.py`` by ``tox -e generate``. Do not edit.
"""

from typing import Literal, TypedDict

__all__ = [
    "AllocationPool",
    "ApplicationPolicyGroup",
    "ExternalGateway",
    "ExternalPolicy",
    "ExternalSegment",
    "FixedIp",
    "FloatingIp",
    "Guardrail",
    "L2Policy",
    "L3Policy",
    "NatPool",
    "Network",
    "NetworkServicePolicy",
    "PolicyAction",
    "PolicyClassifier",
    "PolicyRule",
    "PolicyRuleSet",
    "PolicyTarget",
    "PolicyTargetGroup",
    "Port",
    "RequestedIp",
    "Route",
    "Router",
    "ServiceParameter",
    "Subnet",
]


class AllocationPool(TypedDict):
    """A mapping inside an attribute."""

    start: str
    end: str


class Route(TypedDict):
    """A mapping inside an attribute."""

    destination: str
    nexthop: str


class FixedIp(TypedDict):
    """A mapping inside an attribute."""

    subnet_id: str
    ip_address: str


class ExternalGateway(TypedDict):
    """A mapping inside an attribute."""

    network_id: str
    enable_snat: bool
    external_fixed_ips: list[FixedIp]


class ServiceParameter(TypedDict):
    """A mapping inside an attribute."""

    type: str
    name: str
    value: str


class RequestedIp(TypedDict):
    """A mapping inside an attribute."""

    subnet_id: str | None
    ip_address: str | None


_Network = TypedDict("_Network", {"router:external": bool})


class Network(_Network):
    """The kind ``network``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    admin_state_up: bool
    mtu: int
    subnets: list[str]


class Subnet(TypedDict):
    """The kind ``subnet``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    network_id: str
    cidr: str
    ip_version: int
    gateway_ip: str | None
    allocation_pools: list[AllocationPool]
    enable_dhcp: bool
    dns_nameservers: list[str]
    host_routes: list[Route]


class Router(TypedDict):
    """The kind ``router``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    admin_state_up: bool
    routes: list[Route]
    external_gateways: list[ExternalGateway]
    external_gateway_info: ExternalGateway | None


class Port(TypedDict):
    """The kind ``port``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    network_id: str
    mac_address: str
    fixed_ips: list[FixedIp]
    admin_state_up: bool
    device_id: str
    device_owner: str
    plugged: bool


class FloatingIp(TypedDict):
    """The kind ``floatingip``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    floating_network_id: str
    subnet_id: str
    floating_ip_address: str
    port_id: str | None
    fixed_ip_address: str | None
    router_id: str | None


class ExternalSegment(TypedDict):
    """The kind ``external_segment``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    cidr: str
    ip_version: int
    subnet_id: str | None
    external_routes: list[Route]
    port_address_translation: bool
    l3_policies: list[str]
    external_policies: list[str]
    nat_pools: list[str]


class NatPool(TypedDict):
    """The kind ``nat_pool``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    external_segment_id: str
    ip_pool: str
    ip_version: int
    subnet_id: str | None


class L3Policy(TypedDict):
    """The kind ``l3_policy``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    ip_version: int
    ip_pool: str
    subnet_prefix_length: int
    external_segments: dict[str, list[str]]
    routers: list[str]
    l2_policies: list[str]


class L2Policy(TypedDict):
    """The kind ``l2_policy``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    l3_policy_id: str | None
    inject_default_route: bool
    network_id: str | None
    policy_target_groups: list[str]


class PolicyClassifier(TypedDict):
    """The kind ``policy_classifier``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    protocol: str | None
    port_range: str | None
    direction: Literal["in", "out", "bi"]
    policy_rules: list[str]


class PolicyAction(TypedDict):
    """The kind ``policy_action``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    action_type: Literal["allow"] | None
    action_value: str | None
    policy_rules: list[str]


class PolicyRule(TypedDict):
    """The kind ``policy_rule``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    policy_classifier_id: str
    policy_actions: list[str]
    enabled: bool
    policy_rule_sets: list[str]


class PolicyRuleSet(TypedDict):
    """The kind ``policy_rule_set``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    policy_rules: list[str]
    child_policy_rule_sets: list[str]
    parent_id: str | None
    providing_policy_target_groups: list[str]
    consuming_policy_target_groups: list[str]
    providing_external_policies: list[str]
    consuming_external_policies: list[str]


class NetworkServicePolicy(TypedDict):
    """The kind ``network_service_policy``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    network_service_params: list[ServiceParameter]
    policy_target_groups: list[str]


class ApplicationPolicyGroup(TypedDict):
    """The kind ``application_policy_group``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    policy_target_groups: list[str]


class PolicyTargetGroup(TypedDict):
    """The kind ``policy_target_group``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    l2_policy_id: str | None
    provided_policy_rule_sets: list[str]
    consumed_policy_rule_sets: list[str]
    network_service_policy_id: str | None
    application_policy_group_id: str | None
    intra_ptg_allow: bool
    enforcement: Literal["enforce", "audit"]
    subnets: list[str]
    service_management: bool
    policy_targets: list[str]


class PolicyTarget(TypedDict):
    """The kind ``policy_target``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    policy_target_group_id: str | None
    port_id: str | None
    fixed_ips: list[RequestedIp]
    cluster_id: str
    published_ports: list[str]
    owner: str


_ExternalPolicy = TypedDict("_ExternalPolicy", {"except": list[str]})


class ExternalPolicy(_ExternalPolicy):
    """The kind ``external_policy``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    shared: bool
    external_segments: list[str]
    provided_policy_rule_sets: list[str]
    consumed_policy_rule_sets: list[str]
    cidrs: list[str]
    domains: list[str]


_Guardrail = TypedDict("_Guardrail", {"from": str})


class Guardrail(_Guardrail):
    """The kind ``guardrail``."""

    id: str
    name: str
    description: str
    project_id: str
    tenant_id: str
    status: str | None
    status_details: str | None
    implicit: bool
    revision_number: int
    tags: list[str]
    created_at: str | None
    updated_at: str | None
    to: str
    deny: str
