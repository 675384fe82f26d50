"""Removes tracked connections that a change has made wrong."""

import itertools
import pathlib
import re
from collections.abc import Iterable

from gbp_lite.agent import desired, system
from gbp_lite.agent.journal import Journal
from gbp_lite.model import addresses


class Connections:
    """Those of one router."""

    def __init__(
        self, router: desired.Router, namespace: pathlib.Path, journal: Journal
    ) -> None:
        self._router = router
        self._namespace = namespace
        self._journal = journal
        # What connections may be using. It is unknown at first.
        self._sources: set[str | None] | None = None
        self._translations: dict[str, tuple[desired.Translation, ...]] = {}

    def forget(self, gone: Iterable[str]) -> None:
        """Else the next owner of an address would inherit its connections."""
        for address in gone:
            self._delete(orig_src=address)
            self._delete(reply_src=address)
            self._journal.add(f"forget the connections of {address}")

    def flush(self, changes: desired.Changes) -> None:
        """A connection keeps the translation that it began with, even one that went."""
        sources = {uplink.source_nat for uplink in self._router.uplinks.values()}
        has_lost_any = self._sources is None or not self._sources <= sources
        self._sources = sources
        for port_id in changes.refloated:
            has_lost_any |= bool(self._translations.pop(port_id, ()))
            if port_id in self._router.translations:
                self._translations[port_id] = self._router.translations[port_id]
        if has_lost_any:
            self._forget_stale_translations(sources)

    def _forget_stale_translations(self, sources: set[str | None]) -> None:
        translations = itertools.chain(*self._translations.values())
        floating = {(public, fixed) for _, public, fixed in translations}
        inward, outward = set(), set()
        for line in self._translated():
            found = [
                str(addresses.address(address))
                for address in re.findall(r"\b(?:src|dst)=(\S+)", line)
            ]
            source, destination, reply_source, reply_destination = found[:4]
            is_dhcp = " dport=67 " in line
            if (
                destination != reply_source
                and not is_dhcp
                and (destination, reply_source) not in floating
            ):
                inward.add((destination, reply_source))
            if (
                reply_destination not in (source, *sources)
                and (reply_destination, source) not in floating
            ):
                outward.add((source, reply_destination))
        for dialled, server in inward:
            self._delete(orig_dst=dialled, reply_src=server)
            self._journal.add(f"forget the connections to {server} as {dialled}")
        for sender, public in outward:
            self._delete(orig_src=sender, reply_dst=public)
            self._journal.add(f"forget the connections from {sender} as {public}")

    def _translated(self) -> list[str]:
        lines = []
        for version in set(map(addresses.version, self._router.topology.pools)):
            lines += self._conntrack("--dump", version, "--any-nat").splitlines()
        return lines

    def _delete(self, **ends: str) -> None:
        options = []
        for name, value in ends.items():
            options += ["--" + name.replace("_", "-"), value]
        # It exits 1 when nothing matches.
        self._conntrack("--delete", addresses.version(options[1]), *options, ok=(0, 1))

    def _conntrack(
        self, command: str, version: int, *options: str, ok: tuple[int, ...] = (0,)
    ) -> str:
        with system.inside(self._namespace):
            return system.run(
                "conntrack", command, "--family", f"ipv{version}", *options, ok=ok
            )
