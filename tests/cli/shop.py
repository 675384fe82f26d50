"""A small policy for the tests of reviews to vary."""

import copy

from tests.support import base

SHOP = {
    "project": "shop",
    "external_segments": {
        "default": {"cidr": "203.0.113.0/24", "external_routes": [base.ROUTE]}
    },
    "external_policies": {"world": {"consumes": ["web"]}},
    "policy_rule_sets": {"web": {"allow": ["tcp/80"]}, "sql": {"allow": ["tcp/5432"]}},
    "policy_target_groups": {
        "web": {"provides": ["web"], "consumes": ["sql"], "targets": ["web-1"]},
        "db": {"provides": ["sql"]},
    },
}
NO_WAY_IN = {"no-way-in": {"from": "world", "to": "db", "deny": "any"}}


def shop(**changes):
    """The shop, with entries replaced, added, or with None taken out."""
    policy = copy.deepcopy(SHOP)
    for key, entries in changes.items():
        if isinstance(entries, dict):
            merged = policy.get(key, {}) | entries
            entries = {name: body for name, body in merged.items() if body is not None}
        policy[key] = entries
    return policy


def opened(entries):
    return [(entry["from"], entry["to"], *entry["open"]) for entry in entries]
