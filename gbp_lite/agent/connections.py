"""Removes tracked connections that a change has made wrong."""

import re
from collections.abc import Iterable

from gbp_lite.agent import system
from gbp_lite.agent.desired import Router
from gbp_lite.model import addresses


def _delete(**ends: str) -> str:
    family = f"ipv{addresses.version(next(iter(ends.values())))}"
    options = []
    for name, value in ends.items():
        options += ["--" + name.replace("_", "-"), value]
    # It exits 1 when nothing matches.
    system.run("conntrack", "--delete", "--family", family, *options, ok=(0, 1))
    return f"forget connections {' '.join(options)}"


def forget(gone: Iterable[str]) -> list[str]:
    """Else the next owner of an address would inherit its connections."""
    return [
        _delete(**{end: address})
        for address in gone
        for end in ("orig_src", "reply_src")
    ]


def forget_stale_translations(router: Router) -> list[str]:
    """A connection keeps the translation that it began with."""
    floating = {
        (translated.ip_address, translated.fixed_ip_address)
        for uplink in router.uplinks
        for translated in uplink.floating_addresses
    }
    sources = {uplink.source_nat for uplink in router.uplinks}
    inward, outward = set(), set()
    for version in {addresses.version(cidr) for cidr in router.topology.pools}:
        dump = system.run(
            "conntrack", "--dump", "--family", f"ipv{version}", "--any-nat"
        )
        for line in dump.splitlines():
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
    done = [_delete(orig_dst=dialled, reply_src=server) for dialled, server in inward]
    done += [_delete(orig_src=sender, reply_dst=public) for sender, public in outward]
    return done
