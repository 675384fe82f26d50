"""Renders the parts of a router's ruleset, but for its grants. No I/O.

Every packet is routed, even within a subnet, and is judged by its connection's
two ends. Their addresses map to numbers: the client's goes in ``ct mark`` and the
server's in ``meta mark``. There is no shortcut for established connections, so
revoking a rule cuts them. Before all that, ``meta mark`` shows the routing rules that
both tables are there.
"""

from collections.abc import Iterable

from gbp_lite.agent import desired, layout
from gbp_lite.agent.firewall import recording
from gbp_lite.agent.firewall.grants import Numbers
from gbp_lite.agent.firewall.script import (
    CHAIN,
    ELEMENT,
    FAMILIES,
    GUARD,
    MAP,
    SET,
    Item,
    Part,
    braced,
)
from gbp_lite.model import addresses
from gbp_lite.topology import Cause

_INSIDE, _UPLINKS = f'iifname "{layout.BRIDGE}*"', f'iifname "{layout.UPLINK}*"'
_NEIGHBOURLY = "echo-request, nd-neighbor-solicit, nd-neighbor-advert"


def _of(version: int, texts: Iterable[str]) -> list[str]:
    return [text for text in texts if addresses.version(text) == version]


def _hooked(kind: str, hook: str, priority: int, rules: Iterable[str]) -> str:
    return "\n".join([f"type {kind} hook {hook} priority {priority};", *rules])


def _denying(hook: str, priority: int, rules: Iterable[str]) -> str:
    # A new chain's policy takes effect a moment after its rules do.
    return _hooked("filter", hook, priority, ["policy drop;", *rules, "drop"])


def _intervals(kind: str, elements: list[str]) -> str:
    content = f" elements = {braced(elements)};" if elements else ""
    return f"type {kind}; flags interval;{content}"


def frame(router: desired.Router, numbers: Numbers) -> Part:
    """The base chains, and the sets that the other parts fill."""
    part = _guard() | _gates() | _denial(router, numbers) | _translation(router)
    if router.is_recorded:
        part |= recording.render(router.topology.ip_versions)
    for version in FAMILIES:
        part |= _ends(router, numbers, version) | _gateways(router, version)
    return part


def _guard() -> Part:
    """Keeps each port to its own MAC and addresses."""
    rules = [
        f"meta mark set {layout.GUARDED}",
        # The router answers ARP for a neighbour only if it finds a route there.
        f"ether type arp meta mark set {layout.ADMITTED}",
        "iifname . ether saddr != @macs drop",
        "ether type { 8021q, 8021ad } drop",
        # Neighbours keep a router's former MAC for a while.
        "meta pkttype other meta pkttype set host",
        "meta protocol ip udp dport 67 iifname . @th,288,48 != @clients drop",
        # A client whose address has changed must be able to renew, to be told so.
        "meta protocol ip udp dport 67 accept",
        "iifname . ip saddr @own4 accept",
        "iifname . ip6 saddr @own6 accept",
        "ip6 saddr fe80::/10 icmpv6 type nd-neighbor-solicit accept",
        "iifname . arp saddr ether != @macs drop",
        "iifname . arp saddr ip @own4 accept",
        # Even from a former address, for a former gateway. It can poison nothing,
        # as only the router hears it, whose entries for targets are permanent.
        "arp operation request accept",
    ]
    return {
        Item(SET, "macs", table=GUARD): "type ifname . ether_addr;",
        # The MAC inside a DHCP message.
        Item(SET, "clients", table=GUARD): "typeof iifname . @th,288,48;",
        Item(SET, "own4", table=GUARD): "type ifname . ipv4_addr;",
        Item(SET, "own6", table=GUARD): "type ifname . ipv6_addr;",
        Item(CHAIN, "guard", table=GUARD): _denying("prerouting", -300, rules),
    }


def _gates() -> Part:
    arriving = [
        f"{_INSIDE} meta mark != {layout.GUARDED} drop",
        f"meta mark set {layout.ADMITTED}",
    ]
    forward = [
        "ct state invalid drop",
        "meta nfproto ipv4 goto ends4",
        "meta nfproto ipv6 goto ends6",
    ]
    local = [
        "ct direction reply accept",
        "ct state related accept",
        'iifname "lo" accept',
        f"{_INSIDE} udp dport 67 accept",
        *(
            f"iifname . {ip} daddr @gateways{version} ct protocol {protocol} "
            f"ct original proto-dst {desired.DNS_PORT} accept"
            for version, ip in FAMILIES.items()
            for protocol in ("udp", "tcp")
        ),
        "icmp type echo-request accept",
        f"icmpv6 type {{ {_NEIGHBOURLY} }} accept",
    ]
    own = ["icmpv6 type nd-redirect drop"]
    return {
        Item(CHAIN, "admit"): _hooked("filter", "prerouting", -300, arriving),
        Item(CHAIN, "gate"): _denying("forward", 0, forward),
        Item(CHAIN, "local"): _denying("input", 0, local),
        Item(CHAIN, "own"): _hooked("filter", "output", 0, own),
    }


