"""Says which parts of the language a probe has put to the test.

It reads the policy files and predicts nothing. It takes ``why``'s verdict, and names
what in the files stands behind it, or would have opened the way but for one thing.
"""

import fnmatch
import itertools
from typing import NamedTuple

from gbp_lite import Traffic
from tests.stress.probing import language

_PROTOCOLS = ("tcp", "udp", "icmp", "sctp", "a numbered protocol")
_BOTH_VERDICTS = (
    *_PROTOCOLS,
    "IPv4",
    "IPv6",
    "within an L2 policy",
    "between L2 policies",
    "between L3 policies",
    "in a closed group",
    "a moved target",
    "an application policy group",
    "a target in another project's group",
    "to the outside",
    "from the outside",
    "under source NAT",
    "to a floating address from outside",
    "to a floating address from inside",
    "to a name server",
)
#: What a full run must have tried on each backend.
EXPECTED = [
    *(f"{it}: {what}" for what in _BOTH_VERDICTS for it in ("allowed", "denied")),
    *(f"allowed: by a rule for {it}" for it in (*_PROTOCOLS, "any protocol")),
    *(f"allowed: by direction {it}" for it in ("in", "out", "bi")),
    "allowed: in an open group",
    "allowed: at the edge of a port range",
    "allowed: by a child rule set",
    "allowed: by a pattern",
    "allowed: by a tag",
    "allowed: by cidrs",
    "allowed: by another project's rule set",
    "allowed: by another project's external policy",
    "allowed: only as name service",
    "denied: just past a port range",
    "denied: only by the direction",
    "denied: only as the rule is disabled",
    "denied: only as the rule has no action",
    "denied: only by the parent rule set",
    "denied: only by cidrs",
    "denied: only by except",
    "denied: only by the external policy's segments",
]
EXPECTED_ON_LINUX = [
    "allowed: only by audit mode",
    "allowed: by domains",
    "denied: only by domains",
]


class _Party(NamedTuple):
    """A group or an external policy, and what keeps an address out of the latter."""

    name: str
    project: str
    entry: dict
    is_group: bool
    obstacles: tuple = ()


class Link(NamedTuple):
    """A rule of a rule set that two ends share, whether or not it is in force."""

    traffic: Traffic
    means: set
    obstacles: list


