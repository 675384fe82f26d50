"""What large, faulty and oversized policy files cost, each in a process of its own."""

import ipaddress
import json
import subprocess
import sys

from benchmarks import common

_GROUPS, _RULE_SETS = "policy_target_groups", "policy_rule_sets"
# As in common.run, but it reports CPU time and the exit status.
_METER = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, done.returncode)
"""


def _ports(count):
    return [f"tcp/{2 * n + 1}" for n in range(count)]


def _pair(rule_sets):
    names = list(rule_sets)
    groups = {"a": {"provides": names}, "b": {"consumes": names}}
    return {_RULE_SETS: rule_sets, _GROUPS: groups}


def _allow(count):
    return _pair({"all": {"allow": _ports(count)}})


def _rule_sets(count):
    return _pair({f"set-{port}": {"allow": port} for port in _ports(count)})


def _misspelt(count):
    groups = {f"g{n}": {"provides": f"sett-{n}"} for n in range(count)}
    return {_RULE_SETS: {f"set-{n}": {} for n in range(count)}, _GROUPS: groups}


def _targets(count):
    pool = {"ip_pool": "10.0.0.0/8", "subnet_prefix_length": 16}
    group = {"targets": [f"t{n}" for n in range(count)]}
    return {"l3_policies": {"default": pool}, _GROUPS: {"a": group}}


def _ranges(count):
    cidrs = [f"{ipaddress.ip_address((11 << 24) + (n << 9))}/24" for n in range(count)]
    return _allow(1) | {
        "external_segments": {"default": common.SEGMENT},
        "external_policies": {"many": {"provides": "all", "cidrs": cidrs}},
    }


def _aliases():
    levels = (f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
    return "a0: &a0 [x]\n" + "".join(levels)


# What is measured at a tenth of its size and in full, and the exit status.
_GROWING = (
    ("apply, misspelt references", _misspelt, 10_000, 1),
    ("check, allow entries", _allow, 3000, 0),
    ("apply, allow entries", _allow, 10_000, 0),
    ("check, rule sets of a group", _rule_sets, 3000, 0),
    ("apply, targets of a group", _targets, 3000, 0),
    ("check, ranges", _ranges, 10_000, 0),
)
_REFUSED = (
    ("10,001 allow entries", lambda: json.dumps(_allow(10_001))),
    ("100,000 ranges", lambda: json.dumps(_ranges(100_000))),
    (
        "4 million allow entries",
        lambda: json.dumps({_RULE_SETS: {"a": {"allow": ["x"] * 4_000_000}}}),
    ),
    ("5.1 million values, YAML", lambda: "expect:\n" + "- x\n" * 5_100_000),
    ("5.1 million values, JSON", lambda: json.dumps({"expect": ["x"] * 5_100_000})),
    ("aliases of aliases", _aliases),
    ("a million levels", lambda: "[" * 1_000_000),
    ("65 MiB", lambda: "#" * (65 << 20)),
)


def _cost(directory, command, text, status):
    path = directory / "policy.yaml"
    path.write_text(text)
    for database in directory.glob("limits.db*"):
        database.unlink()
    argv = common.gbp_lite(common.write_config(directory, "limits"), command, path)
    meter = [sys.executable, "-S", "-c", _METER, *argv]
    seconds, megabytes, found = map(float, subprocess.check_output(meter).split())
    if found != status:
        raise RuntimeError(f"{command} exited with {found:g}, not {status}")
    return f"{seconds:.1f} s CPU, {megabytes:.0f} MB"


def measure(directory):
    for name, policy, size, status in _GROWING:
        command, _, _ = name.partition(",")
        for count in (size // 10, size):
            text = json.dumps(policy(count), indent=1)
            yield f"{name}: {count:,}", _cost(directory, command, text, status)
    for name, text in _REFUSED:
        yield f"refusal of {name}", _cost(directory, "apply", text(), 1)
