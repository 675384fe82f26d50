"""Traffic out by name, with a real name server beyond the host."""

import os
import signal
from unittest import mock

import dns.message
import dns.query

from gbp_lite.agent import daemon, layout, system
from gbp_lite.agent.names import room
from tests.support import base, host, laptop
from tests.support.laptop import FAR, HOST, NEAR, OTHER, Server, greeting
from tests.support.programs import eventually

load_tests = base.load_tests

POLICY = (
    laptop.POLICY.partition("policy_rule_sets")[0]
    + """
policy_rule_sets: {api: {allow: tcp/443}, mirror: {allow: tcp/443}}
policy_target_groups:
  app: {consumes: api, targets: [app-1]}
  db: {consumes: mirror, targets: [db-1]}
external_policies:
  apis:
    provides: api
    domains: [example.com, "*.example.org"]
    except: [192.0.2.11/32]
  mirrors: {provides: mirror, domains: [mirror.example.net]}
"""
)
DB = "10.213.1.2"


class DomainsTest(laptop.LaptopTestCase):
    policy = POLICY
    attached = ("app-1", "db-1")
    names = (
        f"--host-record=example.com,{NEAR}",
        f"--host-record=sub.example.com,example.org,edge.cdn.test,{FAR}",
        "--cname=a.b.example.org,edge.cdn.test",
        f"--host-record=excepted.example.org,{OTHER}",
        f"--host-record=inside.example.org,{DB}",
        "--host-record=metadata.example.org,169.254.169.254",
    )

    def set_up_agent(self):
        super().set_up_agent()
        Server(self, "outside", 443)
        Server(self, "outside", 444)

    def resolve(self, name, client="app-1", ask=dns.query.udp):
        gateway = {"app-1": "10.213.0.1", "db-1": "10.213.1.1"}[client]
        with system.inside(host.netns(client)):
            response = ask(
                dns.message.make_query(name, "A"),
                gateway,
                timeout=host.PATIENCE_SECONDS,
            )
        answer = response.resolve_chaining().answer
        self.assertLessEqual(answer.ttl, 3600)
        return answer[0].to_text()

    def test_an_address_opens_once_resolved_and_only_as_allowed(self):
        self.assertShut("app-1", NEAR, 443)
        self.assertEqual(NEAR, self.resolve("ExAmPlE.com", client="db-1"))
        self.assertShut("db-1", NEAR, 443)
        self.assertEqual(HOST, greeting("app-1", NEAR, 443))
        self.assertShut("app-1", NEAR, 444)

        # Neither a name below an exact one, nor the one above a wildcard.
        for name in ("sub.example.com", "example.org"):
            self.assertEqual(FAR, self.resolve(name))
        self.assertShut("app-1", FAR, 443)
        self.assertEqual(FAR, self.resolve("a.b.example.org", ask=dns.query.tcp))
        self.assertEqual(HOST, greeting("app-1", FAR, 443))
        self.assertNotIn("somebody else", self.agent_log.read_text())

    def test_no_answer_opens_an_inside_or_excepted_address(self):
        host.ip("outside", "address add 169.254.169.254 dev eth0")
        Server(self, "db-1", 443)
        for name in ("excepted", "inside", "metadata"):
            self.assertShut("app-1", self.resolve(f"{name}.example.org"), 443)
        self.assertEqual(HOST, greeting("app-1", self.resolve("example.com"), 443))

    def assertEchoes(self, connection):
        connection.send(b"x")
        self.assertEqual(b"x", connection.recv(1))

    def test_what_is_open_lasts_until_its_name_is_withdrawn(self):
        held = laptop.connect("app-1", self.resolve("example.com"), 443)
        self.addCleanup(held.close)
        held.recv(100)
        self.agent.kill()
        self.agent.wait()
        self.assertEqual(HOST, greeting("app-1", self.resolve("a.b.example.org"), 443))
        self.start_agent()
        host.nft(self.router, "flush", "ruleset")
        self.settle()
        self.assertEchoes(held)

        self.set("external_policy", "apis", "domains=example.com,new.example.net")
        self.assertEchoes(held)
        self.assertEqual(HOST, greeting("app-1", NEAR, 443))
        self.assertShut("app-1", FAR, 443)

        # As after two hours without a look-up or a packet.
        sets = host.nft(self.router, "--terse", "list", "sets").split()
        self.stop_agent()
        for name in filter(lambda word: word.startswith("open4_"), sets):
            host.nft(self.router, "flush", "set", "inet", "gbp", name)
        self.assertShut("app-1", NEAR, 443)
        self.assertEchoes(held)

        self.start_agent()
        self.set("external_policy", "apis", "domains=new.example.net")
        held.settimeout(0.4)
        self.assertRaises(TimeoutError, self.assertEchoes, held)

    def test_the_forwarder_is_replaced_and_goes_with_the_last_name(self):
        directory = next(self.layout.routers.iterdir()) / layout.FORWARDER
        first = daemon.pid_of(directory)
        os.kill(first, signal.SIGKILL)
        second = eventually(lambda: {daemon.pid_of(directory)} - {None, first}).pop()
        os.kill(second, signal.SIGSTOP)
        self.cli("audit")
        self.assertNotEqual(second, daemon.pid_of(directory))
        self.assertEqual(HOST, greeting("app-1", self.resolve("example.com"), 443))
        for name in ("apis", "mirrors"):
            self.cli("delete", "external_policy", name)
        self.settle()
        self.assertFalse(directory.exists())
        self.assertShut("app-1", NEAR, 443)


class SixTest(host.HostTestCase):
    """On a bridged segment, with the subnet's own name server."""

    options = host.HostTestCase.options | {
        "resource_mapping": {"dns_nameservers": "2001:db8:1::1"}
    }
    attached = ("a1",)
    policy = """
external_segments:
  default:
    cidr: 2001:db8:1::/64
    port_address_translation: true
    external_routes: [{destination: "::/0", nexthop: "2001:db8:1::1"}]
l3_policies: {default: {ip_version: 6, ip_pool: "fd00::/48"}}
policy_rule_sets: {api: {allow: tcp/443}}
policy_target_groups: {a: {consumes: api, targets: a1}}
external_policies: {apis: {provides: api, domains: example.com}}
"""

    def test_an_ipv6_address_opens(self):
        far = host.OUTSIDE6
        host.ip(
            "outside",
            *(f"address add {at} dev eth0 nodad" for at in ("2001:db8:1::1/64", far)),
        )
        laptop.serve_names([f"--host-record=example.com,{far}"])
        Server(self, "outside", 443, far)
        self.assertIsNone(greeting("a1", far, 443, 0.4))
        with system.inside(host.netns("a1")):
            dns.query.udp(dns.message.make_query("example.com", "AAAA"), "fd00::1", 10)
        self.assertEqual("2001:db8:1::2", greeting("a1", far, 443))


class StartTest(host.SandboxTestCase):
    def test_a_forwarder_that_cannot_be_recognised_at_once_is_still_followed(self):
        real, unset = daemon.pid_of, iter([None] * 3)
        forwarder = room._Forwarder(self.directory, system.CURRENT_NAMESPACE, int)
        self.addCleanup(forwarder.stop)
        with mock.patch.object(daemon, "pid_of", lambda path: next(unset, real(path))):
            forwarder.start(['{"domains": {}, "servers": {"5300": []}}'], [5300])
        self.assertTrue(forwarder.is_running)
