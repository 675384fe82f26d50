"""Compares a rendered tenant with the controller's, and builds the POST bodies."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gbp_lite.drivers.apic_mapping import objects, tenants
from gbp_lite.drivers.apic_mapping.objects import Object

# A controller takes 1 MB.
LARGEST_BODY = 200_000

# A revoked one goes, whatever somebody has hung on it.
_GRANTS = ("vzEntry", "vzRsFiltAtt", "fvRsProv", "fvRsCons", "l3extSubnet")

# Numbers that read back as names.
_PORTS = {
    "unspecified": 0,
    "ftpData": 20,
    "ssh": 22,
    "smtp": 25,
    "dns": 53,
    "http": 80,
    "pop3": 110,
    "https": 443,
    "rtsp": 554,
}
_PROTOCOLS = {
    "unspecified": 0,
    "icmp": 1,
    "igmp": 2,
    "tcp": 6,
    "egp": 8,
    "igp": 9,
    "udp": 17,
    "icmpv6": 58,
    "eigrp": 88,
    "ospfigp": 89,
    "pim": 103,
    "l2tp": 115,
}


@dataclasses.dataclass(frozen=True)
class Edit:
    """``attributes`` is None for what is not ours to mend."""

    dn: str
    problem: str
    attributes: dict[str, str] | None

    def __str__(self) -> str:
        return f"{self.dn} {self.problem}"


def _as_sent(name: str, value: str) -> str:
    if name == "prot":
        return str(_PROTOCOLS.get(value, value))
    if name.endswith("Port"):
        return str(_PORTS.get(value, value))
    return value


def _is_foreign(found: Object, mark: str) -> bool:
    """Made by somebody else, rather than by us or by the controller itself."""
    if (
        found.attributes.get("annotation") == mark
        or found.apic_class in objects.AUTOMATIC
    ):
        return False
    return found.apic_class in (*objects.RELATIVE_NAMES, "fvRsPathAtt") or bool(
        found.attributes.get("name")
    )


def _deletions(
    wanted: Mapping[str, Object], actual: Mapping[str, Object], mark: str
) -> Iterator[Edit]:
    # A delete takes the whole subtree, so what holds another's object stays.
    # Static paths are the exception: they are how people put servers in our EPGs.
    kept = {
        above
        for dn, found in actual.items()
        if _is_foreign(found, mark) and found.apic_class != "fvRsPathAtt"
        for above in objects.lineage(dn)
    }
    doomed = {
        dn
        for dn in _stale(wanted, actual, mark)
        if dn not in kept or actual[dn].apic_class in _GRANTS
    }
    for dn in _topmost(doomed):
        yield Edit(dn, "is left over", {"status": "deleted"})


def _stale(
    wanted: Mapping[str, Object], actual: Mapping[str, Object], mark: str
) -> set[str]:
    deletable = objects.RELATIVE_NAMES.keys() - objects.AUTOMATIC
    return {
        dn
        for dn, found in actual.items()
        if found.attributes.get("annotation") == mark
        and found.apic_class in deletable
        and dn not in wanted
    }


def _topmost(dns: set[str]) -> list[str]:
    return [dn for dn in sorted(dns) if dns.isdisjoint(objects.lineage(dn)[:-1])]


def wanted_in(tenant: Object) -> dict[str, Object]:
    """A rendered tenant's objects by distinguished name. An empty one is not wanted."""
    return dict(tenant.walk()) if tenant.children else {}


def to_look_into(tenant: Object, actual: Mapping[str, Object], mark: str) -> list[str]:
    """What is left over, but must stay if it holds a foreign object of any class."""
    stale = _topmost(_stale(wanted_in(tenant), actual, mark))
    return [dn for dn in stale if actual[dn].apic_class not in _GRANTS]


def edits(tenant: Object, actual: Mapping[str, Object], mark: str) -> list[Edit]:
    """Deletes first, since a POST only merges; then parents before children."""
    wanted = wanted_in(tenant)
    found_edits = list(_deletions(wanted, actual, mark))
    for dn, rendered in wanted.items():
        found, attributes = actual.get(dn), rendered.attributes | {"annotation": mark}
        if rendered is tenant and (
            found or rendered.attributes["name"] == tenants.COMMON
        ):
            continue
        if found is None:
            found_edits.append(Edit(dn, "is missing", attributes))
        elif _is_foreign(found, mark):
            if wrong := _wrong(rendered.attributes, found):
                found_edits.append(
                    Edit(dn, f"has the wrong {wrong}, but lacks our mark", None)
                )
        elif wrong := _wrong(attributes, found):
            found_edits.append(Edit(dn, f"has the wrong {wrong}", attributes))
    return found_edits


def _wrong(attributes: Mapping[str, str], found: Object) -> str:
    return ", ".join(
        name
        for name, value in attributes.items()
        if _as_sent(name, found.attributes.get(name, "")) != value
    )


def bodies(
    changes: Sequence[Edit], known: Mapping[str, Object]
) -> Iterator[dict[str, Any]]:
    """Trees from the tenant down, each small enough for one POST."""
    nodes: dict[str, dict[str, Any]] = {}
    size = 0
    for change in changes:
        if change.attributes is None:
            continue
        siblings: list[dict[str, Any]] = []
        for dn in objects.lineage(change.dn):
            if dn not in nodes:
                nodes[dn] = {
                    known[dn].apic_class: {
                        "attributes": known[dn].identity(),
                        "children": [],
                    }
                }
                size += len(json.dumps(nodes[dn])) + 2
                siblings.append(nodes[dn])
            (node,) = nodes[dn].values()
            siblings = node["children"]
        node["attributes"] |= change.attributes
        size += len(json.dumps(change.attributes))
        if size > LARGEST_BODY:
            yield next(iter(nodes.values()))
            nodes, size = {}, 0
    if nodes:
        yield next(iter(nodes.values()))
