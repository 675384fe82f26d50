"""Has the host forward for NAT segments, beside the firewalls that it already has."""

import contextlib
import json
import pathlib
import shlex
import socket
from collections.abc import Collection, Iterable, Iterator

from gbp_lite.agent import system
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel import sysctls
from gbp_lite.model import addresses

_FORWARD = "ipv4/ip_forward"


def turn_on(receipt: pathlib.Path, journal: Journal) -> None:
    """``receipt`` is written first, and keeps the setting that was found."""
    if not receipt.exists():
        found = pathlib.Path("/proc/sys/net", _FORWARD).read_text()
        system.write_file(receipt, found.strip())
    if sysctls.ensure({_FORWARD: 1}):
        journal.add("turn forwarding on")


def turn_back(receipt: pathlib.Path, journal: Journal) -> None:
    """Turn forwarding off, if it was off at first."""
    if system.read_file(receipt) == "0" and sysctls.ensure({_FORWARD: 0}):
        journal.add("turn forwarding off")


def make_exceptions(bridges: Collection[str], mark: str, journal: Journal) -> None:
    """Where iptables drops by default, as Docker has it do, let these bridges pass.

    The rules come last, so every rule that anybody else has written still counts.
    """
    if not system.has_program("iptables"):
        return
    # It fails where the kernel lacks its modules, and then it drops nothing.
    listed = system.run("iptables", "-w", "-S", "FORWARD", ok=range(5)).splitlines()
    ours = {
        tuple(shlex.split(line)[1:]) for line in listed if f"--comment {mark} " in line
    }
    drops = "-P FORWARD DROP" in listed
    wanted = set(_exceptions(bridges, mark)) if drops else set()
    for verb, rules in (("-D", ours - wanted), ("-A", wanted - ours)):
        for rule in sorted(rules):
            system.run("iptables", "-w", verb, *rule)
    if ours != wanted:
        journal.add("update the exceptions to the FORWARD chain's policy")


def _exceptions(bridges: Iterable[str], mark: str) -> Iterator[tuple[str, ...]]:
    accept = "-m", "comment", "--comment", mark, "-j", "ACCEPT"
    replies = "-m", "conntrack", "--ctstate", "RELATED,ESTABLISHED,DNAT"
    for bridge in bridges:
        yield "FORWARD", "-i", bridge, *accept
        yield "FORWARD", "-o", bridge, *replies, *accept


def routed_among(candidates: Iterable[str], *, besides: str) -> str | None:
    """The first that the host has a route to, and that is not near ``besides``."""
    near = str(addresses.network(f"{besides}/32").supernet(new_prefix=8))
    for address in candidates:
        with (
            socket.socket(type=socket.SOCK_DGRAM) as asker,
            contextlib.suppress(OSError),
        ):
            # For UDP, this sends nothing.
            asker.connect((address, 1))
            if not addresses.contains(near, address):
                return address
    return None


def remedy(bridge: str) -> str:
    """The commands that let a bridge past each chain that judges forwarding."""
    listed = json.loads(system.run("nft", "--json", "list", "chains"))["nftables"]
    chains = [
        chain
        for entry in listed
        if (chain := entry.get("chain", {})).get("hook") == "forward"
        and chain["family"] in ("ip", "inet")
        and not chain["table"].startswith("gbp_")
    ]
    if any(chain["table"] == "firewalld" for chain in chains):
        return (
            f"firewall-cmd --permanent --zone=trusted --add-interface={bridge} && "
            "firewall-cmd --reload"
        )
    commands = []
    for chain in chains:
        if (chain["table"], chain["name"]) != ("filter", "FORWARD"):
            place = shlex.join([chain["family"], chain["table"], chain["name"]])
            commands += [
                f"nft insert rule {place} {way}ifname {bridge} accept" for way in "io"
            ]
    if not commands or len(commands) < 2 * len(chains):
        commands += [f"iptables -I FORWARD -{way} {bridge} -j ACCEPT" for way in "io"]
    return " && ".join(commands)
