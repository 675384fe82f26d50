"""Renders a router's grants, in a size that follows memberships. No I/O.

Each direction of a rule set is a chain, so a changed rule rewrites one chain. What
leads there depends on the grant's sides. If one is narrow, each pair of ends is an
element of one map. If both are broad, the servers are a set, and each client leads
to a chain that tries the sets of its own broad grants.
"""

import collections
import hashlib
import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gbp_lite.agent import desired, layout
from gbp_lite.agent.firewall import domains
from gbp_lite.agent.firewall.script import (
    CHAIN,
    ELEMENT,
    FAMILIES,
    MAP,
    SET,
    Item,
    Part,
)
from gbp_lite.core.agent_service import RuleSet
from gbp_lite.model import addresses, values
from gbp_lite.model.traffic import NAME_SERVICE, Traffic
from gbp_lite.topology import Cause, OutsideRange, Topology
from gbp_lite.topology.grants import Users, ends

# Pairs then number at most this many times the memberships.
_NARROW = 4
_LARGEST_MARK = (1 << 32) - 1
_ICMPV6 = 58


class Numbers:
    """A mark for each group and each outside range.

    It comes from the id, so that it stays the same whatever else comes and goes.
    """

    def __init__(self, topology: Topology) -> None:
        self._taken = {layout.DENIED, layout.AUDITED}
        self.groups = {group.id: self._take(group.id) for group in topology.groups}
        self.outside: list[tuple[OutsideRange, int]] = []
        self._of_party = {id: [number] for id, number in self.groups.items()}
        for part in topology.outside:
            number = self._take(" ".join(sorted(part.external_policy_ids)))
            self.outside.append((part, number))
            for id in part.external_policy_ids:
                self._of_party.setdefault(id, []).append(number)

    def _take(self, id: str) -> int:
        number = zlib.crc32(id.encode()) or 1
        while number in self._taken:
            number = number % _LARGEST_MARK + 1
        self._taken.add(number)
        return number

    def of(self, ids: Iterable[str]) -> list[int]:
        """Those of some groups, or of the ranges of some external policies."""
        return sorted({number for id in ids for number in self._of_party[id]})


class _Way(NamedTuple):
    """A grant, with numbers for its ends and a chain for its traffic."""

    name: str
    clients: list[int]
    servers: list[int]
    chain: str


def _chains(rule_set_id: str) -> tuple[str, str]:
    """The names of those toward the provider and toward the consumer."""
    digits = rule_set_id.replace("-", "")
    return f"in_{digits}", f"out_{digits}"


def _inward(rule_set_id: str) -> str:
    return _chains(rule_set_id)[0]


def rule_set(id: str, opened: RuleSet, topology: Topology) -> Part:
    """A rule set's chains. One that opens nothing now is there all the same."""
    directions = zip(_chains(id), (opened.to_provider, opened.to_consumer), strict=True)
    return {
        Item(CHAIN, name): "\n".join(
            f"{_match(entry, version)} accept"
            for version in topology.ip_versions
            for entry in traffic
        )
        for name, traffic in directions
        if traffic is not None
    }


def _match(entry: Traffic, version: int) -> str:
    # nft reads a connection's ports only once it knows the family.
    match = f"meta nfproto ipv{version}"
    if entry.protocol == "icmp" and version == 6:
        return f"{match} ct protocol {_ICMPV6}"
    if entry.protocol:
        number = values.PROTOCOL_NUMBERS.get(entry.protocol, entry.protocol)
        match += f" ct protocol {number}"
    if entry.ports:
        low, high = entry.ports
        match += f" ct reply proto-src {low}" + (f"-{high}" if high > low else "")
    return match


def _ways(router: desired.Router, numbers: Numbers) -> Iterator[_Way]:
    groups = Users.of(router.topology.groups)
    outsiders = Users.of(router.topology.external_policies)
    for id, opened in router.rule_sets.items():
        inward, outward = _chains(id)
        for pairing, *sides in ends(id, groups, outsiders):
            consumers, providers = map(numbers.of, sides)
            suffix = pairing.replace(" ", "_")
            yield _Way(f"{inward}_{suffix}", consumers, providers, inward)
            if opened.to_consumer is not None:
                yield _Way(f"{outward}_{suffix}", providers, consumers, outward)


def joins(router: desired.Router, numbers: Numbers) -> Part:
    """The chain ``judge``, and all that leads from there to the rule sets' chains."""
    judge = ["ct mark . meta mark vmap @pairs", "ct mark vmap @broad"]
    part = {
        Item(MAP, "pairs"): "type mark . mark : verdict;",
        Item(MAP, "broad"): "type mark : verdict;",
    }
    pairs, broad = collections.defaultdict(list), collections.defaultdict(list)
    for way in _ways(router, numbers):
        if min(len(way.clients), len(way.servers)) <= _NARROW:
            for client, server in itertools.product(way.clients, way.servers):
                pairs[f"{client} . {server}"].append(f"jump {way.chain}")
            continue
        part[Item(SET, way.name)] = "type mark;"
        part |= {Item(ELEMENT, way.name, str(server)): "" for server in way.servers}
        for client in way.clients:
            broad[str(client)].append(f"meta mark @{way.name} jump {way.chain}")
    for grant in router.topology.grants:
        if grant.cause is Cause.MEMBERSHIP:
            (number,) = numbers.of(grant.sources)
            pairs[f"{number} . {number}"] = ["accept"]
    for key, rules in pairs.items():
        verdict = rules[0] if len(rules) == 1 else _gather(part, rules)
        part[Item(ELEMENT, "pairs", key)] = verdict
    for key, rules in broad.items():
        part[Item(ELEMENT, "broad", key)] = _gather(part, rules)
    judge += _name_servers(part, router.topology, numbers)
    if by_name := domains.render(router.topology.domain_grants, numbers.of, _inward):
        part |= by_name
        judge.append(f"jump {domains.BY_NAME}")
    return part | {Item(CHAIN, "judge"): "\n".join([*judge, "goto deny"])}


def _gather(part: Part, rules: list[str]) -> str:
    """Add a chain, which all with the same rules share. Returns the way to it."""
    text = "\n".join(sorted(rules))
    name = "any_" + hashlib.sha256(text.encode()).hexdigest()[:32]
    part[Item(CHAIN, name)] = text
    return f"jump {name}"


def _name_servers(part: Part, topology: Topology, numbers: Numbers) -> list[str]:
    """Add the servers that each group may dial. Returns the rules that let it."""
    rules = []
    for version in topology.ip_versions:
        name, ip = f"name_servers{version}", FAMILIES[version]
        part[Item(SET, name)] = f"type mark . ipv{version}_addr;"
        rules += [
            f"{_match(entry, version)} ct mark . ct original {ip} daddr @{name} accept"
            for entry in NAME_SERVICE
        ]
    for grant in topology.grants:
        if grant.cause is Cause.NAME_SERVICE:
            clients = numbers.of(grant.sources)
            for client, server in itertools.product(
                clients, grant.destination_addresses
            ):
                name = f"name_servers{addresses.version(server)}"
                part[Item(ELEMENT, name, f"{client} . {server}")] = ""
    return rules