def _denial(router: desired.Router, numbers: Numbers) -> Part:
    """The chain ``deny``, which lets a packet pass after all in audit mode."""
    part, rules, audit = {}, [], router.topology.audit
    if audit.group_ids:
        part[Item(SET, "in_audit")] = "type mark;"
        for number in numbers.of(audit.group_ids):
            part[Item(ELEMENT, "in_audit", str(number))] = ""
        pairs = ["ct mark @in_audit meta mark @in_audit"]
        for version, ip in FAMILIES.items():
            routed, cidrs = f"routed{version}", _of(version, audit.cidrs)
            part[Item(SET, routed)] = _intervals(f"ipv{version}_addr", cidrs)
            pairs += [
                f"ct mark @in_audit ct reply {ip} saddr @{routed}",
                f"meta mark @in_audit ct original {ip} saddr @{routed}",
            ]
        rules += [f"{pair} meta mark set {layout.AUDITED} accept" for pair in pairs]
    if router.is_recorded:
        rules.append(recording.noting(recording.Note.DENIED, "jump"))
    # The agent forgets marked flows. If it forgot a TCP connection, the server's next
    # packet might be taken for a new one, and be allowed.
    rules += [f"ct protocol != tcp ct mark set {layout.DENIED}", "drop"]
    return part | {Item(CHAIN, "deny"): "\n".join(rules)}


def _ends(router: desired.Router, numbers: Numbers, version: int) -> Part:
    """Numbers a connection's two ends. An unknown one's number is 0."""
    ip, address = FAMILIES[version], f"ipv{version}_addr"
    inner, outer, pool = f"inner{version}", f"outer{version}", f"pool{version}"
    rules = [
        f"{_UPLINKS} {ip} saddr @{pool} drop",
        "meta mark set 0",
        # After DNAT, the reply's source is the server's own address.
        f"meta mark set ct reply {ip} saddr map @{inner}",
        f"meta mark 0 meta mark set ct reply {ip} saddr map @{outer}",
        f"ct mark set ct original {ip} saddr map @{inner} goto judge",
        f"ct mark set ct original {ip} saddr map @{outer} goto judge",
        "ct mark set 0 goto deny",
    ]
    outside = [
        f"{cidr} : {number}"
        for part, number in numbers.outside
        for cidr in _of(version, part.cidrs)
    ]
    return {
        Item(SET, pool): _intervals(address, _of(version, router.topology.pools)),
        Item(MAP, inner): f"type {address} : mark;",
        Item(MAP, outer): _intervals(f"{address} : mark", outside),
        Item(CHAIN, f"ends{version}"): "\n".join(rules),
    }


def _gateways(router: desired.Router, version: int) -> Part:
    """The addresses at which the router answers names, each on its own bridge."""
    granted = {
        address
        for grant in router.topology.grants
        if grant.cause is Cause.GATEWAY_NAME_SERVICE
        for address in _of(version, grant.destination_addresses)
    }
    name = f"gateways{version}"
    part = {Item(SET, name): f"type ifname . ipv{version}_addr;"}
    for bridge, port in router.bridges.items():
        served = [own.ip_address for own in port.addresses if own.ip_address in granted]
        if served:
            served += _of(version, [desired.LINK_LOCAL_GATEWAY])
        part |= {Item(ELEMENT, name, f'"{bridge}" . {at}'): "" for at in served}
    return part


def _translation(router: desired.Router) -> Part:
    part = {Item(MAP, "dns_ports"): "type ifname : inet_service;"}
    for bridge, port in router.dns_ports.items():
        if port != desired.DNS_PORT:
            part[Item(ELEMENT, "dns_ports", f'"{bridge}"')] = str(port)
    inward, outward = [], []
    for version, ip in FAMILIES.items():
        address = f"ipv{version}_addr"
        part |= {
            Item(MAP, f"fixed{version}"): f"type {address} : {address};",
            Item(MAP, f"floating{version}"): f"type ifname . {address} : {address};",
            Item(MAP, f"looped{version}"): f"type {address} . {address} : {address};",
        }
        inward += [
            f"dnat {ip} to {ip} daddr map @fixed{version}",
            f"meta l4proto {{ tcp, udp }} th dport {desired.DNS_PORT} "
            f"iifname . {ip} daddr @gateways{version} "
            f"dnat {ip} to {ip} daddr : iifname map @dns_ports",
        ]
        outward += [
            f"snat {ip} to oifname . {ip} saddr map @floating{version}",
            f"snat {ip} to {ip} saddr . {ip} daddr map @looped{version}",
            *(
                f'oifname "{name}" {ip} saddr @pool{version} '
                f"snat {ip} to {uplink.source_nat}"
                for name, uplink in router.uplinks.items()
                if uplink.source_nat and uplink.subnet.ip_version == version
            ),
        ]
    part |= _for_docker(router)
    asked = (
        "ip saddr @docker ip daddr @stood_for "
        f"meta l4proto {{ tcp, udp }} th dport {desired.DNS_PORT}"
    )
    inward += [f"{asked} redirect to : iifname map @dns_ports", f"{asked} redirect"]
    # A renewal is sent to the gateway's address, which may have moved.
    inward.append(f"{_INSIDE} ip daddr != 255.255.255.255 udp dport 67 redirect")
    return part | {
        Item(CHAIN, "inward"): _hooked("nat", "prerouting", -100, inward),
        Item(CHAIN, "outward"): _hooked("nat", "postrouting", 100, outward),
    }


