"""The pages of a group, an external policy and a target."""

from typing import Any, NamedTuple

from gbp_lite.model.schema import Resource
from gbp_lite.plugin import Chart, FlowQuery, Node, Passage, Ref, chart
from gbp_lite.web.pages import common, flows
from gbp_lite.web.visit import Visit

ROWS_A_PAGE = 25

_PROVIDED, _CONSUMED = "provided_policy_rule_sets", "consumed_policy_rule_sets"

Json = dict[str, Any]


class Member(NamedTuple):
    """A target, with what its port says of it."""

    ref: Ref
    target: Resource
    #: None if it has none, or if the visitor may not see it.
    port: Resource | None
    floating_addresses: list[str]

    @property
    def addresses(self) -> list[str]:
        """Its fixed ones."""
        if not self.port:
            return []
        return [fixed["ip_address"] for fixed in self.port["fixed_ips"]]

    @property
    def attachment(self) -> str:
        """Whether a workload is behind it, and by which runtime."""
        if not self.port:
            return "unknown" if self.target["port_id"] else "no port"
        runtime, _, _ = self.target["owner"].partition(":")
        words = "attached" if self.port["plugged"] else "not attached"
        if self.port["plugged"] and runtime:
            words += f" ({runtime})"
        return words if self.port["admin_state_up"] else f"{words}, port disabled"


def group(visit: Visit) -> Json:
    """Its subnets, targets and traffic."""
    found = visit.named(chart.GROUP)
    subnets = visit.list("subnet", {"id": found["subnets"]})
    window = visit.window(found["policy_targets"], "targets", ROWS_A_PAGE)
    return _party(visit, chart.GROUP, found, found["id"]) | {
        "subnets": [subnet["cidr"] for subnet in subnets],
        "window": window,
        "members": _members(visit, visit.list(chart.TARGET, {"id": window.shown})),
        **_rule_sets(visit, found),
    }


def external_policy(visit: Visit) -> Json:
    """Its ranges and traffic."""
    found = visit.named(chart.EXTERNAL_POLICY)
    values = _party(visit, chart.EXTERNAL_POLICY, found, found["id"])
    return values | _rule_sets(visit, found)


def target(visit: Visit) -> Json:
    """Its addresses, and the traffic that it has through its group."""
    found = visit.named(chart.TARGET)
    group_id = found["policy_target_group_id"]
    groups = visit.list(chart.GROUP, {"id": [group_id] if group_id else []})
    return _party(visit, chart.TARGET, found, group_id) | {
        "member": _members(visit, [found])[0],
        "group": Ref.to(chart.GROUP, groups[0]) if groups else None,
    }


def _party(visit: Visit, kind: str, resource: Resource, node_id: str | None) -> Json:
    guardrails = None
    if visit.may("get_guardrail"):
        about = visit.inspector.guardrails(kind, resource)
        guardrails = visit.permitted("guardrail", about)
    values = {
        "ref": Ref.to(kind, resource),
        "resource": resource,
        "guardrails": guardrails,
        "flows": flows.recent(visit, FlowQuery(group=resource["id"])),
        "may_chart": visit.may(*common.CHART_RULES),
        "node": None,
    }
    if values["may_chart"]:
        whole = visit.inspector.chart()
        if node := whole.nodes.get(node_id or ""):
            values |= _traffic(visit, whole, node)
    return values


def _traffic(visit: Visit, whole: Chart, node: Node) -> Json:
    others = [other for other in whole.nodes.values() if other is not node]
    inbound = visit.window(whole.passages(others, [node]), "in", ROWS_A_PAGE)
    outbound = visit.window(whole.passages([node], others), "out", ROWS_A_PAGE)
    within = whole.passages([node], [node])
    # An external policy also has the contracts of those that overlap it.
    peers = [passage.source for passage in inbound.shown]
    peers += [passage.destination for passage in outbound.shown]
    contracts = whole.contracts(peers if node.is_outside else [node])

    def behind(passage: Passage) -> list[Ref]:
        found = whole.behind(passage.source, passage.destination, contracts)
        by_name = {contract.rule_set.name: contract.rule_set for contract in found}
        return list(by_name.values())

    return {
        "node": node,
        "inbound": inbound,
        "outbound": outbound,
        "within": within[0].access if within else None,
        "behind": behind,
        "stands_for": whole.addresses_of(node) if node.is_outside else "",
    }


def _rule_sets(visit: Visit, party: Resource) -> Json:
    def refs(side: str) -> list[Ref]:
        found = visit.list(chart.RULE_SET, {"id": party[side][: 2 * ROWS_A_PAGE]})
        return [Ref.to(chart.RULE_SET, rule_set) for rule_set in found]

    return {
        "provides": (refs(_PROVIDED), len(party[_PROVIDED])),
        "consumes": (refs(_CONSUMED), len(party[_CONSUMED])),
    }


def _members(visit: Visit, targets: list[Resource]) -> list[Member]:
    port_ids = [target["port_id"] for target in targets if target["port_id"]]
    ports = {port["id"]: port for port in visit.list("port", {"id": port_ids})}
    floating = visit.list("floatingip", {"port_id": port_ids})
    return [
        Member(
            Ref.to(chart.TARGET, target),
            target,
            ports.get(target["port_id"]),
            [
                address["floating_ip_address"]
                for address in floating
                if address["port_id"] == target["port_id"]
            ],
        )
        for target in targets
    ]
