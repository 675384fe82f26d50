"""What the policy becomes in Neutron."""

import collections
import itertools

import fixtures

from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver, api
from tests.neutron import case, judge
from tests.neutron.case import ID
from tests.support import base

OUTSIDE = "198.51.100.7"


class ThreeTierTest(case.NeutronTestCase):
    """The share of this suite that every run of CI has."""

    def test_from_the_file_to_nothing(self):
        self.tenancy.take("203.0.113.2")
        shown = self.cli("apply", base.THREE_TIER).out
        self.assertIn("203.0.113.3", shown)
        self.assertEqual(
            ["203.0.113.2", "203.0.113.3"], self.tenancy.public_addresses()
        )
        self.assertInStep()
        for source, destination, traffic, is_allowed in (
            ("app-1", "db-1", "tcp/5432", True),
            ("web-1", "db-1", "tcp/5432", False),
            ("web-1", "web-2", "udp/9", True),
            (OUTSIDE, "web-1", "tcp/443", True),
            (OUTSIDE, "web-1", "tcp/22", False),
            ("app-1", OUTSIDE, "tcp/443", True),
            ("db-1", OUTSIDE, "tcp/443", False),
        ):
            passes = self.passes(source, destination, traffic)
            self.assertEqual(is_allowed, passes, (source, destination, traffic))

        self.neutron.create(
            "security_group_rule",
            project_id=self.tenancy.projects["shop"],
            security_group_id=self.named("policy_target_group", "db")[ID],
            direction="egress",
        )
        self.assertTrue(self.passes("db-1", OUTSIDE, "tcp/443"))
        self.assertIn(
            "security group 'ptg_db' has a rule to remove: IPv4 any to anywhere",
            " ".join(self.cli("audit", status=1).out.split()),
        )
        self.cli("status", status=1)
        self.cli("audit", "--repair")
        self.assertFalse(self.passes("db-1", OUTSIDE, "tcp/443"))
        self.cli("status")

        self.apply({"version": 1, "project": "shop"}, "--prune")
        self.assertEqual({}, self.tenancy.snapshot().counts())
        self.assertEqual(["203.0.113.2"], self.tenancy.public_addresses())


