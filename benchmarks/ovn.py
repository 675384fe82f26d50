"""Loading OVN's northbound database, and small changes beside a large one."""

import contextlib
import itertools

from benchmarks import common
from gbp_lite import Plugin, RequestContext
from tests.drivers.ovn_mapping.central import Central

ROUNDS, CALLS = 7, 59
FOREIGN_PORTS = 20_000
_ADMIN = RequestContext(project_id="default", is_admin=True)


def _config(directory, name, central):
    lines = [
        "[group_policy]",
        "policy_drivers = implicit_policy,resource_mapping,ovn_mapping",
        "[ovn_mapping]",
        *(f"{option} = {value}" for option, value in central.options.items()),
    ]
    return common.write_config(directory, name, "\n".join(lines) + "\n")


def _write_shape(directory, groups, targets):
    """All the groups provide and consume one rule set."""
    policy = {
        "l3_policies": {"default": {"subnet_prefix_length": 24 if groups > 1 else 16}},
        "policy_rule_sets": {"ssh": {"allow": "tcp/22"}},
        "policy_target_groups": {
            f"g{n}": {
                "provides": "ssh",
                "consumes": "ssh",
                "targets": [f"t{n}-{m}" for m in range(targets)],
            }
            for n in range(groups)
        },
    }
    return common.write_json(directory, f"shape-{groups}-{targets}", policy)


def _apply_beside_plain(directory, name, policy, central):
    """The configuration with OVN, and the figure for applying the policy with it."""
    plain = common.write_config(directory, f"{name}-plain")
    config = _config(directory, name, central)
    baseline, _ = common.run(common.gbp_lite(plain, "apply", policy))
    seconds, megabytes = common.run(common.gbp_lite(config, "apply", policy))
    ratio = f"{seconds / baseline:.2f}x of {baseline:.1f} s"
    return config, f"{seconds:.1f} s ({ratio}), {megabytes:.0f} MB"


def _changes(config):
    """The time of some calls on a loaded policy, delivery included."""
    with contextlib.closing(Plugin.from_config_files([config])) as plugin:
        group = plugin.list(_ADMIN, "policy_target_group", {"name": ["g0"]})[0]
        classifier = plugin.list(_ADMIN, "policy_classifier")[0]
        numbers = itertools.count(2000)
        contracts = ("provided_policy_rule_sets", "consumed_policy_rule_sets")

        def describe():
            values = {"description": str(next(numbers))}
            plugin.update(_ADMIN, "policy_target_group", group["id"], values)

        def change_rule():
            values = {"port_range": str(next(numbers))}
            plugin.update(_ADMIN, "policy_classifier", classifier["id"], values)

        def add_group():
            values = {name: group[name] for name in contracts}
            plugin.create(_ADMIN, "policy_target_group", values)

        calls = {"description": describe, "rule": change_rule, "group": add_group}
        return ", ".join(
            f"{name} {common.ms([common.timed(call) for _ in range(5)]):.0f} ms"
            for name, call in calls.items()
        )


def load(directory):
    policies = {
        "1,000 chained groups": common.write_policy(directory, common.LARGE),
        "one group": _write_shape(directory, 1, common.HUGE),
    }
    for number, (shape, policy) in enumerate(policies.items()):
        with Central() as central:
            config, figure = _apply_beside_plain(directory, number, policy, central)
            yield f"OVN, 10,000 targets in {shape}", figure
            yield "  audit", f"{common.run(common.gbp_lite(config, 'audit'))[0]:.1f} s"
            yield "  a change", _changes(config)


def mesh(directory):
    for groups in (common.SMALL, common.LARGE):
        policy = _write_shape(directory, groups, 1)
        with Central() as central:
            config, figure = _apply_beside_plain(directory, groups, policy, central)
            yield f"OVN, {groups:,} meshed groups", figure
            matches = central.column("ACL", "match")
            text = sum(map(len, matches))
            yield "  ACLs", f"{len(matches):,}, with {text / 1000:,.0f} kB of matches"
            yield "  a change", _changes(config)
            central.start_northd()
            wait = ("--timeout=60", "--wait=sb", "sync")
            seconds = common.timed(central.nbctl, *wait)
            yield "  ovn-northd, from its start", f"{seconds:.1f} s"


def one_more_target(directory):
    """Measured in turns, so that a busy moment hits all three databases alike."""
    with contextlib.ExitStack() as stack:
        configs = {}
        for name in ("empty", "foreign", "ours"):
            central = stack.enter_context(Central())
            configs[name] = _config(directory, name, central)
            if name == "foreign":
                central.add_foreign_ports(FOREIGN_PORTS)
            groups = common.LARGE if name == "ours" else 1
            policy = common.write_policy(directory, groups)
            common.run(common.gbp_lite(configs[name], "apply", policy))
        rounds = []
        for number in range(ROUNDS):
            more = _write_target(directory, f"more{number}")
            commands = (common.gbp_lite(ini, "apply", more) for ini in configs.values())
            rounds.append([common.run(argv)[0] for argv in commands])
        yield "OVN, a command that adds a target", _compared(rounds)
        calls = [_adding(stack, config) for config in configs.values()]
        rounds = [[common.timed(call) for call in calls] for _ in range(CALLS)]
        yield "OVN, a call that adds a target", _compared(rounds)


def _write_target(directory, name):
    policy = {"policy_targets": {name: {"policy_target_group": "g0"}}}
    return common.write_json(directory, name, policy)


def _adding(stack, config):
    plugin = stack.enter_context(contextlib.closing(Plugin.from_config_files([config])))
    (group,) = plugin.list(_ADMIN, "policy_target_group", {"name": ["g0"]})

    def add():
        values = {"policy_target_group_id": group["id"]}
        assert plugin.create(_ADMIN, "policy_target", values)["status"] == "ACTIVE"

    return add


def _compared(rounds):
    empty, foreign, ours = map(common.ms, zip(*rounds, strict=True))
    return (
        f"{empty:.0f} ms; {foreign / empty:.2f}x beside {FOREIGN_PORTS:,} foreign "
        f"ports, {ours / empty:.2f}x beside 10,000 of ours"
    )
