"""Seeded random policy files, with the packets and addresses to try on them."""

import ipaddress
import itertools
import random

from hypothesis import strategies as st

from tests.support.naive import NAME_SERVICE as NAME_SERVICE
from tests.support.naive import SIDES, Naive
from tests.support.naive import listed as listed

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
    for rule_set, key in itertools.product(file["policy_rule_sets"].values(), SIDES):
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


def with_audit_mode(file, seed):
    """The same with some groups in audit mode, and so without its guardrails."""
    rng = random.Random(f"audit {seed}")
    for group in file["policy_target_groups"].values():
        if rng.random() < 0.4:
            group["enforcement"] = "audit"
    return file | {"guardrails": {}}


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
