"""``gbp-lite``, but its lab moves some targets to other groups before it probes."""

import dataclasses
import random
import sys

from gbp_lite.cli.main import main
from gbp_lite.core import audit, request
from gbp_lite.lab import lab, world


def run(seed):
    probe = lab.Lab.probe
    lab.Lab.probe = lambda built: probe(_moved(built, random.Random(seed)))
    sys.exit(main())


def _moved(built, rng):
    """The same lab, once a target of each router has changed its group."""
    service, moved = built.service, set()
    actor = request.Actor.caller(request.internal("random"))
    for router in built.routers:
        targets = router.targets(service)
        if len(router.groups) > 1:
            target = rng.choice(targets)
            others = [
                group.id for group in router.groups if group.id != target.group_id
            ]
            change = {"policy_target_group_id": rng.choice(others)}
            with service.writing() as work:
                work.update(actor, "policy_target", target.id, change)
            moved.add(target.id)
    service.delivery.sync()
    # This waits until the backend has caught up.
    findings = audit.audit(service, repair=False)
    assert not findings, findings

    def refreshed(host):
        if host.is_outside:
            return host
        id = host.end.target["id"]
        return dataclasses.replace(
            host,
            name=f"{host.name} (moved)" if id in moved else host.name,
            end=world.end_of(service, id),
            is_extra=host.is_extra and id not in moved,
        )

    hosts = list(map(refreshed, built.hosts))
    return dataclasses.replace(built, routers=world.routers(service), hosts=hosts)
