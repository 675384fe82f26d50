"""The routes that ask about a project's policy and traffic, and ``status``."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gbp_lite import RequestContext, exceptions
from gbp_lite.model import json_stream
from gbp_lite.plugin import changed_resource
from gbp_lite.rest.call import Call

#: The questions about traffic, each with the arguments of its method of the plugin.
OF_TRAFFIC = {
    "flows": ("denied", "group", "since", "limit"),
    "hits": (),
    "unused": ("since",),
    "learn": ("since", "tighten"),
}
OF_HISTORY = ("kind", "name", "limit")


def _parameters(
    call: Call, required: Sequence[str] = (), optional: Sequence[str] = ()
) -> tuple[RequestContext, dict[str, str]]:
    """The caller in the project that it asks about, and the other values."""
    query = call.query()
    names = ("project_id", *required, *optional)
    is_repeated = any(len(given) > 1 for given in query.values())
    if is_repeated or not set(required) <= query.keys() <= set(names):
        may_lack = ", ".join(("project_id", *optional))
        raise exceptions.HTTPBadRequest(
            f"the parameters are {', '.join(names)}, each once; "
            f"{may_lack} {'are' if optional else 'is'} optional"
        )
    values = {name: given for name, (given,) in query.items()}
    project_id = values.pop("project_id", call.identity.project_id)
    if project_id != call.identity.project_id and not call.context.is_admin:
        raise exceptions.PolicyNotAuthorized("only an admin may name another project")
    return call.context_in(project_id), values


def explain(call: Call) -> dict[str, Any]:
    """Say whether traffic passes, and why."""
    call.authorise("get_why")
    names = ("from", "to", "traffic")
    context, values = _parameters(call, names)
    return {"why": call.api.plugin.why(context, *(values[name] for name in names))}


def of_traffic(question: str, call: Call) -> dict[str, Any]:
    """Answer one of ``OF_TRAFFIC``."""
    call.authorise(f"get_{question}")
    context, values = _parameters(call, optional=OF_TRAFFIC[question])
    return {question: getattr(call.api.plugin, question)(context, **values)}


def history(call: Call) -> dict[str, Any]:
    """List the latest changes, but for those to what the caller may not list."""
    call.authorise("get_history")
    context, values = _parameters(call, optional=OF_HISTORY)
    most = call.api.plugin.conf.api.max_page_size
    limit = values.get("limit", "50")
    if not (re.fullmatch("[0-9]{1,8}", limit) and 0 < int(limit) <= most):
        raise exceptions.HTTPBadRequest(f"limit: expected a number from 1 to {most:,}")
    logged = call.api.plugin.history(
        context, kind=values.get("kind"), name=values.get("name"), limit=int(limit)
    )

    def is_allowed(change: dict[str, Any]) -> bool:
        known = changed_resource(change)
        return call.api.authoriser.allows(f"get_{change['kind']}", call.identity, known)

    return {"history": list(filter(is_allowed, logged))}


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
