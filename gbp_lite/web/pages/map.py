"""The map: groups and the outside, with traffic as arrows."""

import collections
from collections.abc import Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.model import values
from gbp_lite.model.text import quote
from gbp_lite.plugin import Chart, Denial, Node, Ref, chart
from gbp_lite.web import picture
from gbp_lite.web.drawing import WIDEST_SIDE, Drawing
from gbp_lite.web.pages import common
from gbp_lite.web.visit import Visit

#: More are cut into pages, which must also have room for their neighbours.
MOST_PARTIES, PARTIES_A_PAGE = 30, 15
DENIAL_SECONDS = 3600

_MOST_FLOWS = 1000
_MOST_TAGS = 16
_MOST_OTHERS = 12


def load(visit: Visit) -> dict[str, Any]:
    """All parties, those that a search finds, one party, or a rule set's."""
    whole = common.chart_of(visit)
    asked = [name for name in ("q", "focus", "rule_set") if visit.given(name)]
    if len(asked) > 1:
        raise exceptions.HTTPBadRequest(f"give {asked[0]} or {asked[1]}, not both")
    focus = common.node(visit, whole, "focus") if "focus" in asked else None
    rule_set = _rule_set(visit, whole) if "rule_set" in asked else None
    if rule_set:
        found = _to_spread(whole, rule_set)
    else:
        found = [focus] if focus else _searched(whole, visit.given("q"))
    denials, is_cut = ([], False) if rule_set else _denials(visit, whole, focus)
    refused = {end for denial in denials for end in (denial.source, denial.destination)}
    with_denials = [node for node in found if node in refused]
    if visit.given("denied") not in ("", "yes"):
        raise exceptions.HTTPBadRequest("denied: give yes, or leave it out")
    if visit.given("denied"):
        found = with_denials
    size = MOST_PARTIES if len(found) <= MOST_PARTIES else PARTIES_A_PAGE
    window = visit.window(found, "page", size)
    contracts = whole.contracts(window.shown, rule_set.id if rule_set else None)
    seen = common.sightings(visit, whole, window.shown, contracts)
    drawing = Drawing(whole, window.shown, is_close_up=bool(focus or rule_set))
    drawing.add_contracts(contracts, seen)
    drawing.add_denials(denials)
    return {
        "chart": whole,
        "focus": focus,
        "rule_set": rule_set,
        "window": window,
        "drawing": drawing,
        "picture": picture.picture(drawing) if window.shown else None,
        **_tags(whole),
        "others": _others(visit),
        "with_denials": len(with_denials),
        "is_cut": is_cut,
        **common.recording(visit, seen),
    }


def _rule_set(visit: Visit, whole: Chart) -> Ref:
    text = visit.given("rule_set")
    id = visit.inspector.find(chart.RULE_SET, text)
    if id not in whole.policy.rule_sets:
        raise exceptions.GbpResourceNotFound(
            f"nothing in this project uses rule set {quote(text)}"
        )
    return Ref.to(chart.RULE_SET, whole.policy.rule_sets[id])


def _denials(
    visit: Visit, whole: Chart, focus: Node | None
) -> tuple[list[Denial], bool]:
    if not visit.may("get_flows"):
        return [], False
    return visit.inspector.denials(whole, focus, DENIAL_SECONDS, _MOST_FLOWS)


def _to_spread(whole: Chart, rule_set: Ref) -> list[Node]:
    """A rule set's users. A few that face many are drawn beside each page of those."""
    few, many = sorted(map(set, whole.users(rule_set.id)), key=len)
    is_fan = 0 < len(few) <= WIDEST_SIDE and len(many) > MOST_PARTIES
    return chart.in_order(many - few if is_fan else many | few)


def _searched(whole: Chart, text: str) -> list[Node]:
    found, address = chart.matching(text, whole.own), _address(text)
    return found or (whole.covering(address) if address else [])


def _address(text: str) -> str | None:
    try:
        return str(values.ADDRESS.parse(text))
    except ValueError:
        return None


def _tags(whole: Chart) -> dict[str, Any]:
    """The commonest, by name. Completion finds the rest."""
    counts = collections.Counter(tag for node in whole.own for tag in node.tags)
    tags = sorted(
        counts.most_common(_MOST_TAGS), key=lambda item: chart.naturally(item[0])
    )
    return {"tags": tags, "more_tags": len(counts) - len(tags)}


def _others(visit: Visit) -> dict[str, Sequence[Ref]]:
    """What a search finds that has no box."""
    if not (text := visit.given("q")):
        return {}
    found = {
        "Targets": _targets(visit, text),
        "Rule sets": visit.search(chart.RULE_SET, text, _MOST_OTHERS),
    }
    return {title: refs for title, refs in found.items() if refs}


def _targets(visit: Visit, text: str) -> Sequence[Ref]:
    if not _address(text):
        return visit.search(chart.TARGET, text, _MOST_OTHERS)
    holder, _ = visit.inspector.end(text)
    found = visit.list(chart.TARGET, {"id": [holder.id] if holder else []})
    return [Ref.to(chart.TARGET, target) for target in found]
