"""Brings one router's namespace in line with what it should be."""

import shutil
from collections.abc import Collection, Iterable

from gbp_lite.agent import (
    connections,
    dhcp,
    dnsmasq_files,
    firewall,
    kernel,
    layout,
    ruleset,
    system,
)
from gbp_lite.agent.desired import Router
from gbp_lite.agent.dnsmasq import Dnsmasq
from gbp_lite.agent.plumbing import Plumbing
from gbp_lite.core.agent_service import AgentService
from gbp_lite.topology import Uplink


class RouterKeeper:
    """``done`` lists what the latest pass changed, even if it then failed."""

    def __init__(self, service: AgentService, l3_policy_id: str) -> None:
        place = layout.Layout(service.conf.agent.state_dir)
        self.servers: dict[str, dhcp.Server] = {}
        self.plugged: set[str] = set()
        self.done: list[str] = []
        # No pass has been cut short since connections were last checked. That is
        # the dearest step, so it is skipped if nothing has changed either.
        self._is_settled = False
        self._options = service.conf.agent
        self._service = service
        self._namespace = place.namespace(l3_policy_id)
        self._files = place.files(l3_policy_id)

    def _ip(self, commands: Iterable[str], program: str = "ip") -> bool:
        commands = list(commands)
        self.done += commands
        system.batch(commands, program)
        return bool(commands)

    def ensure(self, router: Router) -> list[str]:
        """Returns the problems that did not stop the rest from being set up."""
        self.done = []
        was_settled, self._is_settled = self._is_settled, False
        self._files.mkdir(exist_ok=True)
        if not system.is_namespace(self._namespace):
            # A dnsmasq would keep a deleted namespace, and its links, alive.
            self.remove()
            self._files.mkdir()
            system.run("ip", "netns", "add", self._namespace.name)
            self.done.append("create the namespace")
        with system.inside(self._namespace) as host:
            state = kernel.read()
            self.plugged = {
                target.port_id
                for target in router.targets
                if layout.link(layout.PORT, target.port_id) in state.links
            }
            plumbing = Plumbing(router, self.plugged)
            # First of all: without its tables, a namespace lets everything pass.
            self.done += firewall.ensure(
                ruleset.render(router, self.plugged), self._files / "ruleset"
            )
            self.done += system.set_sysctls(plumbing.namespace_sysctls())
            self.done += connections.forget(plumbing.departed(state))
            created = plumbing.bridges.keys() - state.links.keys()
            made_links = self._ip(plumbing.links(state, host))
        problems = self._join_host_bridges(router)
        with system.inside(self._namespace):
            self.done += system.set_sysctls(plumbing.link_sysctls())
            if made_links:
                state = kernel.read()
            for step in (plumbing.addresses, plumbing.routes, plumbing.port_settings):
                if self._ip(step(state)):
                    state = kernel.read()
            self._ip(plumbing.forwarding(kernel.static_macs()), "bridge")
            if self.done or not was_settled:
                self.done += connections.forget_stale_translations(router)
            self._is_settled = True
        problems += self._serve(router, created)
        with system.inside(self._namespace):
            self._ip(plumbing.port_states(state))
        return problems

    def _host_bridge(self, uplink: Uplink) -> tuple[str, int]:
        """Its name and its MTU."""
        segment, bridges = uplink.segment_name, self._options.external_bridges
        keys = (uplink.segment_id, f"{uplink.segment_project_id}/{segment}", segment)
        name = next((bridges[key] for key in keys if key in bridges), None)
        if name is None:
            raise system.HostError(
                f"segment {segment!r} has no bridge in [agent] external_bridges"
            )
        if (found := kernel.link(name)) is None or found.kind != "bridge":
            raise system.HostError(
                f"the host has no bridge {name} for segment {segment!r}"
            )
        return name, found.mtu

    def _join_host_bridges(self, router: Router) -> list[str]:
        problems = []
        for uplink in router.uplinks:
            name = layout.link(layout.HOST_UPLINK, uplink.port.id)
            change = f"link set dev {name}"
            if (link := kernel.link(name)) is None:
                raise system.HostError(f"the host's end of an uplink, {name}, is gone")
            try:
                bridge, mtu = self._host_bridge(uplink)
            except system.HostError as error:
                problems.append(str(error))
                if link.is_up:
                    self._ip([f"{change} down nomaster"])
                continue
            if link.master != bridge or not link.is_up:
                # A bridge takes the lowest MTU of its ports.
                join = f"mtu {max(mtu, uplink.port.mtu)} master {bridge} up"
                self._ip([f"{change} addrgenmode none", f"{change} {join}"])
        return problems

    def _serve(self, router: Router, created: Collection[str]) -> list[str]:
        names = dnsmasq_files.names(router.targets)
        self._remove_servers(keep={bridge.port.id for bridge in router.bridges})
        problems = []
        for bridge in router.bridges:
            id = bridge.port.id
            if id not in self.servers:
                self.servers[id] = dhcp.Server(
                    self._service, self._namespace, self._files / id, bridge
                )
            # dnsmasq stays bound to a bridge that has been made anew.
            is_new = layout.link(layout.BRIDGE, id) in created
            try:
                self.done += self.servers[id].ensure(bridge, names, restart=is_new)
            except system.HostError as error:
                problems.append(str(error))
        return problems

    def _remove_servers(self, keep: set[str]) -> None:
        for directory in self._files.glob("*/"):
            if directory.name not in keep:
                self.servers.pop(directory.name, None)
                Dnsmasq(directory).remove()
                self.done.append("stop a dnsmasq")

    def remove(self) -> None:
        """Stop its dnsmasqs, and delete whatever exists of its namespace and files."""
        self._remove_servers(keep=set())
        if system.is_namespace(self._namespace):
            # At once, since the kernel takes its time over a deleted namespace.
            with system.inside(self._namespace):
                self._ip(
                    f"link delete dev {name}"
                    for name, link in kernel.links().items()
                    if link.kind == "veth"
                )
        if self._namespace.exists():
            system.run("ip", "netns", "delete", self._namespace.name)
            self.done.append("delete the namespace")
        shutil.rmtree(self._files, ignore_errors=True)
