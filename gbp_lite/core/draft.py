"""A change that is passing through the precommit chain."""

import dataclasses

from gbp_lite.core.contexts import DriverData
from gbp_lite.core.request import Actor
from gbp_lite.model.schema import Kind, Resource


@dataclasses.dataclass
class Draft:
    """A change not yet written. ``original`` is None except in an update."""

    actor: Actor
    kind: Kind
    operation: str
    current: Resource
    original: Resource | None
    requested: frozenset[str]
    data: list[DriverData] = dataclasses.field(default_factory=list)
    # (subnet id, address) pairs taken for it, whether or not it still wants them.
    taken: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    # The driver that has sealed each attribute.
    sealed: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def id(self) -> str:
        """The resource's id, which a create has from the start."""
        return str(self.current["id"])

    def changed(self, attribute: str) -> bool:
        """Whether it differs from the original. Always true without one."""
        return not self.original or self.original[attribute] != self.current[attribute]

    def added(self, attribute: str) -> list[str]:
        """The ids that a reference has gained."""
        reference = self.kind.references[attribute]
        before = set(reference.ids(self.original[attribute])) if self.original else ()
        return [id for id in reference.ids(self.current[attribute]) if id not in before]

    def __str__(self) -> str:
        return self.kind.describe(self.current)
