"""A policy that uses every kind, built up, changed and taken down step by step."""

from collections.abc import Collection, Iterator

from gbp_lite.testing import chapters
from gbp_lite.testing.chapters import CONSUMES, PROVIDES
from gbp_lite.testing.fixture import PluginFixture
from gbp_lite.testing.stage import Stage, Values

FEATURES = frozenset(
    ("source_nat", "floating_addresses", "ipv6", "rule_set_hierarchy", "segment_rename")
)
#: Attributes that allow traffic about which ``passes`` cannot be asked.
UNJUDGED = frozenset(("domains", "published_ports"))


class Story:
    """Each method yields a description after each call that it makes.

    :param without: the features to leave out.
    :param told: the chapters to put in.
    """

    def __init__(
        self,
        fixture: PluginFixture,
        without: Collection[str],
        told: Collection[str] = (),
        extension_values: Values | None = None,
    ) -> None:
        self._stage = Stage(fixture, extension_values or {})
        self._features = FEATURES.difference(without)
        self._chapters = [
            chapter(self._stage)
            for name, chapter in chapters.ALL.items()
            if name in told
        ]

    def build(self) -> Iterator[str]:
        """Creates the policy, leaving out the features that the driver refuses."""
        for chapter in self._chapters:
            yield from chapter.prepare()
        yield from self._build_main_policy()
        for chapter in self._chapters:
            yield from chapter.build()

    def _build_main_policy(self) -> Iterator[str]:
        create, id = self._stage.create, self._stage.id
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
        for group in ("web", "clients", "backup"):
            yield create(
                "policy_target", f"{group}-1", policy_target_group_id=id(group)
            )

    def change(self) -> Iterator[str]:
        """Updates what ``build`` has made, and ends by renaming it."""
        stage, change, update = self._stage, self._stage.change, self._stage.update
        yield change("http class", port_range="8080:8090", direction="bi")
        yield change("ping", enabled=False)
        yield change("clients", **{PROVIDES: [stage.id("site")], CONSUMES: []})
        routes = [{"destination": "198.51.100.0/24", "nexthop": "203.0.113.254"}]
        yield change("default", external_routes=routes)
        yield change("web-1", fixed_ips=[{"ip_address": "10.0.0.77"}])
        port_id = stage.get("web-1")["port_id"]
        yield update("port", port_id, mac_address="02:00:00:00:00:01")
        yield update(
            "subnet",
            stage.get("web")["subnets"][0],
            gateway_ip="10.0.0.200",
            dns_nameservers=["198.51.100.53"],
        )
        router, segment = stage.default_l3_policy()["id"], stage.id("default")
        yield update("l3_policy", router, external_segments={segment: ["203.0.113.9"]})
        for chapter in self._chapters:
            yield from chapter.change()
        yield from stage.vary_extensions()
        yield change("web", network_service_policy_id=None)
        yield update("l3_policy", router, external_segments={})
        yield update("l3_policy", router, external_segments={segment: []})
        yield from self._rename()

    def _rename(self) -> Iterator[str]:
        """The first of each kind, with all that a name may hold."""
        names = {"external_segment": "default"}
        for name, made in self._stage.made.items():
            names.setdefault(made.kind, name)
        if "segment_rename" not in self._features:
            del names["external_segment"]
        for name in names.values():
            odd = f'{name}, "é"\n#'
            yield self._stage.change(name, name=odd, description="renamed")

    def strays(self) -> Iterator[tuple[str, Iterator[str], Iterator[str]]]:
        """For a few kinds, the steps that make one more, and those that delete it."""
        stage = self._stage

        def create(kind: str, **attributes: str) -> Iterator[str]:
            yield stage.create(kind, "stray", **attributes)

        def delete() -> Iterator[str]:
            yield stage.delete("stray")

        target = create("policy_target", policy_target_group_id=stage.id("backup"))
        yield "target", target, delete()
        group = create("policy_target_group", l2_policy_id=stage.id("rack"))
        yield "group", group, delete()

    def giving(self, attribute: str, operation: str) -> Iterator[str]:
        """``build``, and then a create or an update with one of ``UNJUDGED``."""
        yield from self.build()
        stage, id = self._stage, self._stage.id
        values: dict[str, object]
        if attribute == "domains":
            kind, existing = "external_policy", "internet"
            values = {attribute: ["example.org"], PROVIDES: [id("site")], CONSUMES: []}
        else:
            kind, existing = "policy_target", "web-1"
            values = {attribute: ["8080:80"], "policy_target_group_id": id("web")}
        if operation == "create":
            yield stage.create(kind, "extra", **values)
        else:
            yield stage.change(existing, **values)

    def take_down(self) -> Iterator[str]:
        """Deletes what has been made, newest first."""
        for name in reversed(list(self._stage.made)):
            yield self._stage.delete(name)

    def whole(self) -> Iterator[str]:
        """``build``, ``change`` and ``take_down``, in that order."""
        yield from self.build()
        yield from self.change()
        yield from self.take_down()
