import concurrent.futures
import contextlib
import functools
import random
import ssl
import threading

from gbp_lite import exceptions
from gbp_lite.drivers import apic_mapping
from gbp_lite.drivers.apic_mapping import client, difference
from tests.drivers.apic_mapping.simulator import Apic, Refusal
from tests.support import base, policies, programs

load_tests = base.load_tests

NO_NAT = "port_address_translation: false"
with open(base.THREE_TIER) as example:
    THREE_TIER = example.read().replace("port_address_translation: true", NO_NAT)


def options_for(apic, **more):
    border = {"leaf": 101, "port": "1/2", "router_id": "192.0.2.101"}
    return {
        "apic_mapping": {
            "hosts": apic.url,
            "username": "admin",
            "password": apic.PASSWORD,
            "segments": "default,side",
            "domains": "uni/phys-lab",
            # The simulator shares a process with the test, and may be slow to answer.
            "timeout": 60,
        }
        | more,
        "apic_segment_default": border
        | {"encapsulation": "vlan-100", "domain": "uni/l3dom-out"},
        "apic_segment_side": border | {"port": "1/3"},
    }


def random_policy(seed):
    """One that the fabric can enforce."""
    file = policies.generate(seed, dual_stack=True, source_nat=False, whole=True)
    inner = file["l3_policies"]["inner"]
    inner["external_segments"] = list(file["external_segments"].keys() & {"side"})
    # They were made to hold on other segments.
    del file["guardrails"]
    for name, group in policies.Naive(file).groups.items():
        if set(group["provides"]) & set(group["consumes"]):
            file["policy_target_groups"][name]["intra_ptg_allow"] = True
    return file


