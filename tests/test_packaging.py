import os
import subprocess
import sys

from tests.support import base, programs


class PackagingTest(base.TestCase):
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
        self.call(
            sys.executable,
            "-m",
            "build",
            "--outdir",
            "dist",
            base.copy_of_source(self.directory),
        )
        self.assertWorksOnceInstalled(next(self.directory.glob("dist/*.whl")))

    def test_pip_install_from_git(self):
        git, source = programs.require("git"), base.copy_of_source(self.directory)
        for argv in (
            ["init"],
            ["add", "."],
            [
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.com",
                "commit",
                "-m",
                "All",
            ],
        ):
            self.call(git, *argv, cwd=source)
        self.assertWorksOnceInstalled(f"git+file://{source}")
