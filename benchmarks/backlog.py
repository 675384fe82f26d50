"""A write beside a driver's backlog, against the same write without one."""

import contextlib
import logging

from benchmarks import common
from gbp_lite import Plugin, PolicyDriver, RequestContext

ROUNDS = 200
ADMIN = RequestContext(project_id="default", is_admin=True)
STUCK = {"description": "stuck"}


class Picky(PolicyDriver):
    def postcommit(self, context):
        if context.current["description"] == "stuck":
            raise OSError("it keeps failing")


def _waiting(plugin, size):
    """A group that fails, and its targets, which wait for it."""
    plugin.create(ADMIN, "l3_policy", {"name": "default", "subnet_prefix_length": 15})
    group = plugin.create(ADMIN, "policy_target_group", STUCK)
    for _ in range(size - 1):
        plugin.create(ADMIN, "policy_target", {"policy_target_group_id": group["id"]})


def _failing(plugin, size):
    """Changes that each fail, and so are retried while the writes go on."""
    for _ in range(size):
        plugin.create(ADMIN, "router", STUCK)


def _seconds(directory, name, fill, size):
    chain = "[group_policy]\npolicy_drivers = implicit_policy,resource_mapping,picky\n"
    config = common.write_config(directory, name, chain)
    plugin = Plugin.from_config_files([config], drivers={"picky": Picky})
    with contextlib.closing(plugin):
        with plugin.transaction(ADMIN):
            fill(plugin, size)
        plugin.sync()
        assert plugin.status()["backends"][0]["backlog"] == size
        group = plugin.create(ADMIN, "policy_target_group", {})
        target = {"policy_target_group_id": group["id"]}
        return [
            common.timed(plugin.create, ADMIN, "policy_target", target)
            for _ in range(ROUNDS)
        ]


def measure(directory, size=10_000):
    logging.getLogger("gbp_lite").setLevel(logging.ERROR)
    plain = common.ms(_seconds(directory, "none", _failing, 0))
    yield "A new target, without a backlog", f"{plain:.1f} ms"
    for name, fill in (("waiting", _waiting), ("failing", _failing)):
        seconds = _seconds(directory, name, fill, size)
        median, worst = common.ms(seconds), max(seconds) * 1000
        yield (
            f"beside {size:,} {name} changes",
            f"{median:.1f} ms ({median / plain:.2f}x), at worst {worst:.0f} ms",
        )


def huge(directory):
    return measure(directory, 100_000)
