"""Keeps a Cisco ACI fabric in step with the policy.

It is tested against a simulator of our own, and has never met a real APIC.
"""

import os
from collections.abc import Iterable, Iterator, Sequence

from oslo_config import cfg

from gbp_lite import Cause, ChangeContext, ConvergingDriver, DriverContext, exceptions
from gbp_lite.drivers.apic_mapping import (
    difference,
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
)


class ApicMappingDriver(ConvergingDriver):
    """Makes a tenant of each project, and puts what is shared in ``common``."""

    requires = ("resource_mapping",)
    # A contract joins whole EPGs, not single addresses, and a leaf answers no names.
    unsupported_grants = (Cause.NAME_SERVICE, Cause.GATEWAY_NAME_SERVICE)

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
        by_name = {tenant.rn: tenant for tenant in wanted}
        if projects is None:
            ours = self._client.read(
                "class/fvTenant",
                **{
                    "query-target-filter": f'eq(fvTenant.annotation,"{self._mark}")',
                    "order-by": "fvTenant.dn",
                },
            )
            by_name = {
                tenant.rn: Object("fvTenant", tenant.identity())
                for tenant in ours.values()
            } | by_name
        yield from self._converge_tenants(by_name.values(), changes, repair)

    def _converge_tenants(
        self,
        wanted: Iterable[Object],
        changes: Sequence[ChangeContext] | None,
        repair: bool,
    ) -> Iterator[str]:
        """What cannot be mended fails only an audit, or changes in its own tenant."""
        own = set()
        if changes is not None:
            projects = (tenants.project_of(change.current) for change in changes)
            own = {tenants.tenant_name(self._options.owner, id) for id in projects}
        stuck = []
        for tenant in wanted:
            edits = self._converge_tenant(tenant, repair)
            yield from map(str, edits)
            if changes is None or tenant.attributes["name"] in own:
                stuck += [edit for edit in edits if edit.attributes is None]
        if repair and stuck:
            raise exceptions.Conflict(str(stuck[0]))

    def _projects(
        self, context: DriverContext, changes: Sequence[ChangeContext]
    ) -> set[str | None] | None:
        """Whose tenants may have changed. None for all, if something shared has."""
        changes = [change for change in changes if change.kind not in _UNMAPPED]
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

    def _converge_tenant(self, tenant: Object, repair: bool) -> list[difference.Edit]:
        dn = f"uni/{tenant.rn}"
        actual = self._client.read(
            f"mo/{dn}", **{"query-target": "subtree", "rsp-prop-include": "config-only"}
        )
        edits = difference.edits(tenant, actual, self._mark)
        if repair:
            for body in difference.bodies(edits, actual | dict(tenant.walk())):
                self._client.post(dn, body)
        return edits


def _all_projects(context: DriverContext) -> set[str | None]:
    projects: set[str | None] = {None}
    for kind in tenants.OWNED_KINDS:
        for resource in context.list(kind, fields=["project_id", "shared"]):
            projects.add(tenants.project_of(resource))
    return projects
