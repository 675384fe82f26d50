"""lab."""

import argparse
import collections
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from gbp_lite.agent import system
from gbp_lite.cli import output, session
from gbp_lite.lab import lab, ovn, sandbox
from gbp_lite.lab.probes import Outcome
from gbp_lite.lab.trial import Result
from gbp_lite.model import addresses, traffic
from gbp_lite.model.text import counted
from gbp_lite.plugin import InternalPlugin


def lab_command(args: argparse.Namespace) -> int:
    """Starts itself again in a sandbox. Exits 1 if a probe defies its prediction."""
    if not sandbox.is_inside():
        programs = list(
            ovn.PROGRAMS if args.backend == "ovn" else system.AGENT_PROGRAMS
        )
        if args.dhcp:
            programs.append("busybox")
        system.require_programs(programs)
        return _in_sandbox(args.argv)
    conf = session.configure(args)
    document = InternalPlugin.read(conf, args.files)
    if not conf.debug:
        logging.getLogger("gbp_lite.agent").setLevel(logging.WARNING)
    with lab.built(
        conf,
        session.request(document.project),
        document,
        dhcp=args.dhcp,
        backend=args.backend,
    ) as built:
        results = built.probe()
        if args.format == "json":
            _print_json(results)
        else:
            _print_table(results)
        if args.shell:
            _shell(built)
    return 0 if all(result.agrees for result in results) else 1


def _in_sandbox(argv: Sequence[str]) -> int:
    with subprocess.Popen(
        sandbox.command([sys.executable, "-m", "gbp_lite", *argv])
    ) as process:
        # Ctrl-C reaches the lab too, which ends by itself unless it runs a shell.
        previous = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            status = process.wait()
        finally:
            signal.signal(signal.SIGINT, previous)
    return status if status >= 0 else 128 - status


def _shell(built: lab.Lab) -> None:
    output.paragraph(
        "This shell is in the lab, and leaving it removes the lab. Run a program on a "
        "host with `ip netns exec HOST ...`; `gbp-lite` here works on the lab's policy."
    )
    hosts = [[host.namespace.name, ", ".join(host.addresses)] for host in built.hosts]
    output.table(["host", "address"], hosts)
    sys.stdout.flush()
    signal.signal(signal.SIGINT, lambda *_: None)
    path = os.pathsep.join(
        [os.path.dirname(sys.executable), os.environ.get("PATH", ""), "/usr/sbin"]
    )
    subprocess.run(
        [os.environ.get("SHELL") or "sh"],
        env=os.environ | built.environment | {"PATH": path},
    )


def _by_pair(results: Sequence[Result]) -> list[dict[str, Any]]:
    pairs = collections.defaultdict(list)
    for result in results:
        key = result.source, result.destination, result.probe.destination
        pairs[key].append(result)
    return [
        {
            "from": source.name,
            "to": destination.name,
            "address": address,
            "floating": address not in destination.addresses,
            "ip_version": addresses.version(address),
            "probes": len(found),
            "predicted": [str(result.traffic) for result in found if result.predicted],
            "passed": [
                str(result.traffic)
                for result in found
                if result.outcome is Outcome.PASSED
            ],
            "disagreements": [
                f"{result.traffic} {result.outcome}"
                for result in found
                if not result.agrees
            ],
        }
        for (source, destination, address), found in pairs.items()
    ]


def _print_json(results: Sequence[Result]) -> None:
    output.print_json(_by_pair(results))


def _print_table(results: Sequence[Result]) -> None:
    def brief(entries: list[str], probes: int) -> str:
        if len(entries) == probes:
            return "everything"
        shortest = traffic.simplify(map(traffic.Traffic.parse, entries))
        return ", ".join(map(str, shortest)) or "nothing"

    pairs = _by_pair(results)
    rows = []
    for pair in pairs:
        destination = pair["to"]
        if pair["floating"]:
            destination += " (floating)"
        if pair["ip_version"] == 6:
            destination += " (IPv6)"
        predicted = brief(pair["predicted"], pair["probes"])
        passed = brief(pair["passed"], pair["probes"])
        verdict = "ok"
        if pair["disagreements"]:
            verdict = "WRONG: " + ", ".join(pair["disagreements"])
        rows.append([pair["from"], destination, predicted, passed, verdict])
    output.table(["from", "to", "predicted", "got through", "result"], rows)
    wrong = sum(not result.agrees for result in results)
    print(
        f"\n{counted(len(results), 'probe')} between {counted(len(pairs), 'pair')}: "
        f"{counted(wrong, 'disagreement')}."
    )
