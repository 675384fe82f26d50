"""Questions about shapes of policy that have far more pairs than memberships."""

import contextlib
import json

from benchmarks import common
from gbp_lite import Plugin, RequestContext

ROUNDS = 3
FEW_PROJECTS, MANY_PROJECTS = 100, 300


def _policy(groups, *, meshed):
    """Each group provides and consumes one common rule set, or else two of its own."""
    names = ["s0"] if meshed else [f"s{n}" for n in range(groups)]
    return {
        "l3_policies": {"default": {"subnet_prefix_length": 26}},
        "policy_rule_sets": {name: {"allow": "tcp/22"} for name in names},
        "policy_target_groups": {
            f"g{n}": {
                "provides": names[n % len(names)],
                "consumes": names[(n + 1) % len(names)],
                "targets": [f"t{n}"],
            }
            for n in range(groups)
        },
    }


def _commands(directory, groups, *, meshed):
    """Stores the policy, and returns the commands to time on it."""
    name = f"{groups}-{meshed}"
    config, policy = (
        common.write_config(directory, name),
        _policy(groups, meshed=meshed),
    )

    def saved(label):
        path = directory / f"{name}-{label}.json"
        path.write_text(json.dumps(policy))
        return path

    stored = saved("stored")
    common.run(common.gbp_lite(config, "apply", stored))
    policy["policy_target_groups"]["g0"]["targets"].append("more")
    with_target = saved("target")
    for rule_set in policy["policy_rule_sets"].values():
        rule_set["allow"] = "tcp/2222"
    commands = {
        "check": ("check", stored),
        "plan of one more target": ("plan", with_target),
        "plan of another port": ("plan", saved("port")),
        "matrix --group": ("matrix", "--group", "g1"),
        "matrix": ("matrix",),
        "matrix -f json": ("matrix", "-f", "json"),
    }
    return {label: common.gbp_lite(config, *argv) for label, argv in commands.items()}


def mesh(directory, groups=common.LARGE, rounds=ROUNDS):
    chained, meshed = (
        _commands(directory, groups, meshed=way) for way in (False, True)
    )
    for label in chained:
        if groups > common.LARGE and "json" in label:
            continue  # A hundred million pairs.
        # In turns, so that a busy moment hits both alike.
        runs = [
            (common.run(chained[label]), common.run(meshed[label]))
            for _ in range(rounds)
        ]
        (plain, _), (seconds, megabytes) = (
            sorted(side)[rounds // 2] for side in zip(*runs, strict=True)
        )
        yield (
            f"{label}, {groups:,} groups",
            f"{plain:.1f} s; meshed {seconds:.1f} s ({seconds / plain:.2f}x), "
            f"{megabytes:.0f} MB",
        )


def projects(directory, sizes=(FEW_PROJECTS, MANY_PROJECTS)):
    """Each has its own pool, and a group and an external policy on one rule set."""
    config = common.write_config(directory, f"projects-{sizes[-1]}")
    segment = common.SEGMENT | {"shared": True, "cidr": "198.18.0.0/15"}
    segment["external_routes"] = [{"destination": "0.0.0.0/0"}]
    with contextlib.closing(Plugin.from_config_files([config])) as plugin:
        hub = {
            "external_segments": {"default": segment},
            "policy_rule_sets": {"web": {"allow": "tcp/443", "shared": True}},
        }
        plugin.apply(RequestContext(project_id="hub", is_admin=True), hub)
        asker = RequestContext(project_id="p0", is_admin=True)
        for n in range(sizes[-1]):
            pool = f"10.{n // 256}.{n % 256}.0/24"
            policy = {
                "l3_policies": {"default": {"ip_pool": pool}},
                "policy_target_groups": {"site": {"provides": "web"}},
                "external_policies": {"world": {"consumes": "web"}},
            }
            plugin.apply(RequestContext(project_id=f"p{n}"), policy)
            if n + 1 in sizes:
                lines = len(plugin.matrix(asker))
                ms = common.ms([common.timed(plugin.matrix, asker) for _ in range(5)])
                yield (
                    f"One project's matrix among {n + 1:,}",
                    f"{lines:,} lines, {ms:.0f} ms ({ms / lines:.2f} ms a line)",
                )


def huge(directory):
    yield from mesh(directory, common.HUGE, rounds=1)
    yield from projects(directory, (10 * MANY_PROJECTS,))
