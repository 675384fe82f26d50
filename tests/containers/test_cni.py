"""The installed CNI plugin, called as the specification says, on bare namespaces."""

import concurrent.futures
import json
import os
import shutil
import socket
import stat
import sys

from gbp_lite.agent import system
from tests.support import base, engines, host, laptop
from tests.support.laptop import Server, greeting, sh
from tests.support.programs import eventually

load_tests = base.load_tests

CONFIG = {"cniVersion": "1.1.0", "name": "net", "type": "gbp-lite-cni", "group": "web"}


class Calls:
    def install(self):
        self.cli("install", "adapters", "--root", self.directory)
        self.plugin_path = self.directory / "opt/cni/bin/gbp-lite-cni"

    def call(self, command, id="", text=None, variables=None, **config):
        environment = {
            "CNI_COMMAND": command,
            "CNI_CONTAINERID": id,
            "CNI_IFNAME": "eth0",
        }
        environment |= {"CNI_NETNS": f"/run/netns/{id}", **(variables or {})}
        text = json.dumps(CONFIG | config) if text is None else text
        done = sh(self.plugin_path, input=text, env=environment, ok=False)
        reply = json.loads(done.stdout or "{}")
        self.assertEqual(("", "code" in reply), (done.stderr, bool(done.returncode)))
        return reply

    def assertFails(self, code, words, *args, **kwargs):
        reply = self.call(*args, **kwargs)
        self.assertEqual(code, reply.get("code"), reply)
        self.assertIn(words, reply["msg"])


class WithoutAgentTest(Calls, base.PluginTestCase):
    def test_what_the_plugin_answers_by_itself(self):
        self.install()
        away = {"state_dir": str(self.directory)}
        self.assertIn("1.1.0", self.call("VERSION")["supportedVersions"])
        self.assertEqual({}, self.call("DEL", "a", **away))
        self.assertFails(11, "start `gbp-lite agent`", "ADD", "a", **away)
        self.assertFails(50, "no agent answers", "STATUS", **away)
        self.assertFails(1, "needs cniVersion", "GC", cniVersion="1.0.0")
        self.assertFails(4, "CNI_CONTAINERID must be set", "ADD")
        self.assertFails(4, "unknown CNI_COMMAND", "MEND")
        self.assertFails(7, "absolute path", "ADD", "a", state_dir=3)
        for text in ("", "[]", "[" * 100_000, " " * (2 << 20)):
            self.assertFails(6, "the input is", "ADD", "a", text)


