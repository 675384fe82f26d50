"""The one path that every create, update and delete takes."""

import contextlib
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from oslo_config import cfg

from gbp_lite import exceptions
from gbp_lite.core import integrity, options, precommit
from gbp_lite.core.chain import Chain
from gbp_lite.core.consent import Consent
from gbp_lite.core.contexts import Misuse
from gbp_lite.core.draft import Draft
from gbp_lite.core.guardrails import Guardrails
from gbp_lite.core.publications import Publications
from gbp_lite.core.request import Actor
from gbp_lite.core.work import Work
from gbp_lite.db import changelog
from gbp_lite.db.engine import Transaction
from gbp_lite.model import kinds, subnets
from gbp_lite.model.references import OnDelete
from gbp_lite.model.schema import (
    STAMPS,
    Access,
    AttributeMap,
    Kind,
    Resource,
    clone,
    timestamp,
)

# Far more than any chain needs, and well short of Python's own limit.
_DEEPEST = 40


class Limits:
    """What the configuration adds to the declarations."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self.defaults = {
            "l3_policy": {"ip_pool": conf.group_policy_group.default_ip_pool}
        }
        self.quotas = {name: conf.quotas[f"quota_{name}"] for name in kinds.KINDS}
        self.open_name_servers = options.name_servers(conf)


class Lifecycle(Work):
    """The writes of one transaction."""

    def __init__(self, transaction: Transaction, chain: Chain, limits: Limits) -> None:
        super().__init__(transaction)
        self.limits = limits
        self.drivers = list(chain.drivers)
        self.updated: set[str] = set()
        self.observer: Callable[[changelog.Change], None] | None = None
        self._consent = Consent(self.store)
        self._guardrails = Guardrails(self.store, limits.open_name_servers)
        self.publications = Publications(self.store)
        self._now = timestamp(transaction.now)
        self._valid_projects: set[str] = set()

    def finish(self) -> None:
        """Refuse what opens too much, then write what is buffered."""
        with self.doomed_by_errors():
            self._consent.check()
            self._guardrails.check()
            self.publications.check()
        super().finish()

    def create(self, actor: Actor, kind: str, values: object) -> Resource:
        """Check, run the precommit hooks, write and log. Returns a copy."""
        with self.doomed_by_errors():
            declared = kinds.named(kind)
            extended = self.extensions.of(declared)
            given = extended.parse(values, actor.access(Access.CREATE))
            _require_admin(actor, extended, given, {})
            project_id = self._project(actor, declared, given)
            current = extended.new(
                {
                    **self.limits.defaults.get(kind, {}),
                    **given,
                    "id": str(uuid.uuid4()),
                    "project_id": project_id,
                    "implicit": actor.made_for is not None,
                    "created_at": self._now,
                    "updated_at": self._now,
                }
            )
            draft = Draft(actor, declared, "create", current, None, given)
            self._pass_through_chain(draft)
            self.store.insert(declared, current, self.log.next, actor.made_for)
            self._record(draft)
            return clone(current)

    def update(self, actor: Actor, kind: str, id: str, values: object) -> Resource:
        """Like ``create``, but an update that alters nothing is not logged."""
        with self.doomed_by_errors():
            declared, original = self._take_up(actor, kind, id, "update")
            extended = self.extensions.of(declared)
            given = extended.parse(values, actor.access(Access.UPDATE))
            altered = extended.differences(given, original)
            if not altered:
                return original
            _require_admin(actor, extended, altered, original)
            current = clone(original) | altered
            current["revision_number"] += 1
            current["updated_at"] = self._now
            draft = Draft(
                actor,
                declared,
                "update",
                declared.with_derived(current),
                original,
                given,
                self.store.dormant(declared, id),
            )
            self._pass_through_chain(draft)
            if current | {name: original[name] for name in STAMPS} == original:
                self._save_records()
                return original
            self.store.update(declared, current, original, self.log.next)
            self.updated.add(id)
            self._record(draft)
            self._collect_dropped(draft, original)
            return clone(current)

    def delete(self, actor: Actor, kind: str, id: str) -> None:
        """Delete a resource and the implicit ones left unused, unless it is in use."""
        with self.doomed_by_errors():
            declared, current = self._take_up(actor, kind, id, "delete")
            dependents = integrity.dependents(self.store, actor, declared, current)
            self._delete(actor, declared, current, dependents)

    def _delete(
        self,
        actor: Actor,
        kind: Kind,
        current: Resource,
        dependents: integrity.Dependents,
    ) -> None:
        dormant = self.store.dormant(kind, current["id"])
        draft = Draft(actor, kind, "delete", current, None, {}, dormant)
        with self._in_progress(draft):
            self._release_dependents(draft, dependents)
            self._run_hooks(draft)
            self.allocator(kind).finish(draft)
        self.store.delete(kind, draft.id)
        self._deleted.append(draft.id)
        self._record(draft)
        referenced = kind.referenced(current)
        self._collect(draft, self.store.loose_implicit(draft.id, referenced))

    def _take_up(
        self, actor: Actor, kind: str, id: str, verb: str
    ) -> tuple[Kind, Resource]:
        declared = kinds.named(kind)
        if isinstance(id, str) and (draft := self.drafts.get(id)):
            raise Misuse(
                f"cannot {verb} {draft} while its {draft.operation} is in progress; "
                "change its draft with context.set(attribute, value) in its own hook"
            )
        integrity.require_owner(
            actor, declared, self.store.row(declared, id, actor.viewer)
        )
        return declared, self.store.get(kind, id)

    def _project(self, actor: Actor, kind: Kind, given: Resource) -> str:
        project_id = given.get("project_id", actor.project_id)
        if not project_id:
            raise exceptions.HTTPBadRequest(
                f"{kind.label}: neither the request nor its context has a project_id"
            )
        if project_id != actor.project_id and not actor.is_admin:
            raise exceptions.HTTPBadRequest("only an admin may name another project")
        if project_id not in self._valid_projects:
            kind.parse({"project_id": project_id}, Access.CREATE)
            self._valid_projects.add(project_id)
        quota = self.limits.quotas[kind.name]
        if quota >= 0 and self.store.count(kind, {"project_id": [project_id]}) >= quota:
            raise exceptions.OverQuota(
                f"project {project_id!r} has reached its quota of {quota} {kind.plural}"
            )
        return str(project_id)

    @contextlib.contextmanager
    def _in_progress(self, draft: Draft) -> Iterator[None]:
        if len(self.drafts) >= _DEEPEST:
            raise Misuse(
                f"hooks are nested {_DEEPEST} deep, at {draft}; does one set itself "
                "off?"
            )
        self._consent.before(draft)
        self.drafts[draft.id] = draft
        try:
            yield
        finally:
            del self.drafts[draft.id]

    def _run_hooks(self, draft: Draft) -> None:
        precommit.run(draft, self.drivers, work=self, operations=self)

    def _pass_through_chain(self, draft: Draft) -> None:
        allocator = self.allocator(draft.kind)
        with self._in_progress(draft):
            integrity.check_references(self, draft, draft.kind.references, draft.actor)
            allocator.prepare(draft)
            try:
                self._run_hooks(draft)
            except exceptions.DatabaseError:
                raise
            except exceptions.GroupPolicyError:
                # A driver may have tripped on a draft that was wrong anyway.
                # The core's refusal says better what the cause is.
                integrity.check_result(self, draft)
                raise
            integrity.check_result(self, draft)
            allocator.finish(draft)
            if draft.kind is kinds.POLICY_RULE_SET:
                self._leave_old_parents(draft)

    def _record(self, draft: Draft) -> None:
        self._consent.after(draft)
        self._guardrails.note(draft)
        self.publications.note(draft)
        self._save_records()
        current, original = draft.current, draft.original
        if draft.dormant:
            # Their driver reads this entry when it is back in the chain.
            current = current | draft.dormant
            original = original and original | draft.dormant
        change = changelog.Change(
            self.log.next,
            self.log.revision,
            draft.kind.name,
            draft.operation,
            current,
            original,
            draft.requested,
            caller=draft.caller,
        )
        self.log.append(change)
        if self.observer:
            self.observer(change)

    def _on_behalf_of(self, draft: Draft) -> Actor:
        return Actor.driver(draft.actor.request, draft.current["project_id"])

    def _detach(self, draft: Draft, kind: Kind, name: str, target_id: str) -> None:
        """Update whatever points at ``target_id`` so that it no longer does."""
        for user in self.store.list(kind.name, {name: [target_id]}, ["id", name]):
            remaining = kind.references[name].without(user[name], target_id)
            self.update(
                self._on_behalf_of(draft), kind.name, user["id"], {name: remaining}
            )

    def _leave_old_parents(self, draft: Draft) -> None:
        for child_id in draft.added("child_policy_rule_sets"):
            self._detach(draft, draft.kind, "child_policy_rule_sets", child_id)

    def _release_dependents(
        self, draft: Draft, dependents: integrity.Dependents
    ) -> None:
        doomed: list[tuple[str, Mapping[str, Any]]] = []
        for source, name, reference in dependents:
            if reference.on_delete is OnDelete.DETACH:
                self._detach(draft, source, name, draft.id)
            else:
                doomed.append((source.name, {name: [draft.id]}))
        if draft.kind is kinds.ROUTER:
            doomed.append(
                (
                    "port",
                    {"device_id": [draft.id], "device_owner": subnets.ROUTER_PORTS},
                )
            )
        for kind, filters in doomed:
            for found in self.store.list(kind, filters, ["id"]):
                self.delete(self._on_behalf_of(draft), kind, found["id"])

    def _collect_dropped(self, draft: Draft, original: Resource) -> None:
        kept = kinds.dependencies(draft.kind, draft.current)
        dropped = [
            (kind, id)
            for kind, ids in draft.kind.referenced(original).items()
            for id in ids
            if id not in kept
        ]
        self._collect(draft, dropped)

    def _collect(self, draft: Draft, candidates: Iterable[tuple[str, str]]) -> None:
        """Delete the implicit resources that a change has left unused.

        One that is still used outlives what it was made for, and goes with
        its last user.
        """
        for name, id in sorted(candidates, key=_referrers_first):
            kind = kinds.KINDS[name]
            if id in self.drafts:
                continue
            try:
                row = self.store.row(kind, id)
            except exceptions.GbpResourceNotFound:
                continue  # It went with an earlier candidate.
            if not row["implicit"] or row["made_for"] not in (None, draft.id):
                continue
            if not self.store.first_referrers(kind, id):
                self._delete(
                    self._on_behalf_of(draft), kind, self.store.get(name, id), []
                )
            elif row["made_for"]:
                self.store.annotate(kind, "made_for", {id: None})


def _referrers_first(candidate: tuple[str, str]) -> int:
    kind, _ = candidate
    return -kinds.RANK[kind]


def _require_admin(
    actor: Actor, declared: AttributeMap, given: Resource, before: Resource
) -> None:
    """Refuse what would alter an attribute that is for admins, or its default."""
    if actor.is_admin:
        return
    for name in declared.admin_only:
        kept = before.get(name, declared.attributes[name].default)
        if given.get(name, kept) != kept:
            raise exceptions.PolicyNotAuthorized(f"only an admin may set {name}")
