"""Filling a real Neutron, and small changes beside what it then holds."""

import contextlib
import itertools
import statistics
import time
from unittest import mock

from benchmarks import common
from gbp_lite import Plugin, RequestContext
from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver
from tests.neutron import servers

CALLS = 5
# Groups that all provide and consume one rule set, and the targets in each.
SHAPES = ((10, 1), (100, 1), (1, 100), (1, 1000))
_CONFIGURATION = """
[group_policy]
policy_drivers = implicit_policy,resource_mapping,neutron_mapping
postcommit_wait = 3000
delivery_timeout = 3000
[neutron_mapping]
auth_type = none
endpoint = {}
"""


def _policy(groups, targets):
    return {
        "l3_policies": {"default": {"subnet_prefix_length": 20}},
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


def _figure(call, times):
    """The median time, and how many requests the last call made."""
    samples, send = [], NeutronMappingDriver._send
    for _ in range(times):
        with mock.patch.object(
            NeutronMappingDriver, "_send", autospec=True, side_effect=send
        ) as sent:
            start = time.perf_counter()
            call()
            samples.append(time.perf_counter() - start)
    return f"{statistics.median(samples):.1f} s, {sent.call_count} requests"


def _shape(neutron, plugin, policy):
    admin = RequestContext(project_id="bench", is_admin=True)
    yield "apply", _figure(lambda: plugin.apply(admin, policy), 1)
    groups = neutron.list("security_groups", project_id="bench")
    ours = [group for group in groups if group["description"].startswith("gbp_lite")]
    yield "rules", sum(len(group["security_group_rules"]) for group in ours)
    group = plugin.list(admin, "policy_target_group")[0]
    target = {"policy_target_group_id": group["id"]}
    yield (
        "target",
        _figure(lambda: plugin.create(admin, "policy_target", target), CALLS),
    )
    classifier_id = plugin.list(admin, "policy_classifier")[0]["id"]
    ports = itertools.count(2000)

    def change_rule():
        changed = {"port_range": str(next(ports))}
        plugin.update(admin, "policy_classifier", classifier_id, changed)

    yield "changed rule", _figure(change_rule, 1)
    yield "audit", _figure(plugin.audit, CALLS)
    assert plugin.status()["caught_up"]


def measure(directory):
    for groups, targets in SHAPES:
        neutron = servers.Neutron(page_size=-1)
        neutron.start()
        more = _CONFIGURATION.format(neutron.url)
        config = common.write_config(directory, f"{groups}-{targets}", more)
        with contextlib.closing(Plugin.from_config_files([config])) as plugin:
            for name, figure in _shape(neutron, plugin, _policy(groups, targets)):
                yield f"{groups} groups of {targets}: {name}", figure
        neutron.destroy()
