"""A port of the host that leads to a target's, spelt as Docker's ``-p`` is."""

import dataclasses
import functools
import re
from typing import Self

from gbp_lite.model import addresses, values
from gbp_lite.model.text import quote

_FORM = re.compile(r"(?:(.+):)?([0-9]{1,9}):([0-9]{1,9})(?:/([a-z]+))?")
_EVERY_ADDRESS = "0.0.0.0"
_NO_HOST_HAS = [addresses.span(cidr) for cidr in ("0.0.0.0/8", "224.0.0.0/3")]
_LOOPBACK = "127.0.0.0/8"


@dataclasses.dataclass(frozen=True, order=True)
class PublishedPort:
    """What arrives at the host's ``host_port`` goes to a target's ``port``."""

    #: ``tcp`` or ``udp``.
    protocol: str
    host_port: int
    #: Empty for every IPv4 address of the host.
    host_ip: str
    port: int

    @classmethod
    @functools.lru_cache(maxsize=4096)
    def parse(cls, text: str) -> Self:
        """Read ``[HOST_IP:]HOST_PORT:PORT[/udp]``, or raise ValueError.

        :meta private:
        """
        match = _FORM.fullmatch(text.lower())
        if not match:
            raise ValueError(
                f"{quote(text)} is not [HOST_IP:]HOST_PORT:PORT[/udp], as in 8080:80"
            )
        host_ip, host_port, port, protocol = match.groups()
        if protocol not in (None, "tcp", "udp"):
            raise ValueError(f"{quote(text)}: only tcp and udp can be published")
        if not all(1 <= int(number) <= 65535 for number in (host_port, port)):
            raise ValueError(f"{quote(text)}: ports run from 1 to 65535")
        return cls(protocol or "tcp", int(host_port), _host_ip(host_ip), int(port))

    def __str__(self) -> str:
        host = f"{self.host_ip}:" if self.host_ip else ""
        suffix = "" if self.protocol == "tcp" else f"/{self.protocol}"
        return f"{host}{self.host_port}:{self.port}{suffix}"

    def clashes_with(self, other: "PublishedPort") -> bool:
        """Whether a packet could be meant for either.

        :meta private:
        """
        if (self.protocol, self.host_port) != (other.protocol, other.host_port):
            return False
        return self.host_ip == other.host_ip or not (self.host_ip and other.host_ip)


def is_loopback(address: str) -> bool:
    """Whether only the host itself can send to it."""
    return addresses.contains(_LOOPBACK, address)


def _host_ip(text: str | None) -> str:
    if text in (None, _EVERY_ADDRESS):
        return ""
    address: str = values.ADDRESS.parse(str(text).strip("[]"))
    if addresses.version(address) == 6:
        raise ValueError(f"ports are published on IPv4 addresses only, not {address}")
    if addresses.intersect([addresses.point(address)], _NO_HOST_HAS):
        raise ValueError(f"no host has the address {address}")
    return address


TYPE = values.Formatted(lambda text: str(PublishedPort.parse(text)))
