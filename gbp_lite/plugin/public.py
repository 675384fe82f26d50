"""The Python face."""

import contextlib
import functools
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from oslo_config import cfg
from oslo_context.context import RequestContext

from gbp_lite import exceptions
from gbp_lite.core import audit, config
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.core.request import Actor
from gbp_lite.core.responses import Responses
from gbp_lite.core.service import Service
from gbp_lite.db.queries import Page
from gbp_lite.db.store import Resources
from gbp_lite.model import kinds, values
from gbp_lite.model.schema import Filters, Resource

Lines = list[str]
_Method = TypeVar("_Method", bound=Callable[..., Any])


def _dooming(method: _Method) -> _Method:
    """Even a call that is refused for its arguments dooms a transaction."""

    @functools.wraps(method)
    def call(self: "Plugin", *args: Any, **named: Any) -> Any:
        with self._service.doomed_by_errors():
            return method(self, *args, **named)

    return cast(_Method, call)


class Plugin:
    """Stores resources, passing each change through the driver chain.

    Use it from any number of threads, but build it after a ``fork``.

    :param conf: the host service's options, on which ours are registered.
    :param drivers: driver classes by name, for ``policy_drivers`` to name
        without an entry point.
    """

    def __init__(
        self,
        conf: cfg.ConfigOpts,
        *,
        drivers: Mapping[str, type[PolicyDriver]] | None = None,
    ) -> None:
        self._service = Service(conf, drivers)
        self._responses = Responses(self._service)

    @classmethod
    def from_config_files(
        cls,
        paths: Sequence[str | os.PathLike[str]] = (),
        *,
        drivers: Mapping[str, type[PolicyDriver]] | None = None,
    ) -> "Plugin":
        """A plugin with options of its own. With no files, the defaults."""
        if isinstance(paths, str | os.PathLike):
            paths = [paths]
        return cls(config.load(paths), drivers=drivers)

    def close(self) -> None:
        """Stop delivering, and close drivers and connections. Later calls fail."""
        self._service.close()

    @_dooming
    def create(
        self, context: RequestContext, kind: str, attributes: Mapping[str, Any]
    ) -> Resource:
        actor = _actor(context)
        return self._responses.after_write(
            actor, kind, self._service.create(actor, kind, attributes)
        )

    @_dooming
    def get(
        self,
        context: RequestContext,
        kind: str,
        id: str,
        fields: Collection[str] | None = None,
    ) -> Resource:
        return self._responses.get(_actor(context), kind, id, fields)

    @_dooming
    def list(
        self,
        context: RequestContext,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
        sorts: Sequence[tuple[str, bool]] | None = None,
        limit: int | None = None,
        marker: str | None = None,
        page_reverse: bool = False,
    ) -> Resources:
        """What the caller may see, oldest first unless sorted.

        :param filters: ``{attribute: [any of these values]}``.
        :param sorts: ``(attribute, ascending)`` pairs.
        :param marker: the id after which the page starts, or, with
            ``page_reverse``, before which it ends.
        """
        try:
            limit = None if limit is None else values.Integer().parse(limit) or None
        except ValueError as error:
            raise exceptions.HTTPBadRequest(f"limit: {error}") from None
        if not isinstance(sorts, list | tuple | None) or not all(
            isinstance(one, list | tuple)
            and [type(part) for part in one] == [str, bool]
            for one in sorts or ()
        ):
            raise exceptions.HTTPBadRequest(
                "sorts: expected (attribute, True or False) pairs"
            )
        page = Page(sorts or (), limit, marker, page_reverse)
        return self._responses.list(
            _actor(context), kind, filters, fields, None if page == Page() else page
        )

    @_dooming
    def update(
        self, context: RequestContext, kind: str, id: str, attributes: Mapping[str, Any]
    ) -> Resource:
        actor = _actor(context)
        return self._responses.after_write(
            actor, kind, self._service.update(actor, kind, id, attributes)
        )

    @_dooming
    def delete(self, context: RequestContext, kind: str, id: str) -> None:
        self._service.delete(_actor(context), kind, id)

    @contextlib.contextmanager
    def transaction(self, context: RequestContext) -> Iterator[None]:
        """Make this thread's calls one commit. Any error inside dooms it."""
        _actor(context)
        with self._service.transaction():
            yield

    @_dooming
    def sync(self) -> bool:
        """Try now to deliver all that is pending. True if nothing is left."""
        self._outside_transaction("sync")
        return not any(status.backlog for status in self._service.delivery.sync())

    @_dooming
    def audit(self, repair: bool = False) -> Lines:
        """What is wrong in the database and the backends, a line for each."""
        self._outside_transaction("audit")
        return [str(finding) for finding in audit.audit(self._service, repair)]

    def _outside_transaction(self, name: str) -> None:
        if self._service.in_transaction:
            raise exceptions.HTTPBadRequest(f"{name}() cannot run inside a transaction")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


def _actor(context: RequestContext) -> Actor:
    actor = Actor.caller(context)
    # oslo.log takes the request id from here.
    context.update_store()
    return actor


def _neutron_spellings(kind: str, plural: str) -> dict[str, Callable[..., Any]]:
    def unwrap(body: object) -> Any:
        if not isinstance(body, Mapping) or list(body) != [kind]:
            raise exceptions.HTTPBadRequest(
                f"expected a body of the form {{{kind!r}: {{...}}}}"
            )
        return body[kind]

    def only(args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if len(args) + len(named) != 1 or named.keys() - {kind}:
            raise TypeError(f"expected one body, by position or as {kind}=")
        return unwrap(args[0] if args else named[kind])

    def create(
        self: Plugin, context: RequestContext, *body: Any, **named: Any
    ) -> Resource:
        return self.create(context, kind, only(body, named))

    def update(
        self: Plugin, context: RequestContext, id: str, *body: Any, **named: Any
    ) -> Resource:
        return self.update(context, kind, id, only(body, named))

    def forward(method: str) -> Callable[..., Any]:
        def call(
            self: Plugin, context: RequestContext, *args: Any, **named: Any
        ) -> Any:
            return getattr(self, method)(context, kind, *args, **named)

        return call

    return {
        f"create_{kind}": create,
        f"update_{kind}": update,
        f"get_{kind}": forward("get"),
        f"get_{plural}": forward("list"),
        f"delete_{kind}": forward("delete"),
    }


for _kind in kinds.KINDS.values():
    for _name, _method in _neutron_spellings(_kind.name, _kind.plural).items():
        _method.__name__ = _method.__qualname__ = _name
        setattr(Plugin, _name, _dooming(_method))
