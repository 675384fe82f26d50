"""APIC's managed objects, as values."""

import dataclasses
import re
from collections.abc import Iterator

from gbp_lite import exceptions

# Each class's relative name. What is in braces is its naming attribute.
RELATIVE_NAMES = {
    "fvTenant": "tn-{name}",
    "fvCtx": "ctx-{name}",
    "fvBD": "BD-{name}",
    "fvRsCtx": "rsctx",
    "fvRsBDToOut": "rsBDToOut-{tnL3extOutName}",
    "fvSubnet": "subnet-[{ip}]",
    "fvAp": "ap-{name}",
    "fvAEPg": "epg-{name}",
    "fvRsBd": "rsbd",
    "fvRsDomAtt": "rsdomAtt-[{tDn}]",
    "fvRsProv": "rsprov-{tnVzBrCPName}",
    "fvRsCons": "rscons-{tnVzBrCPName}",
    "vzFilter": "flt-{name}",
    "vzEntry": "e-{name}",
    "vzBrCP": "brc-{name}",
    "vzSubj": "subj-{name}",
    "vzInTerm": "intmnl",
    "vzOutTerm": "outtmnl",
    "vzRsFiltAtt": "rsfiltAtt-{tnVzFilterName}",
    "l3extOut": "out-{name}",
    "l3extRsEctx": "rsectx",
    "l3extRsL3DomAtt": "rsl3DomAtt",
    "l3extLNodeP": "lnodep-{name}",
    "l3extRsNodeL3OutAtt": "rsnodeL3OutAtt-[{tDn}]",
    "ipRouteP": "rt-[{ip}]",
    "ipNexthopP": "nh-[{nhAddr}]",
    "l3extLIfP": "lifp-{name}",
    "l3extRsPathL3OutAtt": "rspathL3OutAtt-[{tDn}]",
    "l3extIp": "addr-[{addr}]",
    "l3extInstP": "instP-{name}",
    "l3extSubnet": "extsubnet-[{ip}]",
}
# These come with their parent, and cannot be deleted.
AUTOMATIC = ("fvRsCtx", "fvRsBd", "l3extRsEctx")


class ApicError(exceptions.GroupPolicyError):
    """The controller refused, and would again."""


@dataclasses.dataclass
class Object:
    """A managed object. Those read from a controller come without ``children``."""

    apic_class: str
    attributes: dict[str, str]
    children: list["Object"] = dataclasses.field(default_factory=list)

    @property
    def rn(self) -> str:
        """Its relative name, the last part of its distinguished name: ``tn-common``."""
        return RELATIVE_NAMES[self.apic_class].format_map(self.attributes)

    def identity(self) -> dict[str, str]:
        """The attributes that name it."""
        return {
            key: self.attributes[key]
            for key in re.findall(r"{(\w+)}", RELATIVE_NAMES[self.apic_class])
        }

    def add(self, apic_class: str, **attributes: str) -> "Object":
        """Make a child, and return the child."""
        self.children.append(Object(apic_class, attributes))
        return self.children[-1]

    def walk(self, parent: str = "uni") -> Iterator[tuple[str, "Object"]]:
        """Each object with its distinguished name, parents first."""
        dn = f"{parent}/{self.rn}"
        yield dn, self
        for child in self.children:
            yield from child.walk(dn)


def lineage(dn: str) -> list[str]:
    """The distinguished names from the tenant down. Brackets may hold slashes."""
    depth, found = 0, []
    for index, character in enumerate(dn):
        if character == "[":
            depth += 1
        elif character == "]":
            depth -= 1
        elif character == "/" and not depth:
            found.append(dn[:index])
    return [*found[1:], dn]


def alias(name: str) -> str:
    """``name`` cut to 63 characters, with ``_`` for each that APIC would refuse."""
    return re.sub(r"[^a-zA-Z0-9_.-]", "_", name)[:63]
