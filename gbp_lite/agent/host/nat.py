"""Keeps the bridges that the agent makes for ``nat_segments``."""

import ipaddress
from collections.abc import Iterable, Mapping

from gbp_lite.agent import layout
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel import links, sysctls
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.model import addresses
from gbp_lite.model.text import quote
from gbp_lite.topology import Uplink


def name_of(uplink: Uplink) -> str:
    """That of its segment's bridge."""
    return layout.link(layout.NAT_BRIDGE, uplink.segment_id)


class NatBridges:
    """Each bears the agent's mark as its alias."""

    def __init__(self, host: Netlink, mark: str, journal: Journal) -> None:
        self._host = host
        self._state = host.state
        self._mark = mark
        self._journal = journal

    def present(self) -> list[links.Link]:
        """Those that are on the host."""
        return [
            link
            for name, link in self._state.links.items()
            if name.startswith(layout.NAT_BRIDGE) and link.alias == self._mark
        ]

    def refusal(self, uplink: Uplink, admitted: Iterable[Uplink]) -> str:
        """Why a segment cannot be masqueraded beside these, if it cannot."""
        cidr = uplink.subnet.cidr
        if uplink.subnet.ip_version != 4:
            return "nat_segments are for IPv4 only"
        if not uplink.source_nat:
            return "it needs port_address_translation: true"
        if not uplink.next_hops:
            return "it has no gateway, whose address the host could take"
        networks = {
            f"segment {quote(other.segment_name)} of project "
            f"{quote(other.segment_project_id)}": other.subnet.cidr
            for other in admitted
        }
        for label, other in (networks | self.networks()).items():
            if addresses.overlap(addresses.span(cidr), addresses.span(other)):
                return f"its cidr {cidr} overlaps {label}; give it another"
        return ""

    def networks(self) -> dict[str, str]:
        """The CIDRs that the host is on without the agent, each by a label."""
        ours = {link.index for link in self.present()}
        return {
            f"the host's {address} on {self._state.names.get(index)}": str(
                ipaddress.ip_interface(address).network
            )
            for index, held in self._state.addresses.items()
            if index not in ours
            for address in held
        }

    def flush(self, segments: Mapping[str, Uplink]) -> None:
        """Have just these bridges. ``segments`` has an uplink to each, by its name."""
        for link in self.present():
            if link.name not in segments:
                with self._journal.doing(f"delete the bridge {link.name}"):
                    self._host.delete_link(link)
        for name, uplink in segments.items():
            self._ensure(name, uplink)

    def _ensure(self, name: str, uplink: Uplink) -> None:
        host, mac = self._host, layout.nat_mac(uplink.segment_id)
        if name not in self._state.links:
            label = f"segment {quote(uplink.segment_name)}"
            with self._journal.doing(f"make the bridge {name} for {label}"):
                host.add_bridge(name, mac)
        sysctls.ensure(
            {
                f"ipv6/conf/{name}/disable_ipv6": 1,
                f"ipv4/conf/{name}/forwarding": 1,
                f"ipv4/conf/{name}/send_redirects": 0,
                f"ipv4/conf/{name}/promote_secondaries": 1,
                # For ports that are published on 127.0.0.1.
                f"ipv4/conf/{name}/route_localnet": 1,
            }
        )
        link = host.link(name)
        if (link.mac, link.alias, link.is_up) != (mac, self._mark, True):
            with self._journal.doing(f"bring up {name}"):
                host.set_link(link, address=mac, ifalias=self._mark)
                host.set_flags(link, links.UP)
        length = uplink.subnet.cidr.partition("/")[2]
        wanted = {f"{hop}/{length}" for hop in uplink.next_hops}
        held = set(self._state.addresses.get(link.index, ()))
        for address in sorted(wanted - held):
            with self._journal.doing(f"add {address} to {name}"):
                host.add_address(link, address, routed=True)
        for address in sorted(held - wanted):
            with self._journal.doing(f"take {address} from {name}"):
                host.delete_address(link, address)
