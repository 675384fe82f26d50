"""The pieces of a ruleset, and the nft script that turns some into others. No I/O."""

import collections
from collections.abc import Iterable, Iterator
from typing import NamedTuple

GUARD, FILTER = "bridge gbp", "inet gbp"
TABLES = (GUARD, FILTER)
CHAIN, SET, MAP, ELEMENT = "chain", "set", "map", "element"
#: nft's word for each IP version.
FAMILIES = {4: "ip", 6: "ip6"}


class Item(NamedTuple):
    """A chain, a set, a map, or with ``key`` an element of the set or map ``name``."""

    kind: str
    name: str
    key: str = ""
    table: str = FILTER


#: Each item's text: a chain's rules, a set's or map's declaration, or the value of
#: a map's element. A set of intervals has its elements in its declaration, so it is
#: always written whole.
Part = dict[Item, str]


def braced(items: Iterable[object]) -> str:
    """The items as a set in nft's syntax."""
    return "{ " + ", ".join(map(str, items)) + " }"


def difference(old: Part, new: Part) -> str:
    """The script for one transaction, which is empty if the two are alike."""
    outdated = [item for item, text in old.items() if new.get(item) != text]
    fresh = {item: text for item, text in new.items() if old.get(item) != text}
    holders = [item for item in outdated if item.kind != ELEMENT]
    flushed = {(item.table, item.name) for item in holders if item.kind != CHAIN}
    left = {item: "" for item in outdated if (item.table, item.name) not in flushed}
    lines = [
        *(f"flush {item.kind} {item.table} {item.name}" for item in holders),
        *_elements("delete", left),
        *_declarations(fresh),
        *_elements("add", fresh),
        *(
            f"delete {item.kind} {item.table} {item.name}"
            for item in holders
            if item not in new
        ),
    ]
    return "".join(f"{line}\n" for line in lines)


def _declarations(part: Part) -> Iterator[str]:
    holders = [item for item in part if item.kind != ELEMENT]
    # A rule can name only the sets that come before it.
    holders.sort(key=lambda item: item.kind == CHAIN)
    for table in sorted({item.table for item in holders}):
        blocks = [
            f"{item.kind} {item.name} {{\n{part[item]}\n}}"
            for item in holders
            if item.table == table
        ]
        yield from (f"table {table} {{", *blocks, "}")


def _elements(verb: str, part: Part) -> Iterator[str]:
    by_set = collections.defaultdict(list)
    for item, value in part.items():
        if item.kind == ELEMENT:
            text = f"{item.key} : {value}" if value else item.key
            by_set[item.table, item.name].append(text)
    for (table, name), elements in by_set.items():
        yield f"{verb} element {table} {name} {braced(elements)}"
