import json
import os
import shlex
import subprocess
import sys

import requests

from gbp_lite.model import kinds
from tests.support import api, base, host, programs

# Each noun of the gbp client, in an order in which they can be made.
CREATES = {
    "external-segment": "--cidr 203.0.113.0/24 --port-address-translation True "
    "--external-route destination=0.0.0.0/0,nexthop=203.0.113.1",
    "nat-pool": "--external-segment x --ip-pool 203.0.113.128/28",
    "l3policy": "--ip-pool 172.20.0.0/16 --subnet-prefix-length 26 "
    "--external-segment x=203.0.113.7",
    "l2policy": "--l3-policy x",
    "policy-classifier": "--protocol TCP --port-range 80:90 --direction in",
    "policy-action": "--action-type allow",
    "policy-rule": "--classifier x --actions x",
    "policy-rule-set": "--policy-rules x",
    "network-service-policy": "--network-service-params "
    "type=ip_pool,name=n,value=nat_pool",
    "application-policy-group": "",
    "group": "--l2-policy x --provided-policy-rule-sets x=scope "
    "--network-service-policy x --application-policy-group x --intra-ptg-allow false",
    "policy-target": "--policy-target-group x --fixed-ip ip_address=172.20.0.9",
    "external-policy": "--external-segments x --consumed-policy-rule-sets x",
}
# One interpreter for many commands, since starting the client takes a second.
BATCH = """
import shlex, sys
from {module} import main
for line in sys.stdin:
    print("$", line.strip(), flush=True)
    if main(shlex.split(line)):
        sys.exit(1)
"""
# The command, whose worker makes a file when it has begun a request, and on SIGTERM.
TELLING = """
import pathlib, sys
from gbp_lite.cli import main
from gbp_lite.rest.worker import Worker

def handle_request(self, request, conn, handle_request=Worker.handle_request):
    if request.path == "/v2.0/routers":
        pathlib.Path("begun").touch()
    return handle_request(self, request, conn)

def handle_exit(self, *args, handle_exit=Worker.handle_exit):
    handle_exit(self, *args)
    pathlib.Path("stopping").touch()

Worker.handle_request, Worker.handle_exit = handle_request, handle_exit
sys.exit(main.main(sys.argv[1:]))
"""


class ServerTestCase(base.PluginTestCase):
    def serve(self, *flags):
        return api.Served(self, self.fixture.config_file, *flags)

    def session(self, served, **settings):
        session = requests.Session()
        self.addCleanup(session.close)
        session.trust_env = False
        vars(session).update(settings)
        user = {"name": "admin", "password": served.login["OS_PASSWORD"]}
        answer = session.post(
            f"{served.url}/v3/auth/tokens",
            json={"auth": {"identity": {"password": {"user": user}}}},
        )
        session.headers["X-Auth-Token"] = answer.headers["X-Subject-Token"]
        return session


