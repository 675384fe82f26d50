"""Finds what an audit must report although it is not ours to mend. Pure."""

import re
from collections.abc import Collection, Iterator, Mapping

from gbp_lite.drivers.apic_mapping import objects
from gbp_lite.drivers.apic_mapping.objects import Object

#: The classes that let traffic pass. A static path only adds members to an EPG.
OPENING_CLASSES = (
    "fvRsProv",
    "fvRsCons",
    "fvRsConsIf",
    "fvRsIntraEpg",
    "fvRsSecInherited",
    "l3extSubnet",
    "vzEntry",
    "vzRsFiltAtt",
    "vzRsSubjFiltAtt",
    "vzRsAnyToProv",
    "vzRsAnyToCons",
    "vzRsAnyToConsIf",
)
# Other people's EPGs may be beside ours in these.
_FOLDERS = ("fvTenant", "fvAp")
_OVER = ("soaking-clearing", "raised-clearing", "retaining")


def openings(
    wanted: Mapping[str, Object],
    actual: Mapping[str, Object],
    mark: str,
    contracts: Collection[str],
) -> Iterator[str]:
    """Foreign objects that open traffic under ours, or by one of our ``contracts``."""
    ours = {
        dn
        for dn, found in actual.items()
        if (dn in wanted or found.attributes.get("annotation") == mark)
        and found.apic_class not in _FOLDERS
    }
    for dn in sorted(actual.keys() - ours):
        is_under_ours = not ours.isdisjoint(objects.lineage(dn))
        uses_ours = actual[dn].attributes.get("tnVzBrCPName") in contracts
        if (is_under_ours or uses_ours) and _opens(actual[dn]):
            yield f"{dn} opens traffic and is not ours; delete it on the APIC"


def _opens(found: Object) -> bool:
    if found.apic_class == "l3extSubnet":
        # Its other scopes only steer routes.
        return "security" in found.attributes.get("scope", "")
    is_denial = found.attributes.get("action") == "deny"
    return found.apic_class in OPENING_CLASSES and not is_denial


def faults(
    wanted: Mapping[str, Object],
    actual: Mapping[str, Object],
    raised: Mapping[str, Object],
) -> Iterator[str]:
    """Those of the ``raised`` faults that last, and are on objects that we want."""
    for fault_dn, fault in raised.items():
        about = fault.attributes
        if about.get("severity") == "cleared" or about.get("lc") in _OVER:
            continue
        above = objects.lineage(_subject(fault_dn))
        known = [dn for dn in above if dn in wanted or dn in actual]
        holder = wanted.get(known[-1]) if known else None
        if holder and holder.apic_class not in _FOLDERS:
            text = " ".join(about.get("descr", "").split())
            yield f"{known[-1]} has fault {about.get('code')}: {text}"


def _subject(fault_dn: str) -> str:
    """A fault on a leaf has the tenant's object in brackets: ``fv-[uni/tn-...]``."""
    if fault_dn.startswith("uni/tn-"):
        return fault_dn
    inner = re.search(r"\[(uni/tn-[^\[\]]*)", fault_dn)
    return inner[1] if inner else fault_dn
