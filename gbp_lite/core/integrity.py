"""The checks that every kind shares: ownership, references and sharing."""

from collections.abc import Iterable

from gbp_lite import exceptions
from gbp_lite.core.contexts import Misuse
from gbp_lite.core.draft import Draft
from gbp_lite.core.request import Actor
from gbp_lite.core.view import View
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.references import OnDelete, Reference
from gbp_lite.model.schema import Kind, Resource

Dependents = list[tuple[Kind, str, Reference]]


def require_owner(actor: Actor, kind: Kind, resource: Resource) -> None:
    """Raise ``PolicyNotAuthorized`` unless the actor is its project or an admin."""
    if not actor.is_admin and resource["project_id"] != actor.project_id:
        raise exceptions.PolicyNotAuthorized(
            f"{kind.describe(resource)} is shared by another project, "
            "and only that project or an admin may change or take it"
        )


def check_references(
    view: View, draft: Draft, names: Iterable[str], actor: Actor
) -> None:
    """New references must point at what exists and what ``actor`` may link."""
    for name in names:
        if not draft.current[name]:
            continue
        reference = draft.kind.references[name]
        target = kinds.KINDS[reference.target]
        for id in draft.added(name):
            _not_in_flux(view, draft, id)
            found = view.store.row(target, id, actor.viewer)
            if reference.owned:
                require_owner(actor, target, found)
            # A child rule set moves to its new parent instead.
            if reference.exclusive and target is not draft.kind:
                _unclaimed(view.store, draft, name, target, found)


def _not_in_flux(view: View, draft: Draft, id: str) -> None:
    other = view.drafts.get(id)
    if other is None or other.operation == "update":
        return
    if other.operation == "delete":
        raise Misuse(f"{draft} cannot refer to {other}, which is being deleted")
    raise Misuse(
        f"{draft} cannot refer to {other}, which is not written yet; create it "
        "without the reference and link it with context.set, or create it in "
        "postcommit"
    )


def _unclaimed(
    store: Store, draft: Draft, name: str, target: Kind, found: Resource
) -> None:
    if found["made_for"] == draft.id:
        return
    if store.list(draft.kind.name, {name: [found["id"]]}, ["id"]):
        raise target.in_use(
            f"{target.describe(found)} already belongs to another {draft.kind.label}"
        )


def check_result(view: View, draft: Draft) -> None:
    """Refuse a draft that must not be written as it stands."""
    _check_sharing(view.store, draft)
    if draft.kind.check:
        draft.kind.check(draft.current, draft.original, view)


def _check_sharing(store: Store, draft: Draft) -> None:
    if draft.current.get("shared"):
        for name, reference in draft.kind.references.items():
            if not reference.shared:
                continue
            target = kinds.KINDS[reference.target]
            for id in reference.ids(draft.current[name]):
                found = store.row(target, id)
                if not found["shared"]:
                    raise exceptions.SharedResourceReferenceError(
                        f"shared {draft} cannot refer to the private "
                        f"{target.describe(found)}"
                    )
    elif draft.original and draft.original.get("shared"):
        user = needs_shared(store, draft.kind, draft.current)
        if user:
            raise exceptions.InvalidSharedAttributeUpdate(
                f"{draft} must stay shared while a shared {user.label}, "
                "or another project's, refers to it"
            )


def needs_shared(store: Store, kind: Kind, resource: Resource) -> Kind | None:
    """The kind of something that could not refer to the resource if it were private."""
    for source, name, reference in kinds.INCOMING[kind.name]:
        # A parent rule set is checked with the hierarchy.
        if source is kind:
            continue
        fields = ["project_id", "shared"]
        for user in store.list(source.name, {name: [resource["id"]]}, fields):
            foreign = user["project_id"] != resource["project_id"]
            if foreign or (reference.shared and user.get("shared")):
                return source
    return None


def dependents(
    store: Store, actor: Actor, kind: Kind, resource: Resource
) -> Dependents:
    """The references that a delete must see to. Raises if one forbids it."""
    found = store.first_referrers(kind, resource["id"])
    for source, _, reference, source_id in found:
        if reference.on_delete is OnDelete.REFUSE:
            try:
                row = store.row(source, source_id, actor.viewer)
                user = source.describe(row)
                if row["project_id"] != resource["project_id"]:
                    user += f" of project {row['project_id']!r}"
            except exceptions.GbpResourceNotFound:
                user = f"another project's {source.label}"
            raise kind.in_use(f"{kind.describe(resource)} is in use by {user}")
    return [(source, name, reference) for source, name, reference, _ in found]
