"""Removes the queueing disciplines that anybody adds to a router's links.

Their tc filters could drop packets, or carry them past the ruleset.
"""

from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel.netlink import Netlink


def flush(netlink: Netlink, journal: Journal) -> None:
    """The agent adds none itself."""
    for index, parent in sorted(netlink.state.qdiscs):
        if name := netlink.state.names.get(index):
            with journal.doing(f"delete a qdisc of the link {name}"):
                netlink.delete_qdisc(index, parent)
