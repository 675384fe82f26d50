"""A northbound row as a value."""

import dataclasses
import uuid
from typing import Any, NamedTuple

_NAMESPACE = uuid.UUID("6b1c0c5e-53f1-4c0b-9a56-0f3d6a1be0d4")


class Ref(NamedTuple):
    """A row's table, and what it stands for. Its UUID follows from those."""

    table: str
    key: str

    def uuid(self, owner: str) -> uuid.UUID:
        """The same every time for one owner, so a row is found without a search."""
        return uuid.uuid5(_NAMESPACE, f"{owner} {self.table} {self.key}")


@dataclasses.dataclass(frozen=True)
class Row:
    """An optional or set column is a list, in which a ``Ref`` may stand.

    :param scope: the id that it is rendered with. A row that its scope no longer
        renders is deleted.
    :param parent: the row and column that hold it.
    :param port_groups: for a port, the groups that it is in.
    """

    ref: Ref
    scope: str
    columns: dict[str, Any]
    parent: tuple[Ref, str] | None = None
    port_groups: tuple[Ref, ...] = ()


def router(l3_policy_id: str) -> Ref:
    """The logical router, which goes by its L3 policy's id rather than the router's."""
    return Ref("Logical_Router", l3_policy_id)


def switch(network_id: str) -> Ref:
    """The logical switch of an L2 policy's or an external segment's network."""
    return Ref("Logical_Switch", network_id)


def port_group(group_id: str) -> Ref:
    """The port group that holds a group's targets and its ACLs."""
    return Ref("Port_Group", group_id)
