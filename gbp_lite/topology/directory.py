"""Says whose an address is in one topology. Pure."""

import bisect

from gbp_lite.model import addresses
from gbp_lite.model.flows import Endpoint
from gbp_lite.topology.parts import Target
from gbp_lite.topology.topology import Topology


class Directory:
    """Make one for many addresses, as that costs as much as the topology is large."""

    def __init__(self, topology: Topology) -> None:
        self._pools = list(map(addresses.span, topology.pools))
        self._group_names = {group.id: group.name for group in topology.groups}
        self._ranges = sorted(
            (addresses.span(cidr), tuple(sorted(part.external_policy_ids)))
            for part in topology.outside
            for cidr in part.cidrs
        )

    def external_policy_ids(self, address: str) -> tuple[str, ...]:
        """Those that stand for an address."""
        number = addresses.number(address)
        after = bisect.bisect_right(self._ranges, number, key=lambda it: it[0][0])
        if not after:
            return ()
        (_, last), ids = self._ranges[after - 1]
        return ids if number <= last else ()

    def endpoint(self, address: str, target: Target | None) -> Endpoint:
        """An address as one end of a flow. ``target`` has it, unless that is None."""
        if target:
            return Endpoint(
                address,
                target.id,
                target.name,
                target.project_id,
                target.group_id,
                self._group_names.get(target.group_id, ""),
            )
        point = addresses.point(address)
        if any(addresses.overlap(pool, point) for pool in self._pools):
            return Endpoint(address)
        covering = self.external_policy_ids(address)
        return Endpoint(address, is_outside=True, external_policy_ids=covering)
