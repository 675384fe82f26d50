"""Seeded random policies of two projects, which use the whole policy language.

What cannot change in place is drawn once. All else is drawn again for each policy,
so that a running lab can be taken from one to the next.
"""

import ipaddress
import random

from gbp_lite.model import addresses
from tests.support.policies import TAGS

OWNER, GUEST = "owner", "guest"
#: The CIDR, and the destinations that it may have routes to.
SEGMENTS = {
    "one": ("203.0.113.0/24", ["0.0.0.0/0", "192.0.2.0/24"]),
    "two": ("198.51.100.0/24", ["192.0.2.0/25", "198.18.0.0/15"]),
    "six": ("2001:db8:1::/64", ["::/0", "2001:db8:8::/47"]),
}
#: They overlap, and part the segments and their routes.
RANGES = [
    "192.0.0.0/2",
    "192.0.2.0/24",
    "192.0.2.64/26",
    "192.0.2.128/32",
    "198.18.0.0/16",
    "198.51.100.64/27",
    "203.0.113.64/26",
    "2001:db8::/32",
    "2001:db8:1::40/122",
    "2001:db8:8::/48",
    "2001:db8:9::/120",
]
#: What the outside's name server answers. Nothing else uses these addresses.
NAMES = {
    name: (f"203.0.113.{n}", f"2001:db8:1::d:{n}")
    for n, name in enumerate(
        ["example.com", "www.example.com", "example.org", "a.b.example.org"], 41
    )
}
RESOLVER = "203.0.113.53"
PORTLESS = ("47", "253")

_L3_POLICIES = {
    "main": (OWNER, "10.0.0.0/16, fd00::/48", "abcd"),
    "side": (OWNER, "172.20.0.0/16, fd00:20::/48", "ef"),
    "away": (GUEST, "10.9.0.0/16, fd00:9::/48", "gh"),
}
_SHARED_SETS = [f"s{n}" for n in range(6)]
_PROTOCOLS = [*["tcp", "udp"] * 3, "sctp", "icmp", *PORTLESS, None]
_PORTS = [None, "1", "53", "80", "80:90", "85:443", "443", "1024:65535", "65535"]
_PATTERNS = ["*", "[a-c]", "[!ab]", "[bd]*", "e*", *(f"tag:{tag}" for tag in TAGS)]
_DOMAINS = ["example.com", "*.example.com", "*.example.org"]
# Targets' fixed and floating addresses, one that nobody has, and outside ones.
_SERVERS = (
    ["10.0.0.2", "10.0.1.2", "172.20.0.2", "fd00::2", "203.0.113.160", "10.0.0.99"],
    ["192.0.2.64", "198.18.0.0", "198.51.100.64", "2001:db8:8::"],
)


def next_hop(segment):
    return str(ipaddress.ip_network(SEGMENTS[segment][0])[1])


def covers(cidrs, address):
    return any(addresses.contains(cidr, address) for cidr in cidrs)


