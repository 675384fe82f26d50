"""Keeps OVN's northbound database in step with the policy."""

import os
from collections.abc import Sequence

from oslo_config import cfg

from gbp_lite import Cause, ChangeContext, ConvergingDriver, DriverContext, exceptions
from gbp_lite.drivers.ovn_mapping import acls, options
from gbp_lite.drivers.ovn_mapping.render import Renderer
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row


class OvnMappingDriver(ConvergingDriver):
    """Maps L3 policies to routers, networks to switches, and groups to port groups."""

    requires = ("resource_mapping",)
    # An OVN router answers no names.
    unsupported_grants = (Cause.GATEWAY_NAME_SERVICE,)

    def initialize(self, conf: cfg.ConfigOpts) -> None:
        try:
            from gbp_lite.drivers.ovn_mapping.northbound import Northbound
        except ModuleNotFoundError as error:
            raise exceptions.ConfigurationError(
                f"{error}; install the ovn extra"
            ) from None
        options.register(conf)
        self._options = conf[options.SECTION]
        uses_tls = any(
            remote.startswith("ssl:") for remote in self._options.nb_connection
        )
        for name in options.TLS_FILES:
            path = self._options[name]
            is_valid = os.access(path or "", os.R_OK) if uses_tls else path is None
            if not is_valid:
                raise exceptions.ConfigurationError(
                    f"[ovn_mapping] {name}: an ssl: connection needs a readable file, "
                    "and others take none"
                )
        self._northbound = Northbound(self._options)

    def close(self) -> None:
        self._northbound.close()

    def create_l3_policy_precommit(self, context: ChangeContext) -> None:
        """Refuse external segments unless ``gateway_chassis`` is configured."""
        if context.current["external_segments"] and not self._options.gateway_chassis:
            raise exceptions.BadRequest(
                "an L3 policy on an external segment needs [ovn_mapping] "
                "gateway_chassis"
            )

    update_l3_policy_precommit = create_l3_policy_precommit

    def converge(
        self,
        context: DriverContext,
        changes: Sequence[ChangeContext] | None,
        repair: bool,
    ) -> list[str]:
        token = self._northbound.begin()
        if changes is None:
            return self._northbound.converge(
                token, self._everything(context), None, repair
            )
        rows, scopes = self._affected(context, changes, with_parents=False)
        if self._northbound.lacks(_needed(rows)):
            # A port is read as it is now, and its group may come in a later batch.
            rows, scopes = self._affected(context, changes, with_parents=True)
        return self._northbound.converge(token, rows, scopes, repair)

    def _render(
        self,
        context: DriverContext,
        segments: set[str],
        l3_policies: set[str],
        ports: set[str],
    ) -> list[Row]:
        render = Renderer(context, self._options)
        return [
            *render.base(),
            *render.segments(segments),
            *render.l3_policies(l3_policies),
            *render.ports(ports),
        ]

    def _everything(self, context: DriverContext) -> list[Row]:
        with context.snapshot():
            return self._render(
                context,
                segments=_all_ids(context, "external_segment"),
                l3_policies=_all_ids(context, "l3_policy"),
                ports=_all_ids(context, "port"),
            )

    def _affected(
        self,
        context: DriverContext,
        changes: Sequence[ChangeContext],
        *,
        with_parents: bool,
    ) -> tuple[list[Row], set[str]]:
        """A target is rendered alone, and all else with its L3 policy."""
        with context.snapshot():
            ports = {id for change in changes for id in _ports(context, change)}
            wider = list(changes)
            if not with_parents:
                plain = ports - _translated(context, ports)
                wider = [
                    change for change in changes if not _touches_only(change, plain)
                ]
            l3_policies = self.l3_policy_ids(context, wider)
            segments = {
                change.current["id"]
                for change in changes
                if change.kind == "external_segment"
            }
            on_them = {"id": list(l3_policies)}
            for policy in context.list("l3_policy", on_them, ["external_segments"]):
                segments.update(policy["external_segments"])
            rows = self._render(context, segments, l3_policies, ports)
        return rows, {acls.BASE_SCOPE, *segments, *l3_policies, *ports}


def _all_ids(context: DriverContext, kind: str) -> set[str]:
    return {resource["id"] for resource in context.list(kind, fields=["id"])}


def _ports(context: DriverContext, change: ChangeContext) -> list[str]:
    """The ports whose own rows a change may alter."""
    current = change.current
    if change.kind == "port":
        return [current["id"]]
    if change.kind == "policy_target":
        return _ports_of_target(change)
    if change.kind == "subnet" and change.original:
        toggled = change.original["enable_dhcp"] != current["enable_dhcp"]
        on_subnet = {"fixed_ips": [current["id"]]}
        ports = context.list("port", on_subnet, ["id"]) if toggled else []
        return [port["id"] for port in ports]
    return []


def _translated(context: DriverContext, port_ids: set[str]) -> set[str]:
    """The ports with a floating address, which is in their target's group's set."""
    found = context.list("floatingip", {"port_id": list(port_ids)}, ["port_id"])
    return {floating["port_id"] for floating in found if floating["port_id"]}


def _touches_only(change: ChangeContext, port_ids: set[str]) -> bool:
    """Whether a change alters no more than the own rows of these ports."""
    if change.kind == "policy_target":
        return port_ids.issuperset(_ports_of_target(change))
    if change.kind == "port":
        return not change.current["device_owner"].startswith("network:router")
    return False


def _ports_of_target(change: ChangeContext) -> list[str]:
    states = (change.current, change.original or change.current, *change.superseded)
    return [state["port_id"] for state in states if state["port_id"]]


def _needed(rows: Sequence[Row]) -> set[Ref]:
    """What these rows refer to, beyond each other."""
    refs: set[Ref] = set()
    for row in rows:
        refs.update(row.port_groups)
        if row.parent:
            holder, _ = row.parent
            refs.add(holder)
        refs.update(row.columns.get("dhcpv4_options", ()))
    return refs - {row.ref for row in rows}