class CniTest(Calls, laptop.LaptopTestCase):
    def set_up_agent(self):
        self.install()
        super().set_up_agent()

    def add(self, id, **config):
        system.run("ip", "netns", "add", id)
        return self.call("ADD", id, **config)

    def test_a_life(self):
        self.assertEqual({}, self.call("STATUS"))
        earlier = {"interfaces": [{"name": "lo"}], "ips": [{"address": "127.0.0.1/8"}]}
        result = self.add("a", prevResult=earlier)
        self.assertEqual(
            ["lo", "eth0"], [link["name"] for link in result["interfaces"]]
        )
        ours = {"address": "10.213.2.2/24", "gateway": "10.213.2.1", "interface": 1}
        self.assertEqual([*earlier["ips"], ours], result["ips"])
        self.assertEqual({"nameservers": ["10.213.2.1"]}, result["dns"])
        self.assertEqual(
            "4", self.add("b", cniVersion="0.4.0", group="db")["ips"][0]["version"]
        )
        Server(self, "b", 5432)
        self.assertEqual("10.213.2.2", greeting("a", "10.213.1.2", 5432))
        self.assertFails(100, "already has eth0", "ADD", "a")

        self.assertEqual({}, self.call("CHECK", "a", prevResult=result))
        host.ip("a", "route del default")
        self.assertFails(
            100, "lacks a route to 0.0.0.0/0", "CHECK", "a", prevResult=result
        )
        for _ in range(2):
            self.assertEqual({}, self.call("DEL", "a", variables={"CNI_NETNS": ""}))
            self.assertEqual(["lo"], list(host.links("a")))
        self.assertFails(7, "no target any more", "CHECK", "a", prevResult=result)
        self.assertEqual({"cni-b"}, self.targets().keys())

    def test_garbage_is_collected_for_one_network_only(self):
        for id, network in (("a", "net"), ("b", "net"), ("c", "other")):
            self.add(id, name=network)
        self.assertFails(7, "has no cni.dev/valid-attachments", "GC")
        valid = {"cni.dev/valid-attachments": [{"containerID": "a", "ifname": "eth0"}]}
        self.assertEqual({}, self.call("GC", **valid))
        self.assertEqual({"cni-a", "cni-c"}, self.targets().keys())
        system.run("ip", "netns", "delete", "c")
        eventually(lambda: self.targets().keys() == {"cni-a"})

    def test_a_refusal_leaves_nothing(self):
        self.apply(
            self.policy.replace(
                "db: {provides: sql}", "db: {provides: sql, targets: db-1}"
            )
        )
        system.run("ip", "netns", "add", "a")
        ports = {
            "portMappings": [{"hostPort": 80, "containerPort": 80, "hostIP": "::1"}]
        }
        Server(self, system.CURRENT_NAMESPACE, 22)
        taken = {"portMappings": [{"hostPort": 22, "containerPort": 80}]}
        for code, words, more in (
            (100, "a program on the host has", {"runtimeConfig": taken}),
            (7, "no group 'wbe'", {"group": "wbe"}),
            (7, "group is missing", {"group": None}),
            (7, "no project 'x'", {"project": "x"}),
            (7, "'ipam' is not supported", {"ipam": {"type": "host-local"}}),
            (
                7,
                "'bandwidth' is not supported",
                {"runtimeConfig": {"bandwidth": {"a": 1}}},
            ),
            (7, "IPv4 addresses only", {"runtimeConfig": ports}),
            (7, "must be an object", {"runtimeConfig": 3}),
            (7, "not a valid interface name", {"variables": {"CNI_IFNAME": "a\nb"}}),
            (100, "not the host's", {"variables": {"CNI_NETNS": "/proc/1/ns/net"}}),
            (
                100,
                "has a target 'db-1'",
                {"variables": {"CNI_ARGS": "K8S_POD_NAME=db-1"}},
            ),
        ):
            self.assertFails(code, words, "ADD", "a", **more)
        self.assertEqual({"db-1"}, self.targets().keys())
        self.assertFails(50, "no group 'wbe'", "STATUS", group="wbe")
        self.assertNotIn("Traceback", self.agent_log.read_text())

    def test_fifty_at_once(self):
        ids = [f"c{number}" for number in range(50)]
        system.batch([f"netns add {id}" for id in ids])
        with concurrent.futures.ThreadPoolExecutor(len(ids)) as pool:
            results = list(pool.map(lambda id: self.call("ADD", id), ids))
            own = [result["ips"][0]["address"].partition("/")[0] for result in results]
            Server(self, "c0", 80)
            self.assertEqual(own, [greeting(id, own[0], 80) for id in ids])
            self.assertEqual(
                [{}] * 50, list(pool.map(lambda id: self.call("DEL", id), ids))
            )
        self.assertEqual({}, self.targets())

    def test_the_socket_is_for_root_alone(self):
        if system.in_user_namespace():
            self.skipTest("there is no other user")
        path = self.layout.directory / "agent.sock"
        self.assertEqual(0o600, stat.S_IMODE(path.stat().st_mode))
        path.chmod(0o666)
        with socket.socket(socket.AF_UNIX) as caller:
            os.seteuid(65534)
            try:
                caller.connect(str(path))
            finally:
                os.seteuid(0)
            caller.settimeout(10)
            self.assertEqual(b"", caller.recv(1))


