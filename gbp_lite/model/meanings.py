"""What the attributes mean, where name and type do not say. For the manual."""

from gbp_lite.model import subnets

#: Each ``device_owner`` that ``resource_mapping`` gives a port.
DEVICE_OWNERS = {
    "gbp:policy_target": "A target's port. ``device_id`` is the target.",
    subnets.ROUTER_INTERFACE: "A router's port on all the subnets of one group. "
    "``device_id`` is the router.",
    subnets.ROUTER_GATEWAY: "A router's port on an external segment. ``device_id`` is "
    "the router.",
    "gbp:network_service": "It only holds the address that a network service policy "
    "sets aside. ``device_id`` is the group.",
    "": "A caller has made it, and no target uses it.",
}

_ANY_KIND = {
    "name": "It need not be unique.",
    "tenant_id": "Another spelling of ``project_id``.",
    "status": "``ACTIVE``, ``BUILD`` or ``ERROR``. To a driver it is null.",
    "status_details": "What a backend has said, unless it is ``ACTIVE``.",
    "implicit": "Whether a driver made it in precommit.",
    "revision_number": "It rises with each update.",
    "created_at": "In UTC, as in ``2030-01-31T12:00:00Z``.",
    "updated_at": "In UTC.",
    "shared": "Whether all projects see it.",
}
_END = "A name, a pattern, ``tag:NAME``, an address or a CIDR."
_AS_UPSTREAM = "It is there for upstream's clients, and never differs."
_BY_KIND = {
    "network": {
        "admin_state_up": _AS_UPSTREAM,
        "router:external": "Whether segments and floating addresses may be on it.",
    },
    "subnet": {
        "cidr": "On an L2 policy's network, the default is the next free block.",
        "ip_version": "By default that of ``cidr``.",
        "gateway_ip": "By default the first address.",
        "allocation_pools": "By default every address but the gateway.",
    },
    "router": {
        "admin_state_up": _AS_UPSTREAM,
        "routes": "Those of its segments, each with its next hop filled in.",
        "external_gateways": "One for each segment that its L3 policy is on.",
        "external_gateway_info": "The first of ``external_gateways``.",
    },
    "port": {
        "mac_address": "By default a random one.",
        "fixed_ips": "A request may leave out either key. By default the port gets "
        "the lowest free address of each IP version.",
        "admin_state_up": "A port that is down sends and gets nothing.",
        "device_id": "The id of what it belongs to.",
        "device_owner": "What it is for.",
        "plugged": "Whether a workload is attached.",
    },
    "floatingip": {
        "floating_ip_address": "By default the lowest that is free.",
        "fixed_ip_address": "The port's address that it is translated to.",
    },
    "external_segment": {
        "cidr": "With ``subnet_id``, it is that subnet's.",
        "ip_version": "By default that of ``cidr``.",
        "external_routes": "An empty ``nexthop`` means the gateway of its subnet.",
        "port_address_translation": "Whether routers do source NAT on it.",
    },
    "nat_pool": {"ip_version": "By default that of ``ip_pool``."},
    "l3_policy": {
        "ip_version": "46 means both.",
        "ip_pool": "CIDRs, with commas between them.",
        "subnet_prefix_length": "For IPv4. IPv6 subnets are /64.",
        "external_segments": "The router's addresses on each. A request may leave a "
        "list empty.",
    },
    "l2_policy": {"inject_default_route": "``resource_mapping`` refuses false."},
    "policy_classifier": {
        "protocol": "``tcp``, ``udp``, ``sctp``, ``icmp`` or a number. Null means any.",
        "port_range": "As in ``80`` or ``80:90``. Null means all.",
        "direction": "As the provider sees it.",
    },
    "policy_action": {"action_value": _AS_UPSTREAM},
    "policy_target_group": {
        "intra_ptg_allow": "Whether its targets reach each other without a rule.",
        "enforcement": "With ``audit``, what would be denied is recorded, and passes.",
        "subnets": "They may only grow.",
        "service_management": _AS_UPSTREAM,
    },
    "policy_target": {
        "fixed_ips": "What was asked for. The port has the addresses themselves.",
        "cluster_id": _AS_UPSTREAM,
        "published_ports": "Ports of the host that lead to it, as in ``8080:80``.",
        "owner": "The container that it was made for, if any. It goes with that.",
    },
    "external_policy": {
        "cidrs": "The addresses that it stands for. Empty means all, unless it has "
        "``domains``.",
        "except": "Those that it does not stand for.",
        "domains": "Names, as in ``*.example.org``, whose addresses may be reached.",
    },
    "guardrail": {"from": _END, "to": _END, "deny": "As in ``tcp/22, udp/53``."},
}


def of(kind: str, attribute: str) -> str:
    """A sentence or two, with literals in double backquotes. It may be empty."""
    return _BY_KIND.get(kind, {}).get(attribute) or _ANY_KIND.get(attribute, "")
