"""Refuses a faulty document on a snapshot, so that it keeps no writer waiting."""

from gbp_lite import exceptions
from gbp_lite.core import names
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.model import kinds, patterns, values
from gbp_lite.model.text import Hints
from gbp_lite.policyfile import revisions
from gbp_lite.policyfile.document import Document, Name
from gbp_lite.policyfile.matching import Matching
from gbp_lite.reach.visibility import Viewer


def refuse(
    service: Service,
    actor: Actor,
    document: Document,
    *,
    prune: bool,
    if_revision: int | None = None,
) -> None:
    """Raise what ``Matching`` would under the write lock.

    A sound document is spared that, as it must be matched under the lock anyway.
    """
    foreign = set(document.undefined())
    is_suspect = document.mistakes or _has_doubtful_selectors(document, len(foreign))

    def match(store: Store) -> None:
        if is_suspect or not _are_stored(store, document.project, foreign):
            if if_revision is not None:
                revisions.require_unchanged(store.transaction, if_revision)
            Matching(store, document, Viewer(actor.viewer), prune=prune)

    if is_suspect or foreign:
        service.read(match)


def _has_doubtful_selectors(document: Document, foreign_names: int) -> bool:
    """Whether one may name nobody, or they may give a party too many rule sets."""
    rule_sets = len(document.entries[kinds.POLICY_RULE_SET.name]) + foreign_names
    parties = document.names_of(kinds.POLICY_TARGET_GROUP, kinds.EXTERNAL_POLICY)
    return any(
        rule_sets > values.MOST_ITEMS
        or not (selector.text in parties or patterns.is_pattern(selector.text))
        for selector in document.selectors
    )


def _are_stored(store: Store, project_id: str, wanted: set[Name]) -> bool:
    try:
        for name in wanted:
            kind = kinds.KINDS[name.kind]
            names.find(store, kind, project_id, name.name, hints=Hints(0))
    except (exceptions.GbpResourceNotFound, exceptions.BadRequest):
        return False
    return True
