"""Plugs workloads into their router, and out again."""

import pathlib
import time

from gbp_lite.agent import desired, layout, system
from gbp_lite.agent.kernel.netlink import find_link
from gbp_lite.agent.workloads import taps
from gbp_lite.agent.workloads.plug import Plug, Workload
from gbp_lite.core.agent_service import AgentService

_POLL_SECONDS = 0.005


class RouterPlug(Plug):
    """The link between one target and the agent's router."""

    def __init__(self, service: AgentService, target_id: str) -> None:
        super().__init__(service, target_id)
        self._layout = layout.Layout(service.conf.agent.state_dir)
        self._router = self._layout.namespace(self._router_id)
        self._link = layout.link(layout.PORT, self.target.port_id)

    @property
    def is_connected(self) -> bool:
        """Whether the router has the target's link."""
        if not system.is_namespace(self._router):
            return False
        with system.inside(self._router):
            return find_link(self._link) is not None

    def is_in(self, namespace: pathlib.Path) -> bool:
        """Whether the target's interface is that namespace's ``eth0``."""
        with system.inside(namespace):
            link = find_link("eth0")
        return link is not None and link.alias == self.target.port_id

    def _plug(self, workload: Workload) -> None:
        ours = ["name", self._link, "netns", self._router.name]
        if workload.namespace:
            self._add_interface(workload, ours, desired.LINK_LOCAL_GATEWAY)
            return
        veth = layout.link(layout.HOST_PORT, self.target.port_id)
        self._add_veth(ours, ["name", veth])
        taps.make(self.tap, veth, self.gateway.mtu, self._layout.mark)

    def attach(self, workload: Workload) -> None:
        """Replaces any earlier attachment. The agent brings the link up."""
        if not self._layout.is_locked():
            raise system.HostError(
                f"no agent is running on {self._layout.directory}; start `gbp-lite "
                "agent`"
            )
        self._check(workload, system.NAMESPACES.glob(f"{self._layout.mark}-*"))
        errors = self._service.wait_for_agent(self._project_id)
        if not system.is_namespace(self._router):
            raise system.HostError(
                errors[0] if errors else "the agent has not made the target's router"
            )
        known_error = self._agent_error()
        self._unplug()
        try:
            self._plug(workload)
            self._await_agent(known_error)
        except BaseException:
            self._unplug()
            raise

    def _agent_error(self) -> str | None:
        return self._service.reported_errors().get(self._router_id)

    def _is_up(self) -> bool:
        if not self._service.is_plugged(self.target.port_id):
            return False
        with system.inside(self._router):
            link = find_link(self._link)
        return bool(link and link.master and link.is_up == self.target.enabled)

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
        if self.is_connected:
            with system.inside(self._router):
                system.run("ip", "link", "delete", "dev", self._link)
        taps.remove(find_link(self.tap), self._layout.mark)

    def detach(self) -> None:
        self._unplug()
        self._report(plugged=False)
