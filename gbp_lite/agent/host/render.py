"""Renders the agent's table on the host. No I/O."""

from collections.abc import Iterable

from gbp_lite.agent import desired, layout
from gbp_lite.agent.firewall.script import CHAIN, ELEMENT, MAP, SET, Item, Part, braced

#: Addresses that are kept for examples, and the ports of a probe toward them.
PROBED = ("192.0.2.254", "198.51.100.254", "203.0.113.254")
PROBE_PORTS = (9, 443)

_OURS = f'"{layout.NAT_BRIDGE}*"'
_LOOPBACK = "127.0.0.0/8"
_PORT, _PORT_TYPE = "meta l4proto . th dport", "inet_proto . inet_service"


def table(
    name: str,
    cidrs: Iterable[str],
    router_macs: Iterable[str],
    relays: Iterable[desired.Relay],
) -> Part:
    """``cidrs`` are the NAT segments', and ``router_macs`` those of all uplinks."""
    to_router = "ipv4_addr . inet_service"
    segments = f"type ipv4_addr; flags interval; elements = {braced(sorted(cidrs))};"
    part = {
        Item(SET, "segments"): segments,
        Item(SET, "routers"): "type ether_addr;",
        Item(SET, "relays"): f"type ipv4_addr . {_PORT_TYPE};",
        Item(MAP, "at_one"): f"type ipv4_addr . {_PORT_TYPE} : {to_router};",
        Item(MAP, "at_all"): f"type {_PORT_TYPE} : {to_router};",
    }
    part |= {Item(ELEMENT, "routers", mac): "" for mac in router_macs}
    for relay in relays:
        wanted = relay.published
        key = f"{wanted.protocol} . {wanted.host_port}"
        way = f"{relay.via} . {relay.port}"
        if wanted.host_ip:
            part[Item(ELEMENT, "at_one", f"{wanted.host_ip} . {key}")] = way
        else:
            part[Item(ELEMENT, "at_all", key)] = way
        relayed = f"{relay.via} . {wanted.protocol} . {relay.port}"
        part[Item(ELEMENT, "relays", relayed)] = ""
    part |= {Item(CHAIN, chain): "\n".join(rules) for chain, rules in _CHAINS.items()}
    return {item._replace(table=name): text for item, text in part.items()}


_CHAINS = {
    # Our bridges may carry loopback addresses, but only inside a translation.
    "guard": [
        "type filter hook prerouting priority -300;",
        f"iifname {_OURS} ip daddr {_LOOPBACK} drop",
        f"iifname {_OURS} ip saddr {_LOOPBACK} drop",
    ],
    # Before an engine's own, which would lead past the policy.
    "arriving": [
        "type nat hook prerouting priority -110;",
        f"ip daddr != {_LOOPBACK} fib daddr type local jump publish",
    ],
    "local": [
        "type nat hook output priority -110;",
        "fib daddr type local jump publish",
    ],
    "publish": [
        f"meta l4proto {{ tcp, udp }} dnat ip to ip daddr . {_PORT} map @at_one",
        f"meta l4proto {{ tcp, udp }} dnat ip to {_PORT} map @at_all",
    ],
    "gate": [
        "type filter hook forward priority -10;",
        f"ct direction original ip daddr . {_PORT} @relays jump relayed",
        # It would leave without being masqueraded.
        f"iifname {_OURS} oifname != {_OURS} ct state invalid drop",
    ],
    # Only by the host's port, and not for a target, which would count as outside.
    "relayed": [
        "ct status & dnat == 0 drop",
        f"iifname {_OURS} drop",
        "ether saddr @routers drop",
    ],
    "probed": [
        "type filter hook forward priority 100000;",
        f"iifname {_OURS} ip daddr {braced(PROBED)} tcp sport {PROBE_PORTS[0]} "
        f"tcp dport {PROBE_PORTS[1]} reject with tcp reset",
    ],
    "leaving": [
        "type nat hook postrouting priority 100;",
        f"ip saddr {_LOOPBACK} oifname {_OURS} masquerade",
        f'ip saddr @segments oifname != {_OURS} oifname != "lo" masquerade',
    ],
}
