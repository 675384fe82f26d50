"""What several pages load alike."""

from collections.abc import Collection, Iterable
from typing import Any

from gbp_lite import exceptions
from gbp_lite.model.text import quote
from gbp_lite.plugin import Chart, Contract, Node, Record, Sightings, chart
from gbp_lite.web.visit import Visit

#: How far back traffic counts as seen. It is the default of ``unused``.
USE_SECONDS = 30 * 86400
#: A chart has the matrix, and the names, tags and rules of these kinds.
CHART_RULES = (
    "get_matrix",
    *(f"get_{kind}" for kind in (chart.GROUP, chart.EXTERNAL_POLICY, chart.RULE_SET)),
)
#: The errors that a form shows beside itself.
MISTAKES = (exceptions.BadRequest, exceptions.GbpResourceNotFound)


def chart_of(visit: Visit) -> Chart:
    """The project's, if the visitor may see it."""
    visit.require(*CHART_RULES)
    return visit.inspector.chart()


def node(visit: Visit, whole: Chart, parameter: str) -> Node:
    """The group or external policy that a parameter names."""
    text = visit.required(parameter)
    named, _ = visit.inspector.end(text)
    if not named or named.id not in whole.nodes:
        raise exceptions.GbpResourceNotFound(
            f"this project has no group or external policy {quote(text)}"
        )
    return whole.nodes[named.id]


def sightings(
    visit: Visit, whole: Chart, around: Collection[Node], contracts: Iterable[Contract]
) -> Sightings:
    """None at all, for a visitor who may not see how rules are used."""
    if not visit.may("get_hits"):
        return Sightings(whole, Record())
    record = visit.inspector.record(whole, around, contracts, USE_SECONDS)
    return Sightings(whole, record)


def recording(visit: Visit, seen: Sightings) -> dict[str, Any]:
    """For the note that says how far the marks on traffic can be trusted."""
    is_wanted = not visit.files and visit.may("get_hits")
    return {
        "is_watched": seen.is_watched,
        "blindness": visit.inspector.blindness() if is_wanted else [],
    }
