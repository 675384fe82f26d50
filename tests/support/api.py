"""Runs ``gbp-lite serve`` on loopback, and the real clients against it."""

import os
import pathlib
import shlex
import subprocess
import sys

from tests.support import programs


def client(name):
    directory = os.environ.get("GBP_LITE_TEST_CLIENTS")
    path = pathlib.Path(directory or "/nonexistent", name)
    return (
        str(path)
        if path.exists()
        else programs.unavailable(f"{name} is not installed; see `tox -e clients`")
    )


class Served:
    def __init__(self, test, config_file, *flags, program=("-m", "gbp_lite")):
        self._test = test
        self.log = test.directory / "serve.log"
        argv = [
            sys.executable,
            *program,
            "--config-file",
            config_file,
            "serve",
            "--port",
            "0",
            *flags,
        ]
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                argv, cwd=test.directory, stdout=subprocess.PIPE, stderr=log, text=True
            )
        test.addCleanup(self.stop)
        said = next(
            (line for line in self.process.stdout if line.startswith("Serving")), ""
        )
        test.assertTrue(said, self.log.read_text())
        self.url = said.split()[-1]

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)
        return self.process.returncode

    @property
    def login(self):
        lines = (self._test.directory / "openrc").read_text().splitlines()
        return dict(shlex.split(line)[1].split("=", 1) for line in lines)

    def run(self, name, *argv, status=0, stdin=None):
        environment = {
            key: value for key, value in os.environ.items() if not key.startswith("OS_")
        }
        environment |= self.login | {"HOME": str(self._test.directory), "NO_PROXY": "*"}
        done = subprocess.run(
            [client(name), *argv],
            env=environment,
            cwd=self._test.directory,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        self._test.assertEqual(
            status,
            done.returncode,
            f"{argv}\n{done.stdout[-4000:]}{done.stderr[-2000:]}",
        )
        return done.stdout + (done.stderr if status else "")
