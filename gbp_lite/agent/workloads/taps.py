"""Tap devices, through which virtual machines reach their router."""

from gbp_lite.agent import layout, system
from gbp_lite.agent.kernel.links import Link


def make(tap: str, veth: str, mtu: int, mark: str) -> None:
    """Frames go straight between the two, so the host's own stack sees none."""
    system.batch(
        [f"tuntap add dev {tap} mode tap", f"link set dev {tap} alias {mark} mtu {mtu}"]
    )
    for source, destination in ((tap, veth), (veth, tap)):
        redirect = (
            f"filter add dev {source} ingress u32 match u32 0 0 action mirred "
            f"egress redirect dev {destination}"
        )
        system.batch([f"qdisc add dev {source} ingress", redirect], "tc")
    system.batch(
        [
            f"link set dev {name} {setting}"
            for name in (tap, veth)
            for setting in ("addrgenmode none", "up")
        ]
    )


def remove(tap: Link | None, mark: str) -> None:
    """Delete a tap device, if there is one and it bears the mark."""
    if tap and tap.alias == mark:
        # It exits 1 if the agent and `detach` both try.
        system.run("ip", "link", "delete", "dev", tap.name, ok=(0, 1))


def remove_idle(links: dict[str, Link], touched: set[str], mark: str) -> None:
    """A tap's veth goes with the router's end, but the tap itself does not."""
    for name in touched:
        prefix, suffix = name[: len(layout.TAP)], name[len(layout.TAP) :]
        is_ours = prefix in (layout.TAP, layout.HOST_PORT)
        if is_ours and layout.HOST_PORT + suffix not in links:
            remove(links.get(layout.TAP + suffix), mark)
