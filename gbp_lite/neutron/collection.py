"""The calls that Neutron's controller makes for one kind."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from neutron_lib import constants

from gbp_lite import KindDescription, Plugin, Resource, exceptions
from gbp_lite.neutron import errors
from gbp_lite.neutron.ids import Ids

Resources = list[Resource]


class Collection:
    """Each ``context`` is Neutron's own, which is an oslo.context request.

    :param plugin: gives this process's plugin.
    """

    def __init__(self, plugin: Callable[[], Plugin], kind: KindDescription) -> None:
        self._plugin = plugin
        self._kind = kind

    def handlers(self) -> dict[str, Callable[..., Any]]:
        """By the names that Neutron looks for on a service plugin."""
        name, plural = self._kind.name, self._kind.plural
        return {
            f"get_{name}": self.show,
            f"get_{plural}": self.index,
            f"create_{name}": self.create,
            f"create_{name}_bulk": self.create_all,
            f"update_{name}": self.update,
            f"delete_{name}": self.delete,
        }

    @errors.translated()
    def show(self, context: Any, id: str, fields: Sequence[str] = ()) -> Resource:
        """One resource."""
        found = self._plugin().get(context, self._kind.name, id, fields or None)
        return self._ids(context).outward([found])[0]

    @errors.translated()
    def index(
        self,
        context: Any,
        filters: dict[str, list[str]],
        fields: Sequence[str] = (),
        **page: Any,
    ) -> Resources:
        """A page of those that match."""
        ids = self._ids(context)
        # The gbp client sends `verbose` with -D, and means nothing by it.
        wanted = {name: filters[name] for name in filters.keys() - {"verbose"}}
        found = self._plugin().list(
            context, self._kind.name, ids.filters(wanted), fields or None, **page
        )
        return ids.outward(found)

    @errors.translated()
    def create(self, context: Any, **body: Resource) -> Resource:
        """It is undone if Neutron refuses what follows from it."""
        given = self._given(context, body[self._kind.name])
        made = self._plugin().create(context, self._kind.name, given)
        return self._ids(context).outward([made])[0]

    @errors.translated()
    def create_all(self, context: Any, **body: Resource) -> Resources:
        """All or none."""
        plugin, name, plural = self._plugin(), self._kind.name, self._kind.plural
        items = [self._given(context, item) for item in body[plural][plural]]
        with plugin.transaction(context):
            made = [plugin.create(context, name, given) for given in items]
        # Only now has delivery given them their status, and Neutron's ids.
        return [self.show(context, resource["id"]) for resource in made]

    @errors.translated()
    def update(
        self, context: Any, id: str, *wrapped: Resource, **body: Any
    ) -> Resource:
        """One of Neutron's two controllers passes the body by name."""
        item = wrapped[0] if wrapped else body[self._kind.name]
        given = self._given(context, item)
        with self._if_match(context, id):
            self._plugin().update(context, self._kind.name, id, given)
        return self.show(context, id)

    @errors.translated()
    def delete(self, context: Any, id: str) -> None:
        """With all that was made for it."""
        with self._if_match(context, id):
            self._plugin().delete(context, self._kind.name, id)

    def _ids(self, context: Any) -> Ids:
        return Ids(self._plugin(), context, self._kind)

    def _given(self, context: Any, item: Resource) -> Resource:
        given = {
            name: value
            for name, value in item[self._kind.name].items()
            if value is not constants.ATTR_NOT_SPECIFIED
        }
        return self._ids(context).inward(given)

    @contextlib.contextmanager
    def _if_match(self, context: Any, id: str) -> Iterator[None]:
        """One transaction, so that what was compared is what is changed."""
        constraint = context.get_transaction_constraint()
        if constraint is None:
            yield
            return
        # Neutron would look for the resource in its own database.
        context.clear_transaction_constraint()
        plugin, wanted = self._plugin(), constraint.if_revision_match
        with plugin.transaction(context):
            revision = plugin.get(context, self._kind.name, id)["revision_number"]
            if revision != wanted:
                raise exceptions.RevisionNumberConstraintFailed(
                    f"the {self._kind.label} is at revision_number {revision}, not "
                    f"{wanted}"
                )
            yield
