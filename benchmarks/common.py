"""What the measurements share."""

import json
import pathlib
import statistics
import subprocess
import sys
import time

SMALL, LARGE, HUGE = 100, 1000, 10_000
SEGMENT = {
    "cidr": "203.0.113.0/24",
    "port_address_translation": True,
    "external_routes": [{"destination": "0.0.0.0/0", "nexthop": "203.0.113.1"}],
}
# A child's peak size starts at its parent's, so a small process is the parent.
_TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_maxrss)
"""


def chain(groups):
    """Ten targets in each group, and each group consuming from the next."""
    return {
        "policy_rule_sets": {
            f"s{n}": {"allow": f"tcp/{1000 + n % 50}"} for n in range(groups)
        },
        "policy_target_groups": {
            f"g{n}": {
                "provides": f"s{n}",
                "consumes": f"s{(n + 1) % groups}",
                "targets": [f"t{n}-{m}" for m in range(10)],
            }
            for n in range(groups)
        },
    }


def write_json(directory, name, content):
    path = pathlib.Path(directory, f"{name}.json")
    path.write_text(json.dumps(content))
    return path


def write_policy(directory, groups):
    """A chain, and a shared segment."""
    segments = {"external_segments": {"default": SEGMENT | {"shared": True}}}
    return write_json(directory, f"policy-{groups}", segments | chain(groups))


def write_config(directory, name, more="", connection=None):
    path = pathlib.Path(directory, f"{name}.ini")
    path.write_text(
        f"[database]\nconnection = {connection or f'sqlite:///{directory}/{name}.db'}\n{more}"
    )
    return path


def gbp_lite(config, *argv):
    return [
        sys.executable,
        "-m",
        "gbp_lite",
        "--config-file",
        str(config),
        *map(str, argv),
    ]


def run(argv):
    """The seconds and peak megabytes of a command."""
    timer = [sys.executable, "-S", "-c", _TIMER, *argv]
    done = subprocess.run(timer, check=True, stdout=subprocess.PIPE)
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1024


def timed(call, *args):
    start = time.perf_counter()
    call(*args)
    return time.perf_counter() - start


def ms(samples):
    return statistics.median(samples) * 1000
