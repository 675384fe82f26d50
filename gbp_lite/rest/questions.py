"""The ``why`` and ``matrix`` routes."""

import dataclasses
from collections.abc import Collection
from typing import Any

from gbp_lite import exceptions
from gbp_lite.db.store import Resources, Store
from gbp_lite.model import kinds
from gbp_lite.model.schema import Filters, Resource
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends, matrix
from gbp_lite.reach.why import why
from gbp_lite.rest.call import Call
from gbp_lite.topology import policy

_PRIVATE = "(private)"


class _Visible:
    """Only what a caller may see."""

    def __init__(self, store: Store, viewer: str | None) -> None:
        self._store = store
        self._viewer = viewer
        self.get = store.get

    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> Resources:
        return self._store.list(kind, filters, fields, self._viewer)


class _Redacted(_Visible):
    """Also, without its name, what is another project's but decides the caller's
    traffic: an external policy on a shared segment, or what an admin has linked."""

    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> Resources:
        is_reached = [*(filters or ())] in (
            ["id"],
            ["external_segments"],
        ) and kind != "policy_target_group"
        if self._viewer is None or not is_reached:
            return super().list(kind, filters, fields)
        return [
            self._redacted(kind, one) for one in self._store.list(kind, filters, fields)
        ]

    def _may_see(self, kind: str, id: str) -> bool:
        try:
            return bool(self._store.row(kinds.KINDS[kind], id, self._viewer))
        except exceptions.GbpResourceNotFound:
            return False

    def _redacted(self, kind: str, resource: Resource) -> Resource:
        if "name" not in resource or self._may_see(kind, resource["id"]):
            return resource
        sides = resource.keys() & {policy.PROVIDED, policy.CONSUMED}
        visible = {
            side: [id for id in resource[side] if self._may_see("policy_rule_set", id)]
            for side in sides
        }
        return resource | visible | {"name": _PRIVATE, "project_id": _PRIVATE}


def _parameters(call: Call, *required: str) -> list[str]:
    """The project, and then the required ones."""
    query = {"project_id": [call.identity.project_id]} | call.query()
    names = ("project_id", *required)
    if query.keys() != set(names) or any(len(given) > 1 for given in query.values()):
        raise exceptions.HTTPBadRequest(
            f"the parameters are {', '.join(names)}, each once; project_id is optional"
        )
    if call.actor.viewer not in (None, query["project_id"][0]):
        raise exceptions.PolicyNotAuthorized("only an admin may name another project")
    return [query[name][0] for name in names]


def explain(call: Call) -> dict[str, Any]:
    call.authorise("get_why")
    project_id, source, destination, entry = _parameters(call, "from", "to", "traffic")
    traffic, viewer = Traffic.parse(entry), call.actor.viewer

    def ask(store: Store) -> dict[str, object]:
        one, other = ends.both(_Visible(store, viewer), project_id, source, destination)
        return why(_Redacted(store, viewer), one, other, traffic).as_json()

    return {"why": call.api.service.read(ask)}


def tabulate(call: Call) -> dict[str, Any]:
    call.authorise("get_matrix")
    (project_id,) = _parameters(call)
    loaded = call.api.service.read(
        lambda store: policy.of_project(_Redacted(store, call.actor.viewer), project_id)
    )

    def shown(party: matrix.Party) -> matrix.Party:
        is_private = loaded.party(party.id)["project_id"] == _PRIVATE
        return dataclasses.replace(party, name=_PRIVATE) if is_private else party

    cells = matrix.matrix(loaded, project_id)
    return {
        "matrix": [
            dataclasses.replace(
                one, source=shown(one.source), destination=shown(one.destination)
            ).as_json()
            for one in cells
        ]
    }
