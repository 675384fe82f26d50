"""A throwaway copy of a policy, with its own database, agent and hosts."""

import contextlib
import dataclasses
import logging
import threading
from collections.abc import Callable, Iterator, Sequence

from oslo_config import cfg
from oslo_context.context import RequestContext

from gbp_lite import exceptions
from gbp_lite.agent import loop, system
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.agent.workloads.router_plug import RouterPlug
from gbp_lite.core.agent_service import AgentService
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.lab import ovn, stand_ins, trial, world
from gbp_lite.model.schema import Resource
from gbp_lite.policyfile import run
from gbp_lite.policyfile.document import Document
from gbp_lite.topology import Topology

_SETTINGS = {
    ("database", "connection"): f"sqlite:///{world.DIRECTORY}/gbp-lite.db",
    ("agent", "state_dir"): f"{world.DIRECTORY}/agent",
    # Any other driver might reach a real backend.
    ("group_policy", "policy_drivers"): "implicit_policy,resource_mapping",
}


@dataclasses.dataclass
class Lab:
    """A running lab, which works only inside the ``built`` block that yields it."""

    service: Service
    routers: list[Topology]
    hosts: list[world.Host]
    # Points other commands at the lab.
    environment: dict[str, str]

    def probe(self) -> list[trial.Result]:
        """Send packets between the hosts, and return each outcome and prediction."""
        return trial.run(self.service, self.routers, self.hosts)


@contextlib.contextmanager
def built(
    conf: cfg.ConfigOpts,
    request: RequestContext,
    document: Document,
    *,
    dhcp: bool = False,
    backend: str = "linux",
    others: Sequence[Document] = (),
) -> Iterator[Lab]:
    """Only for use inside the sandbox, which does the tidying up.

    :param others: the policies of further projects, which an admin applies afterwards.
    """
    world.DIRECTORY.mkdir()
    script = world.DIRECTORY / "udhcpc"
    script.write_text(world.DHCP_SCRIPT)
    script.chmod(0o755)
    settings = _SETTINGS | (ovn.prepare(conf) if backend == "ovn" else {})
    for (section, name), value in settings.items():
        conf.set_override(name, value, section)
    document.drop_extensions()
    with contextlib.closing(Service(conf)) as service:
        run.run(service, Actor.caller(request), document)
        for other in others:
            admin = RequestContext(project_id=other.project, is_admin=True)
            run.run(service, Actor.caller(admin), other)
        _withdraw_ports(service, request)
        mates = _fill_groups(service, request)
        segments = sorted(
            service.list("external_segment"), key=lambda segment: str(segment["name"])
        )
        bridges = {
            segment["id"]: world.bridge(index) for index, segment in enumerate(segments)
        }
        system.batch(
            [
                f"link add name {name} up type bridge mcast_snooping 0"
                for name in bridges.values()
            ]
        )
        routers = world.routers(service)
        running = ovn.running if backend == "ovn" else _agent
        with running(service, bridges) as attach:
            hosts = world.attach_targets(
                service, routers, attach, dhcp=dhcp, extra_ids=mates
            )
            named = stand_ins.named_by(document.expectations)
            hosts += world.build_outside(service, routers, bridges, named)
            if backend == "ovn":
                ovn.finish(hosts)
                settings |= ovn.physical_networks(bridges)
            environment = {
                f"OS_{section}__{name}".upper(): value
                for (section, name), value in settings.items()
            }
            yield Lab(service, routers, hosts, environment)


def _withdraw_ports(service: Service, request: RequestContext) -> None:
    """The lab's segments are bridged, so its host can publish nothing."""
    with service.writing() as work:
        for target in work.list("policy_target", {"publishes": [True]}, ["id"]):
            none = {"published_ports": ()}
            work.update(Actor.caller(request), "policy_target", target["id"], none)


def _fill_groups(service: Service, request: RequestContext) -> set[str]:
    """Bring each group up to two targets. Returns the ids of the second ones."""

    def add(group: Resource, suffix: str) -> str:
        target = {
            "name": f"{group['name'][:100]}-{suffix}",
            "policy_target_group_id": group["id"],
        }
        with service.writing() as work:
            made = work.create(Actor.caller(request), "policy_target", target)
        return str(made["id"])

    groups = service.list("policy_target_group")
    for group in groups:
        if not group["policy_targets"]:
            add(group, "probe")
    seconds = set()
    for group in groups:
        if len(group["policy_targets"]) < world.TARGETS_OF_A_GROUP:
            # A subnet, a NAT pool or a quota may have room for only one.
            with contextlib.suppress(exceptions.Conflict):
                seconds.add(add(group, "mate"))
    return seconds


@contextlib.contextmanager
def _agent(
    service: Service, bridges: dict[str, str]
) -> Iterator[Callable[[str, Workload], None]]:
    service.conf.set_override("external_bridges", bridges, "agent")
    # It would warn that the lab has no name server, which no probe needs.
    logging.getLogger("gbp_lite.agent.names").setLevel(logging.ERROR)
    stop, agent_service = threading.Event(), AgentService(service)

    def attach(target_id: str, workload: Workload) -> None:
        RouterPlug(agent_service, target_id).attach(workload)

    thread = threading.Thread(target=loop.run, args=[agent_service, stop], daemon=True)
    thread.start()
    try:
        if errors := agent_service.wait_for_agent():
            raise system.HostError(errors[0])
        yield attach
    finally:
        stop.set()
        thread.join()
