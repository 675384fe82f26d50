"""Where ``why`` says that a host's packets arrive."""

import functools
import re
from typing import NamedTuple

from gbp_lite.model import addresses
from gbp_lite.model.remembering import Remembering
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends
from gbp_lite.reach.verdicts import Verdict
from gbp_lite.reach.why import why
from tests.stress.chaos import changes
from tests.support import host


class Host(NamedTuple):
    """A namespace, with the port and the addresses that it was attached with."""

    name: str
    port_id: str | None
    addresses: tuple[str, ...]

    @property
    def namespace(self):
        return host.netns(self.name)

    def address(self, version):
        own = (
            address
            for address in self.addresses
            if addresses.version(address) == version
        )
        return next(own, None)


OUTSIDE = Host("outside", None, (host.OUTSIDE,))


class Way(NamedTuple):
    client: Host
    address: str
    protocol: str

    def __str__(self):
        return f"{self.protocol} {self.client.name} > {self.address}"


class Fate(NamedTuple):
    """Where an allowed packet arrives."""

    server: Host
    #: The sender's address there, if ``why`` says.
    source: str | None
    #: False if the backend's manual says that it may not get through.
    is_certain: bool


class Prediction:
    """What ``why`` says at one revision, which is that of ``store``."""

    def __init__(self, store, hosts, is_ovn):
        self._lookup = Remembering(store)
        self._is_ovn = is_ovn
        self.fate = functools.cache(self._fate)
        self._ports = {
            port["id"]: [fixed["ip_address"] for fixed in port["fixed_ips"]]
            for port in store.list("port")
        }
        # A host keeps an address that its port has lost, but may not use it.
        self._holders = {host.OUTSIDE: OUTSIDE} | {
            address: workload
            for workload in hosts
            for address in workload.addresses
            if address in self._ports.get(workload.port_id, ())
        }
        self._fixed = {
            floating["floating_ip_address"]: floating["fixed_ip_address"]
            for floating in store.list("floatingip")
        }
        (router,) = store.list("l3_policy")
        ((segment_id, (self.gateway,)),) = router["external_segments"].items()
        segment = store.get("external_segment", segment_id)
        self._has_source_nat = segment["port_address_translation"]

    def receiver(self, address):
        """The fixed address behind one that is dialled."""
        return self._fixed.get(address, address)

    def may_call_back(self, way):
        """Whether whoever is dialled may send UDP to any port of the client."""
        server, client = self.receiver(way.address), way.client.address(4)
        if server not in self._holders:
            return False
        both = ends.both(self._lookup, "default", server, client)
        return why(self._lookup, *both, Traffic("udp")).verdict is Verdict.ALLOWED

    def _fate(self, way):
        """None if nothing may arrive anywhere."""
        source = way.client.address(addresses.version(way.address))
        server = self._holders.get(self.receiver(way.address))
        if server is None or self._holders.get(source) != way.client:
            return None
        ports = "" if way.protocol == "icmp" else f"/{changes.PORTS}"
        both = ends.both(self._lookup, "default", source, way.address)
        answer = why(self._lookup, *both, Traffic.parse(way.protocol + ports))
        assert answer.verdict is not Verdict.PARTLY, answer
        if answer.verdict is Verdict.DENIED:
            return None
        if server == OUTSIDE:
            seen = re.search(r"far side sees .*?([0-9.]{7,})", str(answer.remarks))
            source = seen[1] if seen else source
        elif way.client != OUTSIDE and way.address in self._fixed:
            source = None
        return Fate(server, source, not self._is_beyond_ovn(way))

    def _is_beyond_ovn(self, way):
        """On OVN the outside cannot use an inside address that is translated."""
        if not self._is_ovn or way.client != OUTSIDE or way.address in self._fixed:
            return False
        return self._has_source_nat or way.address in self._fixed.values()
