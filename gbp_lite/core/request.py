"""Who is asking."""

import dataclasses

from oslo_context import context

from gbp_lite import exceptions
from gbp_lite.model.caller import Caller
from gbp_lite.model.schema import Access

_WITH_DRIVER = {each: each | Access.DRIVER for each in (Access.CREATE, Access.UPDATE)}


class RequestContext(context.RequestContext):
    """An oslo.context request: ``RequestContext(project_id=..., is_admin=...)``.

    A host service may pass its own oslo.context object instead.
    """


@dataclasses.dataclass(frozen=True, slots=True)
class Actor:
    """The rights with which one operation runs.

    :param is_driver: may set the attributes that only drivers may.
    :param made_for: marks creations as implicit, and as made for this id.
    """

    request: context.RequestContext
    project_id: str | None
    is_admin: bool
    is_driver: bool = False
    made_for: str | None = None

    @classmethod
    def caller(cls, request: context.RequestContext) -> "Actor":
        """The rights that a request states. ``HTTPBadRequest`` if it is malformed."""
        if not isinstance(request, context.RequestContext):
            raise exceptions.HTTPBadRequest(
                "the first argument must be a RequestContext"
            )
        if request.is_admin not in (True, False, None) or not isinstance(
            request.project_id, str | None
        ):
            raise exceptions.HTTPBadRequest(
                "a context's is_admin is True or False, and its project_id is text"
            )
        return cls(request, request.project_id, bool(request.is_admin))

    @classmethod
    def driver(
        cls,
        request: context.RequestContext,
        project_id: str | None,
        made_for: str | None = None,
    ) -> "Actor":
        """An admin who may also set the attributes that are for drivers."""
        return cls(request, project_id, True, True, made_for)

    def access(self, callers: Access) -> Access:
        """The access that callers have, plus ``DRIVER`` for a driver."""
        return _WITH_DRIVER[callers] if self.is_driver else callers

    @property
    def is_in_precommit(self) -> bool:
        """Whether it is a driver's in a precommit hook, which works for a draft."""
        return self.made_for is not None

    @property
    def viewer(self) -> str | None:
        """The project whose view it has, or None if it sees everything."""
        return None if self.is_admin else self.project_id or ""

    @property
    def origin(self) -> Caller:
        """Who made the request, even if a driver now acts. It fits the change log."""
        request = self.request
        return Caller(
            user=(request.user_name or request.user_id or "")[:255],
            project_id=request.project_id,
            roles=tuple(map(str, request.roles or ())),
            is_admin=bool(request.is_admin),
            request_id=request.request_id[:255],
        )


def internal(user_name: str) -> RequestContext:
    """A request for work that no caller is waiting for."""
    return RequestContext(user_name=user_name, is_admin=True, overwrite=False)
