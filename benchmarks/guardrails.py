"""What guardrails add to single calls, in a project of many groups."""

import collections
import contextlib
import itertools

from benchmarks import common
from gbp_lite import Plugin, RequestContext

ROUNDS = 11
ADMIN = RequestContext(project_id="default", is_admin=True)
_GROUP = "policy_target_group"
_GUARDRAILS = [
    {"from": "tag:staging", "to": "tag:prod", "deny": "any"},
    {"from": "prod-*", "to": "0.0.0.0/0", "deny": "any"},
]


def _policy(groups, *, meshed):
    """Two environments, each of which is a chain or a mesh."""
    half = groups // 2
    sets = 1 if meshed else half
    members = list(itertools.product(("prod", "staging"), range(half)))
    return {
        "external_segments": {"default": common.SEGMENT},
        "external_policies": {"world": {"consumes": "staging-0"}},
        "l3_policies": {"default": {"subnet_prefix_length": 26}},
        "policy_rule_sets": {
            f"{tag}-{n}": {"allow": "tcp/22"} for tag, n in members if n < sets
        },
        "policy_target_groups": {
            f"{tag}-{n}": {
                "tags": tag,
                "provides": f"{tag}-{n % sets}",
                "consumes": f"{tag}-{(n + 1) % sets}",
            }
            for tag, n in members
        },
    }


def _calls(plugin):
    """The median milliseconds of each."""
    (group,) = plugin.list(ADMIN, _GROUP, {"name": "prod-1"})
    (classifier,) = plugin.list(ADMIN, "policy_classifier")
    seconds = collections.defaultdict(list)

    def timed(name, call, *args):
        seconds[name].append(common.timed(call, ADMIN, *args))

    def update(name, kind, resource, **change):
        timed(name, plugin.update, kind, resource["id"], change)

    for n in range(ROUNDS):
        update("a description", _GROUP, group, description=str(n))
        member = {"policy_target_group_id": group["id"]}
        timed("a new target", plugin.create, "policy_target", member)
        timed("another project's group", plugin.create, _GROUP, {"project_id": "b"})
        plugin.update(ADMIN, _GROUP, group["id"], {"consumed_policy_rule_sets": []})
        consumed = group["consumed_policy_rule_sets"]
        update("a group's rule set", _GROUP, group, consumed_policy_rule_sets=consumed)
        if n < 3:
            port = str(int(classifier["port_range"]) + n + 1)
            update("all's classifier", "policy_classifier", classifier, port_range=port)
    return {name: common.ms(samples) for name, samples in seconds.items()}


def measure(directory, groups=common.LARGE):
    for shape in ("chain", "mesh"):
        config = common.write_config(directory, f"guardrails-{shape}")
        with contextlib.closing(Plugin.from_config_files([config])) as plugin:
            plugin.apply(ADMIN, _policy(groups, meshed=shape == "mesh"))
            without = _calls(plugin)
            making = [
                common.timed(plugin.create, ADMIN, "guardrail", guardrail)
                for guardrail in _GUARDRAILS
            ]
            label = f"Guarded {shape}, {groups}"
            yield f"{label}: a new guardrail", f"{1000 * making[-1]:.0f} ms"
            for name, ms in _calls(plugin).items():
                yield f"{label}: {name} ", f"{ms:.1f} ms, against {without[name]:.1f}"


def huge(directory):
    yield from measure(directory, common.HUGE)
