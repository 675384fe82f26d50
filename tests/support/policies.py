"""Seeded random policy files, and a naive reading of them, packet by packet."""

import ipaddress
import random

from hypothesis import strategies as st

SEEDS = st.integers(0, 2**32)
# Seeds whose policies open traffic both between groups and to the outside.
LIVELY = (8, 10, 14, 16, 18)
PACKETS = [
    *(
        (protocol, port)
        for protocol in ("tcp", "udp")
        for port in (53, 79, 80, 81, 85, 90, 91, 443)
    ),
    ("icmp", None),
    ("47", None),
]
OUTSIDE = [
    "203.0.113.77",
    "198.51.100.77",
    "192.0.2.5",
    "192.0.2.200",
    "198.18.0.9",
    "100.64.0.9",
]

NAME_SERVICE = [("tcp", 53), ("udp", 53)]

# Targets of either L3 policy, an address that nobody has, and a group's gateway.
_INSIDE_SERVERS = ["10.0.0.2", "10.0.1.2", "172.20.0.2", "10.0.0.99", "10.0.1.1"]
_SEGMENTS = {
    "default": ("203.0.113", ["0.0.0.0/0", "192.0.2.0/24"]),
    "side": ("198.51.100", ["192.0.2.0/25", "198.18.0.0/15"]),
}
_MATCHES = [
    ("tcp", "80"),
    ("tcp", "80:90"),
    ("tcp", "443"),
    ("udp", "81:85"),
    ("tcp", None),
    ("icmp", None),
    ("47", None),
    (None, None),
]
_DEFAULT_POOL = "10.0.0.0/8"


def entry(packet):
    return f"{packet[0]}/{packet[1]}" if packet[1] else packet[0]


def generate(seed, *, targets=False, dual_stack=False, source_nat=True):
    rng = random.Random(seed)

    def some(names, chance=0.5):
        return [name for name in names if rng.random() < chance]

    segments = {
        name: {
            "cidr": f"{net}.0/24",
            "port_address_translation": source_nat and name == "default",
            "external_routes": [
                {"destination": to, "nexthop": f"{net}.1"} for to in some(routes, 0.7)
            ],
        }
        for name, (net, routes) in _SEGMENTS.items()
        if rng.random() < 0.75
    }

    def placed():
        return {"external_segments": some(segments, 0.7)} if rng.random() < 0.5 else {}

    pool = (
        {"ip_pool": "172.20.0.0/16, fd00:20::/48", "ip_version": 46}
        if dual_stack
        else {"ip_pool": "172.20.0.0/16"}
    )
    classifiers = {
        f"c{n}": dict(
            zip(("protocol", "port_range"), rng.choice(_MATCHES), strict=True),
            direction=rng.choice(["in", "in", "out", "bi"]),
        )
        for n in range(4)
    }
    rules = {
        f"r{n}": {
            "policy_classifier": rng.choice(list(classifiers)),
            "enabled": rng.random() < 0.85,
            "policy_actions": some(["permit"], 0.9),
        }
        for n in range(5)
    }
    sets = {
        name: {
            "policy_rules": some(rules),
            "allow": some(["tcp/443", "udp/80-81"], 0.2),
        }
        for name in some(["s0", "s1", "s2", "s3"], 0.85)
    }
    if len(sets) > 1 and rng.random() < 0.6:
        parent, *others = rng.sample(list(sets), len(sets))
        sets[parent]["child_policy_rule_sets"] = some(others)

    def contracts():
        return {"provides": some(sets, 0.4), "consumes": some(sets, 0.4)}

    groups = {
        name: contracts()
        | ({"l2_policy": "rack"} if name in "de" else {})
        | {"targets": [f"{name}-1"] if targets or rng.random() < 0.5 else []}
        for name in some("abcde", 0.85)
    }
    return {
        "project": "random",
        "external_segments": segments,
        "l3_policies": {"inner": pool | placed()},
        "l2_policies": {"rack": {"l3_policy": "inner"}},
        "policy_actions": {"permit": {}},
        "policy_classifiers": classifiers,
        "policy_rules": rules,
        "policy_rule_sets": sets,
        "policy_target_groups": groups,
        "external_policies": {name: contracts() | placed() for name in some("xy", 0.8)},
    }


def name_servers(seed, *, dual_stack=False):
    """For ``[resource_mapping] dns_nameservers``, to go with that seed's file."""
    rng = random.Random(f"name servers {seed}")
    servers = rng.sample(_INSIDE_SERVERS, 3) + rng.sample(OUTSIDE, 3)
    return servers + ["fd00:20::2"] * dual_stack


def shuffled(value, rng):
    if isinstance(value, dict):
        return {
            key: shuffled(value[key], rng)
            for key in rng.sample(list(value), len(value))
        }
    return rng.sample(value, len(value)) if isinstance(value, list) else value


class Naive:
    """Reads the file itself, and shares no code with the product."""

    def __init__(self, file, name_servers=()):
        self.file = file
        self.name_servers = name_servers
        self.groups = file["policy_target_groups"]
        self.externals = file["external_policies"]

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

    def _segments_towards(self, group, address):
        """Those of the group's segments that lead to an address."""
        l3_policy = (
            self.file["l3_policies"]["inner"]
            if "l2_policy" in self.groups[group]
            else {}
        )
        address = ipaddress.ip_address(address)
        if address in ipaddress.ip_network(
            l3_policy.get("ip_pool", _DEFAULT_POOL).split(",")[0]
        ):
            return
        for name in self._segments(l3_policy):
            segment = self.file["external_segments"][name]
            cidrs = [
                segment["cidr"],
                *(route["destination"] for route in segment["external_routes"]),
            ]
            if any(address in ipaddress.ip_network(cidr) for cidr in cidrs):
                yield name

    def covering(self, group, address):
        towards = set(self._segments_towards(group, address))
        for name, external in self.externals.items():
            if towards.intersection(self._segments(external)):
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

    def passes(self, source, destination, packet):
        """Each end is a group's name or an outside address."""
        if source in self.groups and destination in self.groups:
            one, other = self.groups[source], self.groups[destination]
            return one is other or (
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
