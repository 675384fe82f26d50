from tests.support import base

ROUTED = """
external_segments:
  default: {cidr: 203.0.113.0/24, external_routes: {destination: 0.0.0.0/0}}
external_policies: {world: }
"""
GROUPS = (
    "policy_target_groups: {dns: {targets: [dns-1, dns-2]}, web: {targets: web-1}}\n"
)


class NameServiceTest(base.PluginTestCase):
    options = {"resource_mapping": {"dns_nameservers": "8.8.8.8,10.0.0.3"}}

    def assertVerdicts(self, cases):
        asker = self.admin
        found = {
            question: self.plugin.why(asker, *question.split())["verdict"]
            for question in cases
        }
        self.assertEqual(cases, found)

    def test_another_projects_target_at_the_servers_address(self):
        self.apply("project: other\n" + GROUPS)
        self.apply("project: test\npolicy_target_groups: {web: }")
        self.assertEqual(
            ["10.0.0.3"], self.addresses(self.one("policy_target", name="dns-2"))
        )
        self.assertVerdicts(
            {"web other/dns-2 udp/53": "denied", "web 10.0.0.3 udp/53": "denied"}
        )

    def test_an_outside_server_needs_a_route(self):
        self.apply("project: test\n" + GROUPS)
        self.assertVerdicts({"web 8.8.8.8 udp/53": "denied"})
        self.apply("project: test\n" + GROUPS + ROUTED)
        self.assertVerdicts(
            {
                "web 8.8.8.8 udp/53": "allowed",
                "web 8.8.8.8 udp/53-54": "partly allowed",
                "web 8.8.4.4 udp/53": "denied",
                "8.8.8.8 web udp/53": "denied",
                "web world tcp/53": "partly allowed",
            }
        )

    def test_the_gateway_serves_only_its_own_group(self):
        self.apply("project: test\n" + GROUPS)
        self.assertVerdicts(
            {
                "web 10.0.1.1 udp/53": "allowed",
                "web-1 10.0.1.1 tcp/53": "allowed",
                "web 10.0.1.1 tcp/22": "denied",
                "web 10.0.0.1 udp/53": "denied",
                "10.0.1.1 web udp/53": "denied",
            }
        )

    def test_a_server_that_is_a_target(self):
        expect = "expect: [{from: web, to: dns, deny: any}]"
        self.apply("project: test\n" + GROUPS + expect)
        self.assertVerdicts(
            {
                "web dns-2 udp/53": "allowed",
                "web dns-1 udp/53": "denied",
                "web dns udp/53": "partly allowed",
            }
        )
        self.cli("set", "port", "pt_dns-2", "admin_state_up=false")
        self.assertVerdicts({"web dns-2 udp/53": "denied", "web dns udp/53": "denied"})
