"""Which of the host's bridges stands for each segment. No I/O."""

from oslo_config import cfg

from gbp_lite.agent import layout, system
from gbp_lite.agent.kernel import links, state
from gbp_lite.model.text import quote
from gbp_lite.topology import Uplink


class Bridges:
    """By the options ``external_bridges`` and ``nat_segments``."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        #: By segment, why the host does not masquerade it after all.
        self.refusals: dict[str, str] = {}
        self._given: dict[str, str] = conf.agent.external_bridges
        self._nat: set[str] = set(conf.agent.nat_segments)
        if both := sorted(self._nat & self._given.keys()):
            raise system.HostError(
                f"segment {quote(both[0])} is in both [agent] external_bridges and "
                "nat_segments; keep one"
            )

    def _key(self, uplink: Uplink) -> str | None:
        """The most exact way in which either option names its segment."""
        name = uplink.segment_name
        keys = (uplink.segment_id, f"{uplink.segment_project_id}/{name}", name)
        return next(
            (key for key in keys if key in self._given or key in self._nat), None
        )

    def is_nat(self, uplink: Uplink) -> bool:
        """Whether its segment is among ``nat_segments``."""
        return self._key(uplink) in self._nat

    def concern(self, name: str) -> bool:
        """Whether an uplink depends on the host's link of this name."""
        prefixes = layout.HOST_UPLINK, layout.NAT_BRIDGE
        return name in self._given.values() or name.startswith(prefixes)

    def of(self, uplink: Uplink, host: state.State) -> links.Link:
        """The bridge for an uplink, or ``HostError``."""
        key, segment = self._key(uplink), uplink.segment_name
        if key is None:
            raise system.HostError(
                f"segment {segment!r} has no bridge in [agent] external_bridges, and "
                "is not in nat_segments"
            )
        if refusal := self.refusals.get(uplink.segment_id):
            raise system.HostError(
                f"the host cannot masquerade segment {segment!r}: {refusal}"
            )
        name = self._given.get(key) or layout.link(layout.NAT_BRIDGE, uplink.segment_id)
        bridge = host.links.get(name)
        if bridge is None or bridge.kind != "bridge":
            raise system.HostError(
                f"the host has no bridge {name} for segment {segment!r}"
            )
        return bridge