class ApicTestCase(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.patch(client, "THROTTLED_SECONDS", (0.01, 0.01))
        self.use(Apic())

    def use(self, apic, **more):
        self.apic = self.useFixture(apic)
        chain = {"policy_drivers": "implicit_policy,resource_mapping,apic_mapping"}
        self.start(group_policy=chain, **options_for(apic, **more))

    def first(self, apic_class):
        return next(iter(self.apic.find(apic_class)))


class MappingTest(ApicTestCase):
    def test_one_l3out_with_one_address_sent_once(self):
        segment = self.segment(external_routes=[base.ROUTE])
        for given in ({}, {"external_segments": {segment["id"]: []}}):
            self.apic.posts.clear()
            policy = self.create("l3_policy", **given)
            self.assertEqual(1, len(self.apic.find("l3extOut")))
            self.assertEqual(
                ["203.0.113.2/24"],
                [
                    path["addr"]
                    for path in self.apic.find("l3extRsPathL3OutAtt").values()
                ],
            )
            self.assertEqual(
                ({}, 1),
                (
                    self.apic.find("l3extIp"),
                    "".join(self.apic.posts).count("203.0.113.2/"),
                ),
            )
            self.update("l3_policy", policy, external_segments={})
            self.assertEqual({}, self.apic.find("l3extOut"))
            self.delete("l3_policy", policy)

    def test_the_first_of_several_next_hops_is_used(self):
        hops = [base.ROUTE | {"nexthop": f"203.0.113.{host}"} for host in (9, 8)]
        self.segment(external_routes=hops)
        self.create("l3_policy")
        found = self.apic.find("ipNexthopP").values()
        self.assertEqual(["203.0.113.9"], [hop["nhAddr"] for hop in found])

    def test_why_knows_that_the_fabric_has_no_name_service(self):
        self.apply(THREE_TIER)
        self.cli("set", "subnet", "ptg_db", "dns_nameservers=198.51.100.53")
        for server in ("198.51.100.53", "10.0.1.1"):
            self.cli("why", "db", server, "udp/53", status=1)

    def test_contracts_have_the_hierarchy_applied_and_reply_filters(self):
        self.apply(
            "policy_rule_sets:\n  parent: {allow: tcp/80, child_policy_rule_sets: "
            "child, shared: true}\n  child: {allow: [tcp/80, tcp/23]}"
        )
        id = self.one("policy_rule_set", name="child")["id"]
        entries = {
            dn.split("/")[2].removeprefix(f"flt-{id}-"): tuple(
                entry[key] for key in ("prot", "sFromPort", "dToPort", "tcpRules")
            )
            for dn, entry in self.apic.find("vzEntry").items()
            if id in dn
        }
        self.assertEqual(
            {"in": ("6", "0", "80", ""), "out": ("6", "80", "0", "est")}, entries
        )
        self.assertEqual(
            ["parent"],
            [
                contract["nameAlias"]
                for dn, contract in self.apic.find("vzBrCP").items()
                if "tn-common/" in dn
            ],
        )
        self.cli("set", "rule_set", "parent", "policy_rules=")
        self.assertEqual({}, self.apic.find("vzFilter"))

    def test_what_the_fabric_cannot_do_shows_in_plan(self):
        for change, words in (
            (
                THREE_TIER.replace(NO_NAT, "port_address_translation: true"),
                "translates no addresses",
            ),
            (
                THREE_TIER
                + "nat_pools: {p: {external_segment: default, ip_pool: 192.0.2.0/28}}",
                "no NAT pools",
            ),
            (
                THREE_TIER + "l3_policies: {second: {ip_pool: 172.20.0.0/16}}",
                "one L3 policy",
            ),
            (THREE_TIER.replace("tcp/8080", "ip/0"), "protocol 0"),
            (
                THREE_TIER.replace("  default:", "  unknown:"),
                "not in [apic_mapping] segments",
            ),
        ):
            self.assertIn(words, self.cli("plan", self.write(change), status=1).err)
        self.assertEqual([], self.apic.requests)
        self.segment(project_id="other")
        self.assertIn("another segment", self.apply(THREE_TIER, status=1).err)

    def test_a_leaf_has_one_router_id_in_a_vrf_and_no_loopback(self):
        options = options_for(self.apic, segments="default,side,far")
        options["apic_segment_far"] = {"leaf": 101, "port": "1/4"}
        options["apic_segment_far"]["router_id"] = "192.0.2.102"
        self.restart(**options)
        default, second = self.segment(), self.segment("far", cidr="192.0.2.0/28")
        both = {"external_segments": {default["id"]: [], second["id"]: []}}
        error, words = exceptions.BadRequest, "need the same router_id"
        self.refused(error, words, self.create, "l3_policy", **both)
        self.update("external_segment", second, name="side")
        self.create("l3_policy", **both)
        self.refused(error, words, self.update, "external_segment", second, name="far")
        leaves = self.apic.find("l3extRsNodeL3OutAtt").values()
        self.assertEqual(["no", "no"], [leaf["rtrIdLoopBack"] for leaf in leaves])

    def test_a_revoked_contract_goes_whatever_hangs_on_it(self):
        self.patch(apic_mapping, "_SMALL_TENANT", 0)
        group = self.group(
            provided_policy_rule_sets=[self.create("policy_rule_set")["id"]]
        )
        self.apic.add(self.first("fvRsProv"), "vzProvLbl", name="theirs")
        label = self.apic.add(self.first("fvAEPg"), "vzProvLbl", name="theirs")
        self.update("policy_target_group", group, provided_policy_rule_sets=[])
        self.assertEqual({}, self.apic.find("fvRsProv"))
        self.delete("policy_target_group", group)
        self.assertIn(label, self.apic.tree)

    def test_a_delete_covers_the_changes_that_it_supersedes(self):
        rule_set = self.create("policy_rule_set", shared=True)
        self.apic.fault = lambda: 500
        self.update("policy_rule_set", rule_set, shared=False)
        self.delete("policy_rule_set", rule_set)
        self.apic.fault = lambda: None
        programs.eventually(self.plugin.sync, "delivery")
        self.assertEqual({}, self.apic.find("vzBrCP"))

    def test_what_cannot_be_mended_holds_up_no_other_tenant(self):
        self.group(project_id="p")
        (subnet,) = self.apic.find("fvSubnet").values()
        subnet.update(annotation="", scope="public")
        self.group(project_id="q")
        self.assertEqual(
            "ACTIVE", self.create("policy_rule_set", shared=True)["status"]
        )
        for found in self.apic.find("fvCtx").values():
            found["pcEnfPref"] = "unenforced"
        self.cli("audit", "--repair", status=1)
        self.assertEqual(
            ["enforced"] * 2,
            [vrf["pcEnfPref"] for vrf in self.apic.find("fvCtx").values()],
        )

    def test_drift_is_mended_and_foreign_objects_stay(self):
        self.apply(THREE_TIER)
        tenant = next(dn for dn in self.apic.find("fvTenant") if "common" not in dn)
        for dn in (tenant, "uni/tn-common"):
            theirs = {"vzFilter": {"attributes": {"name": "theirs"}}}
            self.apic.post(
                dn, {"fvTenant": {"attributes": {"name": dn[7:]}, "children": [theirs]}}
            )
        next(iter(self.apic.find("fvCtx").values()))["pcEnfPref"] = "unenforced"
        del self.apic.tree[next(iter(self.apic.find("fvRsProv")))]
        found = self.cli("audit", status=1).out
        self.assertEqual(
            [1, 1, 0],
            [
                found.count(words)
                for words in ("wrong pcEnfPref", "is missing", "theirs")
            ],
        )
        self.cli("audit", "--repair")
        self.cli("audit")
        subnet = next(iter(self.apic.find("fvSubnet").values()))
        before = dict(subnet)
        subnet.update(annotation="", scope="private")
        self.assertIn("lacks our mark", self.cli("audit", "--repair", status=1).out)
        self.assertEqual(
            "private", next(iter(self.apic.find("fvSubnet").values()))["scope"]
        )
        subnet.update(before)
        self.apply("project: shop", "--prune")
        self.assertEqual(
            {
                "uni",
                *(
                    dn + end
                    for dn in (tenant, "uni/tn-common")
                    for end in ("", "/flt-theirs")
                ),
            },
            set(self.apic.tree),
        )


class AuditTest(ApicTestCase):
    def test_foreign_objects_that_open_traffic_are_reported_and_stay(self):
        self.apply(THREE_TIER)
        add, epg, subject = self.apic.add, self.first("fvAEPg"), self.first("vzSubj")
        contract = self.apic.find("vzBrCP")[self.first("vzBrCP")]["name"]
        their_epg = add(self.first("fvAp"), "fvAEPg", name="theirs")
        add(their_epg, "fvRsProv", tnVzBrCPName="theirs")
        add(epg, "fvRsPathAtt", tDn="topology/pod-1/paths-101/pathep-[eth1/9]")
        add(subject, "vzRsSubjFiltAtt", tnVzFilterName="closed", action="deny")
        outside = self.first("l3extInstP")
        add(outside, "l3extSubnet", ip="10.0.0.0/9", scope="export-rtctrl")
        self.assertEqual([], self.plugin.audit())
        opening = [
            add(epg, "fvRsProv", tnVzBrCPName="default"),
            add(epg, "fvRsIntraEpg", tnVzBrCPName="default"),
            add(epg, "fvRsSecInherited", tDn=their_epg),
            add(their_epg, "fvRsCons", tnVzBrCPName=contract),
            add(subject, "vzRsSubjFiltAtt", tnVzFilterName="default"),
            add(self.first("vzFilter"), "vzEntry", name="everything"),
            add(outside, "l3extSubnet", ip="10.128.0.0/9"),
            add(add(self.first("fvCtx"), "vzAny"), "vzRsAnyToCons", tnVzBrCPName="all"),
        ]
        problem = "opens traffic and is not ours; delete it on the APIC"
        self.assertEqual(
            [f"apic_mapping: {dn} {problem}" for dn in sorted(opening)],
            self.plugin.audit(),
        )
        self.apic.tree[epg][1]["prefGrMemb"] = "include"
        self.assertIn("opens traffic", self.cli("audit", "--repair", status=1).out)
        self.assertEqual("exclude", self.apic.tree[epg][1]["prefGrMemb"])
        self.assertEqual("ACTIVE", self.group("new")["status"])
        for dn in opening:
            del self.apic.tree[dn]
        self.assertEqual([], self.plugin.audit())

    def test_faults_on_our_objects_are_reported(self):
        self.segment()
        self.group()
        epg, out = self.first("fvAEPg"), self.first("l3extOut")
        port = "topology/pod-1/paths-101/pathep-[eth1/2]"
        self.apic.add(epg, "fvRsPathAtt", tDn="theirs")
        self.apic.absent = {"uni/phys-lab", port, "theirs"}
        self.assertEqual(
            [
                f"apic_mapping: {epg}/rsdomAtt-[uni/phys-lab] has fault F0956: "
                "there is no uni/phys-lab",
                f"apic_mapping: {out} has fault F0467: there is no {port}",
            ],
            sorted(self.plugin.audit()),
        )
        self.assertIn("has fault", self.cli("audit", "--repair", status=1).out)
        # Faults linger for a while once their cause has gone.
        lingering = self.apic.faults()
        for _, about in lingering.values():
            about["lc"] = "raised-clearing"
        self.apic.faults = lambda: lingering
        self.assertEqual([], self.plugin.audit())

    def test_names_and_published_ports_are_refused(self):
        target = {
            "policy_target_group_id": self.group()["id"],
            "published_ports": ["1:1"],
        }
        for kind, values in (
            ("external_policy", {"domains": ["a.test"]}),
            ("policy_target", target),
        ):
            self.refused(
                exceptions.BadRequest,
                "there are no",
                self.plugin.create,
                self.admin,
                kind,
                values,
            )

    def test_a_tenant_that_is_refused_keeps_no_other_from_repair(self):
        for project_id in "pq":
            self.group(project_id=project_id)
        for found in self.apic.find("fvCtx").values():
            found["pcEnfPref"] = "unenforced"
        post, refusals = self.apic.post, [Refusal(100, "Validation failed")]

        def refuse_once(*request):
            if refusals:
                raise refusals.pop()
            post(*request)

        self.apic.post = refuse_once
        self.assertIn("Validation failed", self.cli("audit", "--repair", status=1).out)
        found = self.apic.find("fvCtx").values()
        self.assertEqual(
            {"enforced", "unenforced"}, {vrf["pcEnfPref"] for vrf in found}
        )


class ClientTest(ApicTestCase):
    def rule_set(self, ports):
        allow = [f"tcp/{port}" for port in ports]
        return {"policy_rule_sets": {"many": {"allow": allow}}}

    def test_a_busy_controllers_empty_answer_is_no_empty_tenant(self):
        self.apply(self.rule_set([22]))
        self.apic.fault = lambda: "busy"
        rule = self.update("policy_rule", self.one("policy_rule"), enabled=False)
        self.assertEqual("BUILD", rule["status"])
        self.assertRegex(rule["status_details"], r"counted \d+ objects, but sent 0")
        self.apic.fault = lambda: None
        programs.eventually(self.plugin.sync, "delivery")
        self.assertEqual({}, self.apic.find("vzEntry"))

    def test_a_tenant_of_many_pages_is_read_whole(self):
        self.patch(client, "PAGE_SIZE", 7)
        self.apply(self.rule_set(range(1000, 1040, 2)))
        self.assertEqual([], self.plugin.audit())
        self.apply(self.rule_set(range(1000, 1040, 4)))
        self.assertEqual(2 * 10, len(self.apic.find("vzEntry")))

    def test_codes_1_and_100_last_unless_their_text_says_otherwise(self):
        rule_set = self.create("policy_rule_set")
        for code, text, status in (
            (1, "Invalid Configuration", "ERROR"),
            (100, "Validation failed: overlapping interfaces", "ERROR"),
            (1, "the system is not ready, try again later", "BUILD"),
        ):
            self.apic.fault = functools.partial(Refusal, code, text)
            shown = self.update("policy_rule_set", rule_set, name=f"{status}{code}")
            self.assertEqual(status, shown["status"])
            self.assertIn(text, shown["status_details"])
            self.apic.fault = lambda: None
            programs.eventually(self.plugin.sync, "delivery")

    def test_a_call_that_hangs_holds_up_no_other(self):
        self.use(Apic(), timeout=600)
        (driver,) = [
            loaded.instance
            for loaded in self.service.chain.drivers
            if loaded.name == "apic_mapping"
        ]
        release = threading.Event()
        hangs = [release]
        self.apic.fault = lambda: hangs.pop() if hangs else None
        with concurrent.futures.ThreadPoolExecutor() as pool:
            try:
                hung = pool.submit(driver._client.subtree, "uni/tn-common", ["fvCtx"])
                programs.eventually(lambda: not hangs, "the call that hangs")
                self.assertEqual("ACTIVE", pool.submit(self.group).result(60)["status"])
                self.assertEqual([], pool.submit(self.plugin.audit, True).result(60))
                self.assertFalse(hung.done())
            finally:
                release.set()

    def test_the_token_is_reused_refreshed_and_replaced(self):
        def logins_and_refreshes():
            self.group()
            return [
                self.apic.requests.count(path) for path in ("aaaLogin", "aaaRefresh")
            ]

        self.assertEqual([[1, 0], [1, 0]], [logins_and_refreshes() for _ in range(2)])
        self.apic.tokens.clear()
        self.apic.token_seconds = 0
        logins, refreshes = logins_and_refreshes()
        self.assertEqual((2, True), (logins, refreshes > 0))

    def test_failover_paging_and_splitting(self):
        self.patch(client, "PAGE_SIZE", 7)
        self.patch(difference, "LARGEST_BODY", 2000)
        apic = self.useFixture(Apic())
        self.restart(
            **options_for(
                apic, hosts=f"http://127.0.0.1:{programs.free_port()},{apic.url}"
            )
        )
        self.apply(THREE_TIER)
        self.assertEqual(
            ([], [], 3),
            (self.plugin.audit(), apic.missing_targets(), len(apic.find("fvAEPg"))),
        )
        self.assertGreater(len(apic.posts), 4)
        self.assertLess(max(map(len, apic.posts)), 3000)

    def test_tls_is_verified_and_no_secret_is_shown(self):
        certificate, key = programs.certificate(self.directory)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.use(Apic(tls))
        self.assertIn("not trusted", self.create("policy_rule_set")["status_details"])
        self.use(Apic(tls), ca_file=certificate, password="wrong-word")
        error = self.refused(
            exceptions.GroupPolicyDriverError, "password is incorrect", self.group
        )
        self.assertNotIn("wrong-word", f"{error} {self.log.output}")
        self.use(Apic(tls), ca_file=certificate)
        self.assertEqual("ACTIVE", self.group()["status"])
        self.refused(
            exceptions.ConfigurationError,
            "needs username",
            self.restart,
            **options_for(self.apic, username=""),
        )


class RandomChangesTest(ApicTestCase):
    scenarios = [(f"seed {seed}", {"seed": seed}) for seed in range(3)]

    def test_faults_and_history_leave_no_trace(self):
        rng, faults = random.Random(self.seed), random.Random(self.seed)
        self.apic.fault = lambda: faults.choice(
            [*[None] * 8, "expire", "lose the answer", "busy", 503, 429, 500, 200]
        )
        for _ in range(5):
            file = random_policy(rng.random())
            self.assertNotIn(
                "nothing was stored", self.apply(file, "--prune", status=None).err
            )
            for subnet in self.list("subnet", name=f"ptg_{rng.choice('abc')}"):
                with contextlib.suppress(exceptions.IpAddressInUse):
                    self.update(
                        "subnet",
                        subnet,
                        gateway_ip=subnet["allocation_pools"][-1]["end"],
                    )
        programs.eventually(self.plugin.sync, "delivery")
        self.apic.fault = lambda: None
        fresh = self.useFixture(Apic())
        self.restart(**options_for(fresh))
        self.plugin.audit(repair=True)
        self.assertEqual((fresh.tree, []), (self.apic.tree, fresh.missing_targets()))
        self.assertGreater(len(fresh.tree), 20)
        self.restart()
        self.apply("project: random", "--prune")
        self.assertEqual(["uni", "uni/tn-common"], list(self.apic.tree))
