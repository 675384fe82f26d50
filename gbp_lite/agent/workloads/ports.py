"""Keeps the router's end of each workload's link."""

from collections.abc import Iterable

from gbp_lite.agent import desired, layout, system
from gbp_lite.agent.desired import Port
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel import links, state
from gbp_lite.agent.kernel.netlink import Netlink


class Ports:
    """Call ``note`` and ``survey``, load the filter, then ``prepare`` and ``flush``.

    Only what ``survey`` has found comes up, so no port is ever ahead of its filter.
    """

    def __init__(
        self, router: desired.Router, netlink: Netlink, journal: Journal
    ) -> None:
        #: The ports that have a link, by id.
        self.plugged: dict[str, Port] = {}
        #: What keeps a link from being right, by its name.
        self.problems: dict[str, str] = {}
        self._router = router
        self._netlink = netlink
        self._state = netlink.state
        self._journal = journal
        self._owners: dict[str, Port] = {}
        self._former_labels: dict[str, str] = {}
        self._unsurveyed: set[str] = set()
        self._dirty_links: set[str] = set()
        self._dirty_addresses: set[str] = set()

    def note(self, changes: desired.Changes, touched: state.Touched) -> None:
        """Learn which links and addresses need comparing."""
        names = {name for name in touched.links if name.startswith(layout.PORT)}
        self._dirty_links |= names
        self._dirty_addresses |= touched.neighbours
        port_ids = self._router.port_ids
        self._unsurveyed |= changes.port_ids
        self._unsurveyed.update(port_ids[name] for name in names if name in port_ids)

    def retry(self) -> None:
        """Have the next flush try the links with problems again."""
        self._dirty_links.update(self.problems)

    def survey(self) -> set[str]:
        """Bring ``plugged`` up to date. Returns the ids that it has looked at."""
        port_ids, self._unsurveyed = self._unsurveyed, set()
        were_plugged = port_ids & self.plugged.keys()
        # All leave before any arrives, as an address may have gone to another.
        for port_id in were_plugged:
            left = self.plugged.pop(port_id)
            self._former_labels[left.link] = left.label
            self._touch(left)
            for address in left.target.ip_addresses:
                del self._owners[address]
        for port_id in port_ids:
            port = self._router.ports.get(port_id)
            if port and port.link in self._state.links:
                self.plugged[port_id] = port
                self._touch(port)
                self._owners.update(dict.fromkeys(port.target.ip_addresses, port))
            elif port and port_id in were_plugged:
                self._journal.add(f"the link of {port.label} has gone")
        return port_ids

    def _touch(self, port: Port) -> None:
        self._dirty_links.add(port.link)
        self._dirty_addresses.update(port.target.ip_addresses)

    def unrecorded(self, port_ids: Iterable[str]) -> dict[str, bool]:
        """Whether each is plugged, for those of which the database says otherwise."""
        ports = self._router.ports
        return {
            id: id in self.plugged
            for id in port_ids
            if id in ports and ports[id].target.plugged != (id in self.plugged)
        }

    def departing(self) -> list[str]:
        """The addresses that are about to lose their owner."""
        return [
            address
            for address in sorted(self._dirty_addresses)
            for index, mac in self._state.neighbours.get(address, ())
            if self._has_left(address, self._state.names.get(index), mac)
        ]

    def _has_left(self, address: str, bridge: str | None, mac: str) -> bool:
        owner = self._owners.get(address)
        if owner is None or owner.bridge != bridge:
            return True
        if owner.target.mac_address == mac:
            return False
        # If the old MAC is still in use, the address has gone to another port.
        return any(port.target.mac_address == mac for port in self.plugged.values())

    def prepare(self) -> None:
        """Write the permanent neighbour entries, which no target can poison."""
        addresses, self._dirty_addresses = self._dirty_addresses, set()
        for address in sorted(addresses):
            owner = self._owners.get(address)
            bridge = self._netlink.link(owner.bridge).index if owner else None
            found = set(self._state.neighbours.get(address, ()))
            if owner and bridge and (bridge, owner.target.mac_address) not in found:
                with self._journal.doing(f"pin {address} to {owner.label}"):
                    self._netlink.put_neighbour(
                        bridge, address, owner.target.mac_address
                    )
            for index in {index for index, _ in found} - {bridge}:
                with self._journal.doing(f"unpin {address}"):
                    self._netlink.delete_neighbour(index, address)

    def flush(self) -> None:
        """Put each link on its bridge and bring it up, or delete it."""
        names, self._dirty_links = self._dirty_links, set()
        for name in sorted(names):
            self.problems.pop(name, None)
            if (link := self._state.links.get(name)) is None:
                continue
            try:
                self._flush_link(link)
            except system.HostError as error:
                # A workload may end at any moment, and its link with it.
                if link.index in self._state.names:
                    self.problems[name] = str(error)
        self._former_labels.clear()

    def _flush_link(self, link: links.Link) -> None:
        port_id = self._router.port_ids.get(link.name)
        if port_id in self.plugged:
            self._ensure(link, self.plugged[port_id])
        elif port_id is None and link.kind in ("bridge", "veth"):
            label = self._former_labels.get(link.name, f"the stray link {link.name}")
            with self._journal.doing(f"unplug {label}"):
                self._netlink.delete_link(link)

    def _ensure(self, link: links.Link, port: Port) -> None:
        bridge = self._netlink.link(port.bridge).index
        is_up = link.is_up
        if (link.master, link.mtu, link.is_isolated) != (bridge, port.mtu, True):
            place = self._router.labels[port.bridge]
            with self._journal.doing(f"put {port.label} on {place}"):
                if is_up:
                    self._netlink.set_flags(link, 0)
                    is_up = False
                self._netlink.set_link(link, mtu=port.mtu, master=bridge)
                self._netlink.isolate(link)
        mac, macs = port.target.mac_address, self._state.macs.get(link.index, set())
        if macs != {mac}:
            with self._journal.doing(f"pin {mac} to {port.label}"):
                for former in macs - {mac}:
                    self._netlink.delete_mac(link, former)
                self._netlink.put_mac(link, mac)
        if is_up != port.target.enabled:
            verb = "take down" if is_up else "bring up"
            with self._journal.doing(f"{verb} {port.label}"):
                self._netlink.set_flags(link, 0 if is_up else links.UP)
        if self._netlink.link(link.name).is_blocked:
            with self._journal.doing(f"unblock {port.label}"):
                self._netlink.unblock(link)