class FilterTest(case.NeutronTestCase):
    def rule_count(self):
        groups = self.tenancy.snapshot().security_groups.values()
        return sum(len(group["security_group_rules"]) for group in groups)

    def test_rules_grow_with_memberships(self):
        for size in (2, 6):
            self.plugin.apply(self.admin, base.mesh(size))
            # In and out, for the rule set and for the group's own members, and DHCP.
            self.assertEqual(5 * size, self.rule_count())
        self.assertInStep()

    def test_a_name_server_in_a_group_is_open_to_its_clients_alone(self):
        groups = {
            "infra": {"targets": ["dns", "mail"]},
            "web": {"targets": ["web-1"]},
            "db": {"targets": ["db-1"]},
        }
        self.plugin.apply(self.admin, {"policy_target_groups": groups})
        servers = self.addresses(self.named("policy_target", "dns"))
        subnet = self.named("subnet", "ptg_web")
        self.update("subnet", subnet, dns_nameservers=servers)
        self.assertTrue(self.passes("web-1", "dns", "udp/53"))
        self.assertFalse(self.passes("web-1", "dns", "tcp/22"))
        self.assertFalse(self.passes("web-1", "mail", "udp/53"))
        self.assertFalse(self.passes("db-1", "dns", "udp/53"))
        self.update("subnet", subnet, dns_nameservers=[])
        self.assertFalse(self.passes("web-1", "dns", "udp/53"))
        self.assertInStep()

    def test_a_name_server_needs_a_route_of_the_policy(self):
        segment = self.segment()
        self.target(self.group())
        self.update(
            "subnet", self.named("subnet", "ptg_web"), dns_nameservers=[OUTSIDE]
        )
        self.assertFalse(self.passes("vm", OUTSIDE, "udp/53"))
        self.update("external_segment", segment, external_routes=[base.ROUTE])
        self.assertTrue(self.passes("vm", OUTSIDE, "udp/53"))

    def test_dhcp_is_let_out_to_the_servers_alone(self):
        self.segment()
        self.target(self.group())
        self.target(self.group("db"), "db-1")
        for server in ("255.255.255.255", "10.0.0.1"):
            self.assertTrue(self.passes("vm", server, "udp/67"))
            self.assertFalse(self.passes("vm", server, "udp/53"))
        self.assertFalse(self.passes("vm", "db-1", "udp/67"))
        self.assertFalse(self.passes("vm", OUTSIDE, "udp/67"))

    def test_the_metadata_service_is_shut_unless_asked_for(self):
        self.segment()
        self.target(self.group())
        self.assertFalse(self.passes("vm", "169.254.169.254", "tcp/80"))
        self.restart(**self.tenancy.options(open_metadata=True))
        self.plugin.audit(repair=True)
        self.assertTrue(self.passes("vm", "169.254.169.254", "tcp/80"))
        self.assertFalse(self.passes("vm", "169.254.169.254", "tcp/81"))

    def test_every_form_of_traffic_reads_back_as_it_was_sent(self):
        allowed = ["tcp", "udp/1-65534", "sctp/9", "icmp", "ip/47", "ip/4", "ip/253"]
        contracts = {"provides": ["odd", "all"], "consumes": ["odd", "all"]}
        policy = {
            "external_segments": {
                "v6": {
                    "cidr": "2001:db8::/64",
                    "external_routes": [{"destination": "::/0", "nexthop": ""}],
                }
            },
            "l3_policies": {
                "default": {
                    "ip_version": 46,
                    "ip_pool": "10.0.0.0/8, fd00::/48",
                    "external_segments": ["v6"],
                }
            },
            "policy_rule_sets": {"odd": {"allow": allowed}, "all": {"allow": "any"}},
            "policy_target_groups": {"\U0001f600 x": contracts | {"targets": ["vm"]}},
            "external_policies": {"world": contracts | {"external_segments": ["v6"]}},
        }
        self.tenancy.networks.append(self.neutron.external_network("2001:db8::/64"))
        self.restart(**self.tenancy.options())
        self.plugin.apply(self.admin, policy)
        self.assertInStep()

    def test_what_was_stored_before_the_driver_joined_is_no_less_refused(self):
        self.start({})
        policy = base.mesh(1) | {"policy_rule_sets": {"ssh": {"allow": "ip/0"}}}
        self.plugin.apply(self.admin, policy)
        self.restart(self.drivers)
        self.assertFalse(self.plugin.sync())
        details = self.named("policy_rule_set", "ssh")["status_details"]
        self.assertIn("cannot match protocol 0", details)
        # Neutron would have taken the rule to mean any protocol.
        self.assertEqual(3, self.rule_count())


