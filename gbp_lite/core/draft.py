"""A change that is passing through the precommit chain."""

import dataclasses

from gbp_lite.core.request import Actor
from gbp_lite.model.caller import Caller
from gbp_lite.model.schema import Kind, Resource


@dataclasses.dataclass
class Draft:
    """A change not yet written. ``original`` is None except in an update."""

    actor: Actor
    kind: Kind
    operation: str
    current: Resource
    original: Resource | None
    # What the caller gave, which no driver alters.
    given: Resource
    # Its values for attributes whose drivers are not in the chain.
    dormant: Resource = dataclasses.field(default_factory=dict)
    # (subnet id, address) pairs taken for it, whether or not it still wants them.
    taken: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    # The driver that has sealed each attribute.
    sealed: dict[str, str] = dataclasses.field(default_factory=dict)
    set_by_drivers: set[str] = dataclasses.field(default_factory=set)

    @property
    def id(self) -> str:
        """The resource's id, which a create has from the start."""
        return str(self.current["id"])

    @property
    def requested(self) -> frozenset[str]:
        """The attributes that the caller gave."""
        return frozenset(self.given)

    @property
    def caller(self) -> Caller:
        """Who asked for it, or for what it follows from."""
        return self.actor.origin

    def changed(self, attribute: str) -> bool:
        """Whether it differs from the original. Always true without one."""
        return not self.original or self.original[attribute] != self.current[attribute]

    def is_given(self, attribute: str) -> bool:
        """Whether the caller or a driver has chosen its value, even an empty one."""
        return attribute in self.given or attribute in self.set_by_drivers

    def followers(self, attribute: str) -> list[str]:
        """What a create has worked out from this attribute, in the order declared."""
        if self.original:
            return []
        stale = [attribute]
        for source in stale:
            stale += [
                name
                for name, declared in self.kind.attributes.items()
                if source in declared.follows
                and not (self.is_given(name) or name in stale)
            ]
        return [name for name in self.kind.attributes if name in stale[1:]]

    def added(self, attribute: str) -> list[str]:
        """The ids that a reference has gained."""
        reference = self.kind.references[attribute]
        before = set(reference.ids(self.original[attribute])) if self.original else ()
        return [id for id in reference.ids(self.current[attribute]) if id not in before]

    def __str__(self) -> str:
        return self.kind.describe(self.current)
