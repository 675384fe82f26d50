"""Keeps the routing rules, by which a router without its ruleset is closed.

The ruleset marks each packet that it has seen arrive, and only a marked packet, or
one of the router's own, gets as far as the routes. The rules are no part of
nftables, so they hold whatever is done to it.
"""

import socket

from pyroute2.netlink.rtnl import fibmsg

from gbp_lite.agent import layout
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.kernel.rules import Rule
from gbp_lite.agent.kernel.state import LOCAL_TABLE, MAIN_TABLE, Touched

_ROUTED = 100
_ADMIT = {"action": fibmsg.FR_ACT_GOTO, "goto": _ROUTED}
_DROP = {"action": fibmsg.FR_ACT_BLACKHOLE}
_DELIVER = {"action": fibmsg.FR_ACT_TO_TBL, "table": LOCAL_TABLE}
# By priority, in an order in which adding them to a working router loses nothing.
_SETTINGS: dict[int, dict[str, object]] = {
    32766: {"action": fibmsg.FR_ACT_TO_TBL, "table": MAIN_TABLE},
    _ROUTED: dict(_DELIVER),
    10: {**_ADMIT, "fwmark": layout.ADMITTED},
    20: {**_ADMIT, "iifname": "lo"},
    # These hide dnsmasq. And the router would reset the connections that it
    # translates, which are to go on once the ruleset is back.
    30: {**_DROP, "ip_proto": socket.IPPROTO_TCP},
    40: {**_DROP, "ip_proto": socket.IPPROTO_UDP},
    # That leaves ARP, which nothing marks on an uplink, and ICMP.
    50: dict(_DELIVER),
    60: dict(_DROP),
}
_WANTED: dict[tuple[int, int], Rule] = {
    (family, priority): Rule(family, priority, settings)
    for family in (socket.AF_INET, socket.AF_INET6)
    for priority, settings in _SETTINGS.items()
}


class Rules:
    """Flush it once the ruleset is loaded and the namespace's sysctls are set."""

    def __init__(self, netlink: Netlink, journal: Journal) -> None:
        self._netlink = netlink
        self._state = netlink.state
        self._journal = journal
        self._is_dirty = True

    def note(self, _: object, touched: Touched) -> None:
        """Learn whether they need comparing."""
        self._is_dirty |= touched.rules

    def flush(self) -> bool:
        """Returns whether any rule had to change."""
        is_dirty, self._is_dirty = self._is_dirty, False
        found = self._state.rules
        if not is_dirty or found == {key: [rule] for key, rule in _WANTED.items()}:
            return False
        with self._journal.doing("set the routing rules"):
            for key, rule in _WANTED.items():
                if found.get(key) != [rule]:
                    self._netlink.delete_rules(*key)
                    self._netlink.add_rule(rule)
            for key in found.keys() - _WANTED.keys():
                self._netlink.delete_rules(*key)
        return True
