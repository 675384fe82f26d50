"""The last release, installed from git history, for the tests of an upgrade."""

import atexit
import functools
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import unittest

from tests.support import base, programs

COMMIT = "18995cf"

_PLACE = "GBP_LITE_TEST_RELEASE"


def _scratch():
    scratch = pathlib.Path(tempfile.mkdtemp(prefix="gbp-lite-release-"))
    atexit.register(shutil.rmtree, scratch)
    return scratch


@functools.cache
def source():
    """The directory of its files."""
    git = [programs.require("git"), "-C", base.ROOT]
    archive = subprocess.run([*git, "archive", COMMIT], capture_output=True)
    if archive.returncode:
        raise unittest.SkipTest(f"this copy of the project lacks commit {COMMIT}")
    directory = _scratch()
    subprocess.run(["tar", "-xC", directory], input=archive.stdout, check=True)
    return directory


@functools.cache
def install():
    """Call it outside the sandbox, whose tests inherit the place from us."""
    if _PLACE in os.environ:
        return os.environ[_PLACE]
    scratch = _scratch()
    installed = scratch / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", installed, source()], check=True)
    # A dnsmasq that has given up root reads files from here.
    scratch.chmod(0o755)
    os.environ[_PLACE] = str(installed)
    return str(installed)


def python(*argv):
    """A Python that imports the release as ``gbp_lite``. It uses our dependencies."""
    return ["env", f"PYTHONPATH={install()}", sys.executable, "-P", *map(str, argv)]


def command(*argv):
    """The release's ``gbp-lite`` with these arguments."""
    return python("-m", "gbp_lite", *argv)
