"""What recording costs the traffic, what a scan costs everybody, and the questions."""

import collections
import contextlib
import itertools
import json
import pathlib
import socket
import statistics
import subprocess
import sys
import time

from benchmarks import agents, common, host_filter
from benchmarks.agents import ADMIN
from gbp_lite import Topology, Traffic
from gbp_lite.agent import system
from gbp_lite.core.agent_service import Retention
from gbp_lite.model.flows import Fate, Flow, Tally, Total, Watch
from gbp_lite.topology.directory import Directory

ROUNDS, SECONDS = 15, 2
SCAN = """
import socket, time
sender, began = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), time.monotonic()
for count in range(1_000_000):
    sender.sendto(b"", (f"10.0.1.{100 + count // 62_500}", 1000 + count % 62_500))
    if count % 1000 == 0:
        time.sleep(max(began + count / 50_000 - time.monotonic(), 0))
"""


def measure(directory):
    for part in ("cost", "scan"):
        yield from agents.sandboxed(__name__, directory, part)


def _host(directory, name):
    host = agents.Host(directory, name, agents.shaped("chain", 10))
    host.start()
    ends = {name: (name, host.attach(name)[0]) for name in ("t0-0", "t1-0", "t2-0")}
    return host, ends


def _cost(directory):
    host, ends = _host(directory, "cost")
    _, address = ends["t1-0"]
    rates, speeds = collections.defaultdict(list), collections.defaultdict(list)
    for number in range(ROUNDS):
        for is_on in (number % 2 == 0, number % 2 == 1):
            host.start(record_flows=is_on)
            rates[is_on].append(host_filter.connections_a_second(address, SECONDS))
            speeds[is_on].append(host_filter.gigabits(address, SECONDS))
    for name, runs in (("connections/s", rates), ("Gbit/s", speeds)):
        on, off = (statistics.median(runs[is_on]) for is_on in (True, False))
        costs = [1 - a / b for a, b in zip(runs[True], runs[False], strict=True)]
        low, middle, high = statistics.quantiles(costs)
        yield (
            f"Cost of recording: {name}",
            f"on {on:,.1f}, off {off:,.1f}; {middle:.1%} ({low:.1%} to {high:.1%})",
        )


def _delays(host, ends, ports):
    """Those of a write, of its taking effect, and of another's denial being listed."""
    classifier = host.find("policy_classifier", "udp/1")["id"]
    writes, effects, listings = [], [], []
    with system.inside(system.NAMESPACES / "t1-0"):
        stray = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    for port in ports:
        time.sleep(port % 7 / 10)
        change = ADMIN, "policy_classifier", classifier, {"port_range": port}
        writes.append(common.timed(lambda change=change: host.plugin.update(*change)))
        effects.append(agents.until_seen(ends["t0-0"], ends["t1-0"], port))
        began = time.perf_counter()
        stray.sendto(b"", (ends["t0-0"][1], port))
        while f"'udp/{port}'" not in str(
            host.plugin.flows(ADMIN, group="t1-0", denied=True)
        ):
            time.sleep(0.1)
        listings.append(time.perf_counter() - began)
    return (
        f"write {common.ms(writes):.1f} ms, to packet {common.ms(effects):.0f} ms, "
        f"a denial listed within {max(listings):.1f} s"
    )


def _scan(directory):
    host, ends = _host(directory, "scan")
    yield "Without a scan", _delays(host, ends, range(200, 209))
    with system.inside(system.NAMESPACES / "t2-0"):
        scanner = subprocess.Popen([sys.executable, "-c", SCAN])
    began, (before, _) = time.perf_counter(), host.cpu_seconds()
    yield "Beside a scan of a million ports", _delays(host, ends, range(300, 309))
    scanner.wait()
    share = (host.cpu_seconds()[0] - before) / (time.perf_counter() - began)
    time.sleep(4)
    found = host.plugin.flows(ADMIN, group="t2-0")
    listed, lost = (sum(it["count"] for it in found[key]) for key in ("flows", "lost"))
    yield "The scan", f"{listed:,} listed, {lost:,} lost; agent {share:.0%} of a core"


def huge(directory):
    for groups in (100, common.LARGE):
        host = agents.Host(directory, f"questions{groups}", common.chain(groups))
        for name, figure in _questions(host, groups):
            yield f"{groups * 100:,} flows: {name}", figure


def _questions(host, groups):
    """Each group has ten peers on ten ports: the pairs of no tidy policy."""
    service = host.plugin._service
    topology = Topology.of(service, host.find("l3_policy", "default")["id"])
    directory, now = Directory(topology), time.time()
    firsts = {target.group_id: target for target in topology.targets(service)}
    ends = [directory.endpoint(it.ip_addresses[0], it) for it in firsts.values()]
    where = "default", topology.id
    tallies = [Tally(watches={Watch(*where, ""): Total(0, now - 60, now)})]
    for at, step, port in itertools.product(range(groups), range(1, 11), range(10)):
        peer, number = (
            ends[(at + step * step) % groups or step],
            1000 + 2 * (port + at % 7),
        )
        traffic = Traffic("tcp", (number, number))
        flow = Flow(*where, Fate.AUDITED, ends[at], peer, traffic, is_answered=True)
        if len(tallies[-1].flows) == 2000:
            tallies.append(Tally())
        tallies[-1].add(flow, Total(1, now, now))
    retention = Retention(7, 100_000)
    file, write, locks = pathlib.Path(service.database.path), service.database.write, []
    size = file.stat().st_size

    @contextlib.contextmanager
    def timed_write():
        began = time.perf_counter()
        with write() as transaction:
            yield transaction
        locks.append(time.perf_counter() - began)

    service.database.write = timed_write
    stores = [
        common.timed(lambda tally=tally: host.service.record_flows(tally, retention))
        for tally in tallies
    ]
    yield "store 2,000", f"{common.ms(stores):.0f} ms, {common.ms(locks):.0f} locked"
    yield "size", f"{(file.stat().st_size - size) / 1e6:.0f} MB"
    questions = {
        "flows": lambda: host.plugin.flows(ADMIN),
        "the latest 100": lambda: host.plugin.flows(ADMIN, limit=100),
        "flows of one group": lambda: host.plugin.flows(ADMIN, group="g1"),
        "unused": lambda: host.plugin.unused(ADMIN),
        "learn": lambda: host.plugin.learn(ADMIN),
    }
    for name, ask in questions.items():
        yield name, f"{common.timed(ask):.1f} s"


if __name__ == "__main__":
    part = {"cost": _cost, "scan": _scan}[sys.argv[2]]
    print(json.dumps(list(part(pathlib.Path(sys.argv[1])))))
