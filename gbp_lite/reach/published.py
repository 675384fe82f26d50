"""Follows a connection to one of the host's ports, to the target that publishes it."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gbp_lite.model.published_ports import PublishedPort, is_loopback
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends
from gbp_lite.reach.ends import End
from gbp_lite.reach.verdicts import Answer
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import Topology, wiring
from gbp_lite.topology import policy as policies
from gbp_lite.topology.rules import label
from gbp_lite.topology.topology import assemble

Ask = Callable[[End, End, Traffic], Answer]

_FIELDS = ("id", "name", "project_id", "policy_target_group_id", "port_id")


class _Publication(NamedTuple):
    target: Resource
    port: PublishedPort


def answer(
    lookup: Lookup,
    source: End,
    destination: End,
    asked: Traffic,
    viewer: Viewer,
    ask: Ask,
) -> Answer:
    """What ``ask`` says, of the target if the destination is known to be the host."""
    address, remarks = destination.address, []
    for target, port in _publications(lookup, destination, asked):
        target = viewer.redacted(target)
        hops = _host_addresses(lookup, target)
        if port.host_ip == address or (
            not port.host_ip and (address in hops or is_loopback(str(address)))
        ):
            return _followed(
                source, str(address), _Publication(target, port), hops, ask
            )
        if not port.host_ip and viewer.may_see(target):
            remarks.append(
                f"if {address} is the host's own, this is port {port.port} of target "
                f"{label(target)} instead, so ask about that target and port"
            )
    plain = ask(source, destination, asked)
    return dataclasses.replace(plain, remarks=[*plain.remarks, *remarks])


def _publications(
    lookup: Lookup, destination: End, asked: Traffic
) -> Iterator[_Publication]:
    is_one_port = asked.ports and asked.ports[0] == asked.ports[1]
    if destination.target or destination.ip_version != 4 or not is_one_port:
        return
    if not destination.address:
        return
    fields = (*_FIELDS, "published_ports")
    for target in lookup.list("policy_target", {"publishes": [True]}, fields):
        for port in map(PublishedPort.parse, target.pop("published_ports")):
            if Traffic(port.protocol, (port.host_port, port.host_port)) == asked:
                yield _Publication(target, port)


def _host_addresses(lookup: Lookup, target: Resource) -> list[str]:
    """On a segment that the host masquerades, it is the next hop."""
    group_id = target["policy_target_group_id"]
    if not (group_id and (id := ends.l3_policy_id(lookup, group_id))):
        return []
    policy = policies.of_groups(lookup, {"id": [group_id]})
    wired = wiring.load(lookup, policy, floating_ports=())
    topology = assemble(policy, wired).get(id, Topology(id))
    return [hop for uplink in topology.uplinks for hop in uplink.next_hops]


def _followed(
    source: End, address: str, publication: _Publication, hops: list[str], ask: Ask
) -> Answer:
    target, port = publication
    remarks = [
        f"port {port.host_port} of {address} is port {port.port} of target "
        f"{label(target)}"
    ]
    if source.address and is_loopback(source.address) and hops:
        source = End.at(hops[0])
        remarks.append(f"the host's own connections come from {hops[0]}")
    elif is_loopback(address) and source.address not in hops:
        return Answer.denied(f"only the host itself reaches its {address}")
    end = End(target["name"], target["policy_target_group_id"], target)
    found = ask(source, end, Traffic(port.protocol, (port.port, port.port)))
    return dataclasses.replace(found, remarks=remarks)
