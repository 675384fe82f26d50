"""Follows docs/tutorials/openstack.rst, except the step that needs Nova."""

import doctest
import os
import pathlib
import re
import subprocess
import sys

from tests.neutron import servers
from tests.support import api, base, manual

PAGE = base.ROOT / "docs/tutorials/openstack.rst"
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LENIENCE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def examples():
    """Each command of the page's console blocks, with the output that it shows."""
    _, *parts = _COMMAND.split("".join(manual.blocks(PAGE, "console")))
    assert parts
    return list(zip(parts[::2], parts[1::2], strict=True))


class Ids:
    """Numbers ids as they first appear, so that only which are equal counts."""

    def __init__(self):
        self._seen = {}

    def numbered(self, text):
        return _UUID.sub(
            lambda id: f"id{self._seen.setdefault(id[0], len(self._seen))}", text
        )


class TutorialTest(manual.PageTestCase):
    def setUp(self):
        super().setUp()
        programs = [sys.executable, api.client("openstack")]
        path = [str(pathlib.Path(program).parent) for program in programs]
        auth = self.start_cloud().login("admin", "admin")
        del auth["auth_type"]
        clouds = self.write({"clouds": {"admin": {"auth": auth}}}, "clouds.yaml")
        (configuration,) = manual.blocks(PAGE, "ini")
        self.write(configuration, "gbp-lite.ini")
        # No other OS_ variable is passed on, as it could name somebody's real cloud.
        self.environment = {
            "HOME": str(self.directory),
            "PATH": os.pathsep.join([*path, os.defpath]),
            "PYTHONPATH": str(base.ROOT),
            "NO_PROXY": "*",
            "OS_CLIENT_CONFIG_FILE": clouds,
            "OS_CLOUD": "admin",
        }

    def start_cloud(self):
        """One of its own, since an admin would see other tests' ``ptg_app`` too."""
        keystone = servers.Keystone()
        self.addCleanup(keystone.destroy)
        neutron = servers.Neutron(keystone)
        self.addCleanup(neutron.destroy)
        neutron.start()
        neutron.external_network("203.0.113.0/24")
        return keystone

    def shell(self, command):
        done = subprocess.run(
            ["sh", "-c", command],
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        self.assertEqual(0, done.returncode, f"$ {command}\n{done.stdout}{done.stderr}")
        return done.stdout

    def test_each_command_prints_what_the_page_shows(self):
        on_page, in_cloud = Ids(), Ids()
        for command, shown in examples():
            printed = in_cloud.numbered(self.shell(command))
            self.assertTrue(
                doctest.OutputChecker().check_output(
                    on_page.numbered(shown), printed, _LENIENCE
                ),
                f"$ {command}\n{printed}\nThe page has:\n{shown}",
            )
