"""Plugs workloads into the local Open vSwitch, when OVN is the backend."""

import math
import posixpath

from gbp_lite.agent import layout, system
from gbp_lite.agent.kernel.netlink import find_link
from gbp_lite.agent.workloads.plug import Plug, Workload
from gbp_lite.core.agent_service import AgentService

DRIVER = "ovn_mapping"

_BRIDGE = "br-int"


def without_offload(interface: str) -> None:
    """Open vSwitch's userspace datapath does not finish checksums."""
    system.run("ethtool", "--offload", interface, "tx", "off")


class ChassisPlug(Plug):
    """``database`` is the switch's ``unix:`` socket, if it is in an unusual place."""

    def __init__(
        self, service: AgentService, target_id: str, database: str | None = None
    ) -> None:
        super().__init__(service, target_id)
        self.mtu = min(self.mtu, service.conf[DRIVER].mtu)
        self._database = database
        self._veth = layout.link(layout.HOST_PORT, self.target.port_id)
        seconds = max(math.ceil(service.conf.agent.wait_seconds), 1)
        self._timeout = f"--timeout={seconds}"

    def _vsctl(self, *arguments: str) -> str:
        database = [f"--db={self._database}"] if self._database else []
        return system.run("ovs-vsctl", self._timeout, *database, *arguments)

    def _match_ports_of_fragments(self) -> None:
        """By default the userspace datapath hides them, so no ACL allows any."""
        bridge = _BRIDGE
        if self._database:
            bridge = f"{posixpath.dirname(self._database)}/{_BRIDGE}.mgmt"
        # The one version that a bridge of OVN's is sure to speak.
        options = [self._timeout, "--protocols=OpenFlow15"]
        system.run("ovs-ofctl", *options, "set-frags", bridge, "nx-match")

    def attach(self, workload: Workload) -> None:
        self._check(workload)
        in_userspace = (
            self._vsctl("get", "bridge", _BRIDGE, "datapath_type").strip() == "netdev"
        )
        if in_userspace:
            self._match_ports_of_fragments()
        self._unplug()
        name = self._veth if workload.namespace else self.tap
        try:
            if workload.namespace is None:
                system.batch([f"tuntap add dev {name} mode tap"])
            else:
                self._add_interface(workload, ["name", name])
                if in_userspace:
                    with system.inside(workload.namespace):
                        without_offload(workload.interface)
            self._join_bridge(name)
        except BaseException:
            self._unplug()
            raise
        self._report(plugged=True)

    def _join_bridge(self, name: str) -> None:
        self._vsctl(
            "add-port",
            _BRIDGE,
            name,
            "--",
            "set",
            "interface",
            name,
            f"external_ids:iface-id={self.target.port_id}",
        )
        system.batch(
            [
                f"link set dev {name} addrgenmode none",
                f"link set dev {name} mtu {self.mtu} arp off up",
            ]
        )
        try:
            self._vsctl(
                "wait-until", "interface", name, "external_ids:ovn-installed=true"
            )
        except system.HostError:
            raise system.HostError(
                f"OVN has not taken up {self._label}; see `gbp-lite drivers`, and "
                "whether ovn-controller runs"
            ) from None

    def _unplug(self) -> None:
        names = (self._veth, self.tap)
        arguments = []
        for name in names:
            arguments += ["--", "--if-exists", "del-port", _BRIDGE, name]
        self._vsctl(*arguments)
        system.batch([f"link delete dev {name}" for name in names if find_link(name)])

    def detach(self) -> None:
        self._unplug()
        self._report(plugged=False)
