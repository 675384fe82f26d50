"""One router's rooms, and the order in which they work."""

import contextlib
import pathlib
from collections.abc import Callable, Iterator

from gbp_lite.agent import desired
from gbp_lite.agent.dhcp.room import Dhcp
from gbp_lite.agent.firewall.nftables import Nftables
from gbp_lite.agent.firewall.room import Firewall
from gbp_lite.agent.flows.naming import Haul
from gbp_lite.agent.flows.room import Recorder
from gbp_lite.agent.host.bridges import Bridges
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.names.room import Names
from gbp_lite.agent.router import qdiscs, uplinks
from gbp_lite.agent.router.connections import Connections
from gbp_lite.agent.router.interfaces import Interfaces
from gbp_lite.agent.router.routes import Routes
from gbp_lite.agent.router.rules import Rules
from gbp_lite.agent.router.segments import Segments
from gbp_lite.agent.workloads.ports import Ports
from gbp_lite.core.agent_service import AgentService


class Rooms:
    """They start out knowing nothing. After an exception, close them and start anew.

    :param watch: is given each descriptor that calls for a flush when readable.
    :param deliver: is given what the router has noted of its traffic.
    """

    def __init__(
        self,
        service: AgentService,
        router: desired.Router,
        host: Netlink,
        bridges: Bridges,
        namespace: pathlib.Path,
        files: pathlib.Path,
        watch: Callable[[int], None],
        journal: Journal,
        deliver: Callable[[Haul], None],
    ) -> None:
        self._service = service
        self._router = router
        self._host = host
        self._host_bridges = bridges
        self._journal = journal
        self._uplink_problems: list[str] = []
        self._has_heard = False
        with contextlib.ExitStack() as opened:
            self._netlink = netlink = Netlink(namespace)
            opened.callback(netlink.close)
            watch(netlink.mirror.fileno())
            nftables = Nftables(namespace)
            opened.callback(nftables.close)
            watch(nftables.fileno())
            self._firewall = Firewall(router, nftables, files, journal)
            self._recorder = Recorder(router, namespace, self._firewall, deliver)
            opened.callback(self._recorder.close)
            self._dhcp = Dhcp(service, router, namespace, files, watch, journal)
            opened.callback(self._dhcp.close)
            self._names = Names(router, namespace, files, watch, journal)
            opened.callback(self._names.close)
            self._segments = Segments(
                router, namespace, netlink.state, host, self._host_bridges
            )
            opened.callback(self._segments.close)
            self._opened = opened.pop_all()
        self._interfaces = Interfaces(router, namespace, netlink, journal)
        self._rules = Rules(netlink, journal)
        self._routes = Routes(router, netlink, journal)
        self._connections = Connections(router, namespace, journal)
        self._ports = Ports(router, netlink, journal)
        router.touch_all()

    def close(self) -> None:
        """Let go of the router, which stays as it is."""
        self._opened.close()

    @property
    def problems(self) -> list[str]:
        """What is wrong, but has not stopped the rest from being set up."""
        return [
            *self._firewall.problems,
            *self._uplink_problems,
            *self._router.host.problems,
            *self._segments.problems(),
            *self._ports.problems.values(),
            *self._dhcp.problems.values(),
            *self._names.problems,
        ]

    @property
    def is_settled(self) -> bool:
        """False for the moment in which a probe keeps a change from being done."""
        # An uplink that has been shut since it was joined is the next flush's problem.
        is_explained = self._segments.are_all_joined or bool(self._uplink_problems)
        return is_explained and self._segments.is_settled

    @property
    def is_probing(self) -> bool:
        """Whether any probe is under way, even one that only repeats a question."""
        return bool(self._segments.probes)

    @property
    def due_at(self) -> float:
        """When they want a flush, even if no descriptor calls for one."""
        if self._has_heard or self._netlink.state.touched:
            return 0
        rooms = self._dhcp, self._names, self._connections, self._segments
        return min(room.due_at for room in rooms)

    def has_plugged(self, port_id: str) -> bool:
        """Whether a port's link was there at the last flush, and is in order."""
        port = self._ports.plugged.get(port_id)
        return port is not None and port.link not in self._ports.problems

    def retry(self) -> None:
        """Have the next flush try what has failed again."""
        self._ports.retry()
        self._segments.retry()

    def check(self) -> Iterator[None]:
        """Mend what sends no events, in short steps. Flush between them."""
        self._connections.check()
        self._segments.check()
        yield
        yield from self._interfaces.check()
        yield from self._dhcp.check()
        yield from self._names.check()

    def collect(self) -> None:
        """Hand on what the router has noted of its traffic."""
        self._recorder.collect()

    def flush(self) -> None:
        """Write the differences."""
        changes, self._router.changes = self._router.changes, desired.Changes()
        for cause in changes.causes:
            self._journal.add(cause)
        ports, plugged = self._ports, self._ports.plugged
        self._hear(changes)
        port_ids = ports.survey()
        if self._segments.survey():
            self._interfaces.note_withheld()
        # First of all, since the routing rules let nothing pass without it.
        is_in_doubt = self._firewall.flush(changes, plugged, port_ids)
        self._recorder.flush(changes)
        self._connections.forget([*ports.departing(), *self._interfaces.departing()])
        self._interfaces.flush_links()
        is_in_doubt |= self._rules.flush()
        qdiscs.flush(self._netlink, self._journal)
        # Before an uplink is joined, since it must bring no unprobed address along.
        self._interfaces.flush_addresses()
        self._uplink_problems = uplinks.flush(
            self._router, self._host, self._host_bridges, self._journal
        )
        # Those steps can make the kernel drop routes and neighbours.
        self._has_heard = self._hear(desired.Changes())
        is_in_doubt |= self._routes.flush()
        self._names.flush(changes, is_in_doubt=is_in_doubt)
        self._segments.flush()
        ports.prepare()
        self._connections.flush(changes, is_in_doubt=is_in_doubt)
        self._dhcp.flush(changes, plugged, port_ids)
        ports.flush()
        self._netlink.rest()
        if unrecorded := ports.unrecorded(port_ids):
            self._service.record_plugged(unrecorded)

    def _hear(self, changes: desired.Changes) -> bool:
        self._netlink.mirror.catch_up()
        touched = self._netlink.state.take_touched()
        rooms = self._interfaces, self._rules, self._routes, self._segments, self._ports
        for room in rooms:
            room.note(changes, touched)
        return bool(touched)
