"""Real containers under Docker, podman with netavark, and podman with CNI."""

import concurrent.futures
import contextlib
import pathlib
import re
import shlex

from gbp_lite.agent import system
from tests.support import base, engines, host, laptop, programs, transcripts
from tests.support.laptop import HOST, NEAR, Server, greeting
from tests.support.manual import blocks
from tests.support.programs import eventually

load_tests = base.load_tests

HERE = system.CURRENT_NAMESPACE


class EngineTestCase(laptop.LaptopTestCase):
    policy = (
        laptop.POLICY.replace("consumes: sql}", "consumes: [sql, api]}").replace(
            "policy_rule_sets:", "policy_rule_sets:\n  api: {allow: tcp/443}"
        )
        + "  apis: {provides: api, domains: [example.com]}\n"
    )
    names = (f"--host-record=example.com,{NEAR}",)
    # First "db", which podman would take for the start of another network's id.
    networks = ("db", "web", "app")

    def set_up_agent(self):
        with open("/proc/sys/net/ipv4/ip_forward", "w") as setting:
            # Docker drops by default only if it turns this on itself.
            setting.write("0")
        installed = self.directory / "root"
        self.cli("install", "adapters", "--root", installed)
        self.engine = self.kind(installed)
        self.addCleanup(self.engine.close)
        self.start_agent()
        for group in self.networks:
            self.engine.network(group, group)
        Server(self, "outside", 443)

    def address(self, name):
        port = self.plugin.get(self.admin, "port", self.targets()[name]["port_id"])
        return port["fixed_ips"][0]["ip_address"]

    def refusal(self, *flags):
        """What the engine says of a container that must not start."""
        before = self.targets().keys()
        done = self.engine.run("--rm", *flags, command=["true"], ok=False)
        self.assertNotEqual(0, done.returncode)
        eventually(lambda: self.targets().keys() == before, "the target to go")
        return done.stderr

    def assertCollected(self, *names):
        eventually(lambda: not self.targets().keys() & set(names), f"{names} to go", 60)


