"""What ``apply``, ``plan`` and ``diff`` return."""

import dataclasses
from typing import Any

from gbp_lite.flows.cuts import Cut
from gbp_lite.model import durations
from gbp_lite.model.flows import Total
from gbp_lite.policyfile.document import Mistake
from gbp_lite.policyfile.drift import Setting, Unmanaged
from gbp_lite.policyfile.extents import TrafficChanges
from gbp_lite.policyfile.steps import Step


def remark(mistake: Mistake, level: str) -> dict[str, Any]:
    """An error, a warning or a note, as JSON has it."""
    return {
        "file": mistake.place.path,
        "line": mistake.place.line,
        "message": mistake.message,
        "level": level,
    }


@dataclasses.dataclass(kw_only=True)
class Changes:
    """The steps from one state of a project to another."""

    project_id: str
    steps: list[Step]
    warnings: list[Mistake]

    def as_json(self) -> dict[str, Any]:
        """What the command prints. Traffic is an iterator, as it may be vast."""
        return {
            "project": self.project_id,
            "changes": [step.as_json() for step in self.steps],
            "warnings": [remark(warning, "warning") for warning in self.warnings],
        }


@dataclasses.dataclass(kw_only=True)
class Diff(Changes):
    """How two files differ."""

    traffic: TrafficChanges
    #: Whether some of the traffic depends on names that a file does not define.
    is_partial: bool = False

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"traffic": self.traffic.as_json()}


@dataclasses.dataclass(kw_only=True)
class Outcome(Changes):
    """``revision`` is the database's: after an apply, or before a plan."""

    revision: int
    #: How many resources --prune would have deleted.
    unpruned: int
    #: Those of the warnings that fail --strict.
    doubts: list[Mistake]

    def as_json(self) -> dict[str, Any]:
        first = {"project": self.project_id, "revision": self.revision}
        return first | super().as_json()


@dataclasses.dataclass(kw_only=True)
class Plan(Outcome, Diff):
    """What an apply would do, and what it would leave that is not in the file."""

    unmanaged: list[Unmanaged]
    set_by_hand: list[Setting]
    #: Open after the plan, but not by the file alone.
    kept_open: TrafficChanges
    #: What it closes of the traffic that has been seen lately, as of ``now``.
    in_use: dict[Cut, Total]
    now: float

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "unmanaged": [found._asdict() for found in self.unmanaged],
            "set_by_hand": [found._asdict() for found in self.set_by_hand],
            "kept_open": self.kept_open.as_json(),
            "in_use": [
                {
                    "from": cut.source,
                    "to": cut.destination,
                    "traffic": str(cut.traffic),
                    "count": total.count,
                    "last": durations.iso(total.last_at),
                }
                for cut, total in self.in_use.items()
            ],
        }
