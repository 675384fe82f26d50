"""Renders one tenant as a tree of objects. A pure function: no I/O."""

from collections.abc import Iterator, Mapping, Sequence

from gbp_lite import Traffic
from gbp_lite.drivers.apic_mapping import external_epgs
from gbp_lite.drivers.apic_mapping.external_epgs import ExternalEpg
from gbp_lite.drivers.apic_mapping.objects import Object, alias
from gbp_lite.drivers.apic_mapping.options import Border
from gbp_lite.drivers.apic_mapping.tenants import Contract, Tenant, tenant_name
from gbp_lite.topology import Group, Topology, Uplink

_PROTOCOLS = {"tcp": "6", "udp": "17", "sctp": "132"}
_ICMP_REPLIES = ("echo-rep", "dst-unreach", "src-quench", "time-exceeded")
# Every attribute is always given, since a POST leaves the others as they were.
_ANY = {
    "etherT": "ip",
    "prot": "0",
    "sFromPort": "0",
    "sToPort": "0",
    "dFromPort": "0",
    "dToPort": "0",
    "tcpRules": "",
    "icmpv4T": "unspecified",
}


def tenant(
    wanted: Tenant, owner: str, domains: Sequence[str], borders: Mapping[str, Border]
) -> Object:
    """Names are ids, so that no rename moves an object and none hides another."""
    root = Object("fvTenant", {"name": tenant_name(owner, wanted.project_id)})
    for contract in wanted.contracts:
        _contract(root, contract)
    for topology in filter(wanted.holds, wanted.topologies):
        _named(root, "fvCtx", topology.id, topology.name, pcEnfPref="enforced")
        _outside(root, wanted, topology, borders)
    groups = []
    for topology in wanted.topologies:
        _bridge_domains(root, wanted, topology)
        groups += [group for group in topology.groups if wanted.holds(group)]
    if not groups:
        return root
    profile = root.add("fvAp", name=owner)
    for group in groups:
        # Unenforced is the grant of membership: everything passes inside an EPG.
        isolation = "unenforced" if group.intra_ptg_allow else "enforced"
        epg = _epg(profile, "fvAEPg", group, pcEnfPref=isolation)
        epg.add("fvRsBd", tnFvBDName=group.l2_policy_id)
        for domain in domains:
            epg.add("fvRsDomAtt", tDn=domain)
        _contracts(epg, wanted, group)
    return root


def _named(
    parent: Object, apic_class: str, id: str, name: str, **attributes: str
) -> Object:
    return parent.add(apic_class, name=id, nameAlias=alias(name), **attributes)


def _epg(
    parent: Object, apic_class: str, party: Group | ExternalEpg, **attributes: str
) -> Object:
    """Members of a VRF's preferred group would reach each other without a contract."""
    return _named(
        parent, apic_class, party.id, party.name, prefGrMemb="exclude", **attributes
    )


def _contracts(holder: Object, wanted: Tenant, party: Group | ExternalEpg) -> None:
    for apic_class, ids in (("fvRsProv", party.provides), ("fvRsCons", party.consumes)):
        for id in sorted(wanted.nameable.intersection(ids)):
            holder.add(apic_class, tnVzBrCPName=id)


def _bridge_domains(root: Object, wanted: Tenant, topology: Topology) -> None:
    on_networks = {}
    for l2_policy in filter(wanted.holds, topology.l2_policies):
        domain = _named(root, "fvBD", l2_policy.id, l2_policy.name, unicastRoute="yes")
        domain.add("fvRsCtx", tnFvCtxName=topology.id)
        for uplink in topology.uplinks:
            domain.add("fvRsBDToOut", tnL3extOutName=uplink.segment_id)
        on_networks[l2_policy.network_id] = domain
    scope = "public" if topology.uplinks else "private"
    for port in topology.interfaces:
        if port.network_id in on_networks:
            for gateway in port.addresses:
                on_networks[port.network_id].add(
                    "fvSubnet", ip=gateway.with_prefix, scope=scope
                )