class RunTest(Calls, laptop.LaptopTestCase):
    policy = laptop.POLICY.replace(
        "db: {provides: sql}", "db: {provides: sql, targets: [db-1, db-2]}"
    )

    def argv(self, *more):
        return [
            sys.executable,
            "-m",
            "gbp_lite",
            "--config-file",
            self.fixture.config_file,
            *more,
        ]

    def run_as(self, *flags, script, **more):
        return sh(
            *self.argv("run", *flags, "--", "busybox", "sh", "-c", script),
            ok=False,
            **more,
        )

    def test_a_command_runs_inside_the_policy(self):
        self.cli("attach", "db-1")
        Server(self, "db-1", 5432)
        ask = "timeout 2 busybox nc db-1 5432 -e sh -c 'head -n 1 >&2'"
        done = self.run_as("--group", "web", script=f"cat; {ask}; exit 7", input="in")
        self.assertEqual(
            (7, "in", "10.213.2.2\n"), (done.returncode, done.stdout, done.stderr)
        )
        self.assertNotIn("10.213", self.run_as("--group", "app", script=ask).stderr)
        self.assertEqual(
            "10.213.1.3\n", self.run_as("--target", "db-2", script=ask).stderr
        )
        self.assertIn(
            "attached already", self.run_as("--target", "db-1", script="").stderr
        )
        self.assertEqual({"db-1", "db-2"}, self.targets().keys())
        self.assertEqual(1, self.cli("list", "targets").out.count("attached"))
        self.assertEqual(
            f"nameserver {laptop.LAN}\n", sh("cat", "/etc/resolv.conf").stdout
        )
        self.assertIn(
            "not found", self.cli("run", "--group", "web", "no-such", status=127).err
        )

    def test_under_sudo_it_is_the_calling_user(self):
        if system.in_user_namespace():
            self.skipTest("there is no other user")
        sudo = os.environ | {"SUDO_UID": "65534", "SUDO_GID": "65534"}
        script = "id -u; id -G; echo $USER; grep CapEff /proc/self/status; "
        script += "timeout 0.5 busybox nc -l -p 80"
        done = self.run_as("--group", "web", script=script, env=sudo, cwd="/")
        self.assertNotIn("denied", done.stderr)
        self.assertEqual(
            ["65534", "65534", "nobody", "CapEff:", "0" * 16], done.stdout.split()
        )

    def test_it_cleans_up_however_it_ends(self):
        for how, status in (
            ("kill $PPID; exec sleep 30", 143),
            ("kill -9 $PPID $$", -9),
        ):
            done = self.run_as(
                "--group", "web", "--name", "x", script=f"exec >&- 2>&-; {how}"
            )
            self.assertEqual(status, done.returncode)
            eventually(lambda: "x" not in self.targets())

    def test_a_reboot_restores_namespaces_and_forgets_containers(self):
        self.assertEqual(2, self.cli("attach", "db-1", "db-2").out.count("Attached"))
        self.cli("detach", "db-2")
        self.cli("set", "port", "pt_db-2", "admin_state_up=false")
        self.assertIn("disabled", self.cli("list", "targets").out)
        self.assertIn(
            "one target", self.cli("attach", "db-1", "db-2", "--pid", 1, status=1).err
        )
        self.install()
        system.run("ip", "netns", "add", "a")
        self.call(
            "ADD",
            "a",
            runtimeConfig={"portMappings": [{"hostPort": 80, "containerPort": 80}]},
        )

        self.assertIn(
            "belongs to a container", self.cli("detach", "cni-a", status=1).err
        )
        self.reboot()
        self.start_agent()
        eventually(lambda: self.targets().keys() == {"db-1", "db-2"})
        eventually(lambda: "attached" in self.cli("list", "targets").out)
        self.assertIn("10.213.1.2/24", host.addresses("db-1"))
        self.assertFalse(host.netns("db-2").exists())

    def reboot(self):
        engines.kill(self.agent.pid, *host.dnsmasqs())
        self.agent.wait()
        for path in system.NAMESPACES.iterdir():
            if path.name != "outside":
                system.run("ip", "netns", "delete", path.name)
        eventually(lambda: not any(name.startswith("gbx") for name in host.links()))
        system.batch(
            [f"link delete {name}" for name in host.links() if name.startswith("gbn")]
        )
        host.nft(system.CURRENT_NAMESPACE, "flush", "ruleset")
        shutil.rmtree(self.layout.directory)
