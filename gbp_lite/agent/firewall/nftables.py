"""Runs nft in a router's namespace, and notices when anybody else has."""

import errno
import json
import pathlib
import socket

from pyroute2.netlink import NETLINK_NETFILTER, NLM_F_ACK, NLM_F_DUMP
from pyroute2.netlink.nfnetlink import NFNL_SUBSYS_NFTABLES, NFNLGRP_NFTABLES, nftsocket

from gbp_lite.agent import system
from gbp_lite.agent.firewall.script import CHAIN, MAP, SET, TABLES, Item
from gbp_lite.agent.kernel import attributes, netfilter

_FAMILIES = {1: "inet", 2: "ip", 3: "arp", 5: "netdev", 7: "bridge", 10: "ip6"}
_GENERATION = _TABLE_NAME = 1


class Nftables:
    """The kernel counts each transaction in a namespace: its generation."""

    def __init__(self, namespace: pathlib.Path) -> None:
        self._namespace = namespace
        with system.inside(namespace):
            self._bell = socket.socket(
                socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER
            )
        self._bell.setblocking(False)
        self._bell.bind((0, 1 << (NFNLGRP_NFTABLES - 1)))
        self._netfilter = netfilter.Netfilter(namespace)
        self._generation: int | None = None

    def fileno(self) -> int:
        """Readable from a transaction until the next call of ``generation``."""
        return self._bell.fileno()

    def close(self) -> None:
        """Stop listening, and let go of the namespace."""
        self._bell.close()
        self._netfilter.close()

    def generation(self) -> int:
        """The present one. The kernel is asked only after a transaction."""
        if self._has_rung() or self._generation is None:
            ((_, found),) = self._ask(nftsocket.NFT_MSG_GETGEN, NLM_F_ACK)
            self._generation = int.from_bytes(found[_GENERATION])
        return self._generation

    def foreign_tables(self) -> list[str]:
        """Those that are not ours, each as its family and its name."""
        found = [
            f"{_FAMILIES.get(family)} {attributes.text(table, _TABLE_NAME)}"
            for family, table in self._ask(nftsocket.NFT_MSG_GETTABLE, NLM_F_DUMP)
        ]
        return [name for name in found if name not in TABLES]

    def _ask(self, command: int, flags: int) -> list[tuple[int, dict[int, bytes]]]:
        """Each answer's address family and attributes."""
        request = netfilter.message(NFNL_SUBSYS_NFTABLES << 8 | command, flags)
        answers = map(netfilter.opened, self._netfilter.ask(request))
        return [(family, attributes.split(body)) for family, body in answers]

    def _has_rung(self) -> bool:
        has_rung = False
        while True:
            try:
                self._bell.recv(1)
            except BlockingIOError:
                return has_rung
            except OSError as error:
                # An overflow is as good as the messages that were lost.
                if error.errno != errno.ENOBUFS:
                    raise
            has_rung = True

    def load(self, script: str) -> None:
        """Run a script as one transaction."""
        with system.inside(self._namespace):
            system.run("nft", "--file", "-", text=script)

    def holders(self) -> list[Item]:
        """The chains, sets and maps that are in our tables."""
        with system.inside(self._namespace):
            listed = system.run("nft", "--json", "--terse", "list", "ruleset")
        found = [
            Item(kind, entry["name"], table=f"{entry['family']} {entry['table']}")
            for wrapper in json.loads(listed)["nftables"]
            for kind, entry in wrapper.items()
            if kind in (CHAIN, SET, MAP)
        ]
        return [item for item in found if item.table in TABLES]
