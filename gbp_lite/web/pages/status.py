"""The status of the backends, and the list of projects."""

from typing import Any

from gbp_lite import exceptions
from gbp_lite.web.visit import Visit

PROJECTS_A_PAGE = 100


def load(visit: Visit) -> dict[str, Any]:
    """Only an admin gets the details, as errors may name any project's resources."""
    is_detailed = visit.visitor.is_admin and visit.may("get_status")
    return {
        "details": visit.plugin.status() if is_detailed and not visit.files else None,
        "blindness": visit.inspector.blindness() if visit.may("get_flows") else None,
    }


def projects(visit: Visit) -> dict[str, Any]:
    """Those among which an admin may choose."""
    if not visit.visitor.is_admin:
        raise exceptions.PolicyNotAuthorized("only an admin may see other projects")
    wanted = visit.given("q").lower()
    found = [id for id in visit.plugin.projects() if wanted in id.lower()]
    return {"window": visit.window(found, "page", PROJECTS_A_PAGE)}
