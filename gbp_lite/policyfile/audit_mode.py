"""Warns of the groups whose rules are not enforced."""

from collections.abc import Iterator, Mapping, Sequence

from gbp_lite.model import kinds
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.policyfile.document import Document, Mistake, Name
from gbp_lite.reach import ranges
from gbp_lite.topology.rules import label

_GROUP = kinds.POLICY_TARGET_GROUP.name


def groups(lookup: Lookup, project_id: str | None) -> list[Resource]:
    """Those of a project, or of all, that are in audit mode."""
    filters = {"enforcement": [kinds.AUDIT]}
    if project_id:
        filters["project_id"] = [project_id]
    found = lookup.list(_GROUP, filters, ["id", "name", "project_id", "shared"])
    return sorted(found, key=lambda group: (group["project_id"], group["name"]))


def warning(audited: Sequence[Resource]) -> str:
    """One line for some groups, of which there is at least one."""
    names = ranges.listed(list(map(label, audited)))
    if len(audited) == 1:
        return (
            f"group {names} is in audit mode, so all traffic passes within it and "
            "between it and the outside"
        )
    return (
        f"groups {names} are in audit mode, so all traffic passes among them and "
        "between them and the outside"
    )


def warnings(
    lookup: Lookup, document: Document, ids: Mapping[Name, str]
) -> Iterator[Mistake]:
    """About the project, once the document has been applied."""
    if audited := groups(lookup, document.project):
        wanted = {group["id"] for group in audited}
        entries = document.entries[_GROUP].values()
        places = (entry.place for entry in entries if ids[entry.key] in wanted)
        yield Mistake(min(places, default=document.place), warning(audited))
