"""Plugs a container into its router, from inside the agent."""

import pathlib
from collections.abc import Callable, Mapping

from gbp_lite import exceptions
from gbp_lite.agent import desired, layout, system
from gbp_lite.agent.host import relays
from gbp_lite.agent.keeper import Keeper
from gbp_lite.agent.pace import Pace
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.agent.workloads.router_plug import RouterPlug
from gbp_lite.core.agent_service import AgentService


class ContainerPlug(RouterPlug):
    """It knows the target as it was stored when this was made."""

    def __init__(self, service: AgentService, pace: Pace, target_id: str) -> None:
        super().__init__(service, target_id)
        self._pace = pace
        #: The host's end of the link that Docker is to move into its container.
        self.host_end = layout.link(layout.HOST_PORT, self.target.port_id)

    @property
    def container_routes(self) -> dict[str, str | None]:
        """The next hop for each destination."""
        return self.routes(desired.LINK_LOCAL_GATEWAY)

    def connect(self, workload: Workload | None) -> None:
        """Make the link. With None, its other end stays on the host."""
        if workload:
            self._plug(workload)
            return
        ours = ["name", self._link, "netns", self._router.name]
        self._add_veth(
            ours, ["name", self.host_end, "address", self.target.mac_address]
        )
        system.batch([f"link set dev {self.host_end} alias {self.target.port_id}"])

    def route_by_default(self, namespace: pathlib.Path, interface: str) -> None:
        """Give the container back the default route that another network took."""
        if gateway := self.container_routes.get("0.0.0.0/0"):
            with system.inside(namespace):
                system.batch([f"route replace default via {gateway} dev {interface}"])

    def await_target(self) -> None:
        """Return once the router has the target's name and published ports."""
        wanted = self.target.name, self.target.published_ports
        refusals: list[str] = []

        def is_known(keeper: Keeper) -> bool:
            port = keeper.router.ports.get(self.target.port_id)
            if (
                port is None
                or (port.target.name, port.target.published_ports) != wanted
            ):
                return False
            own = tuple(
                relays.cannot_publish(port, published, "")
                for published in port.target.published_ports
            )
            problems = keeper.router.host.problems
            refusals.extend(line for line in problems if line.startswith(own))
            return True

        self._await(is_known)
        if refusals:
            raise exceptions.Conflict(refusals[0])

    def await_link(self) -> None:
        """Return once traffic can flow."""
        self._await(lambda keeper: keeper.has_plugged(self.target.port_id))

    def _await(self, is_done: Callable[[Keeper], bool]) -> None:
        failures: list[str] = []

        def is_over(keepers: Mapping[str, Keeper]) -> bool:
            if not (keeper := keepers.get(self._router_id)):
                return False
            if keeper.error and not keeper.is_listening:
                failures.append(keeper.error)
                return True
            return keeper.is_listening and keeper.is_settled and is_done(keeper)

        seconds = self._service.conf.agent.wait_seconds
        if not self._pace.until(is_over, seconds):
            failures.append(f"no answer in {seconds:g} s")
        if failures:
            raise system.HostError(
                f"the agent has not taken up {self._label}: {failures[0]}"
            )
