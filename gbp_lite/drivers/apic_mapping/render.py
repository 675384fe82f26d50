"""Renders one tenant as a tree of objects. A pure function: no I/O."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gbp_lite import Traffic
from gbp_lite.drivers.apic_mapping import snapshot
from gbp_lite.drivers.apic_mapping.objects import Object, alias
from gbp_lite.drivers.apic_mapping.options import Border
from gbp_lite.drivers.apic_mapping.snapshot import Resource, Snapshot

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
    policy: Snapshot, owner: str, domains: Sequence[str], borders: Mapping[str, Border]
) -> Object:
    """Names are ids, so that no rename moves an object and none hides another."""
    root = Object("fvTenant", {"name": snapshot.tenant_name(owner, policy.project_id)})
    for id, rule_set in policy.own["policy_rule_set"].items():
        _contract(root, rule_set, *policy.opened[id])
    for l3_policy in policy.own["l3_policy"].values():
        _named(root, "fvCtx", l3_policy, pcEnfPref="enforced")
        for segment in map(policy.known.__getitem__, l3_policy["external_segments"]):
            _l3out(root, policy, l3_policy, segment, borders[segment["name"]])
    for l2_policy in policy.own["l2_policy"].values():
        _bridge_domain(root, policy, l2_policy)
    groups = policy.own["policy_target_group"].values()
    profile = root.add("fvAp", name=owner) if groups else root
    for group in groups:
        epg = _named(profile, "fvAEPg", group, pcEnfPref="unenforced")
        epg.add("fvRsBd", tnFvBDName=group["l2_policy_id"])
        for domain in domains:
            epg.add("fvRsDomAtt", tDn=domain)
        _contracts(epg, group, ())
    return root


def _named(
    parent: Object, apic_class: str, resource: Resource, **attributes: str
) -> Object:
    return parent.add(
        apic_class, name=resource["id"], nameAlias=alias(resource["name"]), **attributes
    )


def _with_length(address: str, cidr: str) -> str:
    return f"{address}/{cidr.partition('/')[2]}"


def _contracts(holder: Object, party: Resource, unreachable: Iterable[str]) -> None:
    for apic_class, side in (("fvRsProv", "provided"), ("fvRsCons", "consumed")):
        for id in sorted(
            set(party[f"{side}_policy_rule_sets"]).difference(unreachable)
        ):
            holder.add(apic_class, tnVzBrCPName=id)


def _bridge_domain(root: Object, policy: Snapshot, l2_policy: Resource) -> None:
    segment_ids = policy.known[l2_policy["l3_policy_id"]]["external_segments"]
    domain = _named(root, "fvBD", l2_policy, unicastRoute="yes")
    domain.add("fvRsCtx", tnFvCtxName=l2_policy["l3_policy_id"])
    for id in segment_ids:
        domain.add("fvRsBDToOut", tnL3extOutName=id)
    for subnet in policy.subnets[l2_policy["id"]]:
        domain.add(
            "fvSubnet",
            ip=_with_length(subnet["gateway_ip"], subnet["cidr"]),
            scope="public" if segment_ids else "private",
        )


def _l3out(
    root: Object,
    policy: Snapshot,
    l3_policy: Resource,
    segment: Resource,
    border: Border,
) -> None:
    out = _named(root, "l3extOut", segment)
    out.add("l3extRsEctx", tnFvCtxName=l3_policy["id"])
    if border.domain:
        out.add("l3extRsL3DomAtt", tDn=border.domain)
    nodes, pod = out.add("l3extLNodeP", name="border"), f"topology/pod-{border.pod}"
    leaf = nodes.add(
        "l3extRsNodeL3OutAtt", tDn=f"{pod}/node-{border.leaf}", rtrId=border.router_id
    )
    routes: dict[str, set[str]] = {}
    for route in segment["external_routes"]:
        if hop := route["nexthop"] or policy.known[segment["subnet_id"]]["gateway_ip"]:
            routes.setdefault(route["destination"], set()).add(hop)
    for destination, hops in routes.items():
        prefix = leaf.add("ipRouteP", ip=destination)
        for hop in sorted(hops):
            prefix.add("ipNexthopP", nhAddr=hop)
    first, *more = (
        _with_length(one, segment["cidr"])
        for one in l3_policy["external_segments"][segment["id"]]
    )
    path = nodes.add("l3extLIfP", name="border").add(
        "l3extRsPathL3OutAtt",
        tDn=f"{pod}/paths-{border.leaf}/pathep-[eth{border.port}]",
        addr=first,
        ifInstT="sub-interface" if border.encapsulation else "l3-port",
        encap=border.encapsulation or "unknown",
    )
    for address in more:
        path.add("l3extIp", addr=address)
    _external_epgs(out, policy, l3_policy, segment["id"])


def _external_epgs(
    out: Object, policy: Snapshot, l3_policy: Resource, segment_id: str
) -> None:
    for id, cidrs in policy.outside[l3_policy["id"]].items():
        external = policy.known[id]
        # Prefixes are classified for the whole VRF, so one L3Out holds them all.
        if segment_id == min(
            set(external["external_segments"]) & set(l3_policy["external_segments"])
        ):
            epg = _named(out, "l3extInstP", external)
            for cidr in cidrs:
                epg.add("l3extSubnet", ip=cidr, scope="import-security")
            used = (
                *external["provided_policy_rule_sets"],
                *external["consumed_policy_rule_sets"],
            )
            _contracts(
                epg,
                external,
                [
                    one
                    for one in used
                    if snapshot.project_of(policy.known[one])
                    not in (None, policy.project_id)
                ],
            )


def _contract(
    root: Object, rule_set: Resource, inward: list[Traffic], outward: list[Traffic]
) -> None:
    """The fabric keeps no connections, so each way also lets the other's replies by."""
    subject = _named(root, "vzBrCP", rule_set, scope="context").add(
        "vzSubj", name="rules", revFltPorts="no"
    )
    for term, way, opening, answered in (
        ("vzInTerm", "in", inward, outward),
        ("vzOutTerm", "out", outward, inward),
    ):
        entries = dict(one for entry in opening for one in _requests(entry))
        entries.update(one for entry in answered for one in _replies(entry))
        if entries:
            name = f"{rule_set['id']}-{way}"
            found = root.add("vzFilter", name=name, nameAlias=alias(rule_set["name"]))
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
        yield from (("icmp", {"prot": "1"}), ("icmpv6", {"prot": "58"}))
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
        yield (
            f"{alias(str(entry))}-reply",
            _matching(entry, "s")
            | {"tcpRules": "est" if entry.protocol == "tcp" else ""},
        )
