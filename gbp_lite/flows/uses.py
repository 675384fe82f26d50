"""Flows by group, which are kept for long and show what the policy is used for."""

from typing import NamedTuple

from gbp_lite.model.flows import WITH_HANDSHAKE, Endpoint, Fate, Flow, Loss
from gbp_lite.model.traffic import Traffic


class Side(NamedTuple):
    """A group, or a part of the outside, or else any end at all."""

    group_id: str = ""
    is_outside: bool = False
    #: Of an outside end. Without it, only its external policies at the time are known.
    address: str = ""
    external_policy_ids: tuple[str, ...] = ()

    @classmethod
    def of(cls, end: Endpoint) -> "Side":
        """That of a target or an outside address."""
        if end.group_id:
            return cls(end.group_id)
        return cls("", end.is_outside, end.address, end.external_policy_ids)


class Use(NamedTuple):
    """Traffic that has passed. If there was no room for its details, it is vague."""

    project_id: str
    l3_policy_id: str
    is_audited: bool
    #: False only for audited datagrams, which may be meant or may be a scan.
    is_needed: bool
    source: Side
    destination: Side
    #: None if it is vague.
    traffic: Traffic | None

    @classmethod
    def of(cls, flow: Flow) -> "Use | None":
        """None for a flow that says nothing about what the policy needs."""
        is_needed = flow.fate is Fate.ALLOWED or flow.is_answered
        was_refused = not is_needed and flow.traffic.protocol in WITH_HANDSHAKE
        ends = flow.source, flow.destination
        if flow.fate is Fate.DENIED or was_refused:
            return None
        if not all(end.group_id or end.is_outside for end in ends):
            return None
        source, destination = map(Side.of, ends)
        return cls(
            flow.project_id,
            flow.l3_policy_id,
            flow.fate is Fate.AUDITED,
            is_needed,
            source,
            destination,
            flow.traffic,
        )

    @classmethod
    def hidden_by(cls, loss: Loss) -> "Use":
        """Its source may have used anything."""
        is_audited, source = loss.fate is Fate.AUDITED, Side.of(loss.source)
        return cls(
            loss.project_id, loss.l3_policy_id, is_audited, True, source, Side(), None
        )

    @property
    def buckets(self) -> tuple[str, str]:
        """That of its group, and within it that of its pair."""
        near, far, way = self.source, self.destination, "to"
        if not near.group_id:
            near, far, way = far, near, "from"
        of_group = f"{near.group_id} {self.is_audited:d}{self.is_needed:d} {way} "
        kind = "vague" if self.traffic is None else "address" if far.address else "port"
        return of_group, f"{of_group}{far.group_id} {kind}"

    @staticmethod
    def groups_of(bucket: str) -> tuple[str, str]:
        """The ids in a pair's bucket. That of an end which is no group is empty."""
        near, _, _, far, _ = bucket.split(" ")
        return near, far

    def coarser(self) -> "Use":
        """Without its outside address if it has one, and else without its traffic."""
        if self.source.address or self.destination.address:
            return self._replace(
                source=self.source._replace(address=""),
                destination=self.destination._replace(address=""),
            )
        return self._replace(traffic=None)
