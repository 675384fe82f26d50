"""Nova, other people's objects, quotas and outages."""

import random
import threading

import fixtures

from gbp_lite import exceptions
from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver
from tests.neutron import case, servers
from tests.neutron.case import ID
from tests.support import base, programs

BOUND = {
    "device_id": "server-1",
    "device_owner": "compute:nova",
    "binding:host_id": servers.COMPUTE_HOST,
}


class BoundPortTest(case.NeutronTestCase):
    def setUp(self):
        super().setUp()
        self.web = self.group()
        self.vm = self.target(self.web)

    def bind(self):
        self.neutron.update("port", self.vm[ID], **BOUND)

    def assertBound(self):
        port = self.theirs("port", self.vm)
        self.assertLessEqual(
            (BOUND | {"binding:vif_type": "ovs"}).items(), port.items()
        )
        return port

    def test_it_keeps_its_binding_and_a_refused_mac_holds_up_no_move(self):
        self.bind()
        self.update("policy_target", self.vm, fixed_ips=[{"ip_address": "10.0.0.9"}])
        self.assertEqual([], self.plugin.audit(repair=True))
        jail = self.group("jail")
        with self.plugin.transaction(self.admin):
            self.update(
                "port", {"id": self.vm["port_id"]}, mac_address="02:00:00:00:00:01"
            )
            self.update("policy_target", self.vm, policy_target_group_id=jail["id"])
        self.assertEqual([jail[ID]], self.assertBound()["security_groups"])
        self.assertIn("PortBound", self.get("policy_target", self.vm)["status_details"])
        self.assertEqual("ACTIVE", self.target(self.web, "next")["status"])

    def test_it_outlives_its_target_without_access(self):
        self.bind()
        self.assertIn(
            "in use by server-1", self.cli("delete", "target", "vm", status=1).err
        )
        self.assertEqual([], self.assertBound()["security_groups"])
        self.cli("status", status=1)
        following = self.target(self.web, "next")
        self.assertEqual(["10.0.0.3"], self.addresses(following))
        self.delete("policy_target", following)
        self.delete("policy_target_group", self.web)
        self.cli("audit", "--repair", status=1)
        self.assertBound()
        self.neutron.update("port", self.vm[ID], **dict.fromkeys(BOUND, ""))
        self.assertTrue(self.plugin.sync())
        self.assertEqual({}, self.tenancy.snapshot().counts())
        self.assertInStep()

    def test_one_that_is_bound_just_before_its_delete(self):
        send = NeutronMappingDriver._send

        def raced(driver, request):
            if request.method == "DELETE":
                self.bind()
            return send(driver, request)

        with fixtures.MockPatchObject(NeutronMappingDriver, "_send", new=raced):
            self.delete("policy_target", self.vm)
        self.assertFalse(self.plugin.sync())
        self.assertEqual([], self.assertBound()["security_groups"])

    def test_one_that_nothing_filters_is_an_error(self):
        for attributes in (
            {"binding:vnic_type": "direct"},
            {"device_owner": "network:x"},
        ):
            self.neutron.update("port", self.vm[ID], **attributes)
            self.assertIn("nothing filters a port", self.plugin.audit(repair=True)[0])
            self.assertEqual("ERROR", self.get("policy_target", self.vm)["status"])


