"""Refuses a transaction that would publish one of the host's ports twice.

It is judged just before the commit, so that two targets can swap their ports.
"""

import collections

from gbp_lite import exceptions
from gbp_lite.core.draft import Draft
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.published_ports import PublishedPort
from gbp_lite.model.schema import Resource

_FIELDS = ("id", "name", "project_id", "published_ports")


class Publications:
    """Follows one transaction. One host serves a database, so all projects count."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changed_ids: set[str] = set()

    def note(self, draft: Draft) -> None:
        """Call it once the draft is written."""
        publishes = draft.operation != "delete" and draft.current.get("published_ports")
        if publishes and draft.changed("published_ports"):
            self._changed_ids.add(draft.id)

    def check(self) -> None:
        """Raise ``PublishedPortInUse`` for a clash."""
        if not self._changed_ids:
            return
        targets = self._store.list("policy_target", {"publishes": [True]}, _FIELDS)
        # The later of two is blamed.
        targets.sort(key=lambda target: target["id"] in self._changed_ids)
        taken: dict[int, list[tuple[PublishedPort, Resource]]]
        taken = collections.defaultdict(list)
        for target in targets:
            for wanted in map(PublishedPort.parse, target["published_ports"]):
                for other, holder in taken[wanted.host_port]:
                    if wanted.clashes_with(other):
                        raise _clash(target, wanted, holder, other)
                taken[wanted.host_port].append((wanted, target))
        self._changed_ids.clear()


def _clash(
    target: Resource, wanted: PublishedPort, holder: Resource, other: PublishedPort
) -> Exception:
    who = "it" if holder is target else kinds.POLICY_TARGET.describe(holder)
    if holder["project_id"] != target["project_id"]:
        who += f" of project {holder['project_id']!r}"
    return exceptions.PublishedPortInUse(
        f"{kinds.POLICY_TARGET.describe(target)} cannot publish {wanted}, as {who} "
        f"publishes {other}",
        target["id"],
    )
