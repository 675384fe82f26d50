"""Finds the real programs that tests need."""

import glob
import os
import shutil
import socket
import subprocess
import time
import unittest

_ELSEWHERE = ["/usr/sbin", "/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"))]


def unavailable(reason):
    """Skip on a user's machine, but fail in CI."""
    raise (AssertionError if os.environ.get("CI") else unittest.SkipTest)(reason)


def require(name):
    path = os.pathsep.join([os.environ["PATH"], *_ELSEWHERE])
    return shutil.which(name, path=path) or unavailable(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, what="the condition", seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s in vain for {what}")
        time.sleep(0.02)
    return result


def certificate(directory):
    """The paths of a new self-signed certificate for 127.0.0.1, and of its key."""
    paths = directory / "certificate", directory / "key"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    argv = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        *subject,
        "-out",
        paths[0],
        "-keyout",
        paths[1],
    ]
    subprocess.run([require("openssl"), *argv], check=True, capture_output=True)
    return paths
