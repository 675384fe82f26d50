"""The table of pages. Each has a function that loads what its template shows."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gbp_lite.web.pages import (
    flows,
    history,
    map,
    matrix,
    parties,
    rule_sets,
    status,
    why,
)
from gbp_lite.web.visit import Visit


class Page(NamedTuple):
    """One without a template answers with JSON."""

    load: Callable[[Visit], dict[str, Any]]
    template: str
    #: Besides ``project``. Any other is refused.
    parameters: tuple[str, ...] = ()
    #: How often a browser asks for it again, even if the policy has not changed.
    refresh_seconds: int = 0


_OF_A_PARTY = ("name", "in", "out")

PAGES = {
    "": Page(map.load, "map", ("q", "focus", "rule_set", "denied", "page"), 6),
    "group": Page(parties.group, "party", (*_OF_A_PARTY, "targets"), 6),
    "external-policy": Page(parties.external_policy, "party", _OF_A_PARTY, 6),
    "target": Page(parties.target, "party", _OF_A_PARTY, 6),
    "rule-set": Page(rule_sets.rule_set, "rule_set", ("name", "from", "to"), 6),
    "arrow": Page(rule_sets.arrow, "arrow", ("from", "to"), 6),
    "why": Page(why.load, "why", ("from", "to", "traffic"), 6),
    "flows": Page(flows.load, "flows", ("from", "to", "of", *flows.FILTERS), 2),
    "matrix": Page(matrix.load, "matrix", ("from", "to", "rows", "columns")),
    "history": Page(history.load, "history", ("kind", "name", "page")),
    "status": Page(status.load, "status", (), 2),
    "projects": Page(status.projects, "projects", ("q", "page")),
    # These two are for the script.
    "pulse": Page(lambda visit: {}, "pulse"),
    "complete": Page(why.complete, "", ("q", "among")),
}
