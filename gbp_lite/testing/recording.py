"""A driver that remembers what it was given."""

import dataclasses
from typing import Any

from gbp_lite.core.contexts import ChangeContext
from gbp_lite.core.driver import PolicyDriver


@dataclasses.dataclass(frozen=True)
class Call:
    """One call of a hook, with what its context held."""

    operation: str
    kind: str
    phase: str
    current: dict[str, Any]
    original: dict[str, Any] | None
    requested: frozenset[str]
    revision: int

    @property
    def hook(self) -> str:
        """Such as ``"create_l3_policy_precommit"``."""
        return f"{self.operation}_{self.kind}_{self.phase}"


class RecordingDriver(PolicyDriver):
    """Appends every call to ``calls``."""

    def __init__(self) -> None:
        self.calls: list[Call] = []

    def precommit(self, context: ChangeContext) -> None:
        self._record("precommit", context)

    def postcommit(self, context: ChangeContext) -> None:
        self._record("postcommit", context)

    def _record(self, phase: str, context: ChangeContext) -> None:
        self.calls.append(
            Call(
                context.operation,
                context.kind,
                phase,
                context.current,
                context.original,
                context.requested,
                context.revision,
            )
        )

    def hooks(self, *, kind: str | None = None, phase: str | None = None) -> list[str]:
        """The names of the hooks called so far, in order."""
        return [
            call.hook
            for call in self.calls
            if kind in (None, call.kind) and phase in (None, call.phase)
        ]
