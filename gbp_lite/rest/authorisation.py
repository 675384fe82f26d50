"""What each role may do, through oslo.policy.

These rules narrow what the core allows. They cannot widen it: only an admin
ever sees another project's private resources, or changes its shared ones.
"""

import pathlib
from collections.abc import Iterator, Mapping
from typing import Any

from oslo_config import cfg
from oslo_policy import policy

from gbp_lite import exceptions
from gbp_lite.model import encoding, kinds
from gbp_lite.model.text import quote, suggest
from gbp_lite.rest.identity import Identity

IS_ADMIN = "context_is_admin"

# A segment's name chooses which of the host's networks it is on, and a guardrail
# would hold back no member who could delete it.
_FOR_ADMINS = (kinds.EXTERNAL_SEGMENT, kinds.NAT_POOL, kinds.GUARDRAIL)


def _defaults() -> Iterator[tuple[str, str, str]]:
    yield IS_ADMIN, "role:admin", "Sees and may change every project."
    yield "member", f"rule:{IS_ADMIN} or role:member", "May change its own project."
    yield (
        "reader",
        "rule:member or role:reader",
        "Sees its own project, and what is shared.",
    )
    for question in ("why", "matrix", "flows", "hits", "unused", "learn", "history"):
        yield f"get_{question}", "rule:reader", f"Ask `{question}`."
    yield "get_status", f"rule:{IS_ADMIN}", "See how each backend stands."
    for kind in kinds.KINDS.values():
        yield f"get_{kind.name}", "rule:reader", f"Show and list {kind.plural}."
        for verb in ("create", "update", "delete"):
            who = IS_ADMIN if kind in _FOR_ADMINS else "member"
            yield (
                f"{verb}_{kind.name}",
                f"rule:{who}",
                f"{verb.capitalize()} {kind.plural}.",
            )


def list_rules() -> list[policy.RuleDefault]:
    """The default access rules, with descriptions, as oslo.policy objects."""
    return [
        policy.RuleDefault(name, check, description)
        for name, check, description in _defaults()
    ]


def _overrides(path: str, known: Mapping[str, str]) -> dict[str, str]:
    try:
        rules = policy.parse_file_contents(
            encoding.decode(pathlib.Path(path).read_bytes())
        )
    except (OSError, ValueError) as error:
        raise exceptions.ConfigurationError(
            f"[oslo_policy] policy_file {path}: {error}"
        ) from None
    if not (
        isinstance(rules, dict)
        and all(isinstance(check, str) for check in rules.values())
    ):
        raise exceptions.ConfigurationError(
            f"{path}: expected a mapping of rule names to checks"
        )
    for name in rules:
        if name not in known and not any(
            f"rule:{name}" in check for check in rules.values()
        ):
            raise exceptions.ConfigurationError(
                f"{path}: unknown rule {quote(name)}{suggest(name, known)}"
            )
    return dict(rules)


class Authoriser:
    """The default rules, overridden by ``policy_file``, which is read only once."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        rules = {name: check for name, check, _ in _defaults()}
        self.is_customised = bool(conf.oslo_policy.policy_file)
        if self.is_customised:
            rules |= _overrides(conf.oslo_policy.policy_file, rules)
        # With our options it would search for a policy.yaml, and might find a
        # file of group policy.
        own = cfg.ConfigOpts()
        own([], default_config_files=[], default_config_dirs=[])
        self._enforcer = policy.Enforcer(own, use_conf=False)
        self._enforcer.set_rules(policy.Rules.from_dict(rules))
        if not self._enforcer.check_rules():
            raise exceptions.ConfigurationError(
                f"{conf.oslo_policy.policy_file}: a rule refers to itself, or to one "
                "that is not defined"
            )

    def allows(self, rule: str, identity: Identity, target: Mapping[str, Any]) -> bool:
        """Whether the rule lets the caller act on a resource like ``target``."""
        credentials = {
            "roles": identity.roles,
            "project_id": identity.project_id,
            "user_name": identity.user,
        }
        return bool(self._enforcer.enforce(rule, dict(target), credentials))

    def require(self, rule: str, identity: Identity, target: Mapping[str, Any]) -> None:
        """Raises ``PolicyNotAuthorized`` unless the rule allows it."""
        if not self.allows(rule, identity, target):
            raise exceptions.PolicyNotAuthorized(
                f"your role may not do this (access rule {rule})"
            )