class Everywhere:
    """What holds for every engine."""

    #: The flags for one of the engine's own networks.
    plain = ("--disable-dns",)

    def test_traffic_follows_the_policy(self):
        engine = self.engine
        engine.serve("db", "db", "-p", "8432:5432")
        engine.serve("web", "web", "-p", "8080:80", "-p", "127.0.0.1:8081:80")
        engine.serve("app", "app")
        eventually(lambda: greeting("outside", HOST, 8080, 1) == "web", "the server")
        self.assertEqual("web", greeting(HERE, "127.0.0.1", 8081))
        self.assertShut("outside", HOST, 8081)
        self.assertShut("outside", HOST, 8432)

        self.assertEqual("db", engine.greeting("web", "db", 5432))
        self.assertEqual(HOST, engine.greeting("app", NEAR, 443))
        for client, address, port in (
            ("web", self.address("db"), 80),
            ("db", self.address("web"), 80),
            ("db", NEAR, 443),
            ("app", HOST, 8080),
            ("web", NEAR, 443),
        ):
            self.assertIsNone(
                engine.greeting(client, address, port, 1), (client, address)
            )
        self.assertEqual(HOST, engine.greeting("web", "example.com", 443))
        links = engine("exec", "web", "ip", "-o", "link", "show", "up").stdout
        self.assertEqual(2, len(links.splitlines()), links)

        # The containers are named like their groups, and are none of the file's.
        self.cli("why", "web", "db", "tcp/5432")
        self.cli("apply", self.write(self.policy), "--prune", "--wait")
        self.assertNotIn("targets", self.cli("export").out)
        self.assertEqual({"app", "db", "web"}, self.targets().keys())
        engine("stop", "web")
        self.assertCollected("web")
        engine("start", "web")
        eventually(lambda: greeting("outside", HOST, 8080, 1) == "web", "the restart")
        engine("rm", "-f", "app", "db", "web")
        self.assertCollected("app", "db", "web")
        self.cli("audit")

    def test_what_is_asked_for_is_honoured_or_refused(self):
        mac = "02:00:00:00:00:77"
        self.engine.serve("web", *self.fixed("web", "10.213.2.77"), "-p", "8080:80")
        self.engine.serve("db", "db", "--mac-address", mac)
        shown = self.engine("exec", "web", "ip", "address").stdout
        self.assertIn("10.213.2.77/24", shown)
        self.assertIn(mac, self.engine("exec", "db", "ip", "link").stdout)
        self.assertIn(
            "10.213.2.77", self.refusal("--network", *self.fixed("web", "10.213.2.77"))
        )
        self.assertIn(
            "not in the subnets",
            self.refusal("--network", *self.fixed("web", "10.9.9.9")),
        )
        self.assertIn("8080", self.refusal("--network", "db", "-p", "8080:80"))
        Server(self, HERE, 22)
        self.assertIn("22", self.refusal("--network", "db", "-p", "22:80"))
        self.assertIn("sctp", self.refusal("--network", "db", "-p", "99:99/sctp"))

        done = self.engine("network", "connect", "db", "web", ok=False)
        self.assertIn("a second network would bypass the policy", done.stderr)
        self.engine("network", "create", *self.plain, "plain")
        self.engine("network", "connect", "plain", "web", ok=False)
        eventually(
            lambda: (
                "eth1"
                not in self.engine("exec", "web", "ip", "link", "show", "up").stdout
            ),
            "the second interface to go down",
        )
        self.assertIsNone(self.engine.greeting("web", NEAR, 443, 1))
        self.assertEqual("db", self.engine.greeting("web", self.address("db"), 5432))
        self.engine("network", "disconnect", "plain", "web")
        eventually(lambda: greeting("outside", HOST, 8080, 1) == "web", "its port")

    def fixed(self, network, address):
        return network, "--ip", address

    def test_nothing_is_left_after_a_kill(self):
        engine = self.engine
        for name in ("first", "second", "third", "fourth"):
            engine.serve(name, "web", *(["-p", "8080:80"] if name == "third" else []))
        engines.kill(engine.pid("first"))
        self.assertCollected("first")

        self.agent.kill()
        self.agent.wait()
        self.assertEqual("third", greeting("outside", HOST, 8080))
        engines.kill(engine.pid("second"))
        self.start_agent()
        self.assertCollected("second")
        self.assertEqual("fourth", engine.greeting("third", "fourth", 80))

        third = engine.pid("third")
        engines.kill(
            *(pid for name in engine.daemons for pid in engines.processes(name))
        )
        engines.kill(third)
        self.assertCollected("third")
        self.assertShut("outside", HOST, 8080)
        # It still runs, so it keeps its target.
        self.assertEqual({"fourth"}, self.targets().keys())

    def test_many_containers_at_once(self):
        names = [f"web-{number}" for number in range(base.size(8, 50))]
        with concurrent.futures.ThreadPoolExecutor(len(names)) as pool:
            list(pool.map(lambda name: self.engine.serve(name, "web"), names))
            neighbours = names[1:] + names[:1]
            heard = pool.map(
                lambda *ends: self.engine.greeting(*ends, 80, 30), names, neighbours
            )
            self.assertEqual(neighbours, list(heard))
        self.engine("kill", *names)
        self.assertCollected(*names)
        eventually(lambda: not any(name[0] == "p" for name in host.links(self.router)))


class DockerTest(Everywhere, EngineTestCase):
    kind = engines.Docker
    plain = ()

    def fixed(self, network, address):
        return (f"name={network},driver-opt=ip={address}",)

    def test_networks_that_it_could_not_honour_are_refused(self):
        self.assertIn(
            "-P FORWARD DROP", laptop.sh(programs.require("iptables"), "-S").stdout
        )
        engine = self.engine
        self.assertIn("did you mean 'web'", engine.network("x", "wbe", ok=False).stderr)
        self.assertIn(
            "--internal", engine.network("x", "web", "--internal", ok=False).stderr
        )
        self.assertIn(
            "'mtu'", engine.network("x", "web", "-o", "mtu=9", ok=False).stderr
        )
        done = engine(
            "network", "create", "-d", "gbp", "-o", "group=web", "x", ok=False
        )
        self.assertIn("--ipam-driver null", done.stderr)
        self.assertIn("as in -p 8080:80", self.refusal("--network", "web", "-p", "80"))

    def test_containers_come_back_with_their_engine(self):
        engine = self.engine
        (fixed,) = self.fixed("db", "10.213.1.50")
        engine.serve("db-1", fixed, "--restart", "always", "-p", "8432:5432")
        first, running = self.targets()["db-1"]["id"], engine.pid("db-1")
        engines.kill(
            *engines.processes("dockerd"), *engines.processes("containerd"), running
        )
        engine.start()
        eventually(
            lambda: self.targets().get("db-1", {}).get("id") not in (None, first)
        )
        engine.serve("web-1", "web")
        self.assertEqual("db-1", engine.greeting("web-1", "db-1", 5432))
        self.assertEqual({"db-1", "web-1"}, self.targets().keys())

    def test_compose(self):
        compose = engines.compose()
        text = (base.ROOT / "etc/examples/compose.yaml").read_text()
        text = text.replace("image: busybox", f"image: {engines.IMAGE}")
        argv = compose, "-p", "shop", "-f", self.write(text, "compose.yaml")
        laptop.sh(
            *argv, "up", "-d", env={"DOCKER_HOST": f"unix://{self.engine.socket}"}
        )
        self.assertEqual({"db-1", "web-1"}, self.targets().keys())
        eventually(
            lambda: greeting("outside", HOST, 8080, 1) == "hello from the database"
        )
        laptop.sh(
            *argv,
            "down",
            "-t",
            "0",
            env={"DOCKER_HOST": f"unix://{self.engine.socket}"},
        )
        self.assertCollected("db-1", "web-1")