def _for_docker(router: desired.Router) -> Part:
    """Docker takes no name server from its network driver, and asks the host's."""
    servers = (desired.DOCKER_NAME_SERVER, *router.host.name_servers)
    return {
        Item(SET, "docker"): "type ipv4_addr;",
        Item(SET, "stood_for"): "type ipv4_addr;",
        **{Item(ELEMENT, "stood_for", server): "" for server in servers},
    }


def published(router: desired.Router) -> Part:
    """Leads what the host relays, and targets' calls to the host, to their targets.

    A target's call never leaves the router, and so is judged like a direct one.
    """
    if not router.host.relays:
        return {}
    key, port = "ipv4_addr . inet_proto . inet_service", "meta l4proto . th dport"
    part = {
        Item(MAP, "relayed"): f"type ether_addr . {key} : ipv4_addr . inet_service;",
        Item(MAP, "dialled"): f"type {key} : ipv4_addr . inet_service;",
        Item(MAP, "own_port"): "type ipv4_addr . ipv4_addr : ipv4_addr;",
    }
    for relay in router.host.relays:
        wanted, target = relay.published, f"{relay.address} . {relay.published.port}"
        relayed = f"{relay.host_mac} . {relay.via} . {wanted.protocol} . {relay.port}"
        part[Item(ELEMENT, "relayed", relayed)] = target
        for address in router.host.addresses_for(wanted):
            dialled = f"{address} . {wanted.protocol} . {wanted.host_port}"
            part[Item(ELEMENT, "dialled", dialled)] = target
        # A target would drop a packet from its own address.
        to_itself = f"{relay.address} . {relay.address}"
        part[Item(ELEMENT, "own_port", to_itself)] = relay.via
    dnat = "meta l4proto { tcp, udp } dnat ip to"
    inward = [
        f"{_UPLINKS} {dnat} ether saddr . ip daddr . {port} map @relayed",
        f"{_INSIDE} {dnat} ip daddr . {port} map @dialled",
    ]
    outward = ["snat ip to ip saddr . ip daddr map @own_port"]
    return part | {
        Item(CHAIN, "published"): _hooked("nat", "prerouting", -99, inward),
        Item(CHAIN, "republished"): _hooked("nat", "postrouting", 101, outward),
    }


def withheld(router: desired.Router) -> Part:
    """Keeps the router from sending as an address that may be another machine's."""
    rules = []
    for name, waiting in sorted(router.withheld.items()):
        for version, ip in FAMILIES.items():
            if sources := sorted(_of(version, waiting)):
                rules.append(f'oifname "{name}" {ip} saddr {braced(sources)} drop')
        if router.uplinks[name].port.addresses[0].ip_address in waiting:
            # For these it would send ARP requests as a gateway of the inside.
            untranslated = "ct status & (snat | dnat) == 0"
            rules.append(f'oifname "{name}" meta nfproto ipv4 {untranslated} drop')
    chain = _hooked("filter", "postrouting", 200, rules)
    return {Item(CHAIN, "withheld"): chain} if rules else {}


def port(plugged: desired.Port, numbers: Numbers) -> Part:
    """All that a target adds. Only one that is plugged in can send, or needs it."""
    link, target = f'"{plugged.link}"', plugged.target
    mac = target.mac_address
    part = {
        Item(ELEMENT, "macs", f"{link} . {mac}", GUARD): "",
        Item(ELEMENT, "clients", f"{link} . 0x{mac.replace(':', '')}", GUARD): "",
    }
    number = str(numbers.groups[target.group_id])
    for address in target.addresses:
        version, own = address.subnet.ip_version, address.ip_address
        part[Item(ELEMENT, f"own{version}", f"{link} . {own}", GUARD)] = ""
        part[Item(ELEMENT, f"inner{version}", own)] = number
        if version == 4 and plugged.runtime == layout.DOCKER:
            part[Item(ELEMENT, "docker", own)] = ""
    return part


def translations(of_port: Iterable[desired.Translation]) -> Part:
    """One port's floating addresses."""
    part = {}
    for uplink, floating, fixed in of_port:
        version = addresses.version(fixed)
        part[Item(ELEMENT, f"fixed{version}", floating)] = fixed
        part[Item(ELEMENT, f"floating{version}", f'"{uplink}" . {fixed}')] = floating
        # A target would drop a packet from its own address.
        part[Item(ELEMENT, f"looped{version}", f"{fixed} . {fixed}")] = floating
    return part
