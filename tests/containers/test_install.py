import sys

from tests.support import base
from tests.support.laptop import sh

load_tests = base.load_tests


class InstallTest(base.TestCase):
    def install(self, *argv, ini="", status=0):
        files = ["--config-file", self.write(ini, "my 100%.ini")] if ini else []
        root = "--root", self.directory / "root"
        return self.command(*files, "install", *argv, *root, status=status)

    def files(self):
        root = self.directory / "root"
        return {
            str(path.relative_to(root)): path
            for path in root.rglob("*")
            if path.is_file()
        }

    def test_adapters_know_the_state_directory(self):
        self.install("adapters", ini="[agent]\nstate_dir = /run/elsewhere\n")
        files = self.files()
        spec = files["etc/docker/plugins/gbp.spec"].read_text()
        self.assertEqual("unix:///run/elsewhere/agent.sock\n", spec)
        netavark = files["usr/local/libexec/netavark/gbp"]
        self.assertIn('"api_version": "1.0.0"', sh(netavark, "info").stdout)
        done = sh(netavark, "create", input="{}", ok=False)
        self.assertIn("no agent answers on /run/elsewhere/agent.sock", done.stdout)
        self.install("adapters", "--remove")
        self.assertEqual({}, self.files())

    def test_the_unit_runs_this_install_with_this_configuration(self):
        self.install("service", ini="[database]\nconnection = sqlite:////var/x.db\n")
        (unit,) = self.files().values()
        config = f'--config-file "{self.directory}/my 100%%.ini"'
        command = f"{sys.executable} -Pm gbp_lite {config} agent"
        example = (base.ROOT / "etc/gbp-lite-agent.service").read_text().splitlines()
        differing = set(unit.read_text().splitlines()) - set(example)
        self.assertEqual({f"ExecStart={command}"}, differing)

    def test_what_could_not_work_is_refused(self):
        relative = "[database]\nconnection = sqlite:///x.db\n"
        self.assertIn(
            "absolute path", self.install("service", ini=relative, status=1).err
        )
        ovn = "[group_policy]\npolicy_drivers = resource_mapping,ovn_mapping\n"
        for what in ("adapters", "service"):
            self.assertIn("the Linux agent", self.install(what, ini=ovn, status=1).err)
        self.assertFalse((self.directory / "root").exists())
