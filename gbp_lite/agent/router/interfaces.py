"""Keeps a router's bridges and uplinks, with their addresses."""

import pathlib
from collections.abc import Iterator

from gbp_lite.agent import desired, layout, system
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel import links, state, sysctls
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.topology import RouterPort

_CHECKED_AT_ONCE = 50
_OF_NAMESPACE = {
    "ipv4/ip_forward": 1,
    "ipv6/conf/all/forwarding": 1,
    # Else the check of a packet's source would meet the routing rules unmarked.
    "ipv4/conf/all/src_valid_mark": 1,
    # Else each workload's port would get an address and routes of its own.
    "ipv6/conf/default/disable_ipv6": 1,
    "bridge/bridge-nf-call-iptables": 0,
    "bridge/bridge-nf-call-ip6tables": 0,
    **{
        key.format(scope): value
        for scope in ("all", "default")
        for key, value in {
            "ipv4/conf/{}/send_redirects": 0,
            "ipv4/conf/{}/accept_redirects": 0,
            "ipv4/conf/{}/rp_filter": 1,
            "ipv4/conf/{}/arp_ignore": 1,
            "ipv4/conf/{}/arp_notify": 1,
            "ipv4/conf/{}/promote_secondaries": 1,
            "ipv6/conf/{}/accept_ra": 0,
            "ipv6/conf/{}/accept_dad": 0,
            "ipv6/conf/{}/ndisc_notify": 1,
        }.items()
    },
}


def _high_mac(port_id: str) -> str:
    """A bridge takes the lowest MAC of its ports, and the host's must stay."""
    return "fe:ff:" + bytes.fromhex(port_id[:8]).hex(":")


def _has_ipv6(port: RouterPort) -> bool:
    return any(address.subnet.ip_version == 6 for address in port.addresses)