class WiringTest(case.NeutronTestCase):
    def test_neutrons_own_ports_never_take_a_targets_address(self):
        l3_policy = self.create("l3_policy", "default", subnet_prefix_length=28)
        group = self.group()
        network_id = self.one("l2_policy", l3_policy_id=l3_policy["id"])[ID]
        for owner in ("network:dhcp", "network:dhcp", "network:distributed"):
            self.neutron.create(
                "port",
                project_id=self.tenancy.projects["test"],
                network_id=network_id,
                device_owner=owner,
            )
        with self.plugin.transaction(self.admin):
            targets = [self.target(group, f"vm-{n}") for n in range(9)]
        self.assertEqual(
            [f"10.0.0.{n}" for n in (*range(2, 10), 14)],
            [self.addresses(target)[0] for target in targets],
        )
        self.assertInStep()

    def test_a_target_from_before_the_driver_keeps_its_address(self):
        self.start({})
        self.target(self.group(), fixed_ips=[{"ip_address": "10.0.0.251"}])
        self.restart(self.drivers)
        self.assertInStep()
        pools = self.theirs("subnet", self.one("subnet"))["allocation_pools"]
        self.assertEqual(
            [("10.0.0.250", "10.0.0.250"), ("10.0.0.252", "10.0.0.253")],
            sorted((pool["start"], pool["end"]) for pool in pools),
        )

    def test_addresses_change_hands_in_one_transaction(self):
        group = self.group()
        first, second, third = (self.target(group, name) for name in "abc")
        with self.plugin.transaction(self.admin):
            for target, address in ((first, 9), (second, 2), (first, 3), (third, 5)):
                fixed_ips = [{"ip_address": f"10.0.0.{address}"}]
                self.update("policy_target", target, fixed_ips=fixed_ips)
            self.update("subnet", self.one("subnet"), gateway_ip="10.0.0.4")
        self.assertEqual([], self.plugin.audit())
        self.assertInStep()

    def test_the_settings_of_networks_and_subnets(self):
        network = self.create("network", "lan", mtu=1400)
        l2_policy = self.create("l2_policy", "lan", network_id=network["id"])
        self.group(l2_policy_id=l2_policy["id"])
        routes = [{"destination": "192.0.2.0/24", "nexthop": "10.0.0.9"}]
        servers = ["192.0.2.2", "192.0.2.1"]
        changes = {
            "host_routes": routes,
            "dns_nameservers": servers,
            "enable_dhcp": False,
        }
        subnet = self.update("subnet", self.one("subnet"), **changes)
        self.assertLessEqual(changes.items(), self.theirs("subnet", subnet).items())
        network = self.update("network", network, shared=True)
        theirs = self.theirs("network", network)
        self.assertEqual((1400, True), (theirs["mtu"], theirs["shared"]))
        self.assertInStep()

    def test_what_leaves_the_policy_shows_no_id(self):
        group = self.group()
        port = self.create("port", "own", network_id=self.one("network")["id"])
        self.assertIsNone(port[ID])
        target = self.target(group, port_id=port["id"])
        self.assertEqual(target[ID], self.get("port", port)[ID])
        self.assertEqual("own", self.theirs("port", target)["name"])
        self.delete("policy_target", target)
        self.assertIsNone(self.get("port", port)[ID])
        self.assertInStep()

    def test_a_target_of_another_project_is_that_projects_port(self):
        group = self.group(shared=True)
        target = self.target(group, by=base.member("other"))
        theirs = self.theirs("port", target)
        self.assertEqual(self.tenancy.projects["other"], theirs["project_id"])
        self.assertEqual([group[ID]], theirs["security_groups"])
        self.assertEqual(["10.0.0.2"], judge.addresses_of(theirs))
        self.assertInStep()


class CostTest(case.NeutronTestCase):
    def setUp(self):
        super().setUp()
        self.calls = collections.Counter()
        send = NeutronMappingDriver._send

        def counted(driver, request):
            self.calls[request.method, request.path.split("?")[0].split("/")[1]] += 1
            return send(driver, request)

        self.useFixture(
            fixtures.MockPatchObject(NeutronMappingDriver, "_send", new=counted)
        )

    def test_ports_are_made_in_bulk_and_one_more_costs_one(self):
        policy = {"policy_target_groups": {"web": {"targets": list("abcdefghijklmno")}}}
        self.plugin.apply(self.admin, policy)
        self.assertEqual(1, self.calls["POST", "ports"])
        self.calls.clear()
        self.target(self.one("policy_target_group"))
        self.assertEqual(5, self.calls.total(), self.calls)
        self.calls.clear()
        # The tests' Neutron gives ten objects a page.
        self.assertEqual([], self.plugin.audit(repair=True))
        self.assertEqual({"GET"}, {method for method, _ in self.calls})
        self.assertInStep()

    def test_a_batch_too_large_for_its_time_goes_on_where_it_stopped(self):
        self.restart(group_policy={"delivery_timeout": 200, "postcommit_wait": 0})
        # Each write seems to take ten seconds.
        clock = self.useFixture(fixtures.MockPatchObject(api, "time")).mock
        clock.monotonic.side_effect = itertools.count(step=10)
        with self.plugin.transaction(self.admin):
            for number in range(8):
                self.group(f"g{number}")
        attempts = next(count for count in range(1, 50) if self.plugin.sync())
        self.assertGreater(attempts, 1)
        self.assertIn("the next attempt goes on from here", self.log.output)
        self.assertInStep()
