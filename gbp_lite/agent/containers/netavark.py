"""podman's network plugin, by netavark's API 1.0."""

import itertools
from collections.abc import Iterator
from typing import Any

from gbp_lite import exceptions
from gbp_lite.agent import layout
from gbp_lite.agent.containers import fields
from gbp_lite.agent.containers.containers import Containers
from gbp_lite.agent.containers.fields import PORT, WORD, Fields
from gbp_lite.core.agent_service import Attachment, Wish
from gbp_lite.model import values

Reply = dict[str, Any]

_FLAGS = {
    "subnets": "--subnet",
    "routes": "--route",
    "internal": "--internal",
    "ipv6_enabled": "--ipv6",
    "network_interface": "--interface-name",
    "network_dns_servers": "--dns",
}


class Netavark:
    """``routes`` has a method for each path."""

    def __init__(self, containers: Containers) -> None:
        self._containers = containers
        self.routes = {
            "/netavark/create": self._create,
            "/netavark/setup": self._setup,
            "/netavark/teardown": self._teardown,
        }

    def _create(self, call: Fields) -> Reply:
        network = call.within("input", "the network")
        for key, flag in _FLAGS.items():
            if network.given.get(key):
                raise exceptions.BadRequest(
                    f"leave out {flag}; the policy decides that"
                )
        options = network.within("options", "the network's -o")
        options.allow_only(("group", "project", "state_dir"))
        group = options.require("group")
        project = self._containers.stored.project_of(group, options.get("project"))
        # The gateway is the name server, in place of podman's.
        return {
            **network.given,
            "options": {**options.given, "project": project},
            "dns_enabled": False,
        }

    def _setup(self, call: Fields) -> Reply:
        given = call.within("input", "netavark's input")
        network = given.within("network").within("options", "the network's -o")
        asked = given.within("network_options")
        options = asked.within("options", "the options of --network")
        options.allow_only(("group",))
        wish = Wish(
            owner=_owner(given),
            name=given.require("container_name")[:128],
            group=options.get("group") or network.require("group"),
            project=network.get("project"),
            addresses=asked.texts("static_ips"),
            mac=asked.get("static_mac", values.MAC),
            published_ports=_all_published(given.each("port_mappings")),
        )
        name = asked.require("interface_name")
        attachment = Attachment(call.require("namespace"), name, needs_process=True)
        with self._containers.only(wish.owner):
            plug = self._containers.add(wish, attachment, is_podman=True)
        subnets = [
            {"ipnet": own.with_prefix, "gateway": plug.gateway_of(own)}
            for own in plug.target.addresses
        ]
        return {
            "dns_search_domains": [],
            "dns_server_ips": [plug.name_server],
            "interfaces": {
                name: {"mac_address": plug.target.mac_address, "subnets": subnets}
            },
        }

    def _teardown(self, call: Fields) -> Reply:
        self._containers.release(_owner(call.within("input")))
        return {}


def _owner(given: Fields) -> str:
    network = given.within("network").require("name", WORD)
    return f"{layout.PODMAN}:{network}:{given.require('container_id', WORD)}"


def _all_published(mappings: list[Fields]) -> list[str]:
    ports: list[str] = []
    for port in itertools.chain.from_iterable(map(_published, mappings)):
        ports.append(port)
        # A few short mappings can stand for millions.
        if len(ports) > values.MOST_ITEMS:
            raise exceptions.BadRequest(
                f"a container may publish at most {values.MOST_ITEMS:,} ports"
            )
    return ports


def _published(mapping: Fields) -> Iterator[str]:
    host_port, port = (
        mapping.require("host_port", PORT),
        mapping.require("container_port", PORT),
    )
    count = mapping.get("range", values.Integer(0, values.MOST_ITEMS)) or 1
    return (
        fields.published(
            mapping.get("host_ip"), host_port + step, port + step, protocol
        )
        for protocol in (mapping.get("protocol", WORD) or "tcp").split(",")
        for step in range(count)
    )
