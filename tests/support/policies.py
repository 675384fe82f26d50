"""Seeded random policy files, and a naive reading of them, packet by packet."""

import fnmatch
import functools
import ipaddress
import itertools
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

# They overlap, part the OUTSIDE addresses, reach into the pools, and are often
# not routed.
RANGES = [
    "0.0.0.0/0",
    "0.0.0.0/1",
    "192.0.0.0/2",
    "100.64.0.0/10",
    "172.16.0.0/12",
    "192.0.2.0/24",
    "192.0.2.0/26",
    "192.0.2.192/26",
    "198.18.0.0/16",
    "198.51.100.0/24",
    "203.0.113.64/26",
]
TAGS = ["blue", "green", "red"]
# The first two would also match the external policies' names.
PATTERNS = ["*", "?", "[a-c]", "[!ab]", "[bd]*", "e*", *(f"tag:{tag}" for tag in TAGS)]
_SIDES = {"provided_by": "provides", "consumed_by": "consumes"}


def entry(packet):
    return f"{packet[0]}/{packet[1]}" if packet[1] else packet[0]


def generate(seed, *, targets=False, dual_stack=False, source_nat=True, whole=False):
    """With ``whole``, the same file gains all that ``_complete`` adds."""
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
    file = {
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
    if whole:
        _complete(file, random.Random(f"further {seed}"), targets)
    return file


def _complete(file, rng, targets):
    """Add ranges, tags, closed groups, users on rule sets, and guardrails that hold."""
    for external in file["external_policies"].values():
        _narrow(external, rng)
    for name, group in file["policy_target_groups"].items():
        group["tags"] = [tag for tag in TAGS if rng.random() < 0.4]
        if rng.random() < 0.35:
            group["intra_ptg_allow"] = False
            if targets:
                group["targets"].append(f"{name}-2")
    naive = Naive(file)
    ends = [end for end in (*naive.groups, *PATTERNS) if naive.picked(end)]
    users = [*ends, *naive.externals]
    for rule_set, key in itertools.product(file["policy_rule_sets"].values(), _SIDES):
        if users and rng.random() < 0.3:
            rule_set[key] = rng.sample(users, min(len(users), rng.randint(1, 2)))
    file["guardrails"] = _guardrails(Naive(file), ends, rng)


def _narrow(external, rng):
    if rng.random() < 0.5:
        external["cidrs"] = sorted(rng.sample(RANGES, rng.randint(1, 3)))
    wanted = list(map(ipaddress.ip_network, external.get("cidrs", ["0.0.0.0/0"])))
    holes = [
        str(hole)
        for hole in map(ipaddress.ip_network, RANGES)
        if any(hole.subnet_of(cidr) for cidr in wanted)
        and not any(cidr.subnet_of(hole) for cidr in wanted)
    ]
    if holes and rng.random() < 0.5:
        external["except"] = sorted(rng.sample(holes, min(len(holes), 2)))


def _guardrails(naive, inside_ends, rng):
    """One or two, unless the policy is so open that none of those tried holds."""
    found, wanted = {}, rng.randint(1, 2)
    outside_ends = [*naive.externals, *rng.sample(RANGES, 4)]
    for _ in range(30 if inside_ends else 0):
        others = rng.choice([inside_ends, outside_ends])
        ends = rng.sample([rng.choice(inside_ends), rng.choice(others)], 2)
        packet = rng.choice([None, rng.choice(PACKETS)])
        if naive.keeps_apart(*ends, [packet] if packet else PACKETS):
            deny = entry(packet) if packet else "any"
            found[f"g{len(found)}"] = {"from": ends[0], "to": ends[1], "deny": deny}
        if len(found) == wanted:
            break
    return found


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
        self.groups = dict(file["policy_target_groups"])
        self.externals = dict(file["external_policies"])
        for name, rule_set in file["policy_rule_sets"].items():
            for key, side in _SIDES.items():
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
            return [end] if end[0].isdigit() else []
        return [
            address
            for address in self._stretches(end)
            if _is_in(address, [end]) and not _is_in(address, [self._pool(group)])
        ]

    def _stretches(self, *more):
        """An address on each side of every border between IPv4 ranges."""
        cidrs = ["0.0.0.0/0", _DEFAULT_POOL, *more]
        cidrs += [f"{server}/32" for server in self.name_servers]
        cidrs += self.file["l3_policies"]["inner"]["ip_pool"].split(", ")
        for segment in self.file["external_segments"].values():
            cidrs += _behind(segment)
        for external in self.externals.values():
            cidrs += [*external.get("cidrs", []), *external.get("except", [])]
        starts = {
            int(cidr[0]) + offset
            for cidr in map(ipaddress.ip_network, cidrs)
            for offset in (0, cidr.num_addresses)
            if cidr.version == 4
        }
        return [str(ipaddress.IPv4Address(start)) for start in sorted(starts - {2**32})]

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
        return self._l3_policy(group).get("ip_pool", _DEFAULT_POOL).split(",")[0]

    def _segments_towards(self, group, address):
        """Those of the group's segments that lead to an address."""
        if _is_in(address, [self._pool(group)]):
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

    def passes(self, source, destination, packet):
        """Each end is a group's name or an outside address."""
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
