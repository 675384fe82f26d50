"""Examines the segments that a router's uplinks lead to."""

import dataclasses
import math
import pathlib
import time
from collections.abc import Iterator

from gbp_lite.agent import desired, layout
from gbp_lite.agent.host.bridges import Bridges
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.kernel.state import State, Touched
from gbp_lite.agent.router import probe, uplinks
from gbp_lite.agent.router.claim import Claim
from gbp_lite.agent.router.crossing import Crossing, Passage, WayOut

_CARRIER_SECONDS = 5


@dataclasses.dataclass
class _Segment:
    """What is known of it since its uplink was put on the host's bridge."""

    joint: uplinks.Joint
    claim: Claim
    crossing: Passage
    #: The bridge's ports that are not ours, as of the last check.
    ports: set[int] = dataclasses.field(default_factory=set)
    joined_at: float = dataclasses.field(default_factory=time.monotonic)
    lacks_carrier: bool = False

    def close(self) -> None:
        self.claim.close()
        self.crossing.close()

    def follow(self, joint: uplinks.Joint) -> None:
        self.joint = joint
        is_late = time.monotonic() > self.joined_at + _CARRIER_SECONDS
        self.lacks_carrier = is_late and not joint.is_running
        if not joint.is_running:
            # Silence would mean nothing.
            self.close()
            self.crossing.doubt()

    @property
    def is_settled(self) -> bool:
        # A way out is not tried from an address that is another machine's.
        is_tried = self.crossing.is_settled or bool(self.claim.clashes)
        has_results = self.claim.is_settled and is_tried
        return has_results or self.lacks_carrier


class Segments:
    """Call ``note`` and ``survey``, set up the filter and uplinks, then ``flush``."""

    def __init__(
        self,
        router: desired.Router,
        namespace: pathlib.Path,
        state: State,
        host: Netlink,
        bridges: Bridges,
    ) -> None:
        self._router = router
        self._namespace = namespace
        self._state = state
        self._host = host
        self._bridges = bridges
        # These three are by the uplink's name.
        self._segments: dict[str, _Segment] = {}
        self._wanted: dict[str, set[str]] = {}
        self._dirty: set[str] = set()

    def close(self) -> None:
        """Give up all probes."""
        for segment in self._segments.values():
            segment.close()

    @property
    def is_settled(self) -> bool:
        """False while ``problems`` may be about to gain one from a first probe."""
        return all(segment.is_settled for segment in self._segments.values())

    @property
    def are_all_joined(self) -> bool:
        """Whether each uplink was open to its bridge at the last flush."""
        return self._segments.keys() == self._router.uplinks.keys()

    @property
    def probes(self) -> list[probe.Probe]:
        """Those that are under way."""
        return [
            under_way
            for segment in self._segments.values()
            for under_way in (segment.claim.probe, segment.crossing.probe)
            if under_way
        ]

    @property
    def due_at(self) -> float:
        """When it wants a flush, even if nothing happens."""
        times = [under_way.due_at for under_way in self.probes]
        if not self.is_settled:
            # It may be waiting for a carrier.
            times.append(time.monotonic() + probe.INTERVAL_SECONDS)
        return min(times, default=math.inf)

    def problems(self) -> Iterator[str]:
        """What the probes have found."""
        for name, segment in self._segments.items():
            label, claim = self._router.labels[name], segment.claim
            if segment.lacks_carrier:
                yield f"{label} has no carrier"
            if remedy := segment.crossing.remedy:
                dropped = segment.crossing.dropped.format(label)
                yield f"the host's firewall drops what {dropped}; run `{remedy}`"
            for address, mac in sorted(claim.clashes.items()):
                verb = "waits for" if address in claim.withheld else "shares"
                yield f"{label} {verb} {address}, which is in use by {mac}"

    def note(self, changes: desired.Changes, touched: Touched) -> None:
        """Learn which uplinks need comparing."""
        router = self._router
        if changes.topology or changes.refloated:
            self._wanted = {
                name: _bare(router.addresses_of(name)) for name in router.uplinks
            }
            self._dirty.update(router.uplinks)
        self._dirty |= touched.links & router.uplinks.keys()

    def retry(self) -> None:
        """Have the next flush see whether the problems are still there."""
        for segment in self._segments.values():
            segment.claim.doubt(set(segment.claim.clashes))
            if segment.crossing.remedy:
                segment.crossing.doubt()

    def check(self) -> None:
        """Have the next flush look for problems that may have come about."""
        self.retry()
        for name, segment in self._segments.items():
            segment.crossing.doubt()
            before, segment.ports = segment.ports, self._ports_of(segment.joint)
            if segment.ports - before:
                # A network may have been plugged in after the addresses were taken.
                segment.claim.doubt(self._held(name))

    def _ports_of(self, joint: uplinks.Joint) -> set[int]:
        return {
            link.index
            for link in self._host.state.links.values()
            if link.master == joint.bridge.index
            and link.is_forwarding
            and not link.name.startswith(layout.HOST_UPLINK)
        }

    def survey(self) -> bool:
        """Bring the router's ``withheld`` up to date. Returns whether it changed."""
        self._follow_joints()
        dirty, self._dirty = self._dirty, set()
        withheld = {}
        for name, wanted in self._wanted.items():
            segment = self._segments.get(name)
            if segment and (name in dirty or segment.claim.probe):
                segment.claim.survey(wanted, self._held(name))
            if addresses := segment.claim.withheld if segment else wanted:
                withheld[name] = addresses
        before, self._router.withheld = self._router.withheld, withheld
        return withheld != before

    def flush(self) -> None:
        """Begin the probes that are needed."""
        for name in self._follow_joints():
            # It has only just been joined, so it has no addresses.
            self._segments[name].claim.survey(self._wanted[name], set())
        for name, segment in self._segments.items():
            if segment.joint.is_running:
                segment.claim.ask(segment.joint.inner)
                own = self._router.uplinks[name].port.addresses[0].ip_address
                if own in self._held(name) or not segment.crossing.needs_address:
                    segment.crossing.flush(segment.joint, own)

    def _follow_joints(self) -> list[str]:
        """Returns the names of the uplinks that are newly on their bridges."""
        joints = uplinks.joints(self._router, self._state, self._host, self._bridges)
        for name, segment in list(self._segments.items()):
            if name in joints and joints[name].indexes == segment.joint.indexes:
                segment.follow(joints.pop(name))
            else:
                self._segments.pop(name).close()
        for name, joint in joints.items():
            is_nat = self._bridges.is_nat(self._router.uplinks[name])
            crossing = (WayOut if is_nat else Crossing)(self._namespace, self._host)
            self._segments[name] = _Segment(joint, Claim(self._namespace), crossing)
            self._dirty.add(name)
        return list(joints)

    def _held(self, name: str) -> set[str]:
        index = self._segments[name].joint.inner.index
        return _bare(self._state.addresses.get(index, set()))


def _bare(with_prefixes: set[str]) -> set[str]:
    return {address.partition("/")[0] for address in with_prefixes}
