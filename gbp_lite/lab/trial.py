"""Compares what gets through between the lab's hosts with what ``why`` predicts."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence

from gbp_lite.agent import system
from gbp_lite.core.service import Service
from gbp_lite.lab import probes
from gbp_lite.lab.probes import Outcome, Probe
from gbp_lite.lab.world import Host
from gbp_lite.model.remembering import Remembering
from gbp_lite.model.schema import Lookup
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach.verdicts import Verdict
from gbp_lite.reach.why import why
from gbp_lite.topology import Cause, Grant, Topology

_OTHER_PORTS = 6
_ANY_PORT = 80
# The router takes DHCP for itself, whatever the rules say.
_NEVER = Traffic("udp", (67, 67))
_PATIENT_SECONDS = 2.5


@dataclasses.dataclass(frozen=True)
class Result:
    """One probe, whether ``why`` predicted that it would pass, and what happened."""

    source: Host
    destination: Host
    traffic: Traffic
    probe: Probe
    predicted: bool
    outcome: Outcome = Outcome.BLOCKED

    @property
    def agrees(self) -> bool:
        """Whether the outcome is as predicted. ``ONE_WAY`` never is."""
        return self.outcome is (Outcome.PASSED if self.predicted else Outcome.BLOCKED)


def _packets(
    routers: Sequence[Topology], source: Host, destination: Host
) -> list[Traffic]:
    """The edges of the pair's own ranges and just past them, and others' ports."""
    own: set[int] = set()
    others = {_ANY_PORT}
    for router in routers:
        near, far = _parties(router, source), _parties(router, destination)
        for grant in router.grants:
            if grant.cause is Cause.GATEWAY_NAME_SERVICE:
                continue
            joins = _joins(grant, near, far) or _joins(grant, far, near)
            for low, high in (entry.ports for entry in grant.traffic if entry.ports):
                others.add(low)
                if joins:
                    own.update((low - 1, low, high, high + 1))
                elif grant.cause is Cause.NAME_SERVICE:
                    own.add(low)
    ports = sorted((own | set(sorted(others)[:_OTHER_PORTS])) - {0, 65536})
    found = [
        Traffic(protocol, (port, port)) for protocol in ("tcp", "udp") for port in ports
    ]
    return [Traffic("icmp"), *(packet for packet in found if packet != _NEVER)]


def _opened(
    routers: Sequence[Topology], source: Host, destination: Host
) -> list[Traffic]:
    """A packet of each grant that might join the two, whatever the outside address."""
    found = []
    for router in routers:
        near, far = _parties(router, source), _parties(router, destination)
        for grant in router.grants:
            if _joins(grant, near, far):
                found += list(filter(None, map(_packet_of, grant.traffic)))[:1]
    return list(dict.fromkeys(found))


def _packet_of(entry: Traffic) -> Traffic | None:
    """None for a protocol that the lab cannot send."""
    if entry.protocol in (None, "icmp"):
        return Traffic("icmp")
    _, port = entry.ports or (0, _ANY_PORT)
    packet = Traffic(entry.protocol, (port, port))
    return packet if entry.protocol in ("tcp", "udp") and packet != _NEVER else None


def _parties(router: Topology, host: Host) -> set[str]:
    """A target's group. An outside address may turn out to be any external policy's."""
    if host.end.group_id:
        return {host.end.group_id}
    return {external.id for external in router.external_policies}


def _joins(grant: Grant, sources: set[str], destinations: set[str]) -> bool:
    return not (
        sources.isdisjoint(grant.sources) or destinations.isdisjoint(grant.destinations)
    )


def _ways(
    routers: Sequence[Topology], source: Host, destination: Host
) -> Iterator[tuple[str, str, str]]:
    """The sender, the address that it sends to, and the receiver behind that."""
    floating = [
        translated
        for router in routers
        if router.id == source.router_id == destination.router_id
        for uplink in router.uplinks
        if source.segment_id in (None, uplink.segment_id)
        for translated in uplink.floating_addresses
    ]
    for version in (4, 6):
        sender, receiver = source.address(version), destination.address(version)
        if sender and receiver:
            public = [
                translated.ip_address
                for translated in floating
                if translated.fixed_ip_address == receiver
            ]
            only_public = source is destination or (public and source.is_outside)
            direct = [] if only_public else [receiver]
            yield from ((sender, sent_to, receiver) for sent_to in (*direct, *public))


def _pairs(hosts: Sequence[Host]) -> Iterator[tuple[Host, Host]]:
    firsts = {host.end.group_id: host for host in reversed(hosts)}
    for source, destination in itertools.product(hosts, repeat=2):
        near, far = (
            (destination, source) if source.is_outside else (source, destination)
        )
        if near.is_outside:
            continue
        if not far.is_outside:
            are_mates = near.end.group_id == far.end.group_id
            is_probed = are_mates or not (near.is_extra or far.is_extra)
        elif far.is_extra:
            is_probed = near is firsts[near.end.group_id]
        else:
            is_probed = not near.is_extra
        if is_probed and (not far.is_outside or near.router_id == far.router_id):
            yield source, destination


def _planned(
    lookup: Lookup, routers: Sequence[Topology], source: Host, destination: Host
) -> Iterator[Result]:
    is_brief = any(host.is_outside and host.is_extra for host in (source, destination))
    packets = _packets(routers, source, destination)
    for way in _ways(routers, source, destination):
        predict = functools.partial(_predicted, lookup, source, destination, way)
        if not is_brief:
            yield from map(predict, packets)
            continue
        results = list(map(predict, _opened(routers, source, destination)))
        yield from results
        if results and all(result.predicted for result in results):
            # Without one that must fail, the pair would seem open to everything.
            denied = (
                result for result in map(predict, packets) if not result.predicted
            )
            yield from itertools.islice(denied, 1)


def _predicted(
    lookup: Lookup,
    source: Host,
    destination: Host,
    way: tuple[str, str, str],
    traffic: Traffic,
) -> Result:
    sender, sent_to, receiver = way
    port, _ = traffic.ports or (0, 0)
    probe = Probe(
        source.namespace,
        sender,
        sent_to,
        str(traffic.protocol),
        port,
        destination.namespace,
        receiver,
    )
    end = dataclasses.replace(destination.end, address=sent_to)
    allowed = why(lookup, source.end, end, traffic).verdict is Verdict.ALLOWED
    return Result(source, destination, traffic, probe, allowed)


def _require_listeners(planned: Sequence[Result]) -> None:
    """Silence proves nothing unless the listener answers its own host."""
    checks = list(
        {
            Probe(
                probe.listener,
                str(probe.fixed),
                str(probe.fixed),
                probe.protocol,
                probe.port,
                probe.listener,
            )
            for probe in (result.probe for result in planned)
        }
    )
    for probe, outcome in probes.send(checks, _PATIENT_SECONDS).items():
        if outcome is not Outcome.PASSED:
            raise system.HostError(
                f"the {probe.protocol} listener at {probe.destination} port "
                f"{probe.port} is not up"
            )


def run(
    service: Service, routers: Sequence[Topology], hosts: Sequence[Host]
) -> list[Result]:
    """Probe the pairs of hosts. Raises ``HostError`` if a listener is not up."""
    with service.snapshot() as store:
        lookup = Remembering(store)
        planned = [
            result
            for pair in _pairs(hosts)
            for result in _planned(lookup, routers, *pair)
        ]
    _require_listeners(planned)
    # What should pass goes first and gets more time. That also finds the
    # neighbours, so a leak would show within the short time that the rest get.
    expected = [result.probe for result in planned if result.predicted]
    outcomes = probes.send(expected, _PATIENT_SECONDS)
    outcomes |= probes.send(
        [probe for probe in expected if outcomes[probe] is not Outcome.PASSED],
        _PATIENT_SECONDS,
    )
    outcomes |= probes.send(
        [result.probe for result in planned if not result.predicted]
    )
    return [
        dataclasses.replace(result, outcome=outcomes[result.probe])
        for result in planned
    ]