class ForeignTest(case.NeutronTestCase):
    def setUp(self):
        super().setUp()
        self.web = self.group()
        self.vm = self.target(self.web)
        self.project = {"project_id": self.tenancy.projects["test"]}
        self.network = self.theirs("network", self.one("network"))

    def test_only_what_has_our_mark_is_changed(self):
        self.neutron.create("network", name="l2p_web", **self.project)
        self.neutron.create("security_group", name="ptg_web", **self.project)
        before = self.tenancy.snapshot()
        self.start(**self.tenancy.options(owner=f"{self.tenancy.owner}x"))
        group = self.group()
        self.delete("policy_target_group", group)
        self.assertEqual([], self.plugin.audit(repair=True))
        self.assertEqual(vars(before), vars(self.tenancy.snapshot()))

    def test_a_foreign_port_in_our_group_is_reported_and_left(self):
        port = self.neutron.create(
            "port",
            network_id=self.network["id"],
            security_groups=[self.web[ID]],
            **self.project,
        )
        for _ in range(2):
            self.assertIn("is no target's", self.plugin.audit(repair=True)[0])
            self.cli("status", status=1)
        self.assertEqual(port, self.neutron.get("port", port["id"]))
        self.assertEqual("ACTIVE", self.group("db")["status"])

    def test_a_foreign_subnet_on_our_router_is_reported_and_left(self):
        network = self.neutron.create("network", **self.project)
        subnet = self.neutron.create(
            "subnet",
            network_id=network["id"],
            cidr="192.0.2.0/24",
            ip_version=4,
            **self.project,
        )
        path = f"routers/{self.one('router')[ID]}/add_router_interface"
        self.neutron.call("PUT", path, {"subnet_id": subnet["id"]})
        for _ in range(2):
            self.assertIn("on another's subnet", self.plugin.audit(repair=True)[0])

    def test_an_object_that_has_lost_its_mark_is_not_replaced(self):
        self.neutron.update("network", self.network["id"], description="mine now")
        before = self.tenancy.snapshot()
        for _ in range(2):
            (finding, *_) = self.plugin.audit(repair=True)
            self.assertIn(f"back to {self.network['description']!r}", finding)
        self.assertEqual(vars(before), vars(self.tenancy.snapshot()))
        self.neutron.update(
            "network", self.network["id"], description=self.network["description"]
        )
        self.assertInStep()

    def test_a_port_that_has_lost_its_mark_says_so_and_is_no_intruder(self):
        jail, mark = self.group("jail"), self.theirs("port", self.vm)["description"]
        self.neutron.update("port", self.vm[ID], description="my server")
        moved = self.update("policy_target", self.vm, policy_target_group_id=jail["id"])
        self.assertEqual("ERROR", moved["status"])
        self.assertIn(f"back to {mark!r}", moved["status_details"])
        for finding in self.plugin.audit():
            self.assertIn("has lost its mark", finding)
        self.neutron.update("port", self.vm[ID], description=mark)
        self.assertInStep()

    def test_one_foreign_thing_hides_no_other_finding(self):
        self.neutron.create(
            "port",
            network_id=self.network["id"],
            security_groups=[self.web[ID]],
            **self.project,
        )
        self.neutron.update("port", self.vm[ID], description="")
        self.neutron.update("network", self.network["id"], name="other")
        findings = self.plugin.audit(repair=True)
        expected = ("no target's", "lost its mark", "differs in name", "what is left")
        for words, finding in zip(expected, findings, strict=True):
            self.assertIn(words, finding)
        self.assertNotIn("differs in name", str(self.plugin.audit()))

    def test_a_mark_forged_in_another_project_gains_nothing(self):
        mark = self.theirs("security_group", self.web)["description"]
        self.neutron.delete("port", self.vm[ID])
        self.neutron.delete("security_group", self.web[ID])
        self.neutron.create("security_group", project_id="stranger", description=mark)
        target = self.target(self.web, "next")
        (id,) = self.theirs("port", target)["security_groups"]
        group = self.neutron.get("security_group", id)
        self.assertEqual(self.project["project_id"], group["project_id"])

    def test_other_tenants_descriptions_cannot_break_an_audit(self):
        for rest in ("", "x", "x y z z", self.web["id"], f"{self.web['id']} \u00e9"):
            description = f"gbp_lite {self.tenancy.owner} {rest}"
            forged = {"project_id": "stranger", "description": description}
            self.neutron.create("router", **forged)
            self.neutron.create(
                "floatingip", floating_network_id=self.tenancy.public, **forged
            )
        findings = self.plugin.audit(repair=True)
        self.assertEqual(2, len(findings), findings)
        self.assertInStep()


