"""The ``why``, ``matrix`` and ``status`` routes."""

from collections.abc import Iterator
from typing import Any

from gbp_lite import RequestContext, exceptions
from gbp_lite.model import json_stream
from gbp_lite.rest.call import Call


def _parameters(call: Call, *required: str) -> tuple[RequestContext, list[str]]:
    """The caller in the project that it asks about, and the required values."""
    query = {"project_id": [call.identity.project_id]} | call.query()
    names = ("project_id", *required)
    if query.keys() != set(names) or any(len(given) > 1 for given in query.values()):
        raise exceptions.HTTPBadRequest(
            f"the parameters are {', '.join(names)}, each once; project_id is optional"
        )
    (project_id,) = query["project_id"]
    if project_id != call.identity.project_id and not call.context.is_admin:
        raise exceptions.PolicyNotAuthorized("only an admin may name another project")
    return call.context_in(project_id), [query[name][0] for name in required]


def explain(call: Call) -> dict[str, Any]:
    """Say whether traffic passes, and why."""
    call.authorise("get_why")
    context, (source, destination, traffic) = _parameters(call, "from", "to", "traffic")
    return {"why": call.api.plugin.why(context, source, destination, traffic)}


def tabulate(call: Call) -> Iterator[str]:
    """List who may reach whom, streamed since the pairs may be millions."""
    call.authorise("get_matrix")
    context, _ = _parameters(call)
    matrix = call.api.plugin.tabulate(context)
    return json_stream.chunks({"matrix": matrix.as_json()})


def status(call: Call) -> dict[str, Any]:
    """Say how each backend stands. Its errors may name any project's resources."""
    call.authorise("get_status")
    if not call.context.is_admin:
        raise exceptions.PolicyNotAuthorized("only an admin may see the status")
    if call.query():
        raise exceptions.HTTPBadRequest("the status takes no query parameters")
    return {"status": call.api.plugin.status()}
