"""Finds other people's objects that open what the policy does not. They are left."""

from gbp_lite.drivers.neutron_mapping import objects
from gbp_lite.drivers.neutron_mapping.ledger import Ledger
from gbp_lite.drivers.neutron_mapping.objects import Port, Router, SecurityGroup


def find(ledger: Ledger) -> None:
    """In a full check, add them to ``foreign``."""
    _ports(ledger)
    _floating_ips(ledger)


def _labels(ledger: Ledger, type: type[objects.Wanted]) -> dict[str, str]:
    return {found["id"]: wanted.label for wanted, found in ledger.present(type)}


def _ports(ledger: Ledger) -> None:
    """One in a group of ours has the access of a target."""
    groups = _labels(ledger, SecurityGroup)
    ours = {*ledger.inventory.ids(objects.PORTS), *_labels(ledger, Port)}
    ours |= ledger.lost_ids
    fields = ["id", "description", "security_groups"]
    for port in ledger.api.find_by(
        objects.PORTS, "security_groups", groups, fields=fields
    ):
        key = ledger.marks.key_of(objects.PORTS, port)
        if port["id"] not in ours and not (key and ledger.is_blocked(key)):
            ledger.foreign += [
                f"port {port['id']} is no target's, but is in {groups[id]}; take it out"
                for id in port["security_groups"]
                if id in groups
            ]


def _floating_ips(ledger: Ledger) -> None:
    """One lets the outside reach a target that, as ``why`` has it, it cannot."""
    ends = _labels(ledger, Port) | _labels(ledger, Router)
    for found in ledger.inventory.foreign_floating:
        # One that forwards single ports names only its router.
        end = found["port_id"] or found["router_id"]
        if end in ends and found["id"] not in ledger.lost_ids:
            ledger.foreign.append(
                f"floating address {found['floating_ip_address']} is not in the "
                f"policy, but leads to {ends[end]}; delete it"
            )
