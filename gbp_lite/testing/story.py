"""A policy that uses every kind, built up, changed and taken down step by step."""

from collections.abc import Collection, Iterator
from typing import Any

from gbp_lite.testing.fixture import PluginFixture

FEATURES = frozenset(
    ("source_nat", "floating_addresses", "ipv6", "rule_set_hierarchy", "segment_rename")
)
# A driver for release 1.0 knows none of these, so the story has them only on request.
EXTRAS = frozenset(("moving_targets", "closed_groups", "address_ranges", "guardrails"))
PROVIDES, CONSUMES = "provided_policy_rule_sets", "consumed_policy_rule_sets"


class Story:
    """Each method yields a description after each call that it makes."""

    def __init__(
        self,
        fixture: PluginFixture,
        without: Collection[str],
        extras: Collection[str] = (),
    ) -> None:
        self._fixture = fixture
        self._features = FEATURES.difference(without).union(extras)
        self._made: dict[str, tuple[str, str]] = {}

    def _id(self, name: str) -> str:
        _, id = self._made[name]
        return id

    def _get(self, kind: str, id: str) -> dict[str, Any]:
        return self._fixture.plugin.get(self._fixture.context, kind, id)

    def _create(self, kind: str, name: str, **attributes: Any) -> str:
        made = self._fixture.plugin.create(
            self._fixture.context, kind, {"name": name, **attributes}
        )
        self._made[name] = kind, made["id"]
        return f"creating {kind} {name}"

    def _update(self, kind: str, id: str, /, **attributes: Any) -> str:
        self._fixture.plugin.update(self._fixture.context, kind, id, attributes)
        return f"updating {', '.join(attributes)} of {kind} {id}"

    def _change(self, name: str, /, **attributes: Any) -> str:
        return self._update(*self._made[name], **attributes)

    def build(self) -> Iterator[str]:
        """Creates the policy, leaving out the features that the driver refuses."""
        create, id = self._create, self._id
        yield create(
            "external_segment",
            "default",
            cidr="203.0.113.0/24",
            port_address_translation="source_nat" in self._features,
            external_routes=[{"destination": "0.0.0.0/0", "nexthop": "203.0.113.1"}],
        )
        params = [{"type": "ip_single", "name": "spare", "value": "self_subnet"}]
        if "floating_addresses" in self._features:
            yield create(
                "nat_pool",
                "public",
                external_segment_id=id("default"),
                ip_pool="203.0.113.128/28",
            )
            params.append({"type": "ip_pool", "name": "public", "value": "nat_pool"})
        yield create(
            "network_service_policy", "reachable", network_service_params=params
        )
        yield create("application_policy_group", "shop")
        yield create("policy_action", "allow")
        for name, protocol, ports in (("http", "tcp", "80"), ("ping", "icmp", None)):
            yield create(
                "policy_classifier",
                f"{name} class",
                protocol=protocol,
                port_range=ports,
                direction="in",
            )
            yield create(
                "policy_rule",
                name,
                policy_classifier_id=id(f"{name} class"),
                policy_actions=[id("allow")],
            )
        yield create("policy_rule_set", "site", policy_rules=[id("http"), id("ping")])
        if "rule_set_hierarchy" in self._features:
            yield create(
                "policy_rule_set",
                "approved",
                policy_rules=[id("http")],
                child_policy_rule_sets=[id("site")],
            )
        site = [id("site")]
        yield create(
            "policy_target_group",
            "web",
            provided_policy_rule_sets=site,
            network_service_policy_id=id("reachable"),
            application_policy_group_id=id("shop"),
        )
        yield create("policy_target_group", "clients", consumed_policy_rule_sets=site)
        yield create("external_policy", "internet", consumed_policy_rule_sets=site)
        pool = (
            {"ip_version": 46, "ip_pool": "192.168.0.0/16, fd00:1::/48"}
            if "ipv6" in self._features
            else {"ip_pool": "192.168.0.0/16"}
        )
        yield create("l3_policy", "inner", external_segments={}, **pool)
        yield create("l2_policy", "rack", l3_policy_id=id("inner"))
        yield create(
            "policy_target_group",
            "backup",
            l2_policy_id=id("rack"),
            provided_policy_rule_sets=site,
        )
        if "closed_groups" in self._features:
            yield from self._build_closed_group()
        for group in ("web", "clients", "backup"):
            yield create(
                "policy_target", f"{group}-1", policy_target_group_id=id(group)
            )
        if "guardrails" in self._features:
            ends = {"from": "tag:private", "to": "0.0.0.0/0"}
            yield create("guardrail", "no mail", deny="tcp/25", **ends)

    def _build_closed_group(self) -> Iterator[str]:
        create, id = self._create, self._id
        yield create("policy_rule_set", "peers", policy_rules=[id("http")])
        contracts = {PROVIDES: [id("peers")], CONSUMES: [id("peers")]}
        yield create("policy_target_group", "cells", intra_ptg_allow=False, **contracts)
        for name in ("cell-1", "cell-2"):
            yield create("policy_target", name, policy_target_group_id=id("cells"))

    def change(self) -> Iterator[str]:
        """Updates what ``build`` has made, and ends by renaming it."""
        yield self._change("http class", port_range="8080:8090", direction="bi")
        yield self._change("ping", enabled=False)
        yield self._change("clients", **{PROVIDES: [self._id("site")], CONSUMES: []})
        routes = [{"destination": "198.51.100.0/24", "nexthop": "203.0.113.254"}]
        yield self._change("default", external_routes=routes)
        yield self._change("web-1", fixed_ips=[{"ip_address": "10.0.0.77"}])
        port_id = self._get(*self._made["web-1"])["port_id"]
        yield self._update("port", port_id, mac_address="02:00:00:00:00:01")
        subnet_id = self._get(*self._made["web"])["subnets"][0]
        yield self._update(
            "subnet",
            subnet_id,
            gateway_ip="10.0.0.200",
            dns_nameservers=["198.51.100.53"],
        )
        l3_policy_id = self._get(*self._made["default"])["l3_policies"][0]
        yield self._update(
            "l3_policy",
            l3_policy_id,
            external_segments={self._id("default"): ["203.0.113.9"]},
        )
        yield from self._change_extras()
        yield self._change("web", network_service_policy_id=None)
        yield self._update("l3_policy", l3_policy_id, external_segments={})
        yield self._update(
            "l3_policy", l3_policy_id, external_segments={self._id("default"): []}
        )
        for name in self._made:
            if name == "default" and "segment_rename" not in self._features:
                continue
            yield self._change(name, name=f'{name}, "é"\n#', description="renamed")

    def _change_extras(self) -> Iterator[str]:
        if "moving_targets" in self._features:
            web, clients = self._id("web"), self._id("clients")
            yield self._change("web-1", policy_target_group_id=clients)
            yield self._change("web-1", fixed_ips=[{"ip_address": "10.0.0.78"}])
            yield self._change("web-1", policy_target_group_id=web)
            # This one stays away from its subnet to the end.
            yield self._change("clients-1", policy_target_group_id=web)
        if "closed_groups" in self._features:
            yield self._change("web", intra_ptg_allow=False)
            yield self._change("cells", intra_ptg_allow=True)
        if "address_ranges" in self._features:
            yield self._change("internet", cidrs=["198.51.100.0/25"])
            yield self._change("internet", **{"except": ["198.51.100.16/28"]})
        if "guardrails" in self._features:
            yield self._change("clients", tags=["private"])
            yield self._change("no mail", deny="tcp/25, tcp/587")

    def take_down(self) -> Iterator[str]:
        """Deletes what ``build`` has made, newest first."""
        for name, (kind, id) in reversed(self._made.items()):
            self._fixture.plugin.delete(self._fixture.context, kind, id)
            yield f"deleting {kind} {name}"

    def whole(self) -> Iterator[str]:
        """``build``, ``change`` and ``take_down``, in that order."""
        yield from self.build()
        yield from self.change()
        yield from self.take_down()
