"""Resources as a caller sees them: visible parts only, and with a status."""

import contextlib
from collections.abc import Collection

from gbp_lite import exceptions
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db import queries, status
from gbp_lite.db.store import Resources, Store, chunks
from gbp_lite.model import kinds
from gbp_lite.model.schema import AttributeMap, Filters, Kind, Resource


class Responses:
    """Reads for a caller: no hidden attributes, and ``status`` filled in."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._extensions = service.extensions
        self._drivers = service.delivery.drivers

    def get(
        self, actor: Actor, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource:
        """One resource. One that the actor may not see counts as not found."""
        declared = kinds.named(kind)
        wanted = _wanted(self._extensions.of(declared), fields)

        def read(store: Store) -> Resource:
            found = store.get(kind, id, _with_id(wanted), actor.viewer)
            return _finish(self._backends(store), declared, [found], wanted)[0]

        return self._service.read(read)

    def list(
        self,
        actor: Actor,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
        page: queries.Page | None = None,
    ) -> Resources:
        """The matching resources that the actor may see."""
        declared = kinds.named(kind)
        wanted = _wanted(self._extensions.of(declared), fields)

        def read(store: Store) -> Resources:
            backends = self._backends(store)
            found = store.list(
                kind, filters, _with_id(wanted), actor.viewer, page, backends
            )
            return _finish(backends, declared, found, wanted)

        return self._service.read(read)

    def _backends(self, store: Store) -> status.Backends:
        return status.Backends(store.transaction, self._drivers)

    def after_write(self, actor: Actor, kind: str, written: Resource) -> Resource:
        """What was written, read again only where that could differ."""
        declared = kinds.KINDS[kind]
        is_new = written["revision_number"] == 1 and not any(
            written[name] for name in declared.referrers
        )
        sees_all = actor.is_admin or (is_new and declared is not kinds.POLICY_RULE_SET)
        has_backends = bool(self._drivers) or self._service.has_agent
        if has_backends or not sees_all:
            # The write is stored, whatever has happened since.
            with contextlib.suppress(
                exceptions.GbpResourceNotFound, exceptions.DatabaseError
            ):
                return self.get(actor, kind, written["id"])
            written |= {
                name: declared.attributes[name].initial(written)
                for name in declared.referrers
            }
        written["status"] = status.BUILD if has_backends else status.ACTIVE
        return {name: written[name] for name in self._extensions.of(declared).public}


def _finish(
    backends: status.Backends, kind: Kind, found: Resources, wanted: Collection[str]
) -> Resources:
    troubled: dict[str, tuple[str, str | None]] = {}
    if "status" in wanted or "status_details" in wanted:
        for ids in chunks([resource["id"] for resource in found]):
            troubled |= backends.troubled(kind, ids)
    for resource in found:
        state = troubled.get(resource["id"], (status.ACTIVE, None))
        resource["status"], resource["status_details"] = state
    return [{name: resource[name] for name in wanted} for resource in found]


def _wanted(kind: AttributeMap, fields: Collection[str] | None) -> Collection[str]:
    """Clients name fields that other servers have, so unknown ones are skipped."""
    if isinstance(fields, str):
        fields = [fields]
    if not isinstance(fields, Collection | None):
        raise exceptions.HTTPBadRequest("fields: expected a list of attributes")
    return [name for name in kind.public if name in fields] if fields else kind.public


def _with_id(wanted: Collection[str]) -> Collection[str]:
    return wanted if "id" in wanted else [*wanted, "id"]
