"""Refuses a transaction that would leave a guardrail broken.

Every guardrail held before it, so only what it has changed is in doubt. That is
noted as it goes, and judged as a whole just before the commit. Where no project
has a guardrail, that takes one query.
"""

from collections.abc import Collection
from typing import NamedTuple

from gbp_lite import exceptions
from gbp_lite.core.doubts import OWNER, Doubts
from gbp_lite.core.draft import Draft
from gbp_lite.db import guardrails as stored
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.schema import Resource
from gbp_lite.model.text import quote
from gbp_lite.reach.guardrails import Inspection, spellings
from gbp_lite.reach.visibility import ADMIN, Viewer
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import CONSUMED, PROVIDED, ById

_GROUP = "policy_target_group"
_FIELDS = ("name", "project_id", "from", "to", "deny")


class _Project(NamedTuple):
    id: str
    guardrails: ById
    #: Those that its groups are given, apart from the configured ones.
    name_servers: set[str]

    def watched(self) -> set[str]:
        """The names and addresses that decide what its guardrails mean."""
        return self.name_servers.union(
            *(
                spellings(guardrail[end])
                for guardrail in self.guardrails.values()
                for end in ("from", "to")
            )
        )

    def inspection(self, store: Store) -> Inspection:
        return Inspection(store, list(self.guardrails.values()), self.name_servers)


class Guardrails:
    """Follows one transaction.

    :param open_name_servers: those that the configuration gives to every group.
    """

    def __init__(self, store: Store, open_name_servers: Collection[str]) -> None:
        self._store = store
        self._open_name_servers = open_name_servers
        self._doubts = Doubts()
        self._viewer = ADMIN

    def note(self, draft: Draft) -> None:
        """Call it once the draft is written."""
        self._doubts.note(draft)
        if draft.actor.viewer is not None:
            self._viewer = Viewer(draft.actor.viewer)

    def check(self) -> None:
        """Raise ``GuardrailViolation`` if what has been noted breaks one."""
        if self._doubts.is_empty:
            return
        guarded = stored.projects(self._store.transaction)
        if not guarded:
            return
        groups = self._doubted_groups(guarded)
        concerned = self._concerned(guarded, groups)
        for project in _projects(self._store, concerned, self._open_name_servers):
            self._check_project(project, groups)

    def _concerned(self, guarded: set[str], groups: ById) -> set[str]:
        """A guardrail can name only what its project can see."""
        doubts = self._doubts
        networks = policies.by_ids(self._store, "network", doubts.network_ids, OWNER)
        touched = [*doubts.named, *(doubts.guardrails | groups | networks).values()]
        if any(resource.get("shared") for resource in touched):
            return guarded
        owners = {resource["project_id"] for resource in touched}
        return guarded & (owners | doubts.project_ids)

    def _doubted_groups(self, guarded: set[str]) -> ById:
        store, doubts = self._store, self._doubts
        on_ports = {"port_id": sorted(filter(None, doubts.floating_port_ids))}
        floating = policies.find(
            store, "policy_target", on_ports, ["policy_target_group_id"]
        )
        ids = {target["policy_target_group_id"] for target in floating.values()}
        rule_set_ids = sorted(doubts.rules.rule_set_ids(store))
        groups = policies.by_ids(store, _GROUP, ids | doubts.group_ids, OWNER)
        for filters in (
            {"subnets": sorted(doubts.subnet_ids)},
            {PROVIDED: rule_set_ids},
            {CONSUMED: rule_set_ids},
            {"l2_policy_id": self._rerouted_l2_policy_ids(guarded)},
        ):
            groups |= policies.find(store, _GROUP, filters, OWNER)
        return groups

    def _rerouted_l2_policy_ids(self, guarded: set[str]) -> list[str]:
        """Of all that may be on a shared segment, those that a guardrail can name."""
        store = self._store
        ids = self._doubts.routing.l3_policy_ids(store)
        relevant = [
            id
            for id, policy in policies.by_ids(store, "l3_policy", ids, OWNER).items()
            if policy["shared"] or policy["project_id"] in guarded
        ]
        return list(
            policies.find(store, "l2_policy", {"l3_policy_id": relevant}, ["id"])
        )

    def _check_project(self, project: _Project, groups: ById) -> None:
        doubts, viewer = self._doubts, Viewer(project.id)
        watched = project.watched()
        names = {resource["name"] for resource in viewer.visible(doubts.named)}
        is_rewritten = not doubts.guardrails.keys().isdisjoint(project.guardrails)
        has_new_meaning = is_rewritten or bool(watched & (names | doubts.addresses))
        around = [group["id"] for group in viewer.visible(groups.values())]
        if not (has_new_meaning or around):
            return
        inspection = project.inspection(self._store)
        for guardrail, end in inspection.hidden_ends(doubts.renamed_ids):
            if guardrail["id"] not in doubts.guardrails:
                raise self._hidden(guardrail, end)
        for breach in inspection.breaches(None if has_new_meaning else around):
            id = breach.guardrail["id"]
            verb = "lets" if id in doubts.guardrails else "would let"
            raise exceptions.GuardrailViolation(breach.describe(self._viewer, verb), id)

    def _hidden(self, guardrail: Resource, end: str) -> Exception:
        """Or else a group called ``tag:prod`` would switch off what guards the tag."""
        name = kinds.GUARDRAIL.describe(self._viewer.redacted(guardrail))
        return exceptions.GuardrailViolation(
            f"the name {quote(end)} would hide what {name} means by it; choose "
            "another name",
            guardrail["id"],
        )


def findings(store: Store, open_name_servers: Collection[str]) -> list[str]:
    """A line for each broken guardrail, as after a change of configuration."""
    guarded = stored.projects(store.transaction)
    return [
        f"in project {quote(project.id)}, {breach.describe(ADMIN, 'lets')}"
        for project in _projects(store, guarded, open_name_servers)
        for breach in project.inspection(store).breaches()
    ]


def _projects(
    store: Store, ids: set[str], open_name_servers: Collection[str]
) -> list[_Project]:
    listed = stored.name_servers(store.transaction, ids)
    projects = {id: _Project(id, {}, listed[id] - set(open_name_servers)) for id in ids}
    wanted = {"project_id": sorted(ids)}
    for id, guardrail in policies.find(store, "guardrail", wanted, _FIELDS).items():
        projects[guardrail["project_id"]].guardrails[id] = guardrail
    return [projects[id] for id in sorted(ids)]