def _l3out(root: Object, topology: Topology, uplink: Uplink, border: Border) -> Object:
    out = _named(root, "l3extOut", uplink.segment_id, uplink.segment_name)
    out.add("l3extRsEctx", tnFvCtxName=topology.id)
    if border.domain:
        out.add("l3extRsL3DomAtt", tDn=border.domain)
    nodes, pod = out.add("l3extLNodeP", name="border"), f"topology/pod-{border.pod}"
    leaf = nodes.add(
        "l3extRsNodeL3OutAtt",
        tDn=f"{pod}/node-{border.leaf}",
        rtrId=border.router_id,
        # Static routes need no loopback, and two L3Outs would clash over it.
        rtrIdLoopBack="no",
    )
    for route in uplink.routes:
        if route.next_hop:
            prefix = leaf.add("ipRouteP", ip=route.destination)
            prefix.add("ipNexthopP", nhAddr=route.next_hop)
    first, *more = uplink.port.addresses
    path = nodes.add("l3extLIfP", name="border").add(
        "l3extRsPathL3OutAtt",
        tDn=f"{pod}/paths-{border.leaf}/pathep-[eth{border.port}]",
        addr=first.with_prefix,
        ifInstT="sub-interface" if border.encapsulation else "l3-port",
        encap=border.encapsulation or "unknown",
    )
    for address in more:
        path.add("l3extIp", addr=address.with_prefix)
    return out


def _outside(
    root: Object, wanted: Tenant, topology: Topology, borders: Mapping[str, Border]
) -> None:
    outs = {
        uplink.segment_id: _l3out(root, topology, uplink, borders[uplink.segment_name])
        for uplink in topology.uplinks
    }
    for external in external_epgs.of(topology):
        epg = _epg(outs[external.segment_id], "l3extInstP", external)
        for cidr in external.cidrs:
            epg.add("l3extSubnet", ip=cidr, scope="import-security")
        _contracts(epg, wanted, external)


def _contract(root: Object, contract: Contract) -> None:
    """The fabric keeps no connections, so each way also lets the other's replies by."""
    id, inward, outward = contract.id, contract.inward, contract.outward
    subject = _named(root, "vzBrCP", id, contract.name, scope="context").add(
        "vzSubj", name="rules", revFltPorts="no"
    )
    for term, way, opening, answered in (
        ("vzInTerm", "in", inward, outward),
        ("vzOutTerm", "out", outward, inward),
    ):
        entries = dict(request for entry in opening for request in _requests(entry))
        entries.update(reply for entry in answered for reply in _replies(entry))
        if entries:
            name = f"{id}-{way}"
            found = root.add("vzFilter", name=name, nameAlias=alias(contract.name))
            for entry_name, attributes in entries.items():
                found.add("vzEntry", name=entry_name, **_ANY | attributes)
            subject.add(term).add("vzRsFiltAtt", tnVzFilterName=name, action="permit")


def _matching(entry: Traffic, side: str) -> dict[str, str]:
    low, high = entry.ports or (0, 0)
    protocol = entry.protocol or "0"
    return {
        "prot": _PROTOCOLS.get(protocol, protocol),
        f"{side}FromPort": str(low),
        f"{side}ToPort": str(high),
    }


def _requests(entry: Traffic) -> Iterator[tuple[str, dict[str, str]]]:
    if entry.protocol == "icmp":
        yield "icmp", {"prot": "1"}
        yield "icmpv6", {"prot": "58"}
    # To the fabric, protocol 0 means any.
    elif entry.protocol != "0":
        yield alias(str(entry)), _matching(entry, "d")


def _replies(entry: Traffic) -> Iterator[tuple[str, dict[str, str]]]:
    if entry.protocol is None:
        for protocol in ("tcp", "udp", "icmp"):
            yield from _replies(Traffic(protocol))
    elif entry.protocol == "icmp":
        yield from (
            (f"icmp-{kind}", {"prot": "1", "icmpv4T": kind}) for kind in _ICMP_REPLIES
        )
        yield "icmpv6", {"prot": "58"}
    elif entry.protocol in _PROTOCOLS:
        flags = {"tcpRules": "est" if entry.protocol == "tcp" else ""}
        yield f"{alias(str(entry))}-reply", _matching(entry, "s") | flags
