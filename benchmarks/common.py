"""What the measurements share."""

import json
import os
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


def write_policy(directory, groups):
    """Ten targets in each group, and each group consuming from the next."""
    file = {
        "external_segments": {"default": SEGMENT | {"shared": True}},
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
    path = directory / f"policy-{groups}.json"
    path.write_text(json.dumps(file))
    return path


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
    start = time.perf_counter()
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{argv} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def timed(call, *args):
    start = time.perf_counter()
    call(*args)
    return time.perf_counter() - start


def ms(samples):
    return statistics.median(samples) * 1000
