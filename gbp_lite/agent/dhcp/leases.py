"""Keeps the leases that dnsmasq has, and those in the database, in step."""

import collections
from collections.abc import Mapping

from gbp_lite.agent import desired
from gbp_lite.agent.dhcp.render import Client
from gbp_lite.core.agent_service import AgentService, Lease


class Leases:
    """Compares, address by address, who has it, who should, and what is stored.

    Two networks may have a MAC in common, but dnsmasq keeps one lease for a MAC and
    would refuse to renew the other. So such leases are kept in the database alone.
    """

    def __init__(self, service: AgentService, router: desired.Router) -> None:
        #: The MAC of each lease that dnsmasq should give up, by address.
        self.unwanted: dict[str, str] = {}
        self._service = service
        self._router = router
        self._seconds: int = service.conf.agent.dhcp_lease_seconds
        self._of_port: dict[str, Client] = {}
        self._of_mac: dict[str, set[str]] = collections.defaultdict(set)
        # These three are by address.
        self._clients: dict[str, Client] = {}
        self._holders: dict[str, str] = {}
        self._stored: dict[str, Lease] = {}
        self._dirty: set[str] = set()

    def note(self, changes: desired.Changes) -> None:
        """Learn of changes to the policy."""
        if changes.topology:
            subnet_ids = [
                gateway.subnet.id
                for port in self._router.bridges.values()
                for gateway in port.addresses
            ]
            stored = self._service.leases(subnet_ids)
            self._stored = {lease.ip_address: lease for lease in stored}
            self._dirty.update(self._stored)
        # All leave before any arrives, as an address may have gone to another.
        for port_id in changes.port_ids & self._of_port.keys():
            left = self._of_port.pop(port_id)
            del self._clients[left.address]
            self._dirty |= self._of_mac[left.mac]
            self._of_mac[left.mac].remove(left.address)
            if not self._of_mac[left.mac]:
                del self._of_mac[left.mac]
        for port_id in changes.port_ids:
            if client := Client.of(self._router.ports.get(port_id)):
                self._of_port[port_id] = self._clients[client.address] = client
                self._of_mac[client.mac].add(client.address)
                self._dirty |= self._of_mac[client.mac]

    def hear(self, holders: Mapping[str, str | None]) -> None:
        """Learn who has some addresses now, according to dnsmasq."""
        self._dirty.update(holders)
        for address, mac in holders.items():
            self._holders.pop(address, None)
            if mac:
                self._holders[address] = mac

    def carry_over(self, holders: Mapping[str, str] | None) -> dict[str, str]:
        """Those that a new dnsmasq starts with: both allocated and leased.

        :param holders: what the last one had, or None to go by the database.
        """
        if holders is None:
            holders = {key: lease.mac_address for key, lease in self._stored.items()}
        self._dirty.update(self._holders, holders)
        self._holders = {
            address: mac
            for address, mac in holders.items()
            if self._is_allocated(address, mac) and not self._is_common(mac)
        }
        return dict(self._holders)

    def _is_allocated(self, address: str, mac: str) -> bool:
        return address in self._clients and self._clients[address].mac == mac

    def _is_common(self, mac: str) -> bool:
        return len(self._of_mac.get(mac, ())) > 1

    def flush(self) -> None:
        """Writes only if a lease has begun or ended."""
        ended, begun = [], []
        for address in self._dirty:
            self.unwanted.pop(address, None)
            mac, stored = self._holders.get(address), self._stored.get(address)
            if stored and self._has_ended(stored, mac):
                ended.append(self._stored.pop(address))
            if mac is None:
                continue
            is_allocated = self._is_allocated(address, mac)
            if not is_allocated or self._is_common(mac):
                self.unwanted[address] = mac
            stored = self._stored.get(address)
            if is_allocated and (stored is None or stored.seconds < self._seconds):
                subnet_id = self._clients[address].subnet_id
                self._stored[address] = Lease(subnet_id, address, mac, self._seconds)
                begun.append(self._stored[address])
        self._dirty.clear()
        if ended or begun:
            self._service.record_leases(ended, begun)

    def _has_ended(self, stored: Lease, holder: str | None) -> bool:
        address, mac = stored.ip_address, stored.mac_address
        is_ours_alone = self._is_allocated(address, mac) and self._is_common(mac)
        return holder != mac and not is_ours_alone
