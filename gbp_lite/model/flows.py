"""What is recorded of traffic: not each connection, but totals of those alike."""

import dataclasses
import enum
from collections.abc import Iterable
from typing import NamedTuple

from gbp_lite.model import values
from gbp_lite.model.traffic import Traffic

#: The protocols whose clients learn for certain whether a server is there.
WITH_HANDSHAKE = ("tcp", "sctp")

_PROTOCOLS = {number: name for name, number in values.PROTOCOL_NUMBERS.items()}
# One rule serves both families.
_PROTOCOLS[58] = "icmp"


class Fate(enum.StrEnum):
    """What became of a connection."""

    ALLOWED = enum.auto()
    DENIED = enum.auto()
    #: It would have been denied, but passed in audit mode.
    AUDITED = enum.auto()


class Endpoint(NamedTuple):
    """An address, and whose it was at the time."""

    address: str
    target_id: str = ""
    target: str = ""
    project_id: str = ""
    group_id: str = ""
    group: str = ""
    is_outside: bool = False
    external_policy_ids: tuple[str, ...] = ()


class Flow(NamedTuple):
    """The connections from one address to one port of another."""

    #: The L3 policy's, which is also that of its groups.
    project_id: str
    l3_policy_id: str
    fate: Fate
    source: Endpoint
    destination: Endpoint
    traffic: Traffic
    #: Whether the server took part. It is known only of audited flows.
    is_answered: bool = False


class Loss(NamedTuple):
    """Connections from one source, of which nothing else is known."""

    project_id: str
    l3_policy_id: str
    fate: Fate
    source: Endpoint
    #: Whether they could have shown that a rule is used, or is needed.
    hides_use: bool = False


class Watch(NamedTuple):
    """A time in which an L3 policy's traffic was recorded without a break."""

    project_id: str
    l3_policy_id: str
    id: str


@dataclasses.dataclass(frozen=True, slots=True)
class Total:
    """How many connections began, and when there was first and last any packet."""

    count: int
    first_at: float
    last_at: float

    def __add__(self, other: "Total | None") -> "Total":
        if other is None:
            return self
        return Total(
            self.count + other.count,
            min(self.first_at, other.first_at),
            max(self.last_at, other.last_at),
        )


@dataclasses.dataclass
class Tally:
    """What has been seen since the last one was stored."""

    flows: dict[Flow, Total] = dataclasses.field(default_factory=dict)
    losses: dict[Loss, Total] = dataclasses.field(default_factory=dict)
    watches: dict[Watch, Total] = dataclasses.field(default_factory=dict)

    def add(self, flow: Flow, total: Total) -> None:
        """Count some connections."""
        self.flows[flow] = total + self.flows.get(flow)

    def lose(self, loss: Loss, total: Total) -> None:
        """Count some that could not be recorded."""
        self.losses[loss] = total + self.losses.get(loss)


def seconds_since(watches: Iterable[Total], since: float) -> float:
    """For how long after that time traffic was recorded."""
    return sum(max(it.last_at - max(it.first_at, since), 0) for it in watches)


def loss_of(flow: Flow, *, hides_use: bool) -> Loss:
    """What is left of a flow for which there is no room."""
    source = sender(flow.source)
    return Loss(flow.project_id, flow.l3_policy_id, flow.fate, source, hides_use)


def sender(end: Endpoint) -> Endpoint:
    """Its target, or else all the addresses on its side that are no target's."""
    return end._replace(address="", external_policy_ids=())


def traffic_of(protocol: int, port: int) -> Traffic:
    """That of a packet. The port counts only if the protocol has ports."""
    name = _PROTOCOLS.get(protocol, str(protocol))
    return Traffic(name, (port, port) if name in values.PROTOCOLS_WITH_PORTS else None)
