"""A process that makes random changes, and may kill itself at a chosen point."""

import json
import multiprocessing
import os
import random
import signal

import sqlalchemy as sa

from gbp_lite import Plugin, PolicyDriver, RequestContext, exceptions
from gbp_lite.core.delivery.dispatcher import Dispatcher

PLACES = ("transaction", "before commit", "after commit", "hook", "after hook")

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__])

_KINDS = ("policy_target_group", "policy_target", "policy_rule_set", "external_policy")
_fuse = {}


def _passing(place):
    if place in _fuse:
        _fuse[place] -= 1
        if not _fuse[place]:
            os.kill(os.getpid(), signal.SIGKILL)


def append(path, record):
    """One write, so that lines from several processes do not mix."""
    with open(path, "ab", buffering=0) as file:
        file.write(json.dumps(record).encode() + b"\n")


def records(path):
    return (
        [json.loads(line) for line in path.read_text().splitlines()]
        if path.exists()
        else []
    )


def journal_driver(path):
    class Journal(PolicyDriver):
        def precommit(self, context):
            _passing("transaction")

        def postcommit(self, context):
            _passing("hook")
            append(path, [context.operation, context.kind, context.current])
            _passing("after hook")

    return {"journal": Journal}


def _step(plugin, rng, directory):
    context = RequestContext(project_id=rng.choice(["a", "b"]))

    def ids(kind):
        found = [
            resource["id"]
            for resource in plugin.list(context, kind, fields=["id"], limit=30)
        ]
        return rng.sample(found, min(len(found), 2))

    kind, verb = (
        rng.choice(_KINDS),
        rng.choice(["create", "create", "update", "delete", "delete"]),
    )
    attributes = {"description": str(rng.random())}
    if kind in ("policy_target_group", "external_policy") and rng.random() < 0.3:
        attributes["provided_policy_rule_sets"] = ids("policy_rule_set")
    existing = ids(kind)
    if verb == "create" or not existing:
        if kind == "policy_target":
            groups = ids("policy_target_group")
            attributes, kind = (
                (attributes | {"policy_target_group_id": groups[0]}, kind)
                if groups
                else ({}, _KINDS[0])
            )
        made = plugin.create(context, kind, attributes)
    elif verb == "update":
        made = plugin.update(context, kind, existing[0], attributes)
    else:
        append(directory / "acknowledged", ["deleting", existing[0], 0])
        plugin.delete(context, kind, existing[0])
        append(directory / "acknowledged", ["deleted", existing[0], 0])
        return
    append(directory / "acknowledged", ["wrote", made["id"], made["revision_number"]])


def run(config_file, directory, seed, steps, fuse=None, outage=False):
    plugin = Plugin.from_config_files(
        [config_file], drivers=journal_driver(directory / "calls")
    )
    if fuse:
        plugin._service.delivery.join()
        _fuse.update(fuse)
        sa.event.listen(
            plugin._service.database.engine,
            "commit",
            lambda _: _passing("before commit"),
        )
        wait = Dispatcher.wait
        Dispatcher.wait = lambda *args: (_passing("after commit"), wait(*args))[1]
    expected = (
        exceptions.GbpResourceNotFound,
        exceptions.ResourceInUse,
        *([exceptions.DatabaseError] if outage else []),
    )
    rng = random.Random(seed)
    while steps:
        try:
            _step(plugin, rng, directory)
        except expected:
            continue
        steps -= 1
    plugin.close()
