"""``domains`` and ``published_ports`` in the model, the files and the answers."""

from gbp_lite import Topology, exceptions
from gbp_lite.core.agent_service import AgentService, Wish
from tests.support import base, laptop

load_tests = base.load_tests

POLICY = (
    laptop.POLICY.partition("policy_rule_sets")[0]
    + """
policy_rule_sets: {api: {allow: tcp/443}, http: {allow: tcp/80}, any: {allow: any}}
policy_target_groups:
  app: {consumes: api, targets: [app-1]}
  web: {provides: http}
  ops: {consumes: [any, http]}
policy_targets:
  web-1:
    policy_target_group: web
    published_ports: [8080:80, "127.0.0.1:8081:80", 2222:22]
external_policies:
  internet: {provides: any, consumes: http}
  apis: {provides: api, domains: [Example.COM., "*.example.org"], except: 192.0.2.0/24}
"""
)


class Case(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.apply(POLICY)

    def why(self, *question):
        answer = self.plugin.why(base.member("default"), *question)
        return answer["verdict"], " ".join(answer["reasons"] + answer["remarks"])

    def assertAnswers(self, *cases):
        for *question, verdict, words in cases:
            found, text = self.why(*question)
            self.assertEqual(verdict, found, (question, text))
            self.assertIn(words, text)

    def change(self, kind, name, context=None, **values):
        id = self.one(kind, name=name)["id"]
        return self.plugin.update(context or self.admin, kind, id, values)


class DomainsTest(Case):
    def test_why(self):
        self.assertAnswers(
            ("app", "example.com", "tcp/443", "allowed", "but never 192.0.2.0/24"),
            ("app-1", "A.b.example.org.", "tcp/443", "allowed", "rule set 'api'"),
            ("app", "example.com", "tcp", "partly allowed", "nothing allows"),
            ("app", "example.com", "tcp/80", "denied", "wrong port"),
            ("app", "sub.example.com", "tcp/443", "denied", "among its domains"),
            ("app", "example.org", "tcp/443", "denied", "among its domains"),
            ("app", "notexample.org", "tcp/443", "denied", "among its domains"),
            ("web", "example.com", "tcp/443", "denied", "does not consume"),
            ("ops", "example.net", "udp/9", "allowed", "for any name"),
            ("app", "apis", "tcp/443", "allowed", "*.example.org"),
            ("apis", "web", "tcp/80", "denied", "traffic out and none in"),
            ("app", "198.51.100.7", "tcp/443", "denied", "opens if a name of"),
            ("*", "example.com", "tcp/443", "partly allowed", "2 allowed, 1 denied"),
        )
        self.assertNotIn("opens if", self.why("app", "192.0.2.7", "tcp/443")[1])
        self.refused(
            exceptions.GbpResourceNotFound,
            "only be the destination",
            self.why,
            "example.com",
            "web",
            "any",
        )

    def test_set_warns_as_the_last_name_goes(self):
        for name in ("domains", "cidrs"):
            result = self.cli("set", "external_policy", "apis", f"{name}=")
            self.assertIn(f"'apis': an empty {name} stands for every", result.err)

    def test_cidrs_and_domains_add_up(self):
        self.change("external_policy", "apis", cidrs=["198.51.100.0/24"])
        self.assertAnswers(
            ("app", "198.51.100.7", "tcp/443", "allowed", ""),
            ("app", "example.com", "tcp/443", "allowed", ""),
            (
                "app",
                "example.net",
                "tcp/443",
                "partly allowed",
                "depends on the address",
            ),
        )
        rows = self.plugin.matrix(base.member("default"), group="app")
        self.assertEqual(
            [None, ["*.example.org", "example.com"]],
            [row.get("domains") for row in rows if row["to"] == "apis"],
        )

    def test_a_backend_that_knows_no_names_sees_nothing_open(self):
        topology = Topology.of(self.service, self.one("l3_policy")["id"])
        apis = self.one("external_policy", name="apis")["id"]
        self.assertEqual((), topology.cidrs_of(apis))
        self.assertNotIn(
            apis, {id for grant in topology.grants for id in grant.destinations}
        )
        self.assertEqual(
            [apis], [grant.external_policy_id for grant in topology.domain_grants]
        )

    def test_plan_shows_what_opens(self):
        for old, new, line in (
            (
                "Example.COM.",
                "example.com, new.example.net",
                "tcp/443 for new.example.net",
            ),
            (", except: 192.0.2.0/24", "", "example.com at 192.0.2.0/24"),
            (
                'domains: [Example.COM., "*.example.org"], ',
                "",
                "tcp/443 for 0.0.0.0/0 except",
            ),
        ):
            shown = " ".join(
                self.cli("plan", self.write(POLICY.replace(old, new))).out.split()
            )
            self.assertRegex(shown, rf"\+ app -> apis [^+]*{line}")
        self.assertIn("tcp/443 for *.example.org, example.com", self.cli("matrix").out)
        self.assertIn("example.com", self.cli("graph").out)

    def test_guardrails_take_a_name_for_any_outside_address(self):
        def guard(source, to):
            values = {"from": source, "to": to, "deny": "tcp/443"}
            return self.plugin.create(base.member("default"), "guardrail", values)

        for source, to in (
            *(
                ("app", to)
                for to in ("198.51.100.7", "internet", "apis", "x.example.net")
            ),
            ("ops", "apis"),
            ("ops", "example.net"),
        ):
            self.refused(
                exceptions.GuardrailViolation, "open tcp/443", guard, source, to
            )
        guard("web", "example.com")
        guard("app", "192.0.2.128/25")
        self.refused(
            exceptions.GuardrailViolation,
            "would let",
            self.change,
            "external_policy",
            "apis",
            **{"except": []},
        )

    def test_a_member_cannot_open_another_project_by_name(self):
        self.change("external_segment", "default", shared=True)
        shared = self.plugin.create(
            self.admin, "policy_rule_set", {"name": "s", "shared": True}
        )
        self.change(
            "policy_target_group", "web", consumed_policy_rule_sets=[shared["id"]]
        )
        values = {
            "name": "theirs",
            "provided_policy_rule_sets": [shared["id"]],
            "domains": ["a.test"],
        }
        other = base.member("other")
        denied = exceptions.PolicyNotAuthorized, "another project's group"
        self.refused(*denied, self.plugin.create, other, "external_policy", values)
        self.plugin.create(
            self.admin, "external_policy", values | {"project_id": "other"}
        )
        for domains in (["a.test", "b.test"], []):
            self.refused(
                *denied,
                self.change,
                "external_policy",
                "theirs",
                other,
                domains=domains,
            )

    def test_bad_values(self):
        for text in (
            "*",
            "com",
            "a.*.org",
            "*example.org",
            "10.0.0.1",
            "a..b",
            "a b.c",
            "a.b\nserver=/#/",
            "é.fr",
            "https://a.b",
            "a" * 64 + ".b",
        ):
            self.refused(
                exceptions.BadRequest,
                "is not a name such as",
                self.change,
                "external_policy",
                "apis",
                domains=[text],
            )
        http = [self.one("policy_rule_set", name="http")["id"]]
        self.refused(
            exceptions.BadRequest,
            "out only",
            self.change,
            "external_policy",
            "apis",
            consumed_policy_rule_sets=http,
        )


class PublishedPortsTest(base.EveryDatabase, Case):
    def test_why(self):
        self.assertAnswers(
            ("internet", "web-1", "tcp/80", "allowed", "as port 8080 of the host"),
            (
                "internet",
                "100.96.0.1",
                "tcp/8080",
                "allowed",
                "is port 80 of target 'web-1'",
            ),
            ("internet", "100.96.0.1", "tcp/2222", "denied", "wrong port"),
            ("127.0.0.1", "127.0.0.1", "tcp/8081", "allowed", "come from 100.96.0.1"),
            ("internet", "127.0.0.1", "tcp/8081", "denied", "only the host itself"),
            ("ops", "100.96.0.1", "tcp/8080", "allowed", "rule set 'http'"),
            ("ops", "100.96.0.1", "tcp/2222", "denied", ""),
            (
                "ops",
                "192.168.1.5",
                "tcp/2222",
                "allowed",
                "if 192.168.1.5 is the host's own",
            ),
        )

    def test_a_clash_is_refused_but_a_swap_is_not(self):
        for ports in (
            ["8080:1"],
            ["192.0.2.1:8080:1"],
            ["8081:1"],
            ["1:1", "127.0.0.1:1:2"],
        ):
            self.refused(
                exceptions.PublishedPortInUse,
                "target 'app-1' cannot publish",
                self.change,
                "policy_target",
                "app-1",
                published_ports=ports,
            )
        given = ["0.0.0.0:8080:1/UDP", "192.0.2.1:8081:1/tcp"]
        stored = self.change("policy_target", "app-1", published_ports=given)
        self.assertEqual(["8080:1/udp", "192.0.2.1:8081:1"], stored["published_ports"])
        with self.plugin.transaction(self.admin):
            self.change("policy_target", "app-1", published_ports=["8080:1"])
            self.change("policy_target", "web-1", published_ports=["8080:1/udp"])

    def test_a_clash_in_a_file_has_its_place(self):
        file = self.write(POLICY.replace("2222:22", "8080:22"))
        for command in ("check", "plan", "apply"):
            result = self.cli(command, file, status=1)
            self.assertRegex(
                result.out + result.err, r"yaml:\d+.*target 'web-1' cannot publish"
            )

    def test_containers_do_not_outdate_a_plan(self):
        file, stored = self.write(POLICY), AgentService(self.service).workloads
        flags = "--if-revision", self.cli("plan", file, "-f", "json").json["revision"]
        wish = Wish("docker:1", "c", "web", mac="02:00:00:00:00:01")
        stored.delete([stored.create(wish, None)])
        stored.publish(stored.create(wish, None), ["1:1"])
        twin = stored.create(Wish("docker:2", "c", "app"), None)
        self.refused(exceptions.BadRequest, twin, self.why, "c", "web", "any")
        stored.delete([twin])
        self.cli("apply", file, *flags)
        self.cli("set", "target", "c", "policy_target_group=ops")
        self.assertIn("plan again", self.cli("apply", file, *flags, status=1).err)

    def test_they_are_for_admins_and_nobody_sets_an_owner(self):
        member = base.member("default")
        self.refused(
            exceptions.PolicyNotAuthorized,
            "only an admin",
            self.change,
            "policy_target",
            "app-1",
            member,
            published_ports=["1:1"],
        )
        self.refused(
            exceptions.BadRequest,
            "read-only",
            self.change,
            "policy_target",
            "app-1",
            owner="docker:1",
        )

    def test_bad_values(self):
        for text in (
            "80",
            "0:80",
            "80:65536",
            "80:80/sctp",
            "[::1]:80:80",
            "a:80:80",
            "224.0.0.1:1:1",
            "1-2:1-2",
            "８0:80",
        ):
            self.refused(
                exceptions.BadRequest,
                "published_ports",
                self.change,
                "policy_target",
                "app-1",
                published_ports=[text],
            )

    def test_an_export_applies_unchanged(self):
        exported = self.write(self.cli("export").out)
        self.assertIn("no changes", self.cli("plan", exported).out.lower())
