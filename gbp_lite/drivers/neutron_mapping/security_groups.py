"""Writes security groups with their rules, and address groups."""

from collections.abc import Iterable

from gbp_lite.drivers.neutron_mapping import objects
from gbp_lite.drivers.neutron_mapping.api import Json, NeutronError
from gbp_lite.drivers.neutron_mapping.ledger import Ledger
from gbp_lite.drivers.neutron_mapping.objects import (
    AddressGroup,
    Key,
    Rule,
    SecurityGroup,
)

_RULES = "security_group_rules"
_RULES_IN_A_CALL = 50
_REMOTE_ATTRIBUTES = {
    objects.SECURITY_GROUPS: "remote_group_id",
    objects.ADDRESS_GROUPS: "remote_address_group_id",
}


def converge(ledger: Ledger) -> None:
    """What exists comes first, so that no revocation waits for a large create."""
    for address_group, found in ledger.present(AddressGroup):
        _set_addresses(ledger, address_group, found)
    done = set()
    for group, found in ledger.present(SecurityGroup):
        if all(map(ledger.has, _remotes(group.rules))):
            _set_rules(ledger, group, found)
            done.add(group.key)
    ledger.create_missing(
        objects.ADDRESS_GROUPS, lambda group: {"addresses": sorted(group.cidrs)}
    )
    ledger.create_missing(objects.SECURITY_GROUPS)
    ledger.update_all(objects.ADDRESS_GROUPS)
    ledger.update_all(objects.SECURITY_GROUPS)
    for group, found in ledger.present(SecurityGroup):
        if group.key not in done:
            _set_rules(ledger, group, found)


def remove_leftovers(ledger: Ledger) -> None:
    """Call it once no port is in them, and no rule names them."""
    ledger.remove(objects.SECURITY_GROUPS)
    ledger.remove(objects.ADDRESS_GROUPS)


def has_only_our_rules(ledger: Ledger, key: Key) -> bool:
    """A new group lets everything out, until a pass has deleted those rules."""
    rules = ledger.actual[key][_RULES]
    return all(rule["description"] == ledger.marks.prefix for rule in rules)


def _remotes(rules: Iterable[Rule]) -> set[Key]:
    return {rule.remote for rule in rules if isinstance(rule.remote, Key)}


def _set_addresses(ledger: Ledger, group: AddressGroup, found: Json) -> None:
    present = set(found["addresses"])
    # Adding comes first, so that a range that is merely cut up stays open throughout.
    for action, verb, cidrs in (
        ("add_addresses", "lacks", sorted(group.cidrs - present)),
        ("remove_addresses", "should not have", sorted(present - group.cidrs)),
    ):
        if cidrs and ledger.must_write(f"{group.label} {verb} {', '.join(cidrs)}"):
            with ledger.attempt(group):
                body = {"addresses": cidrs}
                ledger.api.act(objects.ADDRESS_GROUPS, found["id"], action, body)


def _set_rules(ledger: Ledger, group: SecurityGroup, found: Json) -> None:
    missing: dict[Rule, Json] = {}
    for rule in sorted(group.rules, key=str):
        with ledger.attempt(group):
            body = _body(ledger, rule)
            missing[_rule_of(body)] = body
    foreign, stale = [], []
    for present in found[_RULES]:
        if present["description"] != ledger.marks.prefix:
            foreign.append(present)
        elif not missing.pop(_rule_of(present), None):
            stale.append(present)
    # Neutron would refuse a rule that a foreign one equals. Our own go last, so that
    # connections which both the old rules and the new allow are never cut.
    _delete_rules(ledger, group, foreign)
    _create_rules(ledger, group, missing)
    _delete_rules(ledger, group, stale)


def _body(ledger: Ledger, rule: Rule) -> Json:
    body = rule._asdict()
    remote = body.pop("remote")
    if isinstance(remote, Key):
        return body | {_REMOTE_ATTRIBUTES[remote.collection]: ledger.id_of(remote)}
    return body | {"remote_ip_prefix": remote}


def _rule_of(body: Json) -> Rule:
    """With Neutron's id for a remote group."""
    remotes = map(body.get, [*_REMOTE_ATTRIBUTES.values(), "remote_ip_prefix"])
    plain = (body[name] for name in Rule._fields if name != "remote")
    return Rule._make((*plain, next(filter(None, remotes), None)))


def _spelt(rule: Rule) -> str:
    traffic = rule.protocol or "any"
    if rule.port_range_min is not None:
        ports = dict.fromkeys((rule.port_range_min, rule.port_range_max))
        traffic += "/" + "-".join(map(str, ports))
    way = "from" if rule.direction == "ingress" else "to"
    return f"{rule.ethertype} {traffic} {way} {rule.remote or 'anywhere'}"


def _delete_rules(ledger: Ledger, group: SecurityGroup, rules: Iterable[Json]) -> None:
    for rule in rules:
        finding = f"{group.label} has a rule to remove: {_spelt(_rule_of(rule))}"
        if group.key in ledger.created or ledger.must_write(finding):
            with ledger.attempt(group):
                try:
                    ledger.api.delete(_RULES, rule["id"])
                except NeutronError as error:
                    # Its ports are better off in no group than in one that is too open.
                    ledger.block(group.key, f"{group.label}: {error}")
                    raise


def _create_rules(
    ledger: Ledger, group: SecurityGroup, rules: dict[Rule, Json]
) -> None:
    common = {
        "security_group_id": ledger.actual[group.key]["id"],
        "project_id": ledger.project_ids[group.project],
        "description": ledger.marks.prefix,
    }
    bodies = [
        body | common
        for rule, body in rules.items()
        if group.key in ledger.created
        or ledger.must_write(f"{group.label} lacks a rule: {_spelt(rule)}")
    ]
    for start in range(0, len(bodies), _RULES_IN_A_CALL):
        with ledger.attempt(group):
            ledger.api.create(_RULES, bodies[start : start + _RULES_IN_A_CALL])