class TutorialTest(EngineTestCase):
    """Follows the tutorial from where the agent has been installed."""

    kind = engines.Docker
    policy = "version: 1"
    networks = ()

    def test_it_shows_real_output(self):
        page = base.ROOT / "docs/tutorials/containers.rst"
        self.engine("tag", engines.IMAGE, "busybox")
        self.enterContext(contextlib.chdir(self.directory))
        pathlib.Path("etc").symlink_to(base.ROOT / "etc")
        (edit,) = blocks(page, "diff")
        applied = 0
        for command, shown in transcripts.steps("".join(blocks(page, "console"))):
            if "gbp-lite apply" in command:
                if applied:
                    self.edit(pathlib.Path("shop.yaml"), edit)
                applied += 1
            self.assertThat(self.output_of(command), transcripts.like(shown), command)
        self.assertEqual(2, applied)

    def edit(self, path, diff):
        for old, new in re.findall(r"^-(.*)\n\+(.*)", diff, flags=re.M):
            path.write_text(path.read_text().replace(old, new))

    def output_of(self, command):
        program, *arguments = shlex.split(command.removeprefix("sudo "))
        if program == "gbp-lite":
            result = self.cli(*arguments, status=None)
            return result.out + result.err
        if program == "docker":
            done = self.engine(*arguments, ok=False)
        else:
            done = laptop.sh(program, *arguments)
        return done.stdout + done.stderr


class UnderPodman(Everywhere):
    def test_a_reload_is_honoured(self):
        self.engine.serve("web", "web", "--ip", "10.213.2.77", "-p", "8080:80")
        self.engine("network", "reload", "web")
        self.assertEqual("10.213.2.77", self.address("web"))
        eventually(lambda: greeting("outside", HOST, 8080, 1) == "web", "the server")


class NetavarkTest(UnderPodman, EngineTestCase):
    kind = engines.PodmanWithNetavark

    def test_networks_that_it_could_not_honour_are_refused(self):
        engine = self.engine
        self.assertIn("did you mean 'web'", engine.network("x", "wbe", ok=False).stderr)
        done = engine.network("x", "web", "--subnet", "10.9.0.0/24", ok=False)
        self.assertIn("leave out --subnet", done.stderr)
        engine.serve("moved", "web:group=db", "-p", "8000-8001:80-81")
        target = self.targets()["moved"]
        self.assertEqual(
            self.one("policy_target_group", name="db")["id"],
            target["policy_target_group_id"],
        )
        self.assertEqual(["8000:80", "8001:81"], target["published_ports"])


class CniTest(UnderPodman, EngineTestCase):
    kind = engines.PodmanWithCni


class DualStack:
    policy = EngineTestCase.policy.replace(
        "{ip_pool: 10.213.0.0/16}",
        "{ip_version: 46, ip_pool: '10.213.0.0/16, fd00::/48'}",
    )

    def test_ipv6(self):
        for name, group in (("web-1", "web"), ("web-2", "web"), ("db-1", "db")):
            self.engine.serve(name, group)
        self.assertEqual("web-2", self.engine.greeting("web-1", "fd00:0:0:2::3", 80))
        self.assertEqual("db-1", self.engine.greeting("web-1", "fd00:0:0:1::2", 5432))
        self.assertIsNone(self.engine.greeting("db-1", "fd00:0:0:2::2", 80, 1))


class DockerDualStackTest(DualStack, EngineTestCase):
    kind = engines.Docker


class NetavarkDualStackTest(DualStack, EngineTestCase):
    kind = engines.PodmanWithNetavark
