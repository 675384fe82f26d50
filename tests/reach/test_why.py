import sqlalchemy as sa

from tests.support import base

POLICY = """
external_segments:
  default: {cidr: 203.0.113.0/24, port_address_translation: true,
            external_routes: [{destination: 192.0.2.0/24, nexthop: 203.0.113.1}]}
  side: {cidr: 198.51.100.0/24, external_routes: [{destination: 192.0.2.0/25}]}
  unused: {cidr: 198.18.0.0/24}
nat_pools: {public: {external_segment: default, ip_pool: 203.0.113.128/28}}
network_service_policies:
  floating: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies:
  default: {external_segments: [default, side]}
  island: {ip_pool: 192.168.0.0/16, external_segments: []}
l2_policies: {island: {l3_policy: island}}
policy_classifiers:
  ssh: {protocol: tcp, port_range: 22}
  ftp: {protocol: tcp, port_range: 21}
policy_rules:
  off: {policy_classifier: ssh, policy_actions: allow, enabled: no}
  idle: {policy_classifier: ftp}
policy_rule_sets:
  http: {allow: tcp/80, policy_rules: [off, idle]}
  orphan: {allow: tcp/25}
  child: {allow: tcp/23}
  parent: {child_policy_rule_sets: child}
  extra: {allow: tcp/8443}
policy_target_groups:
  client: {consumes: [http, orphan, child], targets: client-1}
  server: {provides: [http, child, extra], targets: server-1,
           network_service_policy: floating}
  plain: {provides: http}
  remote: {l2_policy: island, provides: http}
  bystander:
external_policies:
  world: {provides: http, consumes: http}
  partner: {external_segments: side, consumes: extra}
  nowhere: {external_segments: unused, provides: http}
"""


