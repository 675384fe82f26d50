"""Docker's remote network driver."""

import contextlib
import http.client
import json
import pathlib
import socket
import threading
from collections.abc import Callable
from typing import Any

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent import layout, system
from gbp_lite.agent.containers import containers, fields
from gbp_lite.agent.containers.fields import PORT, WORD, Fields
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.core.agent_service import Attachment, Wish
from gbp_lite.model import values

LOG = log.getLogger(__name__)

Reply = dict[str, Any]

_PREFIX = "com.docker.network."
_PROTOCOLS = {6: "tcp", 17: "udp", 132: "sctp"}
_NO_POOLS = ("0.0.0.0/0", "::/0")
_BY_NEXT_HOP, _ON_LINK = 0, 1
_PROMPT_SECONDS, _PATIENT_SECONDS = 2, 600


class Docker:
    """``routes`` has a method for each path."""

    def __init__(self, known: containers.Containers) -> None:
        self._containers = known
        self._engine: str = known.service.conf.agent.docker_socket
        calls: dict[str, Callable[[Fields], Reply]] = {
            "GetCapabilities": lambda _: {
                "Scope": "local",
                "ConnectivityScope": "local",
            },
            "CreateNetwork": self._create_network,
            "DeleteNetwork": self._delete_network,
            "CreateEndpoint": self._create_endpoint,
            "DeleteEndpoint": self._delete_endpoint,
            "EndpointOperInfo": lambda _: {"Value": {}},
            "Join": self._join,
            "ProgramExternalConnectivity": self._publish,
            "RevokeExternalConnectivity": self._revoke,
            # The endpoint is deleted next, and there are no other nodes.
            **dict.fromkeys(("Leave", "DiscoverNew", "DiscoverDelete"), lambda _: {}),
        }
        self.routes = {f"/NetworkDriver.{name}": call for name, call in calls.items()}
        self.routes["/Plugin.Activate"] = lambda _: {"Implements": ["NetworkDriver"]}

    def _create_network(self, call: Fields) -> Reply:
        pools = [*call.each("IPv4Data"), *call.each("IPv6Data")]
        if any(pool.get("Pool") not in _NO_POOLS for pool in pools):
            raise exceptions.BadRequest(
                "the policy gives out the addresses, so create the network with "
                "--ipam-driver null, and without --subnet"
            )
        if call.within("Options").get(f"{_PREFIX}internal", values.BOOLEAN):
            raise exceptions.BadRequest(
                "leave out --internal; the group's rule sets say what it may reach"
            )
        options = call.within("Options").within(f"{_PREFIX}generic", "the network's -o")
        options.allow_only(("group", "project"))
        group = options.require("group")
        project = self._containers.stored.project_of(group, options.get("project"))
        stored = {"group": group, "project": project}
        self._containers.stored.put_network(call.require("NetworkID", WORD), stored)
        return {}

    def _delete_network(self, call: Fields) -> Reply:
        self._containers.stored.put_network(call.require("NetworkID", WORD), None)
        return {}

    def _create_endpoint(self, call: Fields) -> Reply:
        network = self._containers.stored.network(call.require("NetworkID", WORD))
        if network is None:
            raise exceptions.BadRequest(
                "the database has no record of this network; remove it, and create it "
                "again"
            )
        options = call.within("Options", "the container's driver-opt")
        options.allow_only(("name", "ip"), "com.docker.")
        asked = call.within("Interface")
        if asked.get("Address") or asked.get("AddressIPv6"):
            raise exceptions.BadRequest("ask for an address with driver-opt=ip=ADDRESS")
        address = options.get("ip", values.ADDRESS)
        wish = Wish(
            owner=_owner(call),
            name=options.get("name") or _unnamed(call),
            group=network["group"],
            project=network["project"],
            addresses=[address] if address else [],
            mac=asked.get("MacAddress", values.MAC),
        )
        with self._containers.only(wish.owner):
            target = self._containers.add(wish, None).target
        # Docker takes it amiss if it is told what it has asked for.
        interface = {} if wish.mac else {"MacAddress": target.mac_address}
        for own in reversed(target.addresses):
            if own.subnet.ip_version == 4:
                interface["Address"] = own.with_prefix
            else:
                # Even neighbours are reached through the router.
                interface["AddressIPv6"] = f"{own.ip_address}/128"
        return {"Interface": interface}

    def _join(self, call: Fields) -> Reply:
        owner, sandbox = _owner(call), call.require("SandboxKey")
        with self._containers.only(owner), self._containers.only(sandbox):
            container = self._containers.find(owner)
            self._require_no_network(owner, sandbox)
            name = container.name
            attachment = Attachment(sandbox, "eth0", needs_process=True)
            try:
                if name == _unnamed(call):
                    name = self._name_of(call, _PROMPT_SECONDS) or name
            except TimeoutError:
                later = self._name_later
                threading.Thread(
                    target=later, args=(call, attachment), daemon=True
                ).start()
            plug = self._containers.settle(container.target_id, name, attachment)
        return {
            "InterfaceName": {"SrcName": plug.host_end, "DstPrefix": "eth"},
            # Else Docker might add a way out of its own.
            "DisableGatewayService": True,
            **_routing(plug.routes(ipv6_via=None)),
        }

    def _require_no_network(self, owner: str, sandbox: str) -> None:
        for other in self._containers.stored.containers():
            is_beside = other.attachment and other.attachment.namespace == sandbox
            if is_beside and other.owner != owner:
                raise containers.second_network("the container is already in a group")
        if system.is_namespace(pathlib.Path(sandbox)):
            self._containers.require_no_network(Workload(pathlib.Path(sandbox)))

    def _name_later(self, call: Fields, attachment: Attachment) -> None:
        """An engine that is starting answers only once its containers are running."""
        try:
            if name := self._name_of(call, _PATIENT_SECONDS):
                with self._containers.only(owner := _owner(call)):
                    target_id = self._containers.find(owner).target_id
                    self._containers.settle(target_id, name, attachment)
        except (TimeoutError, exceptions.GroupPolicyError) as error:
            LOG.warning("Target %r keeps that name: %s", _unnamed(call), error)

    def _name_of(self, call: Fields, seconds: float) -> str | None:
        """Docker tells its drivers no names, so it is asked. Raises TimeoutError."""
        path = f"/networks/{call.require('NetworkID', WORD)}"
        try:
            network = _inspect(self._engine, path, seconds)
            members = network.within("Containers")
            for member in map(members.within, members.given):
                if member.get("EndpointID") == call.get("EndpointID"):
                    return str(member.require("Name"))[:128]
            cause = "it does not know the container"
        except TimeoutError:
            raise
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = str(error)
        LOG.warning(
            "Cannot learn a container's name from Docker at %s (%s); see [agent] "
            "docker_socket",
            self._engine,
            cause,
        )
        return None

    def _publish(self, call: Fields) -> Reply:
        mappings = call.within("Options").each(f"{_PREFIX}portmap")
        if ports := list(dict.fromkeys(map(_published, mappings))):
            with self._containers.only(owner := _owner(call)):
                self._containers.publish(self._containers.find(owner).target_id, ports)
        return {}

    def _revoke(self, call: Fields) -> Reply:
        owner = _owner(call)
        with (
            self._containers.only(owner),
            contextlib.suppress(exceptions.GbpResourceNotFound),
        ):
            self._containers.publish(self._containers.find(owner).target_id, ())
        return {}

    def _delete_endpoint(self, call: Fields) -> Reply:
        self._containers.release(_owner(call))
        return {}


