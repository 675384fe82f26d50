"""A write beside a driver's backlog, against the same write without one."""

import collections
import contextlib

from benchmarks import common
from gbp_lite import Plugin, PolicyDriver, RequestContext

ROUNDS = 60
ADMIN = RequestContext(project_id="default", is_admin=True)


class Picky(PolicyDriver):
    def postcommit(self, context):
        if context.current["description"] == "stuck":
            raise OSError("it keeps failing")


def _with_backlog(directory, size):
    """A group that fails, and its targets, which wait for it."""
    chain = "[group_policy]\npolicy_drivers = implicit_policy,resource_mapping,picky\n"
    config = common.write_config(directory, f"backlog{size}", chain)
    plugin = Plugin.from_config_files([config], drivers={"picky": Picky})
    with plugin.transaction(ADMIN):
        plugin.create(
            ADMIN, "l3_policy", {"name": "default", "subnet_prefix_length": 15}
        )
        if size:
            stuck = plugin.create(
                ADMIN, "policy_target_group", {"description": "stuck"}
            )
            for _ in range(size - 1):
                target = {"policy_target_group_id": stuck["id"]}
                plugin.create(ADMIN, "policy_target", target)
    plugin.sync()
    assert plugin.status()["backends"][0]["backlog"] == size
    return plugin


def _round(plugin, group, seconds):
    def create():
        target = {"policy_target_group_id": group["id"]}
        made.update(plugin.create(ADMIN, "policy_target", target))

    made = {}
    seconds["create"].append(common.timed(create))
    assert made["status"] == "ACTIVE"
    seconds["delete"].append(
        common.timed(plugin.delete, ADMIN, "policy_target", made["id"])
    )


def measure(directory, sizes=(0, 10_000)):
    with contextlib.ExitStack() as stack:
        subjects = []
        for size in sizes:
            plugin = stack.enter_context(
                contextlib.closing(_with_backlog(directory, size))
            )
            group = plugin.create(ADMIN, "policy_target_group", {})
            subjects.append((plugin, group, collections.defaultdict(list)))
        for _ in range(ROUNDS):
            for subject in subjects:
                _round(*subject)
    empty, full = (seconds for _, _, seconds in subjects)
    for verb in empty:
        plain, beside = common.ms(empty[verb]), common.ms(full[verb])
        yield (
            f"{verb} a target beside a backlog of {sizes[1]:,}",
            f"{beside:.1f} ms against {plain:.1f} ms ({beside / plain:.2f}x)",
        )


def huge(directory):
    return measure(directory, (0, 100_000))
