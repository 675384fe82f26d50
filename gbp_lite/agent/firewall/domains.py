"""Renders what lets groups reach the addresses that names have resolved to. No I/O.

Each list of domains has its own sets, which the kernel fills: ``open`` from the
forwarder's datagrams, and ``held`` from the connections that use an address. A list
that changes gets new sets, and so closes what it no longer has.
"""

import collections
from collections.abc import Callable, Iterable

from gbp_lite.agent import desired
from gbp_lite.agent.firewall.script import (
    CHAIN,
    ELEMENT,
    FAMILIES,
    SET,
    Item,
    Part,
    braced,
)
from gbp_lite.agent.names import book
from gbp_lite.model import addresses
from gbp_lite.topology import DomainGrant

#: The chain that accepts what is allowed by name.
BY_NAME = "by_name"


def render(
    grants: Iterable[DomainGrant],
    numbers_of: Callable[[Iterable[str]], list[int]],
    chain_of: Callable[[str], str],
) -> Part:
    """The last two give some groups' numbers, and the chain of a rule set."""
    by_mark = collections.defaultdict(list)
    for grant in grants:
        by_mark[desired.mark_of(grant)].append(grant)
    part: Part = {}
    judging, learning = [], []
    for mark, found in by_mark.items():
        users = {}
        for grant in found:
            chain = chain_of(grant.rule_set_id)
            users[chain] = name = f"users_{mark}_{chain}"
            part[Item(SET, name)] = "type mark;"
            for number in numbers_of(grant.sources):
                part[Item(ELEMENT, name, str(number))] = ""
        for version, ip in FAMILIES.items():
            cidrs = [
                cidr for cidr in found[0].cidrs if addresses.version(cidr) == version
            ]
            if cidrs:
                key = f"{version}_{mark}"
                part |= _sets(key, version, cidrs)
                part[Item(CHAIN, f"named{key}")] = _named(key, ip, users)
                judging.append(f"ct reply {ip} saddr @scope{key} jump named{key}")
                learning += _learning(key, ip, mark)
    if not part:
        return {}
    ports = braced([book.OPEN_PORT, book.HOLD_PORT])
    learning.append(f"meta mark != 0 udp dport {ports} drop")
    hook = "type filter hook output priority -400;"
    return part | {
        Item(CHAIN, BY_NAME): "\n".join(judging),
        Item(CHAIN, "learn"): "\n".join([hook, *learning]),
    }


def _sets(key: str, version: int, cidrs: list[str]) -> Part:
    kind = f"type ipv{version}_addr;"
    learnt = f"{kind} flags dynamic, timeout; size {2 * book.MOST_ENTRIES};"
    return {
        Item(SET, f"scope{key}"): f"{kind} flags interval; elements = {braced(cidrs)};",
        Item(SET, f"open{key}"): f"{learnt} timeout {book.OPEN_SECONDS}s;",
        Item(SET, f"held{key}"): f"{learnt} timeout {book.HELD_SECONDS}s;",
    }


def _named(key: str, ip: str, users: dict[str, str]) -> str:
    server = f"ct reply {ip} saddr"
    rules = [
        f"{server} != @open{key} ct state new return",
        f"{server} != @open{key} {server} != @held{key} return",
    ]
    for chain, name in users.items():
        # Apart, since a rule ends at a set that is full.
        rules += [
            f"ct mark @{name} update @open{key} {braced([server])}",
            f"ct mark @{name} update @held{key} {braced([server])}",
            f"ct mark @{name} jump {chain}",
        ]
    return "\n".join(rules)


def _learning(key: str, ip: str, mark: int) -> list[str]:
    return [
        f"meta mark {mark} {ip} daddr @scope{key} udp dport {port} "
        f"update @{name}{key} {{ {ip} daddr }}"
        for name, port in (("open", book.OPEN_PORT), ("held", book.HOLD_PORT))
    ]
