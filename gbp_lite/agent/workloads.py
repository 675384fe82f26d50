"""Plugs workloads into their router, and out again."""

import dataclasses
import pathlib
import re
import time

from gbp_lite import exceptions
from gbp_lite.agent import desired, kernel, layout, options, plumbing, progress, system
from gbp_lite.agent.desired import Group, Member
from gbp_lite.core import request
from gbp_lite.core.service import Service
from gbp_lite.db import agents
from gbp_lite.model import addresses, kinds
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.model.text import quote

_POLL_SECONDS = 0.01
_FIRST_METRIC = 100


@dataclasses.dataclass(frozen=True)
class Workload:
    """A network namespace, or with None a tap device on the host."""

    namespace: pathlib.Path | None
    interface: str = "eth0"
    dhcp: bool = False


class Plug:
    """The link between one target and its router."""

    def __init__(self, service: Service, target_id: str) -> None:
        self._service = service
        self._layout = layout.Layout(service.conf.agent.state_dir)
        with service.snapshot() as store:
            target = store.get("policy_target", target_id)
            self._label = kinds.POLICY_TARGET.describe(target)
            self._project_id = target["project_id"]
            self._router_id, self.group, self.member = self._locate(store, target)
        self._router = self._layout.namespace(self._router_id)
        self._link = layout.link(layout.PORT, self.member.port_id)
        self.tap = layout.link(layout.TAP, self.member.port_id)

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

    def attach(self, workload: Workload) -> None:
        """Replaces any earlier attachment. The agent brings the link up."""
        self._check(workload)
        errors = progress.wait(self._service, self._project_id)
        if not system.is_namespace(self._router):
            raise system.HostError(
                errors[0] if errors else "the agent has not made the target's router"
            )
        known_error = self._agent_error()
        self._unplug()
        try:
            self._plug(workload)
            self._layout.request(self._router_id)
            self._await_agent(known_error)
        except BaseException:
            self._unplug()
            raise

    def _check(self, workload: Workload) -> None:
        if not self._layout.is_locked():
            raise system.HostError(
                f"no agent is running on {self._layout.directory}; start `gbp-lite "
                "agent`"
            )
        if not re.match(options.INTERFACE_NAME, workload.interface):
            raise exceptions.BadRequest(
                f"{quote(workload.interface)} is not a valid interface name"
            )
        if workload.namespace is None:
            return
        if not system.is_namespace(workload.namespace):
            raise system.HostError(
                f"{workload.namespace} is not a network namespace; `ip netns add "
                "NAME` makes one"
            )
        ours = [
            pathlib.Path("/proc/thread-self/ns/net"),
            *system.NAMESPACES.glob(f"{self._layout.mark}-*"),
        ]
        if any(map(workload.namespace.samefile, ours)):
            raise system.HostError(
                "a workload needs a network namespace of its own, not the host's or "
                "a router's"
            )
        with system.inside(workload.namespace):
            present = kernel.links().get(workload.interface)
        if present and present.alias != self.member.port_id:
            raise system.HostError(
                f"the workload already has an {workload.interface}; choose another "
                "with --interface"
            )

    def _plug(self, workload: Workload) -> None:
        member, mtu = self.member, str(self.group.mtu)
        if workload.namespace is None:
            peer = ["name", layout.link(layout.HOST_PORT, member.port_id)]
        else:
            peer = [
                "name",
                workload.interface,
                "address",
                member.mac,
                "netns",
                str(workload.namespace),
            ]
        system.run(
            "ip",
            "link",
            "add",
            "name",
            self._link,
            "netns",
            self._router.name,
            "type",
            "veth",
            "peer",
            *peer,
            "mtu",
            mtu,
        )
        if workload.namespace is None:
            self._make_tap(peer[1])
            return
        with system.inside(workload.namespace):
            system.batch(
                self._configuration(workload, _FIRST_METRIC + len(kernel.links()))
            )

    def _configuration(self, workload: Workload, metric: int) -> list[str]:
        name = workload.interface
        commands = [
            "link set dev lo up",
            f"link set dev {name} alias {self.member.port_id} up",
        ]
        routes: dict[str, str] = {}
        for address in self.member.addresses:
            gateway, subnet = next(
                (one, subnet)
                for one, subnet in self.group.subnets.items()
                if addresses.contains(subnet["cidr"], address)
            )
            length = addresses.network(subnet["cidr"]).prefixlen
            if subnet["ip_version"] == 6:
                # With the prefix off the link, neighbours are reached by routing.
                commands.append(
                    f"address add {address}/{length} dev {name} nodad noprefixroute"
                )
                routes["::/0"] = plumbing.LINK_LOCAL_GATEWAY
            elif not workload.dhcp:
                commands.append(f"address add {address}/{length} dev {name}")
                routes.setdefault("0.0.0.0/0", gateway)
                routes |= {
                    one["destination"]: one["nexthop"] for one in subnet["host_routes"]
                }
        return commands + [
            f"route append {to} via {via} dev {name} metric {metric}"
            for to, via in routes.items()
        ]

    def _make_tap(self, veth: str) -> None:
        """Frames go straight between the two, so the host's own stack sees none."""
        pair = (self.tap, veth)
        system.batch(
            [
                f"tuntap add dev {self.tap} mode tap",
                f"link set dev {self.tap} alias {self._layout.mark} mtu "
                f"{self.group.mtu}",
            ]
        )
        for one, other in (pair, pair[::-1]):
            redirect = (
                f"filter add dev {one} ingress u32 match u32 0 0 action mirred egress "
                f"redirect dev {other}"
            )
            system.batch([f"qdisc add dev {one} ingress", redirect], "tc")
        system.batch(
            [
                f"link set dev {name} {setting}"
                for name in pair
                for setting in ("addrgenmode none", "up")
            ]
        )

    def _agent_error(self) -> str | None:
        report = self._service.read(lambda store: agents.latest(store.transaction))
        return (
            str(report.errors[self._router_id])
            if report and self._router_id in report.errors
            else None
        )

    def _is_up(self) -> bool:
        if not self._service.get("port", self.member.port_id, ["plugged"])["plugged"]:
            return False
        with system.inside(self._router):
            link = kernel.links().get(self._link)
        return bool(link and link.master and link.is_up == self.member.enabled)

    def _await_agent(self, known_error: str | None) -> None:
        seconds = self._service.conf.agent.wait_seconds
        deadline = time.monotonic() + seconds
        while not self._is_up():
            error = self._agent_error()
            if error not in (None, known_error) or time.monotonic() > deadline:
                raise system.HostError(
                    f"the agent has not taken up {self._label}: "
                    f"{error or f'no answer in {seconds:g} s'}"
                )
            time.sleep(_POLL_SECONDS)

    def _unplug(self) -> None:
        if system.is_namespace(self._router):
            with system.inside(self._router):
                system.batch(
                    [f"link delete dev {self._link}"]
                    if self._link in kernel.links()
                    else []
                )
        remove_idle_taps(self._layout)

    def detach(self) -> None:
        self._unplug()
        actor = request.Actor.driver(request.internal("agent"), None)
        self._service.update(actor, "port", self.member.port_id, {"plugged": False})
        if self._layout.is_locked():
            self._layout.request(self._router_id)


def remove_idle_taps(place: layout.Layout) -> None:
    """A tap's veth goes with the router's end, but the tap itself does not."""
    (taps,) = system.query("link show type tun")
    ours = [one["ifname"] for one in taps if one.get("ifalias") == place.mark]
    links = kernel.links() if ours else {}
    for name in ours:
        if layout.HOST_PORT + name.removeprefix(layout.TAP) not in links:
            # It exits 1 if the agent and `detach` both try.
            system.run("ip", "link", "delete", "dev", name, ok=(0, 1))
