"""The pages behind the map's arrows: that of one pair, and that of a rule set."""

from typing import Any

from gbp_lite.plugin import Contract, FlowQuery, Mark, Node, Ref, Sighting, chart
from gbp_lite.web.pages import common, flows
from gbp_lite.web.visit import Visit

ROWS_A_PAGE = 25

Json = dict[str, Any]


def arrow(visit: Visit) -> Json:
    """What one party may open to another, and by which rule sets."""
    whole = common.chart_of(visit)
    source, destination = (common.node(visit, whole, end) for end in ("from", "to"))
    contracts = whole.contracts([source, destination])
    seen = common.sightings(visit, whole, [source, destination], contracts)
    passages = whole.passages([source], [destination])

    def row(contract: Contract) -> Json:
        # An outside end may have the contract only through others that overlap it.
        through = [
            chart.in_order(side)
            for end, side in (
                (source, contract.sources),
                (destination, contract.destinations),
            )
            if end not in side
        ]
        if through:
            found = [Sighting(entry, Mark.ALLOWED) for entry in contract.traffic]
            return {"contract": contract, "through": through[0], "sightings": found}
        found = seen.of(contract, [source], [destination])
        return {"contract": contract, "through": [], "sightings": found}

    return {
        "source": source,
        "destination": destination,
        "access": passages[0].access if passages else None,
        "rows": list(map(row, whole.behind(source, destination, contracts))),
        "flows": flows.recent(
            visit, FlowQuery(source=source.id, destination=destination.id)
        ),
    }


def rule_set(visit: Visit) -> Json:
    """Its rules, and how each of its consumers and providers has used it."""
    found = visit.named(chart.RULE_SET)
    whole = common.chart_of(visit)
    all_consumers, all_providers = whole.users(found["id"])
    consumers = visit.window(all_consumers, "from", ROWS_A_PAGE)
    providers = visit.window(all_providers, "to", ROWS_A_PAGE)
    shown = [*consumers.shown, *providers.shown]
    contracts = whole.contracts(shown, found["id"])
    seen = common.sightings(visit, whole, shown, contracts)

    def use(node: Node, is_consumer: bool) -> list[Sighting]:
        parts = []
        for contract in contracts:
            sources, destinations = contract.sources, contract.destinations
            if is_consumer != contract.grant.from_providers:
                sources &= {node}
            else:
                destinations &= {node}
            is_alone = sources == destinations == {node} and not node.is_closed
            if sources and destinations and not is_alone:
                parts += seen.of(contract, sources, destinations)
        return Sighting.merged(parts)

    parent_id = found["parent_id"]
    parents = visit.list(chart.RULE_SET, {"id": [parent_id] if parent_id else []})
    children = visit.list(chart.RULE_SET, {"parent_id": [found["id"]]})
    is_known = found["id"] in whole.policy.rule_sets
    return {
        "ref": Ref.to(chart.RULE_SET, found),
        "resource": found,
        "parent": Ref.to(chart.RULE_SET, parents[0]) if parents else None,
        "children": [Ref.to(chart.RULE_SET, child) for child in children],
        "is_known": is_known,
        "clauses": whole.clauses(found["id"]) if is_known else [],
        "may_see_rules": visit.may("get_policy_rule", "get_policy_classifier"),
        "consumers": consumers,
        "providers": providers,
        "use": use,
        **common.recording(visit, seen),
    }
