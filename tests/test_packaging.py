"""The package works once it is installed, away from this checkout."""

import json
import os
import re
import subprocess
import sys
import unittest
import urllib.parse
import urllib.request

from tests.support import base, host, programs

_CNI = {"cniVersion": "1.1.0", "name": "net", "type": "gbp-lite-cni", "group": "web"}
_ATTACH = """
gbp-lite agent &
gbp-lite apply "$1" --wait >&2
ip netns add box
echo "$2" | CNI_COMMAND=ADD CNI_CONTAINERID=box CNI_NETNS=/run/netns/box \\
    CNI_IFNAME=eth0 root/opt/cni/bin/gbp-lite-cni >&2
ip -n box -brief address show eth0
"""


class BuildTestCase(base.TestCase):
    def call(self, *argv, cwd=None, **environment):
        done = subprocess.run(
            list(map(str, argv)),
            cwd=cwd or self.directory,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)
        return done.stdout

    def build(self):
        """A wheel. It is built from the sdist, and so proves that whole too."""
        source = base.copy_of_source(self.directory)
        self.call(sys.executable, "-m", "build", "--outdir", "dist", source)
        return next(self.directory.glob("dist/*.whl"))

    def git_url(self):
        git, source = programs.require("git"), base.copy_of_source(self.directory)
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for argv in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
            self.call(git, *argv, cwd=source)
        return f"git+file://{source}"


class PackagingTest(BuildTestCase):
    """With the dependencies that the tests have."""

    def assertWorksOnceInstalled(self, requirement):
        site = self.directory / "site"
        self.call(
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--target",
            site,
            requirement,
        )
        found = self.call(
            sys.executable,
            "-c",
            "import gbp_lite; print(gbp_lite.__file__)",
            PYTHONPATH=str(site),
        )
        self.assertEqual(str(site / "gbp_lite/__init__.py"), found.strip())
        self.assertTrue((site / "gbp_lite/py.typed").exists())
        for part in ("static", "templates"):
            installed, written = (
                os.listdir(root / "gbp_lite/web" / part) for root in (site, base.ROOT)
            )
            self.assertEqual(set(written), set(installed))
        self.call(site / "bin/gbp-lite", "driver", "new", "x", PYTHONPATH=str(site))
        self.call(site / "bin/gbp-lite", "db", "upgrade", PYTHONPATH=str(site))
        self.assertIn(
            "43 created",
            self.call(
                site / "bin/gbp-lite", "apply", base.THREE_TIER, PYTHONPATH=str(site)
            ),
        )

    def test_a_wheel_from_a_tree_without_git(self):
        self.assertWorksOnceInstalled(self.build())

    def test_pip_install_from_git(self):
        self.assertWorksOnceInstalled(self.git_url())


