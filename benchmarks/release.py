"""A large apply and its prune, turn by turn with release 1.0."""

import statistics

from benchmarks import common
from tests.support import release

ROUNDS = 3


def _timings(directory, name, command):
    """The seconds to apply 10,000 targets to a new database, and to prune them."""
    config = common.write_config(directory, name)
    everything = common.write_policy(directory, common.LARGE)
    nothing = common.write_json(directory, "nothing", {"project": "default"})
    return [
        common.run(command(config, "apply", *arguments))[0]
        for arguments in ([everything], [nothing, "--prune"])
    ]


def _released(config, *argv):
    return release.command("--config-file", config, *argv)


def measure(directory):
    rounds = [
        _timings(directory, f"old-{number}", _released)
        + _timings(directory, f"new-{number}", common.gbp_lite)
        for number in range(ROUNDS)
    ]
    old_apply, old_prune, apply, prune = map(
        statistics.median, zip(*rounds, strict=True)
    )
    for name, new, old in (("apply", apply, old_apply), ("--prune", prune, old_prune)):
        yield (
            f"{name}, 10,000 targets, beside 1.0",
            f"{new:.1f} s against {old:.1f} s ({new / old:.2f}x)",
        )
    yield "--prune, against creating", f"{prune / apply:.2f}x"
