"""A throwaway copy of a policy, with its own database, agent and hosts."""

import contextlib
import threading
from collections.abc import Iterator

from oslo_config import cfg
from oslo_context.context import RequestContext

from gbp_lite.agent import loop, progress, system
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.lab import trial, world
from gbp_lite.policyfile import run
from gbp_lite.policyfile.document import Document

_OVERRIDES = {
    ("database", "connection"): f"sqlite:///{world.DIRECTORY}/gbp-lite.db",
    ("agent", "state_dir"): f"{world.DIRECTORY}/agent",
    # Any other driver might reach a real backend.
    ("group_policy", "policy_drivers"): "implicit_policy,resource_mapping",
}
# Points other commands at the lab.
ENVIRONMENT = {
    f"OS_{section}__{name}".upper(): value
    for (section, name), value in _OVERRIDES.items()
}


class Lab:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.routers = world.routers(service)
        self.hosts: list[world.Host] = []

    def probe(self) -> list[trial.Result]:
        return trial.run(self.service, self.routers, self.hosts)


@contextlib.contextmanager
def built(
    conf: cfg.ConfigOpts,
    request: RequestContext,
    document: Document,
    *,
    dhcp: bool = False,
) -> Iterator[Lab]:
    """Only for use inside the sandbox, which does the tidying up."""
    _prepare(conf)
    with contextlib.closing(Service(conf)) as service:
        run.run(service, request, document)
        _fill_empty_groups(service, request)
        bridges = {
            one["id"]: world.bridge(index)
            for index, one in enumerate(service.list("external_segment"))
        }
        system.batch(
            [
                f"link add name {name} up type bridge mcast_snooping 0"
                for name in bridges.values()
            ]
        )
        conf.set_override("external_bridges", bridges, "agent")
        with _agent(service):
            if errors := progress.wait(service, document.project):
                raise system.HostError(errors[0])
            lab = Lab(service)
            lab.hosts += world.attach_targets(service, lab.routers, dhcp=dhcp)
            lab.hosts += world.build_outside(service, lab.routers, bridges)
            yield lab


def _prepare(conf: cfg.ConfigOpts) -> None:
    world.DIRECTORY.mkdir()
    for (section, name), value in _OVERRIDES.items():
        conf.set_override(name, value, section)
    script = world.DIRECTORY / "udhcpc"
    script.write_text(world.DHCP_SCRIPT)
    script.chmod(0o755)


def _fill_empty_groups(service: Service, request: RequestContext) -> None:
    with service.writing() as work:
        for group in work.list(
            "policy_target_group", fields=["id", "name", "policy_targets"]
        ):
            if not group["policy_targets"]:
                target = {
                    "name": f"{group['name'][:100]}-probe",
                    "policy_target_group_id": group["id"],
                }
                work.create(Actor.caller(request), "policy_target", target)


@contextlib.contextmanager
def _agent(service: Service) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=loop.Agent(service).run, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
