"""Finds out whether the host's firewall lets a segment's traffic through.

An accept of ours could not undo a drop in the host's FORWARD chain, and rules come in
too many forms to be read. So the router sends a packet that way, and awaits an answer.
"""

import abc
import pathlib

from gbp_lite.agent.host import forwarding, render
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.router import frames
from gbp_lite.agent.router.probe import Probe
from gbp_lite.agent.router.uplinks import Joint
from gbp_lite.model import addresses

_BR_NETFILTER = pathlib.Path("/proc/sys/net/bridge")


class Passage(abc.ABC):
    """For as long as one uplink stays on one bridge."""

    #: What the firewall drops, up to the uplink's label.
    dropped: str
    #: Whether the router must have its address before it can ask.
    needs_address: bool

    def __init__(self, namespace: pathlib.Path, host: Netlink) -> None:
        #: The command that would open it, if it is shut.
        self.remedy = ""
        #: Whether there has been a first result.
        self.is_settled = False
        self.probe: Probe | None = None
        self._namespace = namespace
        self._host = host
        self._is_doubted = True

    def close(self) -> None:
        """Give up any probe."""
        if self.probe:
            self.probe.close()
        self.probe = None

    def doubt(self) -> None:
        """Have the next flush try again."""
        self._is_doubted = True

    def flush(self, joint: Joint, address: str) -> None:
        """Take the next step, if there is one. ``address`` is the uplink's own."""
        if self._is_doubted and not self.probe:
            self._is_doubted = False
            if not (question := self._begin(joint, address)):
                self.remedy, self.is_settled = "", True
                return
            self.probe = Probe(self._namespace, joint.inner.name, [question])
        if not self.probe:
            return
        self.probe.advance()
        if self.probe.heard or self.probe.is_over:
            self.remedy = self._end(joint, address, is_open=bool(self.probe.heard))
            self.is_settled = True
            self.close()

    @abc.abstractmethod
    def _begin(self, joint: Joint, address: str) -> frames.Question | None:
        """None if there is nothing to find out."""

    @abc.abstractmethod
    def _end(self, joint: Joint, address: str, *, is_open: bool) -> str:
        """Returns the remedy, if one is needed."""


class Crossing(Passage):
    """With br_netfilter loaded, even bridged packets meet the FORWARD chain.

    The bridge is made to send a packet back to the router, which takes it that way.
    """

    dropped = "crosses the bridge of {}, as Docker's does"
    needs_address = False

    def _begin(self, joint: Joint, address: str) -> frames.Question | None:
        if not _BR_NETFILTER.exists():
            return None
        self._host.set_hairpin(joint.outer, is_on=True)
        return frames.to_self(address, joint.inner.mac)

    def _end(self, joint: Joint, address: str, *, is_open: bool) -> str:
        self._host.set_hairpin(joint.outer, is_on=False)
        program = "ip6tables" if addresses.version(address) == 6 else "iptables"
        bridge = joint.bridge.name
        return (
            "" if is_open else f"{program} -I FORWARD -i {bridge} -o {bridge} -j ACCEPT"
        )


class WayOut(Passage):
    """For a NAT segment. The host's last chain answers, so nothing leaves the host."""

    dropped = "it should forward from {}"
    needs_address = True

    def _begin(self, joint: Joint, address: str) -> frames.Question | None:
        far = forwarding.routed_among(render.PROBED, besides=address)
        if far is None:
            return None
        macs = joint.inner.mac, joint.bridge.mac
        return frames.knock(address, far, render.PROBE_PORTS, *macs)

    def _end(self, joint: Joint, address: str, *, is_open: bool) -> str:
        return "" if is_open else forwarding.remedy(joint.bridge.name)
