"""The workload's side of attaching a target, whatever the backend."""

import abc
import dataclasses
import pathlib
import re
from collections.abc import Iterable, Iterator

from gbp_lite import exceptions
from gbp_lite.agent import desired, dnsmasq_files, kernel, layout, options, system
from gbp_lite.agent.desired import Group, Member
from gbp_lite.core import request
from gbp_lite.core.service import Service
from gbp_lite.model import addresses, kinds
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.model.text import quote

_FIRST_METRIC = 100


@dataclasses.dataclass(frozen=True)
class Workload:
    """A network namespace, or with None a tap device on the host."""

    namespace: pathlib.Path | None
    interface: str = "eth0"
    dhcp: bool = False


class Plug(abc.ABC):
    def __init__(self, service: Service, target_id: str) -> None:
        self._service = service
        with service.snapshot() as store:
            target = store.get("policy_target", target_id)
            self._label = kinds.POLICY_TARGET.describe(target)
            self._project_id = target["project_id"]
            self._router_id, self.group, self.member = self._locate(store, target)
        self.mtu = self.group.mtu
        self.tap = layout.link(layout.TAP, self.member.port_id)

    @property
    def leased(self) -> list[str]:
        """The address that DHCP would give it, if any."""
        return dnsmasq_files.leased_to(self.group, self.member)

    @abc.abstractmethod
    def attach(self, workload: Workload) -> None:
        """Replaces any earlier attachment, and returns once traffic can flow."""

    @abc.abstractmethod
    def detach(self) -> None: ...

    def _locate(self, lookup: Lookup, target: Resource) -> tuple[str, Group, Member]:
        if target["port_id"] and target["policy_target_group_id"]:
            group = lookup.get(
                "policy_target_group",
                target["policy_target_group_id"],
                ["l2_policy_id"],
            )
            id = lookup.get("l2_policy", group["l2_policy_id"], ["l3_policy_id"])[
                "l3_policy_id"
            ]
            router = desired.load(lookup, id)
            for found in router.groups if router else ():
                for member in found.members:
                    if member.port_id == target["port_id"]:
                        return id, found, member
        raise exceptions.BadRequest(f"{self._label} has no port behind a router")

    def _check(self, workload: Workload, routers: Iterable[pathlib.Path] = ()) -> None:
        if not re.match(options.INTERFACE_NAME, workload.interface):
            raise exceptions.BadRequest(
                f"{quote(workload.interface)} is not a valid interface name"
            )
        if workload.dhcp and not self.leased:
            raise exceptions.BadRequest(
                f"{self._label} has no IPv4 address on a subnet with enable_dhcp"
            )
        if workload.namespace is None:
            return
        if not system.is_namespace(workload.namespace):
            raise system.HostError(
                f"{workload.namespace} is not a network namespace; `ip netns add "
                "NAME` makes one"
            )
        host = pathlib.Path("/proc/thread-self/ns/net")
        if any(map(workload.namespace.samefile, [host, *routers])):
            raise system.HostError(
                "a workload needs a network namespace of its own, not the host's or "
                "a router's"
            )
        with system.inside(workload.namespace):
            present = kernel.link(workload.interface)
        if present and present.alias != self.member.port_id:
            raise system.HostError(
                f"the workload already has an {workload.interface}; choose another "
                "with --interface"
            )

    def _add_interface(
        self, workload: Workload, ours: list[str], ipv6_via: str | None = None
    ) -> None:
        """Make a veth whose end on our side is as ``ours`` says. With ``ipv6_via``,
        all IPv6 goes through that address, even to neighbours."""
        assert workload.namespace
        theirs = ["name", workload.interface, "address", self.member.mac]
        self._add_veth(ours, [*theirs, "netns", str(workload.namespace)])
        with system.inside(workload.namespace):
            metric = _FIRST_METRIC + len(kernel.links())
            system.batch(list(self._configuration(workload, ipv6_via, metric)))

    def _add_veth(self, ours: list[str], theirs: list[str]) -> None:
        peer = ["peer", *theirs, "mtu", str(self.mtu)]
        system.run("ip", "link", "add", *ours, "type", "veth", *peer)

    def _configuration(
        self, workload: Workload, ipv6_via: str | None, metric: int
    ) -> Iterator[str]:
        name = workload.interface
        yield "link set dev lo up"
        yield f"link set dev {name} alias {self.member.port_id} up"
        routes: dict[str, str] = {}
        for address in self.member.addresses:
            gateway, subnet = next(
                (one, subnet)
                for one, subnet in self.group.subnets.items()
                if addresses.contains(subnet["cidr"], address)
            )
            add = (
                f"address add {address}/{addresses.network(subnet['cidr']).prefixlen} "
                f"dev {name}"
            )
            if subnet["ip_version"] == 6:
                yield f"{add} nodad {'noprefixroute' if ipv6_via else ''}"
                routes["::/0"] = ipv6_via or gateway
            elif not workload.dhcp:
                yield add
                routes.setdefault("0.0.0.0/0", gateway)
                routes |= {
                    one["destination"]: one["nexthop"] for one in subnet["host_routes"]
                }
        yield from (
            f"route append {to} via {via} dev {name} metric {metric}"
            for to, via in routes.items()
        )

    def _report(self, *, plugged: bool) -> None:
        actor = request.Actor.driver(request.internal("agent"), None)
        self._service.update(actor, "port", self.member.port_id, {"plugged": plugged})