@unittest.skipUnless(base.size(False, True), "only in tox -e stress")
class FreshEnvironmentTest(BuildTestCase):
    """With only the dependencies that the package declares."""

    def install(self, requirement):
        venv, self.work = self.directory / "venv", self.directory / "elsewhere"
        if not venv.exists():
            self.call(sys.executable, "-m", "venv", "--without-pip", venv)
            self.work.mkdir()
        pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
        self.call(*pip, "install", requirement, PYTHONPATH="")
        path = f"{venv}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        self.environment = {"PATH": path, "HOME": str(self.work)}

    def run_there(self, *argv, status=0, input="", **variables):
        done = subprocess.run(
            list(map(str, argv)),
            cwd=self.work,
            env=self.environment | variables,
            input=input,
            capture_output=True,
            text=True,
        )
        self.assertEqual(status, done.returncode, done.stdout + done.stderr)
        return done.stderr if status else done.stdout

    def gbp_lite(self, *argv, **more):
        return self.run_there("gbp-lite", *argv, **more)

    def check_the_main_job(self):
        self.assertIn("43 created", self.gbp_lite("apply", base.THREE_TIER))
        self.assertIn("allowed", self.gbp_lite("why", "app", "db", "tcp/5432"))
        self.assertIn("tcp/8080", self.gbp_lite("matrix"))
        exported = self.write(self.gbp_lite("export"))
        self.gbp_lite("plan", exported, "--detailed-exitcode")
        self.gbp_lite("driver", "new", "fabric")
        self.assertNotEqual([], list(self.work.glob("*fabric*/pyproject.toml")))

    def check_the_adapters(self):
        self.gbp_lite("install", "adapters", "--root", "root")
        self.gbp_lite("install", "service", "--root", "root")
        unit = self.work / "root/etc/systemd/system/gbp-lite-agent.service"
        self.assertIn(f"ExecStart={self.directory}/venv/bin/python", unit.read_text())
        for plugin in ("gbp-lite-cni", "root/opt/cni/bin/gbp-lite-cni"):
            reply = self.run_there(plugin, input="{}", CNI_COMMAND="VERSION")
            self.assertIn("1.0.0", json.loads(reply)["supportedVersions"])
        info = json.loads(self.run_there("root/usr/local/libexec/netavark/gbp", "info"))
        self.assertEqual(f"gbp-lite {info['version']}\n", self.gbp_lite("--version"))

    def check_a_container(self):
        script = ["sh", "-ec", _ATTACH, "sh", base.THREE_TIER, json.dumps(_CNI)]
        (self.work / "gbp-lite.ini").write_text("[agent]\nnat_segments = default\n")
        self.assertIn("10.0.2.4", self.run_there(*host.sandboxed(script)))

    def check_that_missing_extras_are_named(self):
        chain = "[group_policy]\npolicy_drivers = implicit_policy,resource_mapping,"
        server = "[database]\nconnection = "
        for extra, command, ini in (
            ("web", "ui --no-browser", ""),
            ("rest", "serve", ""),
            ("rest", "user list", ""),
            ("neutron", "drivers", f"{chain}neutron_mapping"),
            ("ovn", "drivers", f"{chain}ovn_mapping"),
            ("mysql", "db upgrade", f"{server}mysql+pymysql://127.0.0.1/gbp"),
            (
                "postgresql",
                "db upgrade",
                f"{server}postgresql+psycopg2://127.0.0.1/gbp",
            ),
        ):
            argv = ["--config-file", self.write(ini, "extra.ini"), *command.split()]
            (line,) = self.gbp_lite(*argv, status=1).splitlines()
            self.assertRegex(line, rf"install the ({extra} extra|extra .*\[{extra}\])")

    def check_the_console(self):
        console = subprocess.Popen(
            ["gbp-lite", "ui", "--no-browser", "--port", str(programs.free_port())],
            cwd=self.work,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.addCleanup(console.communicate)
        self.addCleanup(console.terminate)
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        with browser.open(console.stdout.readline().strip()) as response:
            page, url = response.read().decode(), response.url
        self.assertRegex(page, r"(?s)<svg.*tcp/5432")
        files = re.findall(r'<(?:link|script) [^>]*(?:href|src)="(.*?)"', page)
        self.assertEqual(len(os.listdir(base.ROOT / "gbp_lite/web/static")), len(files))
        for file in files:
            with browser.open(urllib.parse.urljoin(url, file)) as response:
                self.assertNotEqual(b"", response.read())

    def test_a_wheel_without_extras_and_then_with_one(self):
        wheel = self.build()
        self.install(wheel)
        self.check_the_main_job()
        self.check_the_adapters()
        self.check_that_missing_extras_are_named()
        self.install(f"{wheel}[web]")
        self.check_the_console()
        self.check_a_container()

    def test_a_git_url(self):
        self.install(f"gbp_lite[web] @ {self.git_url()}")
        self.check_the_main_job()
        self.check_the_adapters()
        self.check_the_console()
        self.check_a_container()