class Features:
    def __init__(self, files, name_servers, groups):
        """``groups`` has the name of each group by id."""
        self._files, self._name_servers, self._names = files, name_servers, groups
        self._known_links = {}
        self._owner = files[language.OWNER]
        self._groups = {
            name: _Party(name, project, entry, is_group=True)
            for project, file in files.items()
            for name, entry in file["policy_target_groups"].items()
        }

    def _group(self, end):
        return self._groups[self._names[end.target["policy_target_group_id"]]]

    def _parties(self, end, name):
        if end.target:
            return [self._group(end)]
        return [
            _Party(key, project, entry, False, tuple(_kept_out(entry, end, name)))
            for project, file in self._files.items()
            for key, entry in file["external_policies"].items()
        ]

    def links(self, way):
        found = []
        for pair in itertools.product(
            self._parties(way.source, way.name),
            self._parties(way.destination, way.name),
        ):
            key = tuple((party.name, party.obstacles) for party in pair)
            if key not in self._known_links:
                self._known_links[key] = list(self._links(*pair))
            found += self._known_links[key]
        return found

    def _links(self, source, destination):
        for name, rule_set in self._owner["policy_rule_sets"].items():
            for direction, consumer, provider in (
                ("in", source, destination),
                ("out", destination, source),
            ):
                consumes = _holds(consumer, "consumes", name, rule_set["consumed_by"])
                provides = _holds(provider, "provides", name, rule_set["provided_by"])
                if consumes is None or provides is None:
                    continue
                for rule in rule_set["policy_rules"]:
                    link = self._link(name, rule, direction)
                    link.means.update(consumes, provides, _means(source, destination))
                    link.obstacles.extend(source.obstacles + destination.obstacles)
                    yield link

    def _link(self, rule_set, rule_name, direction):
        rule = self._owner["policy_rules"][rule_name]
        classifier = self._owner["policy_classifiers"][rule["policy_classifier"]]
        protocol, ports = classifier["protocol"], classifier["port_range"]
        link = Link(
            Traffic.parse(f"{protocol}/{ports}" if ports else protocol or "any"),
            {
                f"by a rule for {_protocol(protocol)}",
                f"by direction {classifier['direction']}",
            },
            [],
        )
        if classifier["direction"] not in (direction, "bi"):
            link.obstacles.append("by the direction")
        if not rule["enabled"]:
            link.obstacles.append("as the rule is disabled")
        if not rule["policy_actions"]:
            link.obstacles.append("as the rule has no action")
        for parent in self._owner["policy_rule_sets"].values():
            if rule_set in parent.get("child_policy_rule_sets", ()):
                link.means.add("by a child rule set")
                if rule["policy_classifier"] not in self._in_force(parent):
                    link.obstacles.append("by the parent rule set")
        return link

    def _in_force(self, rule_set):
        rules = map(self._owner["policy_rules"].get, rule_set["policy_rules"])
        return [
            rule["policy_classifier"]
            for rule in rules
            if rule["enabled"] and rule["policy_actions"]
        ]

    def of(self, way, protocol, port, answer):
        """``answer`` is that of ``why``."""
        found = {_protocol(protocol), *self._of_ends(way)}
        if port == 53 and way.dialled in self._name_servers:
            found.add("to a name server")
        if answer.get("audit"):
            found.add("only by audit mode")
        elif all(" name server" in reason for reason in answer["reasons"]):
            found.add("only as name service")
        elif way.is_in_one_l3_policy and "in an open group" not in found:
            for link in self.links(way):
                found.update(_of_link(link, protocol, port, answer["allowed"]))
        return [f"{answer['verdict']}: {feature}" for feature in found]

    def _of_ends(self, way):
        yield "IPv6" if way.source.is_ipv6 else "IPv4"
        for end in (way.source, way.destination):
            if end.target:
                group = self._group(end)
                if not end.target["name"].startswith(group.name):
                    yield "a moved target"
                if end.target["project_id"] != group.project:
                    yield "a target in another project's group"
                if "application_policy_group" in group.entry:
                    yield "an application policy group"
        if way.is_floating:
            yield f"to a floating address from {'outside' if way.outside else 'inside'}"
        if not way.source.target:
            yield "from the outside"
        elif not way.destination.target:
            yield "to the outside"
            segment = way.destination.segment
            if way.source.is_translated(segment) and not way.source.floating(segment):
                yield "under source NAT"
        else:
            yield self._relation(way)

    def _relation(self, way):
        source, destination = self._group(way.source), self._group(way.destination)
        if not way.is_in_one_l3_policy:
            return "between L3 policies"
        if source is destination:
            is_open = source.entry["intra_ptg_allow"]
            return "in an open group" if is_open else "in a closed group"
        if source.entry["l2_policy"] == destination.entry["l2_policy"]:
            return "within an L2 policy"
        return "between L2 policies"


def _protocol(protocol):
    if protocol in language.PORTLESS:
        return "a numbered protocol"
    return protocol or "any protocol"


def _kept_out(external, end, name):
    if end.segment not in external["external_segments"]:
        yield "by the external policy's segments"
    if "cidrs" in external and not language.covers(external["cidrs"], end.address):
        yield "by cidrs"
    if language.covers(external.get("except", ()), end.address):
        yield "by except"
    if domains := external.get("domains"):
        if not name:
            yield from ("by domains", "as no name was looked up")
        elif not any(fnmatch.fnmatchcase(name, domain) for domain in domains):
            yield "by domains"


def _holds(party, side, rule_set, selectors):
    """The kinds of selector that put it on that side, or None if it is not there."""
    if rule_set in party.entry[side]:
        return set()
    if not party.is_group or party.project != language.OWNER:
        return None
    tags = [f"tag:{tag}" for tag in party.entry["tags"]]
    return {
        "by a tag" if selector in tags else "by a pattern"
        for selector in selectors
        if selector in tags or fnmatch.fnmatchcase(party.name, selector)
    } or None


def _means(source, destination):
    for party in (source, destination):
        yield from (f"by {key}" for key in ("cidrs", "domains") if key in party.entry)
        if party.project != language.OWNER:
            yield "by another project's rule set"
    if source.project != destination.project:
        yield "by another project's external policy"


def _of_link(link, protocol, port, is_allowed):
    if link.traffic.protocol not in (None, protocol):
        return
    low, high = link.traffic.ports or (0, 65535)
    if not low <= port <= high:
        if port in (low - 1, high + 1) and not (is_allowed or link.obstacles):
            yield "just past a port range"
    elif is_allowed and not link.obstacles:
        yield from link.means
        if link.traffic.ports and low < high and port in (low, high):
            yield "at the edge of a port range"
    elif not is_allowed and len(link.obstacles) == 1:
        yield f"only {link.obstacles[0]}"
