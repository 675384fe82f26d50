"""A naive reading of a policy file, packet by packet, to compare the product with."""

import fnmatch
import functools
import ipaddress
import itertools
import re

NAME_SERVICE = [("tcp", 53), ("udp", 53)]
SIDES = {"provided_by": "provides", "consumed_by": "consumes"}

_DEFAULT_POOL = "10.0.0.0/8"


class Naive:
    """Reads the file itself, and shares no code with the product."""

    def __init__(self, file, name_servers=()):
        self.file = file
        self.name_servers = name_servers
        self.groups = dict(file["policy_target_groups"])
        self.externals = dict(file["external_policies"])
        for name, rule_set in file["policy_rule_sets"].items():
            for key, side in SIDES.items():
                for end in rule_set.get(key, []):
                    self._enrol(end, side, name)

    def _enrol(self, end, side, set_name):
        """Users are copied, so that the file stays as it is."""
        users = self.externals if end in self.externals else self.groups
        for name in self.picked(end) or {end}.intersection(users):
            if set_name not in users[name][side]:
                users[name] = users[name] | {side: [*users[name][side], set_name]}

    def picked(self, end):
        """The names of the groups that a name, pattern or tag stands for."""
        if end in self.groups or end in self.externals:
            return [name for name in self.groups if name == end]
        if end.startswith("tag:"):
            return [
                name
                for name, group in self.groups.items()
                if end[4:] in group.get("tags", [])
            ]
        return [name for name in self.groups if fnmatch.fnmatchcase(name, end)]

    def pairs(self, source, destination):
        """What to ask ``passes``, to know all about two ends of any form.

        A CIDR or an external policy yields an address from every stretch that
        the file could treat differently, so this is no mere sample.
        """
        sources, destinations = self.picked(source), self.picked(destination)
        if sources and destinations:
            are_named = source in self.groups and destination in self.groups
            pairs = itertools.product(sources, destinations)
            return [pair for pair in pairs if are_named or pair[0] != pair[1]]
        return [
            (group, address)
            for group in sources
            for address in self._outside(group, destination)
        ] + [
            (address, group)
            for group in destinations
            for address in self._outside(group, source)
        ]

    def _outside(self, group, end):
        if end in self.externals:
            stretches = self._stretches()
            return [one for one in stretches if end in self.covering(group, one)]
        if "/" not in end:
            return [end] if re.match("[0-9]|.*::", end) else []
        return [
            address
            for address in self._stretches(end)
            if _is_in(address, [end]) and not _is_in(address, self._pool(group))
        ]

    def _stretches(self, *more):
        """An address on each side of every border between ranges."""
        cidrs = ["0.0.0.0/0", "::/0", _DEFAULT_POOL, *self.name_servers, *more]
        cidrs += self.file["l3_policies"]["inner"]["ip_pool"].split(", ")
        for segment in self.file["external_segments"].values():
            cidrs += _behind(segment)
        for external in self.externals.values():
            cidrs += [*external.get("cidrs", []), *external.get("except", [])]
        starts = set()
        for cidr in map(_network, cidrs):
            starts.add(cidr[0])
            if int(cidr[-1]) + 1 < 2**cidr.max_prefixlen:
                starts.add(cidr[-1] + 1)
        return list(map(str, sorted(starts, key=ipaddress.get_mixed_type_key)))

    def keeps_apart(self, source, destination, packets):
        """Whether two ends make a pair, and none of the packets can pass in any.

        That holds even if the groups get floating addresses.
        """
        pairs = self.pairs(source, destination)
        return bool(pairs) and not any(
            self.passes(*pair, packet) or self._may_go_out_and_in(*pair, packet)
            for pair in pairs
            for packet in packets
        )

    def _may_go_out_and_in(self, source, destination, packet):
        if not (source in self.groups and destination in self.groups):
            return False
        one, other = self.groups[source], self.groups[destination]
        externals = self.externals.values()
        return (
            self._pool(source) != self._pool(destination)
            and any(self._joined(one, external, packet) for external in externals)
            and any(self._joined(external, other, packet) for external in externals)
        )

    def _live_rules(self, rule_set):
        """(classifier's name, classifier) of each rule that is in force."""
        for name in rule_set["policy_rules"]:
            rule = self.file["policy_rules"][name]
            if rule["enabled"] and rule["policy_actions"]:
                yield (
                    rule["policy_classifier"],
                    self.file["policy_classifiers"][rule["policy_classifier"]],
                )
        for text in rule_set["allow"]:
            protocol, ports = text.split("/")
            yield (
                text,
                {
                    "protocol": protocol,
                    "port_range": ports.replace("-", ":"),
                    "direction": "in",
                },
            )

    def _joined(self, source, destination, packet):
        sets = self.file["policy_rule_sets"]
        for set_name, rule_set in sets.items():
            parents = [
                one
                for one in sets.values()
                if set_name in one.get("child_policy_rule_sets", [])
            ]
            for name, classifier in self._live_rules(rule_set):
                if parents and name not in dict(self._live_rules(parents[0])):
                    continue
                if classifier["protocol"] not in (None, packet[0]):
                    continue
                ports = [
                    int(port)
                    for port in (classifier["port_range"] or "").split(":")
                    if port
                ]
                if ports and not ports[0] <= packet[1] <= ports[-1]:
                    continue
                inward = (
                    set_name in source["consumes"]
                    and set_name in destination["provides"]
                )
                outward = (
                    set_name in source["provides"]
                    and set_name in destination["consumes"]
                )
                if {"in": inward, "out": outward, "bi": inward or outward}[
                    classifier["direction"]
                ]:
                    return True
        return False

    def _segments(self, holder):
        return holder.get(
            "external_segments",
            ["default"] if "default" in self.file["external_segments"] else [],
        )

    def _l3_policy(self, group):
        is_inner = "l2_policy" in self.groups[group]
        return self.file["l3_policies"]["inner"] if is_inner else {}

    def _pool(self, group):
        return self._l3_policy(group).get("ip_pool", _DEFAULT_POOL).split(", ")

    def _segments_towards(self, group, address):
        """Those of the group's segments that lead to an address."""
        pool = self._pool(group)
        versions = {_network(cidr).version for cidr in pool}
        if _is_in(address, pool) or _network(address).version not in versions:
            return
        for name in self._segments(self._l3_policy(group)):
            if _is_in(address, _behind(self.file["external_segments"][name])):
                yield name

    def covering(self, group, address):
        towards = set(self._segments_towards(group, address))
        for name, external in self.externals.items():
            if (
                towards.intersection(self._segments(external))
                and _is_in(address, external.get("cidrs") or ["0.0.0.0/0", "::/0"])
                and not _is_in(address, external.get("except", []))
            ):
                yield name

    def passes_to_target(self, source, group, address, packet):
        """From a group to the target that has this address in another or the same."""
        on_one_router = self.groups[source].get("l2_policy") == self.groups[group].get(
            "l2_policy"
        )
        return self.passes(source, group, packet) or (
            on_one_router and self._asks_for_names(address, packet)
        )

    def _asks_for_names(self, address, packet):
        return packet in NAME_SERVICE and address in self.name_servers

    def _is_audited(self, *ends):
        inside = [end for end in ends if end in self.groups]
        if any(self.groups[name].get("enforcement") != "audit" for name in inside):
            return False
        if len(inside) == 2:
            return len({self.groups[name].get("l2_policy") for name in inside}) == 1
        (address,) = set(ends) - set(inside)
        return any(self._segments_towards(inside[0], address))

    def passes(self, source, destination, packet):
        """Each end is a group's name or an outside address."""
        if self._is_audited(source, destination):
            return True
        if source in self.groups and destination in self.groups:
            one, other = self.groups[source], self.groups[destination]
            return (source == destination and one.get("intra_ptg_allow", True)) or (
                one.get("l2_policy") == other.get("l2_policy")
                and self._joined(one, other, packet)
            )
        if source in self.groups:
            is_routed = any(self._segments_towards(source, destination))
            if is_routed and self._asks_for_names(destination, packet):
                return True
            return any(
                self._joined(self.groups[source], self.externals[name], packet)
                for name in self.covering(source, destination)
            )
        return any(
            self._joined(self.externals[name], self.groups[destination], packet)
            for name in self.covering(destination, source)
        )


def _behind(segment):
    routes = segment["external_routes"]
    return [segment["cidr"], *(route["destination"] for route in routes)]


_network = functools.cache(ipaddress.ip_network)


def _is_in(address, cidrs):
    return any(_network(address).overlaps(_network(cidr)) for cidr in cidrs)


def listed(entries, packet):
    """Whether entries such as "tcp/80-90" take in the packet."""
    for text in entries:
        protocol, _, ports = text.partition("/")
        bounds = [int(port) for port in ports.split("-") if port]
        if protocol in ("any", packet[0]) and (
            not bounds or bounds[0] <= packet[1] <= bounds[-1]
        ):
            return True
    return False