class ClientsTest(ServerTestCase):
    def batch(self, module, served, lines):
        program = BATCH.format(module=module)
        shown = served.run("python", "-c", program, stdin="\n".join(lines))
        return [part.partition("\n")[2] for part in shown.split("$ ")[1:]]

    def gbp(self, served, lines):
        return self.batch("gbpclient.gbpshell", served, lines)

    def openstack(self, served, lines):
        return self.batch("openstackclient.shell", served, lines)

    def test_the_gbp_client_on_every_kind(self):
        served = self.serve()
        creates = [f"{noun}-create x {flags}" for noun, flags in CREATES.items()]
        self.gbp(served, creates)
        self.assertEqual(set(kinds.KINDS) - {"guardrail"}, set(self.everything()))
        self.assertEqual("172.20.0.9", self.one("floatingip")["fixed_ip_address"])
        self.assertFalse(self.one("policy_target_group")["intra_ptg_allow"])
        updates = [f"{noun}-update x --description changed" for noun in CREATES]
        self.gbp(served, [*updates, "group-update x --intra-ptg-allow true"])
        self.assertTrue(self.one("policy_target_group")["intra_ptg_allow"])
        for shown in self.gbp(served, [f"{noun}-show x -f json" for noun in CREATES]):
            self.assertEqual("changed", json.loads(shown)["description"])
        for shown in self.gbp(
            served, [f"{noun}-list -f json -P 1" for noun in CREATES]
        ):
            self.assertEqual(["x"], [row["name"] for row in json.loads(shown)])
        self.assertIn(
            "in use by L2 policy 'x'",
            served.run("gbp", "l3policy-delete", "x", status=1),
        )
        self.gbp(served, [f"{noun}-delete x" for noun in reversed(CREATES)])
        self.assertNothingLeft()
        self.gbp(served, [*creates, "group-create bare"])
        served.run("gbp", "purge", "default")
        self.assertNothingLeft()

    def test_the_openstack_client_makes_and_tags_networks(self):
        served = self.serve()
        creates = [
            "network create n --external",
            "router create r",
            "subnet create s --network n --subnet-range 10.9.0.0/24",
            "port create p --network n",
            "floating ip create n",
        ]
        self.openstack(served, [f"{line} --tag a --tag b" for line in creates])
        port = self.one("port", name="p")
        self.assertEqual("10.9.0.2", port["fixed_ips"][0]["ip_address"])
        names = {"network": "n", "router": "r", "subnet": "s", "port": "p"}
        names["floating ip"] = self.one("floatingip")["id"]
        filters = "--tags b,c --any-tags c,d --not-tags b,d --not-any-tags a"
        steps = ("set {} --tag c", "unset {} --tag a", f"list -f value -c ID {filters}")
        lines = [
            f"{noun} {step}".format(names[noun]) for noun in names for step in steps
        ]
        listings = self.openstack(served, lines)[2::3]
        for noun, listed in zip(names, listings, strict=True):
            tagged = self.one(noun.replace(" ", ""), tags="b")
            self.assertEqual(["b", "c"], tagged["tags"])
            self.assertEqual([tagged["id"]], listed.split())
        self.assertIn(
            "can only be True",
            served.run("openstack", "router", "set", "r", "--disable", status=1),
        )
        self.assertIn(
            "password is wrong",
            served.run("openstack", "--os-password", "bad", "port", "list", status=1),
        )

    def test_the_manuals_first_steps(self):
        clients = os.path.dirname(api.client("gbp"))
        page = (base.ROOT / "docs/how-to/rest.rst").read_text()
        first, *rest = [
            line.strip()[2:] for line in page.splitlines() if line.startswith("   $ ")
        ]
        # The tests do not depend on curl.
        rest = [line for line in rest if not line.startswith("curl ")]
        script = "\n".join(
            [first, "until [ -e gbp-lite-users.json ]; do sleep 0.1; done", *rest]
        )
        path = f"{os.path.dirname(sys.executable)}:{clients}:{os.environ['PATH']}"
        done = subprocess.run(
            host.sandboxed(["sh", "-ec", script]),
            cwd=self.directory,
            env={"HOME": str(self.directory), "PATH": path},
            capture_output=True,
            text=True,
            timeout=120,
        )
        self.assertEqual(0, done.returncode, done.stderr)
        for shown in ("| ptg_web | 10.0.0.0/24 |", "alice  shop     member"):
            self.assertIn(shown, page)
            self.assertIn(shown, done.stdout)

    def test_schemathesis_finds_no_500(self):
        self.cli("apply", base.EXPLICIT)
        served = self.serve()
        token = self.session(served).headers["X-Auth-Token"]
        examples = base.size(4, 25)
        options = (
            f"--seed 1 --max-examples {examples} --phases fuzzing --mode all "
            "--generation-database none --suppress-health-check all "
            # All kinds share the code for tags, so one stands for the rest.
            "--exclude-path-regex '(?<!/ports)/.id./tags'"
        )
        checks = "not_a_server_error,response_schema_conformance"
        served.run(
            "schemathesis",
            "run",
            f"{served.url}/openapi.json",
            "-H",
            f"X-Auth-Token: {token}",
            "--checks",
            checks,
            *shlex.split(options),
        )
        self.assertNotIn("Traceback", served.log.read_text())
        self.assertEqual([], self.plugin.audit())


