"""Joins the host's end of each uplink to its segment's bridge."""

import contextlib
from typing import NamedTuple

from gbp_lite.agent import desired, layout, system
from gbp_lite.agent.host.bridges import Bridges
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel import links, state, sysctls
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.topology import Uplink


class Joint(NamedTuple):
    """The router's end of an uplink, the host's, and the bridge that that is on."""

    inner: links.Link
    outer: links.Link
    bridge: links.Link

    @property
    def indexes(self) -> list[int]:
        """They stay the same for as long as the links do."""
        return [link.index for link in self]

    @property
    def is_running(self) -> bool:
        """Whether frames cross it yet."""
        return self.inner.is_running and self.outer.is_forwarding


def joints(
    router: desired.Router, own: state.State, host: Netlink, bridges: Bridges
) -> dict[str, Joint]:
    """By name, the uplinks that are on their bridges, and that nothing keeps shut."""
    found = {}
    if router.uplinks:
        host.mirror.catch_up()
    for name, uplink in router.uplinks.items():
        inner, outer = own.links.get(name), _outer(uplink, host.state)
        if not (inner and outer and outer.is_up) or outer.is_blocked:
            continue
        with contextlib.suppress(system.HostError):
            bridge = bridges.of(uplink, host.state)
            if bridge.is_up and outer.master == bridge.index:
                found[name] = Joint(inner, outer, bridge)
    return found


def flush(
    router: desired.Router, host: Netlink, bridges: Bridges, journal: Journal
) -> list[str]:
    """Returns what keeps any from its bridge."""
    problems = []
    if router.uplinks:
        host.mirror.catch_up()
    for name, uplink in router.uplinks.items():
        label = router.labels[name]
        link = _outer(uplink, host.state)
        if link is None:
            raise system.HostError(f"the host's end of {label} is gone")
        try:
            bridge = bridges.of(uplink, host.state)
        except system.HostError as error:
            problems.append(str(error))
            if link.is_up:
                with journal.doing(f"take down {label}"):
                    host.set_flags(link, 0)
                    host.set_link(link, master=0)
            continue
        if not bridge.is_up:
            problems.append(f"the host's bridge {bridge.name}, for {label}, is down")
        if link.master != bridge.index or not link.is_up:
            with journal.doing(f"join {label} to {bridge.name}"):
                # The host gets no address of its own on it.
                sysctls.ensure({f"ipv6/conf/{link.name}/addr_gen_mode": 1})
                # A bridge takes the lowest MTU of its ports.
                mtu = max(bridge.mtu, uplink.port.mtu)
                host.set_link(link, mtu=mtu, master=bridge.index)
                host.set_flags(link, links.UP)
        if bridge.is_up and host.link(link.name).is_blocked:
            if bridge.has_stp:
                problems.append(f"STP on {bridge.name} is holding back {label}")
            else:
                with journal.doing(f"unblock {label}"):
                    host.unblock(link)
    return problems


def _outer(uplink: Uplink, host: state.State) -> links.Link | None:
    return host.links.get(layout.link(layout.HOST_UPLINK, uplink.port.id))
