"""Works out what a batch of changes bears on."""

import dataclasses
from collections.abc import Sequence
from typing import Self

from gbp_lite import ChangeContext, ConvergingDriver, DriverContext
from gbp_lite.drivers.neutron_mapping.objects import ROUTER_PORTS, Mirror

_UNMAPPED = ("application_policy_group", "network_service_policy", "guardrail")


@dataclasses.dataclass
class Scope:
    """Deleted resources are among the ids."""

    #: Whether it is a full check.
    is_everything: bool = False
    #: Whether only targets, their ports and floating addresses have changed.
    is_narrow: bool = False
    l3_policy_ids: set[str] = dataclasses.field(default_factory=set)
    port_ids: set[str] = dataclasses.field(default_factory=set)
    floating_ids: set[str] = dataclasses.field(default_factory=set)
    #: The projects whose objects must be read.
    projects: set[str] = dataclasses.field(default_factory=set)
    #: The resources of the changes.
    subjects: set[Mirror] = dataclasses.field(default_factory=set)

    @classmethod
    def everything(cls, context: DriverContext) -> Self:
        """All that is stored."""
        with context.snapshot():
            policies = context.list("l3_policy", None, ["id", "project_id"])
            floating_ips = context.list("floatingip", None, ["id"])
        return cls(
            is_everything=True,
            l3_policy_ids={policy["id"] for policy in policies},
            floating_ids={floating["id"] for floating in floating_ips},
            projects={policy["project_id"] for policy in policies},
        )

    @classmethod
    def of(cls, context: DriverContext, changes: Sequence[ChangeContext]) -> Self:
        """What these bear on."""
        changes = [change for change in changes if change.kind not in _UNMAPPED]
        scope = cls(is_narrow=all(map(_is_narrow, changes)))
        for change in changes:
            scope._add(change)
        with context.snapshot():
            scope.l3_policy_ids = ConvergingDriver.l3_policy_ids(context, changes)
            on_ports = {"port_id": sorted(scope.port_ids)}
            for floating in context.list("floatingip", on_ports, ["id"]):
                scope.floating_ids.add(floating["id"])
            affected = {"id": sorted(scope.l3_policy_ids)}
            for policy in context.list("l3_policy", affected, ["project_id"]):
                scope.projects.add(policy["project_id"])
        return scope

    def _add(self, change: ChangeContext) -> None:
        resource = change.current
        self.subjects.add(Mirror(change.kind, resource["id"]))
        if change.kind == "floatingip":
            self.floating_ids.add(resource["id"])
        if change.kind == "port" and _is_narrow(change):
            self.port_ids.add(resource["id"])
        elif resource.get("port_id"):
            self.port_ids.add(resource["port_id"])
        if change.operation == "delete":
            # Its L3 policy may be gone too, and then only the marks tell of that.
            self.projects.add(resource["project_id"])


def _is_narrow(change: ChangeContext) -> bool:
    if change.kind == "port":
        return change.current["device_owner"] not in ROUTER_PORTS
    return change.kind in ("policy_target", "floatingip")
