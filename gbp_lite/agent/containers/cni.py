"""The Container Network Interface, by version 1.1 of its specification."""

import contextlib
import pathlib
from typing import Any

from gbp_lite import exceptions
from gbp_lite.agent import layout, system
from gbp_lite.agent.containers import fields, namespaces
from gbp_lite.agent.containers.containers import Containers
from gbp_lite.agent.containers.fields import PORT, WORD, Fields
from gbp_lite.agent.containers.plug import ContainerPlug
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.core.agent_service import Attachment, Wish
from gbp_lite.model import values

Reply = dict[str, Any]

_OWN_KEYS = ("group", "project", "state_dir")
_RUNTIME_KEYS = (
    *("cniVersion", "cniVersions", "name", "type", "capabilities"),
    *("runtimeConfig", "args", "prevResult"),
)
_CAPABILITIES = ("portMappings", "ips", "mac")
_VALID = "cni.dev/valid-attachments"


class Cni:
    """``routes`` has a method for each path. The adapter has checked the variables."""

    def __init__(self, containers: Containers) -> None:
        self._containers = containers
        self.routes = {
            "/cni/ADD": self._add,
            "/cni/DEL": self._delete,
            "/cni/CHECK": self._check,
            "/cni/STATUS": self._status,
            "/cni/GC": self._collect,
        }

    def _add(self, call: Fields) -> Reply:
        config, variables = _config(call), call.within("variables")
        runtime, arguments = config.within("runtimeConfig"), _arguments(variables)
        runtime.allow_only(_CAPABILITIES)
        by_convention = config.within("args").within("cni")
        asked = [
            *runtime.texts("ips"),
            *by_convention.texts("ips"),
            *filter(None, (arguments.get("IP") or "").split(",")),
        ]
        name = arguments.get("K8S_POD_NAME")
        wish = Wish(
            owner=_owner(call),
            name=(name or f"cni-{variables.require('CNI_CONTAINERID')[:12]}")[:128],
            group=config.require("group"),
            project=config.get("project"),
            addresses=list(dict.fromkeys(text.partition("/")[0] for text in asked)),
            mac=runtime.get("mac") or by_convention.get("mac") or arguments.get("MAC"),
            published_ports=list(map(_published, runtime.each("portMappings"))),
        )
        # Without a name it may be a bare namespace, which no process keeps alive.
        attachment = Attachment(
            variables.require("CNI_NETNS"),
            variables.require("CNI_IFNAME"),
            needs_process=bool(name),
        )
        # Of those that send a pod's name, only podman sends no namespace.
        is_podman = bool(name) and not arguments.get("K8S_POD_NAMESPACE")
        earlier = _earlier(config)
        with self._containers.only(wish.owner):
            plug = self._containers.add(wish, attachment, is_podman=is_podman)
        return _result(config.require("cniVersion"), earlier, plug, attachment)

    def _delete(self, call: Fields) -> Reply:
        self._containers.release(_owner(call))
        return {}

    def _check(self, call: Fields) -> Reply:
        variables = call.within("variables")
        with self._containers.only(owner := _owner(call)):
            plug = self._containers.plug(self._containers.find(owner).target_id)
        namespace, name = (
            pathlib.Path(variables.require("CNI_NETNS")),
            variables.require("CNI_IFNAME"),
        )
        if not namespaces.has_link(namespace, name):
            raise system.HostError(f"the container has no {name}")
        with contextlib.closing(Netlink(namespace)) as netlink:
            netlink.mirror.catch_up()
            link, state = netlink.link(name), netlink.state
        if not link.is_up or link.mac != plug.target.mac_address:
            raise system.HostError(f"{name} is down, or does not have the target's MAC")
        wanted = {own.with_prefix for own in plug.target.addresses}
        missing = wanted - state.addresses.get(link.index, set())
        missing |= {
            f"a route to {to}"
            for to in plug.container_routes.keys() - state.routes.keys()
        }
        if missing:
            raise system.HostError(f"{name} lacks {' and '.join(sorted(missing))}")
        plug.await_link()
        return {}

    def _status(self, call: Fields) -> Reply:
        config = _config(call)
        self._containers.stored.project_of(
            config.require("group"), config.get("project")
        )
        return {}

    def _collect(self, call: Fields) -> Reply:
        config = call.within("config")
        prefix = _prefix(config)
        if _VALID not in config.given:
            raise exceptions.BadRequest(f"the configuration has no {_VALID}")
        valid = {
            f"{prefix}{entry.require('containerID')}:{entry.require('ifname')}"
            for entry in config.each(_VALID)
        }
        for container in self._containers.stored.containers():
            if container.owner.startswith(prefix) and container.owner not in valid:
                with self._containers.only(container.owner):
                    self._containers.remove([container])
        return {}


def _config(call: Fields) -> Fields:
    config = call.within("config", "the network's configuration")
    config.allow_only((*_OWN_KEYS, *_RUNTIME_KEYS), "cni.dev/")
    return config


def _arguments(variables: Fields) -> Fields:
    pairs = (
        pair.partition("=") for pair in (variables.get("CNI_ARGS") or "").split(";")
    )
    arguments = Fields({key: value for key, _, value in pairs}, "CNI_ARGS")
    if not arguments.get("IgnoreUnknown", values.BOOLEAN):
        arguments.allow_only(("IgnoreUnknown", "IP", "MAC"), "K8S_")
    return arguments


def _prefix(config: Fields) -> str:
    return f"{layout.CNI}:{config.require('name', WORD)}:"


def _owner(call: Fields) -> str:
    variables = call.within("variables")
    container = variables.require("CNI_CONTAINERID", WORD)
    return (
        f"{_prefix(call.within('config'))}{container}:{variables.require('CNI_IFNAME')}"
    )


def _published(given: Fields) -> str:
    # containerd writes these keys with capitals, and Go reads them in any case.
    mapping = Fields(
        {key.lower(): value for key, value in given.given.items()}, "portMappings"
    )
    return fields.published(
        mapping.get("hostip"),
        mapping.get("hostport", PORT),
        mapping.require("containerport", PORT),
        mapping.get("protocol", WORD) or "tcp",
    )


def _earlier(config: Fields) -> dict[str, list[Any]]:
    """What the plugins before this one have made."""
    result = config.within("prevResult")
    return {
        key: [entry.given for entry in result.each(key)]
        for key in ("interfaces", "ips", "routes")
    }


def _result(
    version: str,
    earlier: dict[str, list[Any]],
    plug: ContainerPlug,
    attachment: Attachment,
) -> Reply:
    interface: Reply = {
        "name": attachment.interface,
        "mac": plug.target.mac_address,
        "sandbox": attachment.namespace,
    }
    if version == "1.1.0":
        interface["mtu"] = plug.mtu
    ips = []
    for own in plug.target.addresses:
        entry: Reply = {"address": own.with_prefix, "gateway": plug.gateway_of(own)}
        if version.startswith("0."):
            entry["version"] = str(own.subnet.ip_version)
        ips.append(entry | {"interface": len(earlier["interfaces"])})
    routes = [{"dst": to, "gw": via} for to, via in plug.container_routes.items()]
    return {
        "cniVersion": version,
        "interfaces": [*earlier["interfaces"], interface],
        "ips": earlier["ips"] + ips,
        "routes": earlier["routes"] + routes,
        "dns": {"nameservers": [plug.name_server]},
    }
