"""A lookup for many questions like each other, such as ``why`` for each port."""

from collections.abc import Collection

from gbp_lite.model.schema import Filters, Lookup, Resource

Resources = list[Resource]


class Remembering:
    """It reads each thing once, so the stored policy must not change meanwhile."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._got: dict[str, Resource] = {}
        self._listed: dict[str, Resources] = {}

    def get(
        self, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource:
        """As the lookup's. The caller may add keys to it, or take some away."""
        question = repr((kind, id, fields))
        if question not in self._got:
            self._got[question] = self._lookup.get(kind, id, fields)
        return dict(self._got[question])

    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> Resources:
        """Likewise."""
        question = repr((kind, filters, fields))
        if question not in self._listed:
            self._listed[question] = self._lookup.list(kind, filters, fields)
        return [dict(resource) for resource in self._listed[question]]
