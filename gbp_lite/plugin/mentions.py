"""Finds the resources that a text names."""

from collections.abc import Collection

from gbp_lite import exceptions
from gbp_lite.db.store import Store
from gbp_lite.model.schema import Filters, Lookup, Resource
from gbp_lite.reach import ends
from gbp_lite.reach.chart import EXTERNAL_POLICY, GROUP, TARGET, Ref
from gbp_lite.reach.visibility import Viewer


class Noting:
    """A lookup that notes what is read through it, as an answer may name any of it."""

    def __init__(self, lookup: Lookup, viewer: Viewer) -> None:
        self._lookup = lookup
        self._viewer = viewer
        self._noted: dict[str, Ref] = {}

    def refs(self) -> Collection[Ref]:
        """Those so far that the viewer may see."""
        return self._noted.values()

    def _note(self, kind: str, resource: Resource) -> Resource:
        is_named = resource.keys() >= {"id", "name", "project_id"}
        if is_named and self._viewer.may_see(resource):
            self._noted[resource["id"]] = Ref.to(kind, resource)
        return resource

    def get(
        self, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource:
        """As the lookup's."""
        return self._note(kind, self._lookup.get(kind, id, fields))

    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> list[Resource]:
        """As the lookup's."""
        found = self._lookup.list(kind, filters, fields)
        return [self._note(kind, resource) for resource in found]


def named(store: Store, project_id: str, text: str, viewer: Viewer) -> Ref | None:
    """The group, target or external policy that an end is, if it is one."""
    try:
        end = ends.find(store, project_id, text, viewer)
    except (exceptions.GbpResourceNotFound, exceptions.BadRequest):
        return None
    if end.target:
        return Ref.to(TARGET, end.target)
    for kind, id in ((GROUP, end.group_id), (EXTERNAL_POLICY, end.external_policy_id)):
        if id:
            return Ref.to(kind, store.get(kind, id, ["id", "name", "project_id"]))
    return None


def plainly(store: Store, project_id: str, ref: Ref, viewer: Viewer) -> str:
    """The plainest end that means just this."""
    for text in (ref.name, ref.prefixed):
        meant = named(store, project_id, text, viewer)
        if meant and meant.id == ref.id:
            return text
    return ref.id