class Policies:
    """``draw`` gives the next policy, as a file for each project."""

    def __init__(self, seed, backend):
        self._rng = rng = random.Random(f"{backend} {seed}")
        self._is_linux = backend == "linux"
        self.name_servers = [
            RESOLVER,
            *(s for of in _SERVERS for s in self._few(of, 3)),
        ]
        self._translating = self._some(SEGMENTS, 0.5)
        self._far_pool = rng.choice(["198.51.100.160/27", "100.64.0.0/27"])
        self._segments = {
            name: ["one", *self._some(["two", "six"], 0.7)] for name in _L3_POLICIES
        } | {"main": list(SEGMENTS)}
        self._l3_policy = {
            group: name
            for name, (*_, groups) in _L3_POLICIES.items()
            for group in groups
        }
        self._l2_policy = {
            group: f"{l3_policy}-{rng.randrange(2)}"
            for group, l3_policy in self._l3_policy.items()
        }
        self._floating = [rng.choice("abcd"), *self._some("abcdefgh", 0.3)]
        # Each target's group. The guest has a-2 in one of the owner's shared groups.
        self._places = {f"{it}-{n}": it for it in self._l3_policy for n in (1, 2)}
        self._is_first = True

    def _some(self, items, chance):
        return [item for item in items if self._rng.random() < chance]

    def _few(self, items, most):
        return sorted(self._rng.sample(items, self._rng.randint(1, most)))

    def _chance(self, chance):
        return self._rng.random() < chance

    def draw(self):
        if not self._is_first:
            for target in self._some(self._places, 0.08):
                *_, groups = _L3_POLICIES[self._l3_policy[self._places[target]]]
                self._places[target] = self._rng.choice(groups)
        self._is_first = False
        owner = self._project(OWNER, _SHARED_SETS, "xyz") | self._shared()
        guest = self._project(GUEST, [*_SHARED_SETS, "own"], "w")
        short_forms = self._few(["tcp/80", "udp/80-90", "icmp", "47"], 2)
        guest["policy_rule_sets"] = {"own": {"allow": short_forms}}
        guest["external_policies"]["v"] = self._external(["own"])
        return {OWNER: owner, GUEST: guest}

    def _project(self, project, rule_sets, externals):
        l3_policies = {
            name: {
                "ip_version": 46,
                "ip_pool": pool,
                "external_segments": self._segments[name],
                "shared": name == "main",
            }
            for name, (owner, pool, _) in _L3_POLICIES.items()
            if owner == project
        }
        groups = [name for name, it in self._l3_policy.items() if it in l3_policies]
        return {
            "project": project,
            "l3_policies": l3_policies,
            "l2_policies": {
                self._l2_policy[group]: {
                    "l3_policy": self._l3_policy[group],
                    "shared": self._l3_policy[group] == "main",
                }
                for group in groups
            },
            "application_policy_groups": {"shop": {}},
            "policy_target_groups": {it: self._group(it, rule_sets) for it in groups},
            "policy_targets": {
                target: {"policy_target_group": group}
                for target, group in self._places.items()
                if project == (GUEST if target == "a-2" or group in "gh" else OWNER)
            },
            "external_policies": {
                name: self._external(_SHARED_SETS) | {"shared": True}
                for name in externals
            },
        }

    def _contracts(self, rule_sets):
        return {side: self._some(rule_sets, 0.35) for side in ("provides", "consumes")}

    def _group(self, name, rule_sets):
        group = self._contracts(rule_sets) | {
            "l2_policy": self._l2_policy[name],
            "shared": self._l3_policy[name] == "main",
            "tags": self._some(TAGS, 0.3),
            "intra_ptg_allow": self._chance(0.6),
        }
        if name in self._floating:
            group["network_service_policy"] = "floating"
        if self._chance(0.4):
            group["application_policy_group"] = "shop"
        if self._is_linux and self._chance(0.15):
            group["enforcement"] = "audit"
        return group

    def _external(self, rule_sets):
        external = self._contracts(rule_sets)
        if self._is_linux and self._chance(0.25):
            return external | {
                "external_segments": list(SEGMENTS),
                "domains": self._few(_DOMAINS, 2),
                "consumes": [],
            }
        external["external_segments"] = self._few(list(SEGMENTS), 3)
        if self._chance(0.5):
            external["cidrs"] = self._few(RANGES, 4)
        if self._chance(0.5):
            external["except"] = self._few(RANGES[1:], 2)
        return external

    def _shared(self):
        pools = {
            "one": "203.0.113.160/27",
            "two": self._far_pool,
            "six": "2001:db8:1::100/120",
        }
        floating = {"type": "ip_pool", "name": "public", "value": "nat_pool"}
        sections = {
            "external_segments": {name: self._segment(name) for name in SEGMENTS},
            "nat_pools": {
                name: {"external_segment": name, "ip_pool": pool}
                for name, pool in pools.items()
            },
            "network_service_policies": {
                "floating": {"network_service_params": [floating]}
            },
            "policy_actions": {"permit": {}},
            "policy_classifiers": {f"c{n}": self._classifier() for n in range(8)},
            "policy_rules": {f"r{n}": self._rule() for n in range(12)},
            "policy_rule_sets": self._rule_sets(),
        }
        return {
            section: {name: it | {"shared": True} for name, it in entries.items()}
            for section, entries in sections.items()
        }

    def _segment(self, name):
        cidr, destinations = SEGMENTS[name]
        return {
            "cidr": cidr,
            "port_address_translation": name in self._translating,
            "external_routes": [
                {"destination": to, "nexthop": self._rng.choice([next_hop(name), None])}
                for to in self._some(destinations, 0.7)
            ],
        }

    def _classifier(self):
        protocol = self._rng.choice(_PROTOCOLS)
        has_ports = protocol in ("tcp", "udp", "sctp")
        return {
            "protocol": protocol,
            "port_range": self._rng.choice(_PORTS) if has_ports else None,
            "direction": self._rng.choice(["in", "out", "bi"]),
        }

    def _rule(self):
        return {
            "policy_classifier": f"c{self._rng.randrange(8)}",
            "enabled": self._chance(0.85),
            "policy_actions": self._some(["permit"], 0.85),
        }

    def _rule_sets(self):
        rules = [f"r{n}" for n in range(12)]
        rule_sets = {
            name: {
                "policy_rules": self._few(rules, 5),
                "provided_by": self._some(_PATTERNS, 0.04),
                "consumed_by": self._some(_PATTERNS, 0.04),
            }
            for name in _SHARED_SETS
        }
        parent, *others = self._rng.sample(_SHARED_SETS, 3)
        rule_sets[parent]["child_policy_rule_sets"] = self._some(others, 0.7)
        return rule_sets
