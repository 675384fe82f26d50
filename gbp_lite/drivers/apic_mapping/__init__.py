"""Keeps a Cisco ACI fabric in step with the policy.

It is tested against a simulator of our own, and has never met a real APIC.
"""

import os
from collections.abc import Iterable, Iterator, Sequence

from oslo_config import cfg

from gbp_lite import Cause, ChangeContext, ConvergingDriver, DriverContext, exceptions
from gbp_lite.drivers.apic_mapping import (
    difference,
    inspection,
    objects,
    options,
    render,
    tenants,
    validators,
)
from gbp_lite.drivers.apic_mapping.objects import Object

# The fabric learns endpoints, and a router port's addresses are also its
# subnet's or its L3 policy's.
_UNMAPPED = (
    "policy_target",
    "port",
    "network",
    "router",
    "application_policy_group",
    "network_service_policy",
    "guardrail",
)
# No object depends on these.
_UNRENDERED = frozenset(("description", "tags", "revision_number", "updated_at"))
_CLASSES = sorted({*objects.RELATIVE_NAMES, *inspection.OPENING_CLASSES, "fvRsPathAtt"})
# With up to so many objects, one read of all is cheaper than a read of each part.
_SMALL_TENANT = 1000


class ApicMappingDriver(ConvergingDriver):
    """Makes a tenant of each project, and puts what is shared in ``common``."""

    requires = ("resource_mapping",)
    # A contract joins whole EPGs, not single addresses, and a leaf answers no names.
    unsupported_grants = (Cause.NAME_SERVICE, Cause.GATEWAY_NAME_SERVICE, Cause.AUDIT)

    def initialize(self, conf: cfg.ConfigOpts) -> None:
        try:
            from gbp_lite.drivers.apic_mapping.client import Client
        except ModuleNotFoundError as error:
            raise exceptions.ConfigurationError(
                f"{error}; install the apic extra"
            ) from None
        self._options, self._borders = options.read(conf)
        if self._options.ca_file and not os.access(self._options.ca_file, os.R_OK):
            raise exceptions.ConfigurationError("[apic_mapping] ca_file cannot be read")
        self._mark = f"orchestrator:gbp_lite-{self._options.owner}"
        self._client = Client(self._options)

    def close(self) -> None:
        self._client.close()

    def precommit(self, context: ChangeContext) -> None:
        if context.operation != "delete":
            validators.check(context, self._borders)

    def converge(
        self,
        context: DriverContext,
        changes: Sequence[ChangeContext] | None,
        repair: bool,
    ) -> Iterator[str]:
        with context.snapshot():
            projects = None if changes is None else self._projects(context, changes)
            to_render = _all_projects(context) if projects is None else projects
            wanted = [self._render(context, project_id) for project_id in to_render]
        if projects is None:
            wanted += self._abandoned(wanted)
        is_audit = changes is None
        own = {
            tenants.tenant_name(self._options.owner, tenants.project_of(change.current))
            for change in changes or ()
        }
        contracts = _contract_names(wanted)
        # Raised at the end, so that one tenant's trouble holds up no other.
        failures: list[str] = []
        for tenant in wanted:
            actual = self._read(tenant)
            edits = difference.edits(tenant, actual, self._mark)
            yield from map(str, edits)
            if repair:
                failures += self._post(tenant, edits, actual)
            if is_audit or tenant.attributes["name"] in own:
                failures += [str(edit) for edit in edits if edit.attributes is None]
            if is_audit:
                beyond_us = self._inspect(tenant, actual, contracts)
                yield from beyond_us
                failures += beyond_us
        if repair and failures:
            raise exceptions.Conflict(failures[0])

    def _abandoned(self, wanted: Sequence[Object]) -> list[Object]:
        """Our tenants of projects that have nothing left, rendered empty."""
        marked = self._client.of_class(
            "fvTenant", f'eq(fvTenant.annotation,"{self._mark}")'
        )
        in_use = {tenant.rn for tenant in wanted}
        return [
            Object("fvTenant", tenant.identity())
            for tenant in marked.values()
            if tenant.rn not in in_use
        ]

    def _projects(
        self, context: DriverContext, changes: Sequence[ChangeContext]
    ) -> set[str | None] | None:
        """Whose tenants may have changed. None for all, if something shared has."""
        changes = list(filter(_bears_on_fabric, changes))
        ids = list(self.l3_policy_ids(context, changes))
        touched = context.list("l3_policy", {"id": ids}, ["project_id", "shared"])
        touched += [
            state
            for change in changes
            for state in (change.current, change.original, *change.superseded)
            if state
        ]
        projects = set(map(tenants.project_of, touched))
        return None if None in projects else projects

    def _render(self, context: DriverContext, project_id: str | None) -> Object:
        wanted = tenants.Tenant.of(context, project_id)
        for topology in wanted.topologies:
            for uplink in topology.uplinks:
                if uplink.segment_name not in self._borders:
                    raise exceptions.ConfigurationError(
                        f"segment {uplink.segment_name!r} is not in "
                        "[apic_mapping] segments"
                    )
        return render.tenant(
            wanted, self._options.owner, self._options.domains, self._borders
        )

    def _read(self, tenant: Object) -> dict[str, Object]:
        root = f"uni/{tenant.rn}"
        actual = self._client.subtree(root, _CLASSES)
        left_over = difference.to_look_into(tenant, actual, self._mark)
        if left_over and len(actual) <= _SMALL_TENANT:
            left_over = [root]
        for dn in left_over:
            actual |= self._client.configuration(dn)
        return actual

    def _post(
        self,
        tenant: Object,
        edits: Sequence[difference.Edit],
        actual: dict[str, Object],
    ) -> list[str]:
        """Returns the controller's refusal, if there is one."""
        try:
            for body in difference.bodies(edits, actual | dict(tenant.walk())):
                self._client.post(f"uni/{tenant.rn}", body)
        except objects.ApicError as error:
            return [f"uni/{tenant.rn}: {error}"]
        return []

    def _inspect(
        self, tenant: Object, actual: dict[str, Object], contracts: set[str]
    ) -> list[str]:
        wanted = difference.wanted_in(tenant)
        raised = self._client.of_class(
            "faultInst", f'wcard(faultInst.dn,"uni/{tenant.rn}/")'
        )
        return [
            *inspection.openings(wanted, actual, self._mark, contracts),
            *inspection.faults(wanted, actual, raised),
        ]


def _bears_on_fabric(change: ChangeContext) -> bool:
    if change.kind in _UNMAPPED:
        return False
    before, now = change.original, change.current
    return not before or any(
        before[key] != now[key] for key in now.keys() - _UNRENDERED
    )


def _contract_names(rendered: Iterable[Object]) -> set[str]:
    return {
        child.attributes["name"]
        for tenant in rendered
        for child in tenant.children
        if child.apic_class == "vzBrCP"
    }


def _all_projects(context: DriverContext) -> set[str | None]:
    projects: set[str | None] = {None}
    for kind in tenants.OWNED_KINDS:
        for resource in context.list(kind, fields=["project_id", "shared"]):
            projects.add(tenants.project_of(resource))
    return projects
