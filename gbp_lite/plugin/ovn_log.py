"""Turns the denials in ovn-controller's logs into flows, which are not stored."""

import collections
import os
from collections.abc import Iterable, Iterator

from gbp_lite import exceptions
from gbp_lite.db.store import Store
from gbp_lite.drivers.ovn_mapping import denials
from gbp_lite.drivers.ovn_mapping.denials import Denial
from gbp_lite.flows import lines
from gbp_lite.flows.storing import FLOWS_OF_A_SOURCE
from gbp_lite.model import durations, flows
from gbp_lite.model.flows import Endpoint, Fate, Flow, Tally, Total
from gbp_lite.topology import Topology, wiring
from gbp_lite.topology import policy as policies
from gbp_lite.topology.directory import Directory
from gbp_lite.topology.topology import assemble

_LONGEST_LINE = 4096


class OvnLogs:
    """It keeps their totals in memory, within the limit for each source."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.warnings: list[str] = []
        self._logs = list(map(_Log, dict.fromkeys(paths)))
        self._losses = Tally()
        # The longest idle comes first in each.
        self._buckets: dict[str, dict[Flow, Total]] = collections.defaultdict(dict)

    def read(self, store: Store, project_id: str, since: float) -> Tally:
        """All that they have had for a project since then."""
        routers: dict[str, _Router] = {}
        new_lines = (line for log in self._logs for line in log.new_lines())
        for denial in filter(None, map(denials.parse, new_lines)):
            if denial.l3_policy_id not in routers:
                routers[denial.l3_policy_id] = _Router(store, denial.l3_policy_id)
            flow = routers[denial.l3_policy_id].flow(denial)
            owners = (
                flow.project_id,
                flow.source.project_id,
                flow.destination.project_id,
            )
            if project_id in owners:
                self._add(flow, Total(1, denial.at, denial.at))
        self.warnings = [
            f"{log.path} has no line of ovn-controller's; if it is packed, unpack it"
            for log in self._logs
            if not (log.is_plausible or log.is_cut_short)
        ]
        self.warnings += [
            f"the last line of {log.path} has no line end, so it is not counted"
            for log in self._logs
            if log.is_cut_short
        ]
        found = (entry for flows in self._buckets.values() for entry in flows.items())
        losses = self._losses.losses.items()
        return Tally(
            {flow: total for flow, total in found if total.last_at >= since},
            {loss: total for loss, total in losses if total.last_at >= since},
        )

    def _add(self, flow: Flow, total: Total) -> None:
        bucket = self._buckets[lines.bucket_of(flow)]
        bucket[flow] = total + bucket.pop(flow, None)
        if len(bucket) > FLOWS_OF_A_SOURCE:
            oldest = next(iter(bucket))
            self._losses.lose(
                flows.loss_of(oldest, hides_use=False), bucket.pop(oldest)
            )


class _Log:
    """Each reading goes on where the last one ended, also after a rotation."""

    def __init__(self, path: str) -> None:
        self.path = path
        #: Whether any line so far has the form of ovn-controller's.
        self.is_plausible = False
        #: Whether it ends in a denial that may lack its last characters.
        self.is_cut_short = False
        self._inode = self._offset = 0

    def new_lines(self) -> Iterator[str]:
        self.is_cut_short = False
        if not os.path.isfile(self.path):
            if self._inode:
                return
            problem = (
                "not a regular file" if os.path.exists(self.path) else "no such file"
            )
            raise exceptions.HTTPBadRequest(f"{self.path}: {problem}")
        with open(self.path, "rb") as log:
            status = os.fstat(log.fileno())
            if status.st_ino != self._inode or status.st_size < self._offset:
                self._inode, self._offset = status.st_ino, 0
            log.seek(self._offset)
            while line := log.readline(_LONGEST_LINE):
                text = line.decode("utf-8-sig", errors="replace").strip()
                if not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
                    # It may still be being written.
                    self.is_cut_short = denials.parse(text) is not None
                    return
                self._offset += len(line)
                self.is_plausible = self.is_plausible or denials.is_log_line(text)
                yield text


class _Router:
    """Names addresses by the targets that have them now, and had them then."""

    def __init__(self, store: Store, l3_policy_id: str) -> None:
        policy = policies.of_l3_policy(store, l3_policy_id)
        assembled = assemble(policy, wiring.load(store, policy))
        self._topology = topology = assembled.get(l3_policy_id, Topology(l3_policy_id))
        self._directory = Directory(topology)
        targets = wiring.targets(store, {"policy_target_group_id": list(policy.groups)})
        self._owners = {ip: target for target in targets for ip in target.ip_addresses}
        for uplink in topology.uplinks:
            for floating in uplink.floating_addresses:
                if owner := self._owners.get(floating.fixed_ip_address):
                    self._owners[floating.ip_address] = owner
        ids = [target.id for target in targets]
        found = policies.by_ids(store, "policy_target", ids, ["created_at"])
        self._made_at = {
            id: durations.moment(target["created_at"] or "1970-01-01", 0)
            for id, target in found.items()
        }

    def flow(self, denial: Denial) -> Flow:
        """Of an L3 policy that is gone, it is no project's."""
        return Flow(
            self._topology.project_id,
            self._topology.id,
            Fate.DENIED,
            self._end(denial, denial.source, is_near=denial.is_leaving),
            self._end(denial, denial.destination, is_near=not denial.is_leaving),
            flows.traffic_of(denial.protocol, denial.port),
        )

    def _end(self, denial: Denial, address: str, *, is_near: bool) -> Endpoint:
        owner = self._owners.get(address)
        if owner and self._made_at[owner.id] > denial.at:
            owner = None
        if owner and is_near and owner.mac_address != denial.mac_address:
            owner = None
        return self._directory.endpoint(address, owner)
