"""Release 1.0 runs this, to fill a database and to print what it reads there.

Its arguments are a step, the database's .ini file, and a policy file.
"""

import contextlib
import io
import json
import sys

from gbp_lite import Plugin, PolicyDriver, RequestContext, exceptions
from gbp_lite.cli import main
from gbp_lite.db import leases
from gbp_lite.model import kinds

LAB = RequestContext(project_id="lab", user_name="opérateur 🙂", is_admin=True)
COMMANDS = ("history --limit 0", "leases --project lab", "matrix --project lab")
_CHAIN = "[group_policy]\npolicy_drivers = implicit_policy,resource_mapping,fabric\n"


class Fabric(PolicyDriver):
    """While it is failing, it takes no port and no L2 policy."""

    is_failing = False
    given = []

    def postcommit(self, context):
        if self.is_failing and context.kind == "port":
            raise RuntimeError("the fabric is out of ports")
        if self.is_failing and context.kind == "l2_policy":
            raise exceptions.RetryLater("the fabric is restarting")
        self.given.append((context.operation, context.current["id"]))


def with_fabric(ini):
    chain = f"{ini}.chain"
    with open(chain, "w") as file:
        file.write(_CHAIN)
    plugin = Plugin.from_config_files([ini, chain], drivers={"fabric": Fabric})
    return contextlib.closing(plugin)


def command(ini, *argv):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main.main(["--config-file", ini, *argv]) == 0, argv
    return out.getvalue()


def read(ini):
    """All that a program can see, in either release."""
    with with_fabric(ini) as plugin:
        found = {kind: plugin.list(LAB, kind) for kind in kinds.KINDS}
    for line in COMMANDS:
        found[line] = json.loads(command(ini, *line.split(), "-f", "json"))
    return found


def _target(plugin, name):
    (target,) = plugin.list(LAB, "policy_target", {"name": [name]})
    return target


def _lease(plugin, target):
    port = plugin.get(LAB, "port", target["port_id"])
    (fixed,) = port["fixed_ips"]
    lease = leases.Lease(**fixed, mac_address=port["mac_address"], seconds=86400)
    with plugin._service.database.write() as transaction:
        leases.sync(transaction, [], [lease])


def _add_group(plugin, name):
    with plugin.transaction(LAB):
        (l3,) = plugin.list(LAB, "l3_policy")
        l2 = plugin.create(LAB, "l2_policy", {"l3_policy_id": l3["id"]})
        place = {"name": name, "l2_policy_id": l2["id"]}
        group = plugin.create(LAB, "policy_target_group", place)
        target = {"name": f"{name}-1", "policy_target_group_id": group["id"]}
        return plugin.create(LAB, "policy_target", target)


def begin(ini, policy):
    command(ini, "db", "upgrade")
    command(ini, "apply", policy)
    with with_fabric(ini) as plugin:
        plugin.create(LAB, "application_policy_group", {"name": "Größe 🙂"})
        gone, worker = _add_group(plugin, "early"), _target(plugin, "worker-1")
        _lease(plugin, gone)
        _lease(plugin, worker)
        assert plugin.sync()
        Fabric.is_failing = True
        plugin.delete(LAB, "policy_target", gone["id"])
        for description in ("first", "second"):
            plugin.update(LAB, "port", worker["port_id"], {"description": description})
        _add_group(plugin, "late")
    # The driver is not in this chain, so its cursor stays behind the change.
    command(ini, "set", "group", "late", "description=unread")


def go_on(ini, policy):
    Fabric.is_failing = True
    with with_fabric(ini) as plugin:
        _add_group(plugin, "later")


if __name__ == "__main__":
    step, ini, policy = sys.argv[1:]
    {"begin": begin, "go_on": go_on}[step](ini, policy)
    print(json.dumps(read(ini)))
