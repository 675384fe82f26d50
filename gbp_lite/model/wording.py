"""Attributes and their values in people's words, for the command and the console."""

import json
from typing import Any

from gbp_lite.model.extensions import is_extension
from gbp_lite.model.text import some

NOTHING = "(none)"

_EVERY_ADDRESS = "(all)"
_MOST_ITEMS = 30
_MOST_UNCHANGED = 4
_HEADINGS = {
    "provided_policy_rule_sets": "provides",
    "consumed_policy_rule_sets": "consumes",
    "policy_target_group_id": "group",
    "policy_target_groups": "groups",
    "port_address_translation": "source NAT",
    "floating_ip_address": "floating",
    "fixed_ip_address": "fixed",
    "floating_network_id": "network",
}


def heading(attribute: str) -> str:
    """An attribute as tables name it, such as ``group`` or ``ip pool``."""
    if attribute in _HEADINGS:
        return _HEADINGS[attribute]
    if is_extension(attribute):
        return attribute
    return attribute.removesuffix("_id").removeprefix("policy_").replace("_", " ")


def flat(attribute: str, value: Any) -> Any:
    """An extension's mappings as lists of ``key: value``, which ``text`` can show."""
    if not is_extension(attribute):
        return value
    if isinstance(value, dict):
        return [f"{key}: {text(flat(attribute, item))}" for key, item in value.items()]
    if isinstance(value, list):
        return [flat(attribute, item) for item in value]
    return value


def text(value: Any) -> str:
    """A value as tables show it, once it has names in place of ids."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(text, value))
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    if all(isinstance(given, list) for given in value.values()):
        return text([" ".join([segment, *given]) for segment, given in value.items()])
    if "external_fixed_ips" in value:
        nat = " (source NAT)" if value["enable_snat"] else ""
        return f"{value['network_id']} {text(value['external_fixed_ips'])}{nat}"
    if "ip_address" in value:
        return str(value["ip_address"] or value["subnet_id"])
    if "nexthop" in value:
        joiner = " via "
    elif "start" in value:
        joiner = "-"
    else:
        joiner = "/"
    return joiner.join(filter(None, value.values()))


def old_and_new(attribute: str, old: Any, new: Any) -> tuple[str, str]:
    """Both as text. What two long lists have in common is only counted."""
    old, new = flat(attribute, old), flat(attribute, new)
    if attribute == "cidrs":
        old, new = old or _EVERY_ADDRESS, new or _EVERY_ADDRESS
    if not (isinstance(old, list) and isinstance(new, list)):
        return brief(old), brief(new)
    common = set(map(json.dumps, old)).intersection(map(json.dumps, new))
    if len(common) <= _MOST_UNCHANGED:
        return brief(old), brief(new)

    def apart(items: list[Any]) -> str:
        rest = [item for item in items if json.dumps(item) not in common]
        unchanged = f"({len(common):,} unchanged)"
        return f"{brief(rest)} {unchanged}" if rest else unchanged

    return apart(old), apart(new)


def brief(value: Any) -> str:
    """A value as text, of bounded length and never blank."""
    if isinstance(value, list):
        value = some([text(item) for item in value], _MOST_ITEMS)
    return text(value) or NOTHING