class WhyTest(base.PluginTestCase):
    options = {"resource_mapping": {"dns_nameservers": "192.0.2.53"}}

    def setUp(self):
        super().setUp()
        self.apply(POLICY)

    def assertAnswers(self, status, cases):
        for question, words in cases.items():
            answer = self.cli(
                "why", *question.split(), "-f", "json", status=status
            ).json
            self.assertIn(words, " ".join(answer["reasons"] + answer["remarks"]))

    def test_what_allows_it(self):
        self.assertAnswers(
            0,
            {
                "client server tcp/80": "'http': rule 'tcp/80', classifier 'tcp/80'",
                "target:client-1 10.0.3.2 80/tcp": "'server' provides",
                "client client-1 any": "inside group",
                "client 192.0.2.200 tcp/80": "sees 203.0.113.2 (source NAT)",
                "client 192.0.2.5 tcp/80": "sees the inside address",
                "client 192.0.2.53 udp/53": "name server",
                "world server-1 tcp/80": "to the floating address 203.0.113.128",
                "192.0.2.200 203.0.113.128 tcp/80": "'server' provides",
                "world plain tcp/80": "has no floating address",
                "192.0.2.5 server tcp/8443": "overlap at 192.0.2.5",
            },
        )

    def test_the_nearest_miss(self):
        self.assertAnswers(
            1,
            {
                "client server tcp/81": "wrong port",
                "client server udp/80": "wrong protocol",
                "server client tcp/80": "wrong direction",
                "client server tcp/22": "it is disabled",
                "client server tcp/21": "no allow action",
                "client server tcp/23": "silenced by the parent 'parent'",
                "client server tcp/25": "nobody provides it",
                "client bystander tcp/80": "'bystander' does not provide it",
                "client remote tcp/80": "different L3 policies",
                "remote world tcp/80": "on no external segment",
                "client nowhere tcp/80": "on no segment of L3 policy",
                "client 198.18.0.1 tcp/80": "has a route to 198.18.0.1",
                "client 10.9.9.9 tcp/80": "no target has it",
                "client server tcp/79-80": "nothing allows tcp/79",
                "world server tcp/8443": "nothing allows tcp/8443 for every address",
                "2001:db8::1 203.0.113.128 tcp/80": "IPv4 and the other IPv6",
                "world partner any": "never joined",
                "bystander plain icmp": "no rule set joins",
            },
        )
        self.assertIn(
            "did you mean 'server'",
            self.cli("why", "client", "servre", "any", status=1).err,
        )
        self.cli("set", "port", "pt_server-1", "admin_state_up=false")
        self.assertAnswers(1, {"client server-1 tcp/80": "disabled"})

    def test_unreadable_traffic_is_a_mistake_in_usage(self):
        self.assertIn("tcp/22", self.cli("why", "client", "server", "22", status=2).err)

    def test_another_l3_policys_floating_address_needs_both_sides(self):
        self.cli("set", "l3_policy", "island", "external_segments=default")
        self.cli("set", "group", "remote", "consumes=http,orphan")
        self.cli("set", "external_policy", "world", "provides=http,orphan")
        self.assertAnswers(0, {"remote 203.0.113.128 tcp/80": "'server' provides"})
        self.assertAnswers(
            1,
            {
                "remote 203.0.113.128 tcp/25": "it may leave, but not arrive",
                "remote 203.0.113.128 tcp/26": "wrong port",
            },
        )

    def test_what_may_leave_must_be_what_may_arrive(self):
        self.cli("set", "l3_policy", "island", "external_segments=default")
        self.cli("set", "external_policy", "world", "provides=http,orphan")
        self.cli("set", "group", "remote", "consumes=orphan", "tags=far")
        near = self.one("policy_target_group", name="remote")["l2_policy_id"]
        http = {self.one("policy_rule_set", name="http")["id"]: ""}
        self.group(
            "twin",
            project_id="default",
            tags=["far"],
            l2_policy_id=near,
            consumed_policy_rule_sets=http,
        )
        for source, verdict, words in (
            ("remote", "denied", "only tcp/25 may leave, and only tcp/80 may arrive"),
            ("twin", "partly allowed", "'server' provides"),
            ("tag:far", "partly allowed", "2 pairs: 1 partly allowed, 1 denied"),
        ):
            question = source, "203.0.113.128", "tcp"
            answer = self.cli("why", *question, "-f", "json", status=1).json
            self.assertEqual(verdict, answer["verdict"])
            self.assertIn(words, " ".join(answer["reasons"]))

    def test_an_address_in_a_shared_group_is_its_targets_whoever_owns_it(self):
        self.start()
        self.apply(
            "project: infra\nl3_policies: {p: {shared: true}}\n"
            "l2_policies: {x: {shared: true, l3_policy: p}}\n"
            "policy_target_groups: {svc: {shared: true, l2_policy: x, targets: s1}}"
        )
        # Its own group has the same address, in another L3 policy.
        self.apply(
            "policy_targets: {mine: {policy_target_group: svc}}\n"
            "policy_target_groups: {own: {targets: twin}}\n"
            "expect: [{from: mine, to: 10.0.0.2, allow: any}]"
        )

    def test_the_matrix_has_names_that_why_takes(self):
        self.cli("set", "external_policy", "world", "name=client")
        self.apply("project: p\npolicy_target_groups: {g: }")
        cells = self.cli("matrix", "--project", "default", "-f", "json").json
        pairs = [(cell["from"], cell["to"]) for cell in cells]
        self.assertIn(("group:client", "external:client"), pairs)
        self.cli("why", "default/server", "default/server-1", "any", "--project", "p")

    def test_an_overlap_is_never_hidden(self):
        cells = self.cli("matrix", "--group", "world", "-f", "json").json
        self.assertIn(
            {
                "from": "world",
                "to": "server",
                "allow": ["tcp/80", "tcp/8443"],
                "partly": ["tcp/8443"],
            },
            cells,
        )
        for verb in ("allow", "deny"):
            expect = f"expect: [{{from: world, to: server, {verb}: tcp/8443}}]"
            self.assertIn("partly allowed", self.apply(POLICY + expect, status=1).err)

    def test_it_reads_only_what_the_ends_involve(self):
        def rows_read():
            counts = []

            def count(connection, cursor, statement, params, *_):
                if statement.startswith("SELECT"):
                    counts.append(
                        len(cursor.connection.execute(statement, params).fetchall())
                    )

            sa.event.listen(sa.Engine, "before_cursor_execute", count)
            try:
                self.cli("why", "client-1", "server", "tcp/80", "--project", "default")
            finally:
                sa.event.remove(sa.Engine, "before_cursor_execute", count)
            return counts

        before = rows_read()
        self.apply(
            {
                "policy_target_groups": {
                    f"g{n}": {"provides": "http", "targets": f"t{n}"} for n in range(20)
                }
            }
        )
        self.assertEqual(before, rows_read())