class OpenStackClientTest(host.HostTestCase):
    attached = ()
    policy = host.POLICY.replace(
        '{ip_version: 46, ip_pool: "10.0.0.0/16, fd00::/48"}', ""
    )

    def test_changes_to_a_routers_port_reach_the_agent(self):
        served = api.Served(self, self.fixture.config_file)
        for command, address in (
            (
                "port set gw_default --no-fixed-ip --fixed-ip "
                "subnet=es_default,ip-address=203.0.113.9",
                "203.0.113.9/24",
            ),
            ("subnet set ptg_a --gateway 10.0.0.254", "10.0.0.254/24"),
            ("port set if_a --mac-address 02:00:00:00:00:42", "02:00:00:00:00:42"),
        ):
            served.run("openstack", *command.split())
            self.settle()
            macs = {link["address"] for link in host.links(self.router).values()}
            self.assertIn(address, macs | host.addresses(self.router))
        self.assertIn(
            "10.0.0.254", served.run("openstack", "router", "show", "l3p_default")
        )


class ServerTest(ServerTestCase):
    def test_the_first_start_and_the_second(self):
        served = self.serve()
        login = served.login
        self.assertEqual(0o600, (self.directory / "openrc").stat().st_mode & 0o777)
        self.assertTrue(served.url.startswith("http://127.0.0.1:"))
        self.assertIn(
            "cannot listen",
            self.cli("serve", "--port", served.url.rpartition(":")[2], status=1).err,
        )
        self.assertEqual(0, served.stop())
        again = self.serve()
        self.assertEqual(login, again.login)
        self.assertEqual(
            200, self.session(again).get(f"{again.url}/v2.0/ports").status_code
        )
        self.assertNotIn(login["OS_PASSWORD"], again.log.read_text())

    def test_sigterm_finishes_a_running_request(self):
        self.start(api={"workers": 1})
        served = api.Served(self, self.fixture.config_file, program=("-c", TELLING))
        session = self.session(served)

        def slowly():
            yield b'{"router":'
            programs.eventually((self.directory / "begun").exists, "the request")
            served.process.terminate()
            programs.eventually((self.directory / "stopping").exists, "the signal")
            yield b"{}}"

        answer = session.post(
            f"{served.url}/v2.0/routers",
            data=slowly(),
            headers={"Content-Type": "application/json"},
        )
        self.assertEqual((201, 0), (answer.status_code, served.process.wait(60)))

    def test_tls(self):
        certificate, key = programs.certificate(self.directory)
        self.start(api={"tls_cert_file": certificate, "tls_key_file": key})
        served = self.serve()
        versions = (
            self.session(served, verify=str(certificate))
            .get(served.url)
            .json()["versions"]
        )
        self.assertEqual(f"{served.url}/v2.0/", versions[0]["links"][0]["href"])
        self.assertTrue(served.url.startswith("https"))

    def test_it_delivers_what_others_left_pending(self):
        self.create("router", "left")
        self.restart(group_policy={"policy_drivers": "trace"})
        served = self.serve()
        programs.eventually(
            lambda: "create_router_postcommit 'left'" in served.log.read_text()
        )

    def test_another_wsgi_server_can_import_it(self):
        program = (
            "from falcon import testing; from gbp_lite.rest.wsgi import application;"
            "print(testing.simulate_get(application, '/healthcheck').text)"
        )
        environment = os.environ | {"GBP_LITE_CONFIG_FILES": self.fixture.config_file}
        shown = subprocess.run(
            [sys.executable, "-c", program],
            cwd=self.directory,
            env=environment,
            capture_output=True,
            text=True,
        ).stdout
        self.assertIn('{"status": "ok"}', shown)
