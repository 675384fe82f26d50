"""Plugs workloads into their router, and out again."""

import time

from gbp_lite.agent import kernel, layout, plumbing, system
from gbp_lite.agent.plug import Plug, Workload
from gbp_lite.core.agent_service import AgentService

_POLL_SECONDS = 0.01


class RouterPlug(Plug):
    """The link between one target and the agent's router."""

    def __init__(self, service: AgentService, target_id: str) -> None:
        super().__init__(service, target_id)
        self._layout = layout.Layout(service.conf.agent.state_dir)
        self._router = self._layout.namespace(self._router_id)
        self._link = layout.link(layout.PORT, self.target.port_id)

    def _plug(self, workload: Workload) -> None:
        ours = ["name", self._link, "netns", self._router.name]
        if workload.namespace:
            self._add_interface(workload, ours, plumbing.LINK_LOCAL_GATEWAY)
            return
        veth = layout.link(layout.HOST_PORT, self.target.port_id)
        self._add_veth(ours, ["name", veth])
        self._make_tap(veth)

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
            self._layout.request(self._router_id)
            self._await_agent(known_error)
        except BaseException:
            self._unplug()
            raise

    def _make_tap(self, veth: str) -> None:
        """Frames go straight between the two, so the host's own stack sees none."""
        pair = (self.tap, veth)
        system.batch(
            [
                f"tuntap add dev {self.tap} mode tap",
                f"link set dev {self.tap} alias {self._layout.mark} mtu "
                f"{self.gateway.mtu}",
            ]
        )
        for source, destination in ((self.tap, veth), (veth, self.tap)):
            redirect = (
                f"filter add dev {source} ingress u32 match u32 0 0 action mirred "
                f"egress redirect dev {destination}"
            )
            system.batch([f"qdisc add dev {source} ingress", redirect], "tc")
        system.batch(
            [
                f"link set dev {name} {setting}"
                for name in pair
                for setting in ("addrgenmode none", "up")
            ]
        )

    def _agent_error(self) -> str | None:
        return self._service.reported_errors().get(self._router_id)

    def _is_up(self) -> bool:
        if not self._service.is_plugged(self.target.port_id):
            return False
        with system.inside(self._router):
            link = kernel.link(self._link)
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
        if system.is_namespace(self._router):
            with system.inside(self._router):
                if kernel.link(self._link):
                    system.run("ip", "link", "delete", "dev", self._link)
        remove_idle_taps(self._layout)

    def detach(self) -> None:
        self._unplug()
        self._report(plugged=False)
        if self._layout.is_locked():
            self._layout.request(self._router_id)


def remove_idle_taps(place: layout.Layout) -> None:
    """A tap's veth goes with the router's end, but the tap itself does not."""
    (taps,) = system.query("link show type tun")
    ours = [tap["ifname"] for tap in taps if tap.get("ifalias") == place.mark]
    links = kernel.links() if ours else {}
    for name in ours:
        if layout.HOST_PORT + name.removeprefix(layout.TAP) not in links:
            # It exits 1 if the agent and `detach` both try.
            system.run("ip", "link", "delete", "dev", name, ok=(0, 1))
