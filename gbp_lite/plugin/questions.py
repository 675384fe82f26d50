"""``why`` and ``matrix``, as one caller asks them about its project."""

from typing import Any

from gbp_lite import exceptions
from gbp_lite.core import backends
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.model.schema import Lookup
from gbp_lite.model.text import quote
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends
from gbp_lite.reach import why as whys
from gbp_lite.reach.matrix import Matrix
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import Policy


def project_of(actor: Actor) -> str:
    """The project that a caller asks about."""
    if not actor.project_id:
        raise exceptions.HTTPBadRequest("the context has no project_id")
    return actor.project_id


def require_text(**arguments: object) -> None:
    """Refuse what is not text, by the argument's name."""
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise exceptions.HTTPBadRequest(
                f"{name}: expected text, not {quote(value)}"
            )


def why(
    service: Service,
    actor: Actor,
    source: str,
    destination: str,
    traffic: str | Traffic,
    through: Lookup | None = None,
) -> dict[str, Any]:
    """Whether the traffic passes on the backends that are in the chain.

    :param through: reads the policy, in place of the store.
    """
    require_text(source=source, destination=destination)
    project_id, viewer = project_of(actor), Viewer(actor.viewer)
    asked = Traffic.parse(str(traffic))

    def ask(store: Store) -> dict[str, Any]:
        lookup = through or store
        both = ends.both(lookup, project_id, source, destination, viewer)
        without = service.chain.unsupported_grants
        answer = whys.why(
            lookup, *both, asked, viewer=viewer, without=without
        ).as_json()
        if doubts := backends.doubts(store.transaction, service.delivery.drivers):
            answer["warnings"] = [
                f"{doubt}, so this answer may not be enforced" for doubt in doubts
            ]
        return answer

    return service.read(ask)


def matrix(service: Service, actor: Actor, group: str | None) -> Matrix:
    """The project's traffic, or only that of some groups or an external policy."""
    project_id, viewer = project_of(actor), Viewer(actor.viewer)

    def load(store: Store) -> tuple[Policy, ends.End | None]:
        focus = None
        if group is not None:
            require_text(group=group)
            focus = ends.find(store, project_id, group, viewer)
        return policies.of_project(store, project_id), focus

    policy, focus = service.read(load)
    whole = Matrix.of(viewer.for_matrix(policy), project_id)
    if focus is None:
        return whole
    ids = focus.matches or [focus.group_id or focus.external_policy_id or ""]
    if not all(id in whole.parties for id in ids):
        raise exceptions.HTTPBadRequest(
            f"{quote(group)} is no group or external policy of the project"
        )
    return whole.involving(*(whole.parties[id] for id in ids))
