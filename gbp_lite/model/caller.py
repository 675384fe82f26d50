"""Who made a change."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Caller:
    """Who asked for a change, or for the one that it follows from.

    It is blank in the creates that a driver gets when it joins the chain.
    """

    #: The user's name, else id. For a write from a postcommit hook, that driver's name.
    user: str = ""
    #: The project in which the caller worked, which need not be the resource's.
    project_id: str | None = None
    roles: tuple[str, ...] = ()
    is_admin: bool = False
    #: As in the log, the history and the header ``X-Openstack-Request-Id``.
    request_id: str = ""
