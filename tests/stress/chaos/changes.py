"""Random changes to a small policy.

They follow from the seed alone, and never from what is stored: a command that is
killed leaves its change to the next ``apply``.
"""

import itertools
import json
from typing import NamedTuple

from tests.drivers.ovn_mapping.flows import PORT

#: Every rule for the flows' port also holds the next one, which is for probes.
PORTS = f"{PORT}-{PORT + 1}"
POOL = "10.0.0.0/16"
#: The first three bytes of each segment's addresses. Only one has source NAT.
SEGMENTS = {"masked": "203.0.113", "plain": "198.51.100"}
FLOATING = ("203.0.113.128", "203.0.113.129")

_GROUPS = ("a", "b", "c")
_RULE_SETS = ("x", "y", "z")
_RULES = (f"tcp/{PORTS}", f"udp/{PORTS}", "icmp", "any")
_FEWEST_TARGETS, _MOST_TARGETS = 3, 5


class Change(NamedTuple):
    """``argv`` is a command that makes it, unless only ``apply`` can."""

    words: str
    argv: tuple[str, ...] = ()


class Policy:
    """The policy file, as all the changes so far would leave it."""

    def __init__(self, random):
        self._random = random
        self._rules = {"x": {*_RULES[:2]}, "y": {*_RULES[1:3]}, "z": {"any"}}
        self._contracts = {
            "a": {"provides": set(), "consumes": {"x", "z"}},
            "b": {"provides": {"x"}, "consumes": {"y", "z"}},
            "c": {"provides": {"y"}, "consumes": set()},
            "world": {"provides": {"z"}, "consumes": {"x"}},
        }
        self._targets = {"t1": "a", "t2": "a", "t3": "b", "t4": "c"}
        self._numbers = itertools.count(len(self._targets) + 1)
        self._disabled = None
        self._floating = {"b"}
        self._segment, self._gateway = "masked", 2
        self._deck = []

    def change(self):
        """Each kind of change has its turn before any comes again."""
        if not self._deck:
            self._deck = [
                *[self._change_rule, self._change_contract] * 3,
                *[self._change_targets, self._change_floating] * 2,
                self._disable_or_enable,
                self._change_address,
                self._move_gateway,
                self._change_segment,
                self._drop_floating,
            ]
            self._random.shuffle(self._deck)
        return self._deck.pop()()

    def _toggle(self, members, among):
        members ^= {self._random.choice(among)}
        return ",".join(sorted(members))

    def _change_rule(self):
        name = self._random.choice(_RULE_SETS)
        rules = self._toggle(self._rules[name], _RULES)
        return Change(f"rule set {name} allows [{rules}]")

    def _change_contract(self):
        name = self._random.choice(list(self._contracts))
        side = self._random.choice(["provides", "consumes"])
        used = self._toggle(self._contracts[name][side], _RULE_SETS)
        kind = "group" if name in _GROUPS else "external_policy"
        return Change(f"{name} {side} [{used}]", ("set", kind, name, f"{side}={used}"))

    def _change_targets(self):
        if len(self._targets) > self._random.randrange(_FEWEST_TARGETS, _MOST_TARGETS):
            name = self._random.choice(list(self._targets))
            del self._targets[name]
            return Change(f"{name} goes", ("delete", "target", name))
        name = f"t{next(self._numbers)}"
        self._targets[name] = self._random.choice(_GROUPS)
        return Change(f"{name} joins {self._targets[name]}")

    def _disable_or_enable(self):
        is_up = self._disabled in self._targets
        name = self._disabled if is_up else self._random.choice(list(self._targets))
        self._disabled = None if is_up else name
        return _setting("port", f"pt_{name}", f"admin_state_up={is_up}".lower())

    def _change_address(self):
        name = self._random.choice(list(self._targets))
        subnet, last = _GROUPS.index(self._targets[name]), self._random.randrange(2, 7)
        both = f"10.0.{subnet}.{last},fd00:0:0:{subnet}::{last}"
        return _setting("port", f"pt_{name}", f"fixed_ips={both}")

    def _change_floating(self):
        self._segment = "masked"
        # One group's loss is another's gain, so addresses move between targets.
        others = [name for name in _GROUPS if name not in self._floating]
        self._floating = {self._random.choice(others)}
        words = f"floating addresses for {sorted(self._floating)}, on segment masked"
        return Change(words)

    def _drop_floating(self):
        self._floating = set()
        return Change("no floating addresses")

    def _move_gateway(self):
        self._gateway = self._random.choice(sorted({2, 3, 4} - {self._gateway}))
        return Change(f"the router moves to {self._address}")

    def _change_segment(self):
        (self._segment,) = SEGMENTS.keys() - {self._segment}
        self._floating = set()
        words = f"no floating addresses, on segment {self._segment}"
        return Change(words)

    @property
    def _address(self):
        return f"{SEGMENTS[self._segment]}.{self._gateway}"

    def _uses(self, name):
        return {side: sorted(used) for side, used in self._contracts[name].items()}

    def _group(self, name):
        return self._uses(name) | {
            "targets": [target for target, of in self._targets.items() if of == name],
            "network_service_policy": "floating" if name in self._floating else None,
        }

    def text(self):
        """What ``apply --prune`` is given."""
        from_pool = {"type": "ip_pool", "name": "public", "value": "nat_pool"}
        document = {
            "external_segments": {name: _segment(name) for name in SEGMENTS},
            "nat_pools": {
                "public": {"external_segment": "masked", "ip_pool": f"{FLOATING[0]}/28"}
            },
            "network_service_policies": {
                "floating": {"network_service_params": from_pool}
            },
            "l3_policies": {
                "default": {
                    "ip_version": 46,
                    "ip_pool": [POOL, "fd00::/48"],
                    "external_segments": {self._segment: [self._address]},
                }
            },
            "policy_rule_sets": {
                name: {"allow": sorted(rules)} for name, rules in self._rules.items()
            },
            "policy_target_groups": {name: self._group(name) for name in _GROUPS},
            "external_policies": {
                "world": self._uses("world") | {"external_segments": list(SEGMENTS)}
            },
        }
        return json.dumps(document)


def _segment(name):
    return {
        "cidr": f"{SEGMENTS[name]}.0/24",
        "port_address_translation": name == "masked",
        "external_routes": {
            "destination": "0.0.0.0/0",
            "nexthop": f"{SEGMENTS[name]}.1",
        },
    }


def _setting(*words):
    return Change(" ".join(words), ("set", *words))
