"""Finds out whether the host's firewall lets traffic cross a segment's bridge.

With br_netfilter loaded, bridged packets meet the host's FORWARD chain, and an accept
of ours could not undo a drop there. Rules come in too many forms to be read. So the
bridge is made to send a packet back to the router, which takes it the same way.
"""

import pathlib

from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.router import frames
from gbp_lite.agent.router.probe import Probe
from gbp_lite.agent.router.uplinks import Joint
from gbp_lite.model import addresses

_BR_NETFILTER = pathlib.Path("/proc/sys/net/bridge")


class Crossing:
    """For as long as one uplink stays on one bridge."""

    def __init__(self, namespace: pathlib.Path, host: Netlink) -> None:
        #: The command that would open the bridge, if it is shut.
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
            if not _BR_NETFILTER.exists():
                self.remedy, self.is_settled = "", True
                return
            question = frames.to_self(address, joint.inner.mac)
            self.probe = Probe(self._namespace, joint.inner.name, [question])
            self._host.set_hairpin(joint.outer, is_on=True)
        if not self.probe:
            return
        self.probe.advance()
        if self.probe.heard or self.probe.is_over:
            self.remedy = "" if self.probe.heard else _remedy(joint, address)
            self.is_settled = True
            self.close()
            self._host.set_hairpin(joint.outer, is_on=False)


def _remedy(joint: Joint, address: str) -> str:
    program = "ip6tables" if addresses.version(address) == 6 else "iptables"
    bridge = joint.bridge.name
    return f"{program} -I FORWARD -i {bridge} -o {bridge} -j ACCEPT"