def _owner(call: Fields) -> str:
    return f"{layout.DOCKER}:{call.require('EndpointID', WORD)}"


def _unnamed(call: Fields) -> str:
    return f"docker-{call.require('EndpointID', WORD)[:12]}"


def _routing(routes: dict[str, str | None]) -> Reply:
    """Docker takes no link-local gateway, so the global one is put on the link."""
    gateway, gateway6 = routes.pop("0.0.0.0/0", ""), routes.pop("::/0", "")
    static = [
        {"Destination": to, "RouteType": _BY_NEXT_HOP, "NextHop": via}
        for to, via in routes.items()
    ]
    if gateway6:
        static.append({"Destination": f"{gateway6}/128", "RouteType": _ON_LINK})
    return {"Gateway": gateway, "GatewayIPv6": gateway6, "StaticRoutes": static}


def _published(mapping: Fields) -> str:
    first, last = mapping.get("HostPort", PORT), mapping.get("HostPortEnd", PORT)
    # Docker could not show which port was chosen from a range, or from all.
    host_port = first if last in (None, 0, first) else None
    protocol = _PROTOCOLS.get(mapping.get("Proto", PORT), "unknown")
    port = mapping.require("Port", PORT)
    return fields.published(mapping.get("HostIP"), host_port, port, protocol)


def _inspect(engine: str, path: str, seconds: float) -> Fields:
    with contextlib.closing(http.client.HTTPConnection("docker")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(seconds)
        connection.sock.connect(engine)
        connection.request("GET", path)
        return Fields(json.load(connection.getresponse()), "Docker's answer")
