"""Neutron's spellings of the plugin's calls, such as ``create_l3_policy``."""

from collections.abc import Callable, Mapping
from typing import Any

from oslo_context.context import RequestContext

from gbp_lite import exceptions
from gbp_lite.model.schema import Kind


def of_kind(kind: Kind) -> dict[str, Callable[..., Any]]:
    """Five methods by name, each of which calls the plugin's general one."""

    def unwrapped(args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if len(args) + len(named) != 1 or named.keys() - {kind.name}:
            raise TypeError(f"expected one body, by position or as {kind.name}=")
        body = args[0] if args else named[kind.name]
        if not isinstance(body, Mapping) or list(body) != [kind.name]:
            raise exceptions.HTTPBadRequest(
                f"expected a body of the form {{{kind.name!r}: {{...}}}}"
            )
        return body[kind.name]

    def create(self: Any, context: RequestContext, *body: Any, **named: Any) -> Any:
        return self.create(context, kind.name, unwrapped(body, named))

    def update(
        self: Any, context: RequestContext, id: str, *body: Any, **named: Any
    ) -> Any:
        return self.update(context, kind.name, id, unwrapped(body, named))

    def forward(method: str) -> Callable[..., Any]:
        def call(self: Any, context: RequestContext, *args: Any, **named: Any) -> Any:
            return getattr(self, method)(context, kind.name, *args, **named)

        return call

    methods: dict[str, Callable[..., Any]] = {}
    for name, general, method in (
        (f"create_{kind.name}", "create", create),
        (f"update_{kind.name}", "update", update),
        (f"get_{kind.name}", "get", forward("get")),
        (f"get_{kind.plural}", "list", forward("list")),
        (f"delete_{kind.name}", "delete", forward("delete")),
    ):
        method.__name__ = method.__qualname__ = name
        method.__doc__ = f"Neutron's spelling of ``{general}`` for {kind.plural}."
        methods[name] = method
    return methods
