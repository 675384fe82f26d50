"""What the agent stores of its workloads: containers' targets, and attachments."""

import dataclasses
from collections.abc import Collection, Sequence

from gbp_lite import exceptions
from gbp_lite.core import names, request
from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.core.service import Service
from gbp_lite.db import attachments
from gbp_lite.db.attachments import Attachment, OwnedTarget
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.text import quote

_TARGET = kinds.POLICY_TARGET.name


@dataclasses.dataclass(frozen=True)
class Wish:
    """The target that a container asks for. Without a project, it is the only one."""

    owner: str
    name: str
    group: str
    project: str | None = None
    addresses: Sequence[str] = ()
    mac: str | None = None
    published_ports: Sequence[str] = ()


class Workloads:
    """Each call is a transaction of its own."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def project_of(self, group: str, project: str | None) -> str:
        """The project that is meant. It raises unless that can use the group."""
        return self._service.read(lambda store: _find(store, group, project))[0]

    def create(self, wish: Wish, attachment: Attachment | None) -> str:
        """Store a container's target, and return its id."""

        def write(work: Lifecycle) -> str:
            project_id, group_id = _find(work.store, wish.group, wish.project)
            _require_own_name(work.store, project_id, wish.name)
            actor = _actor(project_id)
            values = {
                "name": wish.name,
                "owner": wish.owner,
                "policy_target_group_id": group_id,
                "fixed_ips": [{"ip_address": address} for address in wish.addresses],
                "published_ports": list(wish.published_ports),
            }
            target = work.create(actor, _TARGET, values)
            if wish.mac and target["port_id"]:
                work.update(actor, "port", target["port_id"], {"mac_address": wish.mac})
            if attachment:
                attachments.put(work.store.transaction, target["id"], attachment)
            return str(target["id"])

        return self._service.write(write)

    def settle(self, target_id: str, name: str, attachment: Attachment) -> None:
        """Record what Docker tells only later: a container's name and namespace."""

        def write(work: Lifecycle) -> None:
            target = work.store.get(_TARGET, target_id, ["project_id"])
            project_id = target["project_id"]
            _require_own_name(work.store, project_id, name)
            work.update(_actor(project_id), _TARGET, target_id, {"name": name})
            attachments.put(work.store.transaction, target_id, attachment)

        self._service.write(write)

    def publish(self, target_id: str, ports: Sequence[str]) -> None:
        """Give a target just these published ports."""
        values = {"published_ports": list(ports)}
        self._service.update(_actor(None), _TARGET, target_id, values)

    def delete(self, target_ids: Collection[str]) -> None:
        """Delete those of the targets that are still there."""

        def write(work: Lifecycle) -> None:
            for target in work.list(_TARGET, {"id": list(target_ids)}, ["id"]):
                work.delete(_actor(None), _TARGET, target["id"])

        if target_ids:
            self._service.write(write)

    def containers(self, owner: str | None = None) -> list[OwnedTarget]:
        """The targets that have an owner, or this one."""
        return self._service.read(
            lambda store: attachments.containers(store.transaction, owner)
        )

    def published(self) -> list[str]:
        """The published ports of all targets."""
        found = self._service.list(_TARGET, {"publishes": [True]}, ["published_ports"])
        return [port for target in found for port in target["published_ports"]]

    def plugged_port_ids(self) -> list[str]:
        """Those of all ports that are on record as having a workload."""
        found = self._service.list("port", {"plugged": [True]}, ["id"])
        return [port["id"] for port in found]

    def remember(self, target_id: str, attachment: Attachment | None) -> None:
        """Record the attachment to make again after a reboot, or that there is none."""
        with self._service.database.write() as transaction:
            attachments.put(transaction, target_id, attachment)

    def remembered(self) -> dict[str, Attachment]:
        """What ``remember`` has recorded, by target."""
        return self._service.read(lambda store: attachments.named(store.transaction))

    def put_network(self, id: str, options: dict[str, str] | None) -> None:
        """Record a Docker network's options, or with None forget it."""
        with self._service.database.write() as transaction:
            attachments.put_network(transaction, id, options)

    def network(self, id: str) -> dict[str, str] | None:
        """A Docker network's options, if it is on record."""
        return self._service.read(
            lambda store: attachments.network(store.transaction, id)
        )


def _actor(project_id: str | None) -> request.Actor:
    return request.Actor.driver(request.internal("agent"), project_id)


def _find(store: Store, group: str, project: str | None) -> tuple[str, str]:
    if not project and len(known := store.projects()) > 1:
        raise exceptions.HTTPBadRequest(
            f"the database holds {len(known)} projects, so name the project as well as "
            "the group"
        )
    project_id = names.project(store, project)
    found = names.find(store, kinds.POLICY_TARGET_GROUP, project_id, group)
    return project_id, found["id"]


def _require_own_name(store: Store, project_id: str, name: str) -> None:
    """Else the name would resolve to the addresses of both."""
    declared = {"name": [name], "project_id": [project_id], "owner": [""]}
    if store.list(_TARGET, declared, ["id"]):
        raise exceptions.Conflict(
            f"the policy already has a target {quote(name)}; give the container "
            "another name, as it gets a target of its own"
        )
