"""Spells networks, subnets, routers and ports by Neutron's ids, as its clients do."""

from collections.abc import Iterable, Mapping
from typing import Any

from neutron_lib.plugins import directory

from gbp_lite import KindDescription, Plugin, Resource, exceptions
from gbp_lite.drivers.neutron_mapping.objects import NEUTRON_ID
from gbp_lite.neutron import kinds


def _listed(value: Any) -> list[str]:
    """The ids in a reference. What is malformed is left for the core to refuse."""
    values = value if isinstance(value, list) else [value]
    return [id for id in values if id and isinstance(id, str)]


def _replaced(value: Any, ids: Mapping[str, str | None]) -> Any:
    if isinstance(value, list):
        return list(filter(None, (_replaced(entry, ids) for entry in value)))
    return ids.get(value, value) if isinstance(value, str) else value


class Ids:
    """For one request about one kind."""

    def __init__(self, plugin: Plugin, context: Any, kind: KindDescription) -> None:
        self._plugin = plugin
        self._context = context
        self._kind = kind
        self._references = {
            name: attribute.refers_to
            for name, attribute in kind.attributes.items()
            if attribute.refers_to and attribute.refers_to in kinds.MAPPED
        }

    def outward(self, resources: list[Resource]) -> list[Resource]:
        """What Neutron does not have yet is null, or left out of its list."""
        for name, kind in self._references.items():
            ours = [id for resource in resources for id in _listed(resource.get(name))]
            theirs = dict.fromkeys(ours) | dict(self._pairs(kind, "id", ours))
            for resource in resources:
                if name in resource:
                    resource[name] = _replaced(resource[name], theirs)
        return resources

    def filters(self, filters: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """An id that is not known matches nothing."""
        return {
            name: _replaced(values, self._ours(self._references[name], values))
            if name in self._references
            else values
            for name, values in filters.items()
        }

    def inward(self, given: Resource) -> Resource:
        """The attributes of a create or an update."""
        if self._kind.name == "external_segment" and given.get("subnet_id"):
            return self._on_external_subnet(given)
        for name in given.keys() & self._references.keys():
            given[name] = self._require(self._references[name], name, given[name])
        if isinstance(given.get("fixed_ips"), list):
            for fixed in given["fixed_ips"]:
                if isinstance(fixed, dict) and "subnet_id" in fixed:
                    id = fixed["subnet_id"]
                    fixed["subnet_id"] = self._require("subnet", "fixed_ips", id)
        return given

    def _on_external_subnet(self, given: Resource) -> Resource:
        """The driver finds the subnet again by its CIDR."""
        core = directory.get_plugin()
        subnet = core.get_subnet(self._context, str(given.pop("subnet_id")))
        if not core.get_network(self._context, subnet["network_id"])["router:external"]:
            raise exceptions.InvalidSubnetForES(
                f"subnet {subnet['cidr']} is not on a router:external network"
            )
        # Upstream's clients send the default along with a subnet.
        default = self._kind.attributes["cidr"].default
        if given.get("cidr") not in (None, default, subnet["cidr"]):
            raise exceptions.InvalidSubnetForES(
                f"cidr {given['cidr']} is not the subnet's {subnet['cidr']}"
            )
        return given | {"cidr": subnet["cidr"], "ip_version": subnet["ip_version"]}

    def _require(self, kind: str, name: str, value: Any) -> Any:
        ours = self._ours(kind, _listed(value))
        for id in _listed(value):
            if id not in ours:
                raise exceptions.HTTPBadRequest(
                    f"{name}: gbp_lite did not make {kind} {id[:40]!r}, and takes over "
                    "none that others have made; leave it out to get a new one"
                )
        return _replaced(value, ours)

    def _ours(self, kind: str, theirs: list[str]) -> dict[str, str]:
        return {their: our for our, their in self._pairs(kind, NEUTRON_ID, theirs)}

    def _pairs(self, kind: str, by: str, ids: list[str]) -> Iterable[tuple[str, str]]:
        """As an admin, since a shared resource may refer to what is private."""
        if not ids:
            return []
        admin, fields = self._context.elevated(), ["id", NEUTRON_ID]
        found = self._plugin.list(admin, kind, {by: ids}, fields)
        return [(resource["id"], resource[NEUTRON_ID]) for resource in found]
