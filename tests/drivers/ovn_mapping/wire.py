"""A base for tests that send real packets through the lab's two chassis."""

import contextlib
import select
import socket

import fixtures

from gbp_lite.agent import options, system
from gbp_lite.core import config
from gbp_lite.lab import lab, probes, sandbox, world
from gbp_lite.plugin import InternalPlugin
from tests.lab.test_lab import require_ovn
from tests.support import host

CENTRAL = world.DIRECTORY / "ovn"
#: How long a packet that must not arrive is waited for.
SILENCE = 0.2


class LabTestCase(host.SandboxTestCase):
    """``policy`` runs in a lab, on whose database the plugin works."""

    policy = ""

    def setUp(self):
        require_ovn()
        super().setUp()
        if not sandbox.is_inside():
            return
        conf = config.load([])
        options.register(conf)
        document = InternalPlugin.read(conf, [self.write(self.policy)])
        self.admin.project_id = document.project
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        self.lab = stack.enter_context(
            lab.built(conf, self.admin, document, backend="ovn")
        )
        for name, value in self.lab.environment.items():
            self.useFixture(fixtures.EnvironmentVariable(name, value))
        # A busy machine may be slow to catch up.
        self.settings["ovn_mapping"] = {"catch_up_timeout": 60}
        self.restart()
        self.hosts = {_name(end): end for end in self.lab.hosts}

    def nbctl(self, *arguments):
        database = f"--db=unix:{CENTRAL}/nb.sock"
        return system.run("ovn-nbctl", database, "--timeout=30", *arguments)

    def udp(self, name, port=0, version=4):
        """A socket on a host's address, for a ``with`` block."""
        end = self.hosts[name]
        return probes.open_socket(end.namespace, "udp", end.address(version), port)


def received(listener, seconds=SILENCE):
    """The next datagram, or None."""
    select.select([listener], [], [], seconds)
    try:
        return listener.recv(1 << 16, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return None


def crosses(sender, listener, data=b"x", to=None, seconds=SILENCE):
    """Whether one datagram gets from one socket to the other."""
    while received(listener, 0):
        pass
    sender.sendto(data, to or listener.getsockname())
    return received(listener, seconds) == data


def _name(end):
    if end.is_extra or not end.is_outside:
        return end.name
    return "outside" if end.address(4) else "outside6"
