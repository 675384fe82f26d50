"""An exported policy file, to which rule sets are added with comments."""

import collections
import itertools
import re
from collections.abc import Iterable
from typing import Any

from gbp_lite.model import kinds
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.policyfile.export import Exported
from gbp_lite.topology.policy import Policy

RULE_SET = kinds.POLICY_RULE_SET
CONSUMES, PROVIDES = "consumes", "provides"

_LONGEST_NAME = 100


class Rewrite:
    """Parties and rule sets go by their ids."""

    def __init__(self, exported: Exported, policy: Policy) -> None:
        #: Lines about the whole, and by name about single rule sets.
        self.notes: list[str] = []
        self.comments: dict[str, list[str]] = collections.defaultdict(list)
        self._document = exported.document
        self._key = exported.key
        self._policy = policy
        self._foreign = {
            (kind, resource["name"])
            for kind, found in (
                (RULE_SET, policy.rule_sets),
                (kinds.EXTERNAL_POLICY, policy.external_policies),
                # `why` takes the name of either.
                (kinds.EXTERNAL_POLICY, policy.groups),
            )
            for resource in found.values()
        }

    def key(self, kind: Kind, id: str) -> str:
        """What the file calls a resource."""
        return self._key(kind.name, id)

    def entries(self, kind: Kind) -> dict[str, Resource]:
        """Those of one kind, which may be changed."""
        found: dict[str, Resource] = self._document.setdefault(kind.plural, {})
        return found

    def party(self, id: str) -> Resource:
        """The entry of one of the project's groups or external policies."""
        is_group = id in self._policy.groups
        kind = kinds.POLICY_TARGET_GROUP if is_group else kinds.EXTERNAL_POLICY
        return self.entries(kind)[self.key(kind, id)]

    def add(self, kind: Kind, wanted: str, body: Resource) -> str:
        """Make an entry, under a free name that is like the wanted one."""
        stem = re.sub(r"[^\w.-]+", "-", wanted)[:_LONGEST_NAME]
        entries = self.entries(kind)
        numbered = (f"{stem}-{number}" for number in itertools.count(2))
        name = next(
            name
            for name in itertools.chain([stem], numbered)
            if name not in entries and (kind, name) not in self._foreign
        )
        entries[name] = body
        return name

    def join(self, parties: Iterable[Resource], side: str, rule_set: str) -> None:
        """Have these entries provide or consume a rule set."""
        for party in parties:
            party[side] = [*party.get(side, ()), rule_set]

    def leave(self, party: Resource, side: str, rule_set: str) -> None:
        """An emptied list stays, or ``apply`` would keep what was set by hand."""
        party[side] = [name for name in party[side] if name != rule_set]

    def document(self) -> dict[str, Any]:
        """The file, with its kinds in the usual order."""
        plurals = [kind.plural for kind in kinds.KINDS.values()]
        head = {key: it for key, it in self._document.items() if key not in plurals}
        return head | {
            key: self._document[key] for key in plurals if self._document.get(key)
        }
