"""What the ruleset costs a packet, against the same router with no filter."""

import collections
import itertools
import json
import pathlib
import socket
import statistics
import struct
import subprocess
import sys
import time

from benchmarks import agents, common
from gbp_lite.agent import system

PORT, ROUNDS, SECONDS = 5201, 5, 5
# With this alone the kernel tracks connections, which any stateful filter needs.
TRACKING = """table inet tracking {
    chain forward { type filter hook forward priority 0; ct state invalid drop; }
}"""
# The routing rules close a router that has no ruleset. The agent removes these again.
OPENING = [
    "rule add priority 1 lookup local",
    "rule add priority 2 lookup main",
]


def measure(directory):
    for shape, groups in (
        ("chain", 2),
        ("chain", common.LARGE),
        ("mesh", common.LARGE),
    ):
        for name, figure in agents.sandboxed(__name__, directory, shape, groups):
            yield f"Filter, {shape} of {groups}: {name}", figure


def connections_a_second(address, seconds=SECONDS):
    """One thread connects, accepts and resets, so it does all the kernel's work."""
    with system.inside(system.NAMESPACES / "t1-0"):
        listener = socket.create_server((address, PORT))
    reset, count = struct.pack("ii", 1, 0), 0
    with listener, system.inside(system.NAMESPACES / "t0-0"):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            with socket.socket() as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, reset)
                client.connect((address, PORT))
                accepted, _ = listener.accept()
            accepted.close()
            count += 1
    return count / seconds


def gigabits(address, seconds=SECONDS):
    with system.inside(system.NAMESPACES / "t1-0"):
        server = subprocess.Popen(["iperf3", "-s1"], stdout=subprocess.DEVNULL)
    time.sleep(0.3)
    with system.inside(system.NAMESPACES / "t0-0"):
        argv = ["iperf3", "--json", "--time", str(seconds), "--client", address]
        done = subprocess.run(argv, check=True, capture_output=True)
    server.wait()
    return json.loads(done.stdout)["end"]["sum_received"]["bits_per_second"] / 1e9


def _inside(directory, shape, groups):
    host = agents.Host(directory, f"{shape}{groups}", agents.shaped(shape, groups))
    host.start()
    host.attach("t0-0")
    address, _ = host.attach("t1-0")
    host.attach_the_rest()
    host.stop()
    rates, speeds = collections.defaultdict(list), collections.defaultdict(list)
    for _, kind in itertools.product(range(ROUNDS), ("filtered", "tracked", "bare")):
        with system.inside(host.router):
            tables = TRACKING if kind == "tracked" else ""
            system.run("nft", "-f", "-", text=f"flush ruleset\n{tables}\n")
            system.batch(["rule flush", *OPENING])
        if kind == "filtered":
            host.start(record_flows=False)
            host.stop()
        rates[kind].append(connections_a_second(address))
        speeds[kind].append(gigabits(address))
    for name, runs, form in (
        ("connections/s", rates, ",.0f"),
        ("Gbit/s", speeds, ".1f"),
    ):
        figures = [
            f"{label} {statistics.median(own):{form}} "
            f"({min(own):{form}}-{max(own):{form}})"
            for label, own in runs.items()
        ]
        yield name, ", ".join(figures)


if __name__ == "__main__":
    directory, shape, groups = sys.argv[1:]
    print(json.dumps(list(_inside(pathlib.Path(directory), shape, int(groups)))))