class Interfaces:
    """Call ``note``, then ``flush_links``, then ``flush_addresses``."""

    def __init__(
        self,
        router: desired.Router,
        namespace: pathlib.Path,
        netlink: Netlink,
        journal: Journal,
    ) -> None:
        self._router = router
        self._namespace = namespace
        self._netlink = netlink
        self._state = netlink.state
        self._journal = journal
        self._wanted: dict[str, RouterPort] = {}
        # As of the last flush, so that what has gone since has a name.
        self._labels: dict[str, str] = {}
        self._dirty: set[str] = set()
        self._is_prepared = False

    def note(self, changes: desired.Changes, touched: state.Touched) -> None:
        """Learn which links need comparing."""
        router = self._router
        if changes.topology:
            before, self._wanted = self._wanted, router.own_ports
            differing = before.items() ^ self._wanted.items()
            self._dirty.update(name for name, _ in differing)
        if changes.refloated:
            self._dirty.update(router.uplinks)
        self._dirty.update(
            name for name in touched.links if not name.startswith(layout.PORT)
        )

    def note_withheld(self) -> None:
        """Learn that the router's ``withheld`` has changed."""
        self._dirty.update(self._router.uplinks)

    def departing(self) -> list[str]:
        """The gateway addresses that are about to go."""
        return [
            with_prefix.partition("/")[0]
            for name in self._dirty
            if name in self._router.bridges and name in self._state.links
            for with_prefix in self._surplus(name)
        ]

    def flush_links(self) -> None:
        """Make, mend and delete links."""
        if not self._is_prepared:
            # Before any link, since links inherit the defaults among these.
            self._set(_OF_NAMESPACE, "the namespace")
            self._is_prepared = True
        # Those that are to go come first.
        for name in sorted(self._dirty, key=lambda name: name in self._wanted):
            link = self._state.links.get(name)
            if name in self._wanted:
                self._ensure_link(name)
            elif link and link.kind in ("bridge", "veth"):
                label = self._labels.get(name, f"the stray link {name}")
                with self._journal.doing(f"delete {label}"):
                    self._netlink.delete_link(link)
            elif link and name == "lo" and not link.is_up:
                with self._journal.doing("bring up the loopback"):
                    self._netlink.set_flags(link, links.UP)
        self._labels = self._router.labels

    def _ensure_link(self, name: str) -> None:
        port, label = self._wanted[name], self._router.labels[name]
        is_bridge = name in self._router.bridges
        if name not in self._state.links:
            with self._journal.doing(f"make {label}"):
                self._make(name, port, is_bridge)
        link = self._netlink.link(name)
        self._set(self._sysctls(name), label)
        if link.mac != port.mac_address:
            with self._journal.doing(f"give {label} the MAC {port.mac_address}"):
                self._netlink.set_link(link, address=port.mac_address)
        if link.mtu != port.mtu:
            with self._journal.doing(f"give {label} the MTU {port.mtu}"):
                self._netlink.set_link(link, mtu=port.mtu)
        if link.has_stp:
            with self._journal.doing(f"turn STP off on {label}"):
                self._netlink.stop_stp(link)
        # A promiscuous bridge also takes frames for a MAC that it once had.
        flags = links.UP | links.PROMISCUOUS if is_bridge else links.UP
        if link.flags != flags:
            with self._journal.doing(f"bring up {label}"):
                self._netlink.set_flags(link, flags)

    def _make(self, name: str, port: RouterPort, is_bridge: bool) -> None:
        if is_bridge:
            self._netlink.add_bridge(name, port.mac_address)
            return
        peer = layout.link(layout.HOST_UPLINK, port.id)
        self._netlink.add_veth_to_host(name, port.mac_address, peer, _high_mac(port.id))

    def _sysctls(self, name: str) -> dict[str, int]:
        wanted = {f"ipv4/conf/{name}/forwarding": 1}
        if name in self._router.bridges:
            # The router answers ARP for neighbours, so that their traffic is routed.
            wanted[f"ipv4/conf/{name}/proxy_arp_pvlan"] = 1
            wanted[f"ipv4/neigh/{name}/proxy_delay"] = 0
        if _has_ipv6(self._wanted[name]):
            wanted[f"ipv6/conf/{name}/disable_ipv6"] = 0
        return wanted

    def _set(self, wanted: dict[str, int], label: str) -> None:
        with system.inside(self._namespace):
            if sysctls.ensure(wanted):
                self._journal.add(f"set the sysctls of {label}")

    def flush_addresses(self) -> None:
        """Give each link its addresses, and take away the others."""
        names, self._dirty = self._dirty, set()
        for name in sorted(names & self._wanted.keys()):
            link, label = self._netlink.link(name), self._router.labels[name]
            held = self._state.addresses.get(link.index, set())
            missing = sorted(self._addresses(name) - held)
            # Adding first keeps the link's routes.
            for address in missing:
                with self._journal.doing(f"add {address} to {label}"):
                    self._netlink.add_address(link, address)
            for address in self._surplus(name):
                with self._journal.doing(f"take {address} from {label}"):
                    self._netlink.delete_address(link, address)
            if missing:
                # Setting the MAC, even unchanged, announces every address.
                self._netlink.set_link(link, address=self._wanted[name].mac_address)

    def _addresses(self, name: str) -> set[str]:
        withheld = self._router.withheld.get(name, ())
        return {
            address
            for address in self._router.addresses_of(name)
            if address.partition("/")[0] not in withheld
        }

    def _surplus(self, name: str) -> list[str]:
        held = self._state.addresses.get(self._netlink.link(name).index, set())
        return sorted(
            address
            for address in held - self._addresses(name)
            if not address.startswith("fe80:")
        )

    def check(self) -> Iterator[None]:
        """Mend the settings of which the kernel sends no word, a few at each step."""
        self._set(_OF_NAMESPACE, "the namespace")
        for count, name in enumerate(list(self._wanted), 1):
            if name in self._wanted:
                self._set(self._sysctls(name), self._router.labels[name])
            if count % _CHECKED_AT_ONCE == 0:
                yield
