"""Passes one draft through the precommit hooks."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core import integrity
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.contexts import ChangeContext, Misuse, Operations
from gbp_lite.core.draft import Draft
from gbp_lite.core.request import Actor
from gbp_lite.core.work import Work
from gbp_lite.model import kinds
from gbp_lite.model.schema import Access, clone
from gbp_lite.topology import Cause

LOG = log.getLogger(__name__)


def run(
    draft: Draft, drivers: Sequence[LoadedDriver], *, work: Work, operations: Operations
) -> None:
    """Call each driver's hook. ``operations`` is what their contexts read and write."""
    key = draft.operation, draft.kind.name, "precommit"
    actor = Actor.driver(draft.actor.request, draft.current["project_id"], draft.id)
    if draft.operation == "delete":
        drivers = drivers[::-1]
    for driver in drivers:
        if key not in driver.hooks:
            continue
        editor = None
        if draft.operation != "delete":
            editor = _Editor(work, draft, actor, driver.name)
        context = ChangeContext(
            operations,
            actor,
            work.records_of(driver.name),
            kind=draft.kind.name,
            subject=draft,
            revision=work.log.revision,
            requested=draft.requested,
            editor=editor,
        )
        try:
            driver.hooks[key](context)
            context._end_precommit()
        except exceptions.GroupPolicyError:
            raise
        except Exception as error:
            message = driver.blame("_".join(key), error)
            LOG.debug("%s", message, exc_info=True)
            raise exceptions.GroupPolicyDriverError(message) from error
        work.require_usable()
    if draft.kind is kinds.POLICY_TARGET_GROUP and draft.operation != "delete":
        _require_audit_mode(draft, drivers)


def _require_audit_mode(group: Draft, drivers: Sequence[LoadedDriver]) -> None:
    if not kinds.is_audited(group.current):
        return
    for driver in drivers:
        if Cause.AUDIT in driver.instance.unsupported_grants:
            raise exceptions.BadRequest(
                f"{driver.name}: enforcement: audit needs a backend that records what "
                "it would deny, such as the Linux agent"
            )


@dataclasses.dataclass
class _Editor:
    work: Work
    draft: Draft
    actor: Actor
    driver: str

    def set(self, attribute: str, value: Any) -> None:
        draft, kind = self.draft, self.work.extensions.of(self.draft.kind)
        with self.work.doomed_by_errors():
            if attribute in ("project_id", "tenant_id"):
                raise Misuse("a draft cannot move to another project")
            access = self.actor.access(
                Access.UPDATE if draft.original else Access.CREATE
            )
            try:
                altered = kind.differences(
                    kind.parse({attribute: value}, access), draft.current
                )
            except exceptions.HTTPBadRequest as error:
                # The driver's mistake, not the caller's.
                raise Misuse(str(error)) from None
            draft.set_by_drivers.add(attribute)
            if not altered:
                return
            followers = draft.followers(attribute)
            self._require_unsealed([attribute, *followers])
            draft.current.update(altered)
            for name in followers:
                draft.current[name] = kind.attributes[name].initial(draft.current)
            kind.with_derived(draft.current)
            references = altered.keys() & kind.references.keys()
            integrity.check_references(self.work, draft, references, self.actor)
            self.work.allocator(draft.kind).prepare(draft)

    def _require_unsealed(self, attributes: Sequence[str]) -> None:
        for attribute in attributes:
            sealer = self.draft.sealed.get(attribute, self.driver)
            if sealer != self.driver:
                raise Misuse(
                    f"driver {sealer!r} has already acted on {attribute}; "
                    "to set it, come before that one in policy_drivers"
                )

    def is_given(self, attribute: str) -> bool:
        return self.draft.is_given(attribute)

    def requested_value(self, attribute: str) -> Any:
        return clone(self.draft.given.get(attribute))

    def seal(self, attributes: Sequence[str]) -> None:
        for attribute in attributes:
            if attribute not in self.work.extensions.of(self.draft.kind).attributes:
                raise Misuse(f"cannot seal the unknown attribute {attribute!r}")
            self.draft.sealed.setdefault(attribute, self.driver)
