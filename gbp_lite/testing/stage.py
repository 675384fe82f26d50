"""Makes the calls of a story, and remembers by name what they have made."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gbp_lite.core.request import RequestContext
from gbp_lite.model.schema import Resource
from gbp_lite.testing.fixture import PluginFixture

#: Values for extension attributes, as ``{kind: {name: value}}``.
Values = Mapping[str, Mapping[str, Any]]


class _Made(NamedTuple):
    kind: str
    id: str
    owner: RequestContext


class Stage:
    """Each method that writes returns a description of what it did."""

    def __init__(self, fixture: PluginFixture, extension_values: Values) -> None:
        #: Oldest first. What a member of another project made is ``project/name``.
        self.made: dict[str, _Made] = {}
        self._fixture = fixture
        self._extension_values = extension_values

    def id(self, name: str) -> str:
        """That of something made here."""
        return self.made[name].id

    def get(self, name: str) -> Resource:
        """Something made here, as it is now."""
        kind, id, owner = self.made[name]
        return dict(self._fixture.plugin.get(owner, kind, id))

    def default_l3_policy(self) -> Resource:
        """The one that was made for the group ``web``."""
        plugin, context = self._fixture.plugin, self._fixture.context
        l2_policy = plugin.get(context, "l2_policy", self.get("web")["l2_policy_id"])
        return dict(plugin.get(context, "l3_policy", l2_policy["l3_policy_id"]))

    def create(self, kind: str, name: str, **attributes: Any) -> str:
        """As an admin, or as a member of the project that ``name`` begins with."""
        project, _, own_name = name.rpartition("/")
        if project:
            owner = RequestContext(project_id=project)
        else:
            owner = self._fixture.context
            attributes |= self._values_of(kind)
        made = self._fixture.plugin.create(
            owner, kind, {"name": own_name, **attributes}
        )
        self.made[name] = _Made(kind, made["id"], owner)
        return f"creating {kind} {name}"

    def change(self, name: str, /, **attributes: Any) -> str:
        """Update something made here, as its owner."""
        kind, id, owner = self.made[name]
        self._fixture.plugin.update(owner, kind, id, attributes)
        return f"updating {', '.join(attributes)} of {kind} {name}"

    def update(self, kind: str, id: str, /, **attributes: Any) -> str:
        """Update any resource, as an admin."""
        self._fixture.plugin.update(self._fixture.context, kind, id, attributes)
        return f"updating {', '.join(attributes)} of {kind} {id}"

    def delete(self, name: str) -> str:
        """Delete something made here, as its owner."""
        kind, id, owner = self.made.pop(name)
        self._fixture.plugin.delete(owner, kind, id)
        return f"deleting {kind} {name}"

    def vary_extensions(self) -> Iterator[str]:
        """On one resource of each kind, reset the values and then give them again."""
        plugin = self._fixture.plugin
        for kind in self._extension_values:
            declared = plugin.describe()[kind].attributes
            values = {
                name: value
                for name, value in self._values_of(kind).items()
                if declared[name].allow_update
            }
            found = plugin.list(self._fixture.context, kind, fields=["id"])
            if values and found:
                defaults = {name: declared[name].default for name in values}
                yield self.update(kind, found[0]["id"], **defaults)
                yield self.update(kind, found[0]["id"], **values)

    def _values_of(self, kind: str) -> dict[str, Any]:
        """There are none while the driver has yet to join the chain."""
        if kind not in self._extension_values:
            return {}
        declared = self._fixture.plugin.describe()[kind].attributes
        given = self._extension_values[kind]
        return {name: value for name, value in given.items() if name in declared}
