"""Makes the host the way out of its NAT segments, and the way in by published ports."""

import contextlib
import math
import socket
import time
from collections.abc import Callable, Collection, Iterable, Iterator

from oslo_log import log

from gbp_lite.agent import desired, layout, system
from gbp_lite.agent.host import forwarding, nat, relays, render, resolvers, table
from gbp_lite.agent.host.bridges import Bridges
from gbp_lite.agent.host.reservations import Reservations
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel.conntrack import Conntrack
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.model import addresses, published_ports
from gbp_lite.topology import Uplink

LOG = log.getLogger(__name__)

_RETRY_SECONDS = 2
# Docker changes the host's ruleset many times for each container.
_CALM_SECONDS = 0.25
# podman holds a container's ports itself, and would fail if the agent did.
_SELF_RESERVING = (layout.PODMAN, layout.CNI)


class Gateway:
    """Flush it before the routers, whose ``host`` it sets.

    :param watch: is given a descriptor that calls for ``hear`` when readable.
    """

    def __init__(
        self,
        place: layout.Layout,
        host: Netlink,
        bridges: Bridges,
        watch: Callable[[int], None],
    ) -> None:
        #: When it wants a flush, even if no router has changed.
        self.due_at = 0.0
        self._mark = place.mark
        self._receipt = place.directory / "forwarding"
        self._host = host
        self._bridges = bridges
        self._watch = watch
        self._journal = Journal()
        self._nat = nat.NatBridges(host, place.mark, self._journal)
        self._reservations = Reservations()
        self._table: table.Table | None = None
        self._name_servers = resolvers.of_host()
        # These are as of the last flush.
        self._held: dict[str, set[str]] = {}
        self._excepted: set[str] | None = None
        self._relays: set[desired.Relay] = set()
        self._warnings: set[str] = set()

    def close(self) -> None:
        """Let go of the host, which stays as it is."""
        self._reservations.hold_only(())
        if self._table:
            self._table.close()
        self._table = None

    def hear(self) -> None:
        """Learn whether somebody else has changed the host's ruleset."""
        if self._table and self._table.is_in_doubt:
            self.due_at = min(self.due_at, time.monotonic() + _CALM_SECONDS)

    def hear_of_links(self, names: Iterable[str]) -> None:
        """Of these links of the host's, only addresses and our bridges concern it."""
        has_bridge = any(name.startswith(layout.NAT_BRIDGE) for name in names)
        if has_bridge or self._addresses_by_link() != self._held:
            self.due_at = 0

    def _addresses_by_link(self) -> dict[str, set[str]]:
        state = self._host.state
        return {
            state.names.get(index, ""): set(held)
            for index, held in state.addresses.items()
        }

    def check(self) -> None:
        """Have the next flush look at what sends no events."""
        self._name_servers = resolvers.of_host()
        self._excepted, self.due_at = None, 0

    def flush(self, routers: Collection[desired.Router]) -> set[str]:
        """Returns the ids of the routers for which anything has changed."""
        self.due_at = math.inf
        self._host.mirror.catch_up()
        self._held = self._addresses_by_link()
        former_refusals = self._bridges.refusals
        segments = self._admit(routers)
        hosts = self._plan(routers, segments)
        try:
            self._write(routers, segments, hosts.values())
        except (system.HostError, OSError) as error:
            LOG.error("The host will be retried: %s", error)
            self._bridges.refusals |= {
                uplink.segment_id: str(error) for uplink in segments.values()
            }
            self.due_at = time.monotonic() + _RETRY_SECONDS
        self._journal.publish("The host")
        self._warn(set(self._hidden_networks(routers, hosts)))
        changed = {
            router.topology.id
            for router in routers
            if router.take_host(hosts[router.topology.id])
        }
        if former_refusals != self._bridges.refusals:
            changed |= {router.topology.id for router in routers if router.uplinks}
        return changed

    def clear(self) -> None:
        """Remove all that it has made, if it has made anything."""
        self._host.mirror.catch_up()
        if not (self._receipt.exists() or self._nat.present()):
            return
        self.close()
        self._nat.flush({})
        table.remove(self._mark)
        forwarding.make_exceptions((), self._mark, self._journal)
        # Docker and libvirt need it too, and may have been started since.
        if not any(link.kind == "bridge" for link in self._host.state.links.values()):
            forwarding.turn_back(self._receipt, self._journal)
        self._receipt.unlink(missing_ok=True)
        self._excepted = None

    def _admit(self, routers: Collection[desired.Router]) -> dict[str, Uplink]:
        """An uplink to each segment that can be masqueraded, by its bridge's name."""
        wanted = {
            nat.name_of(uplink): uplink
            for router in routers
            for uplink in router.uplinks.values()
            if self._bridges.is_nat(uplink)
        }
        admitted: dict[str, Uplink] = {}
        self._bridges.refusals = {}
        # Of two that overlap, the one that works goes on working.
        present = self._host.state.links
        for name in sorted(wanted, key=lambda name: name not in present):
            if refusal := self._nat.refusal(wanted[name], admitted.values()):
                self._bridges.refusals[wanted[name].segment_id] = refusal
            else:
                admitted[name] = wanted[name]
        return admitted

    def _plan(
        self, routers: Collection[desired.Router], segments: dict[str, Uplink]
    ) -> dict[str, desired.Host]:
        ways_out = {
            router: [
                uplink
                for uplink in router.uplinks.values()
                if nat.name_of(uplink) in segments
            ]
            for router in routers
        }
        refused = self._reservations.hold_only(
            [
                published
                for router in routers
                if ways_out[router]
                for port in router.publishing.values()
                if port.runtime not in _SELF_RESERVING
                for published in port.target.published_ports
            ]
        )
        if refused:
            self.due_at = time.monotonic() + _RETRY_SECONDS
        own = self._addresses(segments.values())
        hosts = {}
        for router, uplinks in ways_out.items():
            found, problems = relays.of_router(router, uplinks, refused)
            hosts[router.topology.id] = desired.Host(
                relays=tuple(found),
                addresses=_outside(router, own) if found else (),
                name_servers=self._name_servers,
                is_way_out=bool(uplinks),
                problems=(*problems, *_unrouted(router, uplinks)),
            )
        return hosts

    def _addresses(self, segments: Collection[Uplink]) -> set[str]:
        held = self._host.state.addresses.values()
        own = {address.partition("/")[0] for some in held for address in some}
        own.update(hop for uplink in segments for hop in uplink.next_hops)
        return {address for address in own if not published_ports.is_loopback(address)}

    def _write(
        self,
        routers: Collection[desired.Router],
        segments: dict[str, Uplink],
        hosts: Collection[desired.Host],
    ) -> None:
        if not segments:
            self.clear()
            return
        forwarding.turn_on(self._receipt, self._journal)
        if not self._table:
            self._table = table.Table(self._mark, self._journal)
            self._watch(self._table.fileno())
        if self._table.is_in_doubt or self._excepted != segments.keys():
            forwarding.make_exceptions(segments, self._mark, self._journal)
            self._excepted = set(segments)
        all_relays = {relay for host in hosts for relay in host.relays}
        cidrs = [uplink.subnet.cidr for uplink in segments.values()]
        macs = [
            way.port.mac_address
            for router in routers
            for way in router.uplinks.values()
        ]
        self._table.flush(render.table(self._table.name, cidrs, macs, all_relays))
        self._nat.flush(segments)
        self._forget_flows(all_relays)

    def _forget_flows(self, all_relays: set[desired.Relay]) -> None:
        """A UDP client keeps its ports, and so would keep its former translation."""
        differing = (relay.published for relay in all_relays ^ self._relays)
        ports = {port.host_port for port in differing if port.protocol == "udp"}
        self._relays = all_relays
        if not ports:
            return
        own = self._addresses(())
        with contextlib.closing(Conntrack(system.CURRENT_NAMESPACE)) as tracked:
            for flow in list(tracked.connections()):
                _, server, protocol, _, port = flow.original
                is_published = protocol == socket.IPPROTO_UDP and port in ports
                if is_published and (
                    server in own or published_ports.is_loopback(server)
                ):
                    tracked.delete(flow)

    def _hidden_networks(
        self, routers: Collection[desired.Router], hosts: dict[str, desired.Host]
    ) -> Iterator[str]:
        for router in routers:
            if hosts[router.topology.id].is_way_out:
                pools = list(map(addresses.span, router.topology.pools))
                for label, cidr in self._nat.networks().items():
                    if addresses.intersect(pools, [addresses.span(cidr)]):
                        yield (
                            f"{router.label}: its ip_pool overlaps {label}, so its "
                            "targets and that network cannot reach each other"
                        )

    def _warn(self, warnings: set[str]) -> None:
        for warning in sorted(warnings - self._warnings):
            LOG.warning("%s", warning)
        self._warnings = warnings


def _outside(router: desired.Router, own: set[str]) -> tuple[str, ...]:
    """An address in the pool is a target's, even if the host has it too."""
    pools = router.topology.pools
    return tuple(
        sorted(
            at for at in own if not any(addresses.contains(cidr, at) for cidr in pools)
        )
    )


def _unrouted(router: desired.Router, uplinks: list[Uplink]) -> Iterator[str]:
    if not uplinks:
        return
    cidrs = {
        layout.link(layout.UPLINK, uplink.port.id): uplink.subnet.cidr
        for uplink in uplinks
    }
    for translations in router.translations.values():
        for name, floating, _ in translations:
            if name in cidrs and not addresses.contains(cidrs[name], floating):
                yield (
                    f"the host cannot masquerade the floating address {floating}; on a "
                    f"NAT segment, a NAT pool must lie inside {cidrs[name]}"
                )