class QuotaTest(case.NeutronTestCase):
    def limit(self, **quotas):
        path = f"quotas/{self.tenancy.projects['test']}"
        self.neutron.call("PUT", path, {"quota": quotas | {"force": True}})

    def test_a_create_over_quota_is_undone_and_holds_up_nobody(self):
        web = self.group()
        self.limit(security_group=2)
        self.refused(exceptions.BackendConflict, "OverQuota", self.group, "db")
        self.assertEqual("ACTIVE", self.target(web)["status"])
        self.assertEqual("ACTIVE", self.group(by=base.member("other"))["status"])
        self.assertInStep()

    def test_groups_get_their_own_security_groups_first(self):
        # The project's default group is one.
        self.limit(security_group=3)
        error = exceptions.PolicyNotEnforced
        self.refused(error, "OverQuota", self.plugin.apply, self.admin, base.mesh(2))
        for group in self.list("policy_target_group"):
            self.assertIsNotNone(group[ID])

    def test_only_the_ports_beyond_it_fail(self):
        web = self.group()
        # The router's interface is one.
        self.limit(port=3)
        with self.plugin.transaction(self.admin):
            for name in "abcd":
                self.target(web, name)
        statuses = [target["status"] for target in self.list("policy_target")]
        self.assertEqual(["ACTIVE", "ACTIVE", "ERROR", "ERROR"], statuses)
        self.limit(port=-1)
        self.assertInStep()

    def test_a_rule_over_quota_holds_up_no_revocation(self):
        policy = base.mesh(2)
        for name, group in policy["policy_target_groups"].items():
            group["targets"] = [f"{name}-1"]
        self.plugin.apply(self.admin, policy)
        self.limit(security_group_rule=0)
        self.update("policy_classifier", self.one("policy_classifier"), port_range="23")
        self.assertFalse(self.passes("g0-1", "g1-1", "tcp/22"))
        self.assertEqual("ERROR", self.named("policy_target_group", "g0")["status"])
        self.limit(security_group_rule=-1)
        self.assertInStep()
        self.assertTrue(self.passes("g0-1", "g1-1", "tcp/23"))


class OutageTest(case.NeutronTestCase):
    def change_something(self, chance, number):
        groups, targets = self.list("policy_target_group"), self.list("policy_target")
        group, roll = chance.choice(groups), chance.randrange(6)
        if roll == 0 and targets:
            self.delete("policy_target", chance.choice(targets))
        elif roll == 1 and targets:
            moved = {"policy_target_group_id": group["id"]}
            self.update("policy_target", chance.choice(targets), **moved)
        elif roll == 2:
            classifier = self.one("policy_classifier")
            self.update("policy_classifier", classifier, port_range=str(1000 + number))
        elif roll == 3:
            rule_set_ids = [self.one("policy_rule_set")["id"]]
            self.group(f"n{number}", consumed_policy_rule_sets=rule_set_ids)
        else:
            self.target(group, f"t{number}")

    def test_neutron_is_killed_in_a_stream_of_changes(self):
        self.addCleanup(lambda: self.neutron.process.poll() and self.neutron.start())
        self.segment(external_routes=[base.ROUTE])
        self.plugin.apply(self.admin, base.mesh(2))
        self.restart(group_policy={"postcommit_wait": 0})
        chance, send = random.Random(19), NeutronMappingDriver._send
        writes_left, killed = [0], threading.Event()

        def fatal(driver, request):
            """Neutron dies with a write done, or half done, and not answered."""
            writes_left[0] -= request.method != "GET"
            if request.method == "GET" or writes_left[0]:
                return send(driver, request)
            killer = threading.Timer(chance.uniform(0, 0.3), self.neutron.kill)
            killer.start()
            try:
                send(driver, request)
            finally:
                killer.join()
                killed.set()
            raise exceptions.RetryLater("the answer was lost")

        self.useFixture(
            fixtures.MockPatchObject(NeutronMappingDriver, "_send", new=fatal)
        )
        for round in range(4):
            writes_left[0] = 1 + 3 * round
            killed.clear()
            for number in range(8):
                self.change_something(chance, 10 * round + number)
            self.group(f"last{round}")
            self.group(f"very last{round}")
            programs.eventually(
                lambda: self.plugin.sync() or killed.is_set(), seconds=300
            )
            self.assertTrue(killed.is_set())
            self.assertFalse(self.plugin.sync())
            self.assertFalse(self.plugin.status()["caught_up"])
            self.neutron.start()
        self.assertInStep()
