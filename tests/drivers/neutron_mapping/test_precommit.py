"""What needs no Neutron. The tests that have one are in ``tests/neutron``."""

from gbp_lite import exceptions
from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver
from gbp_lite.neutron import policies
from gbp_lite.rest import authorisation
from tests.support import base, programs


class AbsentNeutronTestCase(base.PluginTestCase):
    drivers = {"neutron_mapping": NeutronMappingDriver}

    def setUp(self):
        endpoint = f"http://127.0.0.1:{programs.free_port()}"
        self.account = {"auth_type": "none", "endpoint": endpoint}
        self.options = {"neutron_mapping": self.account}
        super().setUp()

    def refuses(self, words, call, *args, **attributes):
        error = self.refused(exceptions.BadRequest, words, call, *args, **attributes)
        self.assertIn("neutron_mapping: ", str(error))


class RefusalTest(AbsentNeutronTestCase):
    def test_plan_shows_what_neutron_cannot_enforce(self):
        v4, v6 = {"cidr": "203.0.113.0/24"}, {"cidr": "2001:db8::/64"}
        addresses = {"a": ["203.0.113.8", "203.0.113.9"]}
        published = {"policy_target_group": "web", "published_ports": ["80:80"]}
        for words, policy in {
            "no domains": {"external_policies": {"x": {"domains": ["example.com"]}}},
            "no published_ports": {
                "policy_target_groups": {"web": {}},
                "policy_targets": {"x": published},
            },
            "protocol 0 ": {"policy_rule_sets": {"x": {"allow": "ip/0"}}},
            "protocol 44 ": {"policy_rule_sets": {"x": {"allow": "ip/44"}}},
            "one segment only": {
                "external_segments": {"a": v4, "b": {"cidr": "198.18.0.0/24"}},
                "l3_policies": {"x": {"external_segments": ["a", "b"]}},
            },
            "one address": {
                "external_segments": {"a": v4},
                "l3_policies": {"x": {"external_segments": addresses}},
            },
            "must be false": {
                "external_segments": {"a": v6 | {"port_address_translation": True}}
            },
            "must be IPv4": {
                "external_segments": {"a": v6},
                "nat_pools": {
                    "x": {"external_segment": "a", "ip_pool": "2001:db8::/120"}
                },
            },
            "at least 8 addresses": {
                "l3_policies": {"default": {"subnet_prefix_length": 30}},
                "policy_target_groups": {"web": {}},
            },
        }.items():
            self.refuses(words, self.plugin.plan, self.admin, policy)

    def test_neutrons_share_of_a_subnet_is_given_to_nobody(self):
        group, kept = self.group(), "10.0.0.250 to 10.0.0.253"
        subnet = self.one("subnet")
        self.assertEqual(
            [("10.0.0.2", "10.0.0.249"), ("10.0.0.254", "10.0.0.254")],
            [(pool["start"], pool["end"]) for pool in subnet["allocation_pools"]],
        )
        self.refuses(kept, self.target, group, fixed_ips=[{"ip_address": "10.0.0.253"}])
        self.refuses(kept, self.update, "subnet", subnet, gateway_ip="10.0.0.250")
        self.refuses(
            "leave out 10.9.0.250",
            self.create,
            "subnet",
            network_id=subnet["network_id"],
            cidr="10.9.0.0/24",
            allocation_pools=[{"start": "10.9.0.9", "end": "10.9.0.250"}],
        )
        self.update("subnet", subnet, gateway_ip="10.0.0.254")

    def test_a_declared_subnet_applies_again_and_exports(self):
        policy = {
            "networks": {"lan": {}},
            "subnets": {"lan": {"network": "lan", "cidr": "10.9.0.0/24"}},
        }
        self.plugin.apply(self.admin, policy)
        for again in (policy, self.plugin.export(self.admin)):
            self.assertEqual([], self.plugin.plan(self.admin, again)["changes"])

    def test_updates_that_neutron_could_not_follow(self):
        self.create("l3_policy", "default", ip_version=6, ip_pool="fd00::/48")
        self.group()
        port, subnet = self.one("port"), self.one("subnet")
        self.refuses("MAC", self.update, "port", port, mac_address="02:00:00:00:00:01")
        self.refuses("cannot change", self.update, "subnet", subnet, enable_dhcp=False)


class StartTest(AbsentNeutronTestCase):
    def test_a_neutron_that_is_down_fails_nothing(self):
        group = self.group()
        self.assertEqual("BUILD", group["status"])
        self.assertIn("cannot reach Neutron", group["status_details"])
        self.assertFalse(self.plugin.status()["caught_up"])

    def test_bad_options(self):
        for words, options in {
            "needs cloud, or auth_type": {},
            "auth_type: keystoneauth has none called 'x'": {"auth_type": "x"},
            "has 'clod', not 'cloud'": {"clod": "admin"},
            "must start with http": self.account | {"endpoint_override": "host:9696"},
            "auth_url": {"auth_type": "password"},
            "unknown option 'pasword'": self.account | {"pasword": "x"},
            "'no-such-cloud' was not found": {"cloud": "no-such-cloud"},
            "timeout has no effect beside cloud": {"cloud": "x", "timeout": 5},
        }.items():
            error = exceptions.ConfigurationError
            self.refused(error, words, self.restart, neutron_mapping=options)


class AccessRuleTest(base.TestCase):
    def test_the_service_plugin_keeps_for_admins_what_the_api_does(self):
        own = {rule.name: rule.check_str for rule in authorisation.list_rules()}
        for rule in policies.list_rules():
            self.assertEqual(
                own[rule.name] == "rule:context_is_admin",
                rule.check_str == "rule:admin_only",
                rule.name,
            )
