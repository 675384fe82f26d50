"""The default access rules, as Neutron's policy engine takes them.

They match those of ``gbp-lite serve``. The core keeps projects apart in any case.
"""

from collections.abc import Iterator

from oslo_policy import policy

import gbp_lite
from gbp_lite.neutron import kinds

_ADMIN = "rule:admin_only"
_MEMBER = f"{_ADMIN} or (role:member and project_id:%(project_id)s)"
_READER = f"{_ADMIN} or role:member or role:reader"
_FOR_ADMINS = ("external_segment", "nat_pool", "guardrail")


def _defaults() -> Iterator[tuple[str, str, str]]:
    for kind in kinds.served(gbp_lite.describe()):
        yield f"get_{kind.name}", _READER, f"Show and list {kind.plural}."
        writer = _ADMIN if kind.name in _FOR_ADMINS else _MEMBER
        for verb in ("create", "update", "delete"):
            yield f"{verb}_{kind.name}", writer, f"{verb.capitalize()} {kind.plural}."


def list_rules() -> list[policy.RuleDefault]:
    """For the entry point ``neutron.policies``."""
    return [
        policy.RuleDefault(name, check, description, scope_types=["project"])
        for name, check, description in _defaults()
    ]
