"""The stored resources, with the drafts in progress laid over them."""

from collections.abc import Collection

from gbp_lite.core.draft import Draft
from gbp_lite.db.store import Resources, Store
from gbp_lite.model.schema import Filters, Resource, clone


class View:
    """A ``Lookup`` over a store. ``drafts`` holds those in progress, by id."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.drafts: dict[str, Draft] = {}

    def get(
        self, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource:
        """A copy of the resource's draft if it has one, else of what is stored."""
        draft = self.drafts.get(id) if isinstance(id, str) else None
        if draft is None or draft.kind.name != kind:
            return self.store.get(kind, id, fields)
        wanted = draft.current if fields is None else fields
        return {
            name: clone(draft.current[name]) for name in wanted if name in draft.current
        }

    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> Resources:
        """Only what is written: drafts neither match nor show."""
        return self.store.list(kind, filters, fields)
