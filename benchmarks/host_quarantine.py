"""How soon the agent cuts a moved target off, and what many address ranges cost it."""

import concurrent.futures
import contextlib
import functools
import ipaddress
import json
import pathlib
import sys
import time

from benchmarks import agents, common
from benchmarks.agents import ADMIN
from gbp_lite.agent import system
from gbp_lite.lab import probes

ROUNDS = 11
_SILENCE_SECONDS = 0.5


def measure(directory):
    for groups in (10, common.LARGE):
        for name, figure in agents.sandboxed(__name__, directory, groups):
            yield f"Agent, mesh of {groups}: {name}", figure


def _last_arrival(client, server):
    """Send a datagram each millisecond, until they have stopped arriving."""
    (sender, source), (receiver, destination) = client, server
    with (
        probes.open_socket(system.NAMESPACES / receiver, "udp", destination, 1) as ear,
        probes.open_socket(system.NAMESPACES / sender, "udp", source) as mouth,
    ):
        last = time.perf_counter()
        while time.perf_counter() < last + _SILENCE_SECONDS:
            mouth.sendto(b"x", (destination, 1))
            time.sleep(0.001)
            with contextlib.suppress(BlockingIOError):
                while ear.recv(1):
                    last = time.perf_counter()
    return last


def _cuts(host):
    client, server = ((name, host.attach(name)[0]) for name in ("t0-0", "t1-0"))
    target_id = host.find("policy_target", "t0-0")["id"]

    def move(group):
        group_id = host.find("policy_target_group", group)["id"]
        change = {"policy_target_group_id": group_id}
        host.plugin.update(ADMIN, "policy_target", target_id, change)
        return time.perf_counter()

    def by_command(group):
        start = time.perf_counter()
        argv = "set", "target", "t0-0", f"policy_target_group={group}"
        common.run(common.gbp_lite(host.config, *argv))
        return start

    for name, way in (("commit to cut", move), ("command to cut", by_command)):
        delays = []
        for number in range(ROUNDS):
            agents.until_seen(client, server, 1)
            with concurrent.futures.ThreadPoolExecutor() as pool:
                last = pool.submit(_last_arrival, client, server)
                # Uneven, so as not to keep step with the agent's look at the database.
                time.sleep(0.1 + number % 7 / 300)
                start = way("quarantine")
                delays.append(last.result() - start)
            move("g0")
        yield name, f"{common.ms(delays):.0f} ms (worst {1000 * max(delays):.0f})"


def _ranges(host):
    first = ipaddress.ip_address("100.64.0.0")
    cidrs = [f"{first + 32 * number}/28" for number in range(common.HUGE)]
    world = host.find("external_policy", "world")["id"]
    update = functools.partial(host.plugin.update, ADMIN)
    group_id = host.find("policy_target_group", "quarantine")["id"]
    for name, kind, id, change in (
        ("close a group", "policy_target_group", group_id, {"intra_ptg_allow": False}),
        ("10,000 cidrs", "external_policy", world, {"cidrs": cidrs}),
        ("one cidr fewer", "external_policy", world, {"cidrs": cidrs[1:]}),
        ("then open it", "policy_target_group", group_id, {"intra_ptg_allow": True}),
    ):
        update(kind, id, change)
        before, _ = host.cpu_seconds()
        seconds = common.timed(host.settle)
        yield name, f"{seconds:.2f} s, CPU {host.cpu_seconds()[0] - before:.2f} s"


def _inside(directory, groups):
    system.batch(["link add name br-ex up type bridge"])
    policy = agents.shaped("mesh", groups)
    policy["policy_target_groups"]["quarantine"] = {}
    policy["external_segments"] = {"default": common.SEGMENT}
    policy["external_policies"] = {"world": {"consumes": "s1"}}
    host = agents.Host(directory, f"quarantine{groups}", policy)
    host.start(full_pass_seconds=3600)
    yield from _cuts(host)
    yield from _ranges(host)


if __name__ == "__main__":
    print(json.dumps(list(_inside(pathlib.Path(sys.argv[1]), int(sys.argv[2])))))
