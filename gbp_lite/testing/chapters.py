"""The parts of the story that can be left out. Each builds on the main one alone."""

from collections.abc import Iterator

from gbp_lite.testing.stage import Stage

PROVIDES, CONSUMES = "provided_policy_rule_sets", "consumed_policy_rule_sets"


class Chapter:
    """Each method yields a description after each call that it makes."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def prepare(self) -> Iterator[str]:
        """Before the main policy is built: what must outlast it."""
        yield from ()

    def build(self) -> Iterator[str]:
        """After the main policy is built."""
        yield from ()

    def change(self) -> Iterator[str]:
        """Midway through the changes to the main policy."""
        yield from ()


class _SecondSegment(Chapter):
    """The second router has a way out of its own."""

    def prepare(self) -> Iterator[str]:
        yield self._stage.create(
            "external_segment",
            "side",
            cidr="198.18.0.0/24",
            port_address_translation=False,
            external_routes=[{"destination": "172.20.0.0/16", "nexthop": "198.18.0.1"}],
        )

    def build(self) -> Iterator[str]:
        stage, id = self._stage, self._stage.id
        yield stage.change("inner", external_segments={id("side"): []})
        yield stage.create(
            "external_policy",
            "partner",
            external_segments=[id("side")],
            consumed_policy_rule_sets=[id("site")],
        )

    def change(self) -> Iterator[str]:
        yield self._stage.change("partner", **{CONSUMES: []})


class _TwoRouters(Chapter):
    """A second router joins the first segment, and then leaves any other."""

    def change(self) -> Iterator[str]:
        stage = self._stage
        first: dict[str, list[str]] = {stage.id("default"): []}
        others = stage.get("inner")["external_segments"]
        yield stage.change("inner", external_segments=others | first)
        yield stage.change("inner", external_segments=first)


class _TwoSubnets(Chapter):
    """A group gains a subnet, and has a target on each."""

    def build(self) -> Iterator[str]:
        stage, id = self._stage, self._stage.id
        yield stage.create(
            "l2_policy", "hall", l3_policy_id=stage.default_l3_policy()["id"]
        )
        network_id = stage.get("hall")["network_id"]
        yield stage.create("subnet", "annex", network_id=network_id)
        yield stage.create(
            "policy_target_group",
            "wide",
            l2_policy_id=id("hall"),
            consumed_policy_rule_sets=[id("site")],
        )
        yield stage.create("policy_target", "wide-1", policy_target_group_id=id("wide"))
        yield stage.change("wide", subnets=[*stage.get("wide")["subnets"], id("annex")])
        yield stage.create(
            "policy_target",
            "wide-2",
            policy_target_group_id=id("wide"),
            fixed_ips=[{"subnet_id": id("annex")}],
        )


class _SecondProject(Chapter):
    """It has the names and addresses of the first, and other rules."""

    def build(self) -> Iterator[str]:
        create, id = self._stage.create, self._stage.id
        yield create("policy_action", "other/allow")
        yield create(
            "policy_classifier",
            "other/http class",
            protocol="udp",
            port_range="80",
            direction="in",
        )
        yield create(
            "policy_rule",
            "other/http",
            policy_classifier_id=id("other/http class"),
            policy_actions=[id("other/allow")],
        )
        yield create("policy_rule_set", "other/site", policy_rules=[id("other/http")])
        for name, side in (("other/web", PROVIDES), ("other/clients", CONSUMES)):
            yield create("policy_target_group", name, **{side: [id("other/site")]})
            yield create("policy_target", f"{name}-1", policy_target_group_id=id(name))

    def change(self) -> Iterator[str]:
        yield self._stage.change("other/http class", protocol="tcp")


class _Withdrawals(Chapter):
    """Access is given and taken away again, while both its ends remain."""

    def build(self) -> Iterator[str]:
        create, id = self._stage.create, self._stage.id
        yield create(
            "policy_target_group",
            "agents",
            l2_policy_id=id("rack"),
            consumed_policy_rule_sets=[id("site")],
        )
        yield create("policy_target", "agent-1", policy_target_group_id=id("agents"))

    def change(self) -> Iterator[str]:
        stage, id = self._stage, self._stage.id
        yield stage.create("policy_target", "web-2", policy_target_group_id=id("web"))
        yield stage.delete("web-2")
        yield stage.change("site", policy_rules=[id("ping")])
        yield stage.change("site", policy_rules=[id("http"), id("ping")])
        yield stage.change("agents", **{CONSUMES: []})


class _DisabledPorts(Chapter):
    def change(self) -> Iterator[str]:
        port_id = self._stage.get("web-1")["port_id"]
        for is_up in (False, True):
            yield self._stage.update("port", port_id, admin_state_up=is_up)


class _MovingTargets(Chapter):
    def build(self) -> Iterator[str]:
        # It stays behind, so that one subnet comes to hold two groups.
        clients = self._stage.id("clients")
        yield self._stage.create(
            "policy_target", "clients-2", policy_target_group_id=clients
        )

    def change(self) -> Iterator[str]:
        change, id = self._stage.change, self._stage.id
        yield change("web-1", policy_target_group_id=id("clients"))
        yield change("web-1", fixed_ips=[{"ip_address": "10.0.0.78"}])
        yield change("web-1", policy_target_group_id=id("web"))
        # This one stays away from its subnet to the end.
        yield change("clients-1", policy_target_group_id=id("web"))


class _ClosedGroups(Chapter):
    def build(self) -> Iterator[str]:
        create, id = self._stage.create, self._stage.id
        yield create("policy_rule_set", "peers", policy_rules=[id("http")])
        contracts = {PROVIDES: [id("peers")], CONSUMES: [id("peers")]}
        yield create("policy_target_group", "cells", intra_ptg_allow=False, **contracts)
        for name in ("cell-1", "cell-2"):
            yield create("policy_target", name, policy_target_group_id=id("cells"))

    def change(self) -> Iterator[str]:
        yield self._stage.change("web", intra_ptg_allow=False)
        yield self._stage.change("cells", intra_ptg_allow=True)


class _AddressRanges(Chapter):
    def change(self) -> Iterator[str]:
        yield self._stage.change("internet", cidrs=["198.51.100.0/25"])
        yield self._stage.change("internet", **{"except": ["198.51.100.16/28"]})


class _Guardrails(Chapter):
    def build(self) -> Iterator[str]:
        ends = {"from": "tag:private", "to": "0.0.0.0/0"}
        yield self._stage.create("guardrail", "no mail", deny="tcp/25", **ends)

    def change(self) -> Iterator[str]:
        yield self._stage.change("clients", tags=["private"])
        yield self._stage.change("no mail", deny="tcp/25, tcp/587")


#: A driver for release 1.0 may meet any of these.
ALWAYS_LEGAL: dict[str, type[Chapter]] = {
    "second_segment": _SecondSegment,
    "two_routers": _TwoRouters,
    "two_subnets": _TwoSubnets,
    "second_project": _SecondProject,
    "withdrawals": _Withdrawals,
    "disabled_ports": _DisabledPorts,
}
#: It knows none of these.
NEWER: dict[str, type[Chapter]] = {
    "moving_targets": _MovingTargets,
    "closed_groups": _ClosedGroups,
    "address_ranges": _AddressRanges,
    "guardrails": _Guardrails,
}
#: In the order in which they are told.
ALL = ALWAYS_LEGAL | NEWER
