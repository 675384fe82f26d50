"""A sandbox that is like a machine with one network card, and a network beyond it."""

import contextlib
import socket
import subprocess
import threading

from gbp_lite.agent import system
from tests.support import host

HOST, LAN = "192.168.50.2", "192.168.50.1"
#: Servers that are further away.
NEAR, FAR, OTHER = "192.0.2.9", "192.0.2.10", "192.0.2.11"
NEXT_HOP = "100.96.0.1"
POLICY = """
external_segments:
  default:
    cidr: 100.96.0.0/24
    port_address_translation: true
    external_routes: [{destination: 0.0.0.0/0, nexthop: 100.96.0.1}]
l3_policies: {default: {ip_pool: 10.213.0.0/16}}
policy_rule_sets:
  http: {allow: [tcp/80, udp/80]}
  sql: {allow: tcp/5432}
  out: {allow: [tcp/443, tcp/8080, tcp/8432]}
policy_target_groups:
  web: {provides: http, consumes: sql}
  db: {provides: sql}
  app: {consumes: out}
external_policies:
  internet: {consumes: http, provides: out}
"""


def plug_in(directory, names=()):
    """Give this namespace its card, and a name server that knows ``names``.

    The network has no route to any segment, so only what is masqueraded is answered.
    """
    system.batch(
        [
            "netns add outside",
            "link add name nic up type veth peer name eth0 netns outside",
            f"address add {HOST}/24 dev nic",
            f"route add default via {LAN}",
        ]
    )
    host.ip(
        "outside",
        "link set lo up",
        "link set eth0 up",
        f"address add {LAN}/24 dev eth0",
        *(f"address add {address} dev eth0" for address in (NEAR, FAR, OTHER)),
    )
    (directory / "resolv.conf").write_text(f"nameserver {LAN}\n")
    system.run("mount", "--bind", str(directory / "resolv.conf"), "/etc/resolv.conf")
    serve_names(names)


def serve_names(names):
    """Start a name server in the namespace ``outside``, with these flags."""
    flags = ["--conf-file=/dev/null", "--pid-file=", "--no-resolv", "--no-hosts"]
    flags += ["--local=/#/", "--local-ttl=86400", "--user=root", "--group="]
    with system.inside(host.netns("outside")):
        system.run("dnsmasq", *flags, *names)


class Server:
    """Tells each TCP client the address that it is seen from, and then echoes."""

    def __init__(self, test, namespace, port, address=""):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with system.inside(host.netns(namespace)):
            self._listener = socket.create_server((address, port), family=family)
        test.addCleanup(self.close)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                accepted = self._listener.accept()
                threading.Thread(target=self._serve, args=accepted, daemon=True).start()

    def _serve(self, connection, client):
        with connection, contextlib.suppress(OSError):
            connection.sendall(f"{client[0]}\n".encode())
            while data := connection.recv(100):
                connection.sendall(data)


def connect(namespace, address, port, seconds=5):
    with system.inside(host.netns(namespace)):
        return socket.create_connection((address, port), seconds)


def greeting(namespace, address, port, seconds=5):
    """What the server says first, or None if nothing gets through."""
    try:
        with connect(namespace, address, port, seconds) as connection:
            return connection.recv(100).decode().strip()
    except OSError:
        return None


def sh(*argv, ok=True, **more):
    done = subprocess.run(
        list(map(str, argv)), capture_output=True, text=True, timeout=180, **more
    )
    assert not (ok and done.returncode), (argv, done.stdout, done.stderr)
    return done


class LaptopTestCase(host.HostTestCase):
    """An agent that masquerades the segment ``default``."""

    options = {
        "agent": {
            "nat_segments": "default",
            "full_pass_seconds": 3600,
            "wait_seconds": 30,
        }
    }
    policy = POLICY
    attached = ()
    names = ()

    def set_up_outside(self):
        plug_in(self.directory, self.names)

    def targets(self):
        return {
            target["name"]: target
            for target in self.plugin.list(self.admin, "policy_target")
        }

    def assertShut(self, namespace, address, port):
        self.assertIsNone(greeting(namespace, address, port, 0.4), (address, port))
