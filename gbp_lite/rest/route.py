"""What the table of routes, the application and the OpenAPI document share."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from gbp_lite.rest.call import Call


@dataclasses.dataclass(frozen=True)
class Route:
    """Its handler returns the body, nothing, or the body's JSON text in pieces."""

    method: str
    path: str
    handler: Callable[[Call], dict[str, Any] | Iterator[str] | None]
    summary: str
    # The parts of its OpenAPI operation that are its own.
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    needs_token: bool = True
    # Where Neutron's is not the one that is usual for the method.
    unusual_status: int | None = None

    @property
    def status(self) -> int:
        """The HTTP status of success."""
        usual = {"POST": 201, "DELETE": 204}.get(self.method, 200)
        return self.unusual_status or usual
