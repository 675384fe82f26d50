"""FTP and TFTP need what the manual says that they need."""

import ftplib
import subprocess
import sys

from gbp_lite.agent import system
from tests.support import base, host, programs

POLICY = """
policy_rule_sets:
  files: {{allow: [{}]}}
  back: {{allow: [{}]}}
policy_target_groups:
  a: {{consumes: files, provides: back, targets: a1}}
  b: {{provides: files, consumes: back, targets: b1}}
"""
OPENING = "udp/69, tcp/21"
SERVER = "10.0.1.2"
# Just enough of RFC 959 for ftplib to fetch a file in either mode.
FTP_SERVER = r"""
import socket, socketserver

class Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 \r\n")
        for line in self.rfile:
            verb, _, rest = line.decode().partition(" ")
            answer = "200 "
            if verb.startswith("PASV"):
                listener = socket.create_server(("", 0))
                high, low = divmod(listener.getsockname()[1], 256)
                answer = f"227 (10,0,1,2,{high},{low})"
                connect = lambda: listener.accept()[0]
            elif verb == "PORT":
                *_, high, low = map(int, rest.split(","))
                client = self.client_address[0], high * 256 + low
                connect = lambda: socket.create_connection(client)
            elif verb == "RETR":
                with connect() as data:
                    data.sendall(b"text")
                answer = "150 \r\n226 "
            self.wfile.write(f"{answer}\r\n".encode())

socketserver.ThreadingTCPServer(("", 21), Session).serve_forever()
"""


class FileTransferTest(host.HostTestCase):
    policy = POLICY.format(OPENING, "")
    attached = ("a1", "b1")

    def setUp(self):
        if base.size(quick=True, full=False):
            self.skipTest("it checks only the manual; `tox -e stress` runs it")
        super().setUp()

    def serve(self, *argv):
        with system.inside(host.netns("b1")):
            server = subprocess.Popen(
                argv,
                cwd=self.directory,
                stderr=subprocess.DEVNULL,
            )
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        return server

    def serve_tftp(self, *flags):
        settings = ["--no-daemon", "--conf-file=/dev/null", "--port=0", "--enable-tftp"]
        server = self.serve(
            system.path_of("dnsmasq"),
            *settings,
            f"--tftp-root={self.directory}",
            *flags,
        )
        self.await_port("udp", 69)
        return server

    def await_port(self, protocol, port):
        with system.inside(host.netns("b1")):
            programs.eventually(
                lambda: f":{port} " in system.run("ss", "-nl", f"--{protocol}")
            )

    def tftp(self, seconds):
        argv = ["busybox", "tftp", "-g", "-r", "file", "-l", "-", SERVER]
        with system.inside(host.netns("a1")):
            try:
                return subprocess.check_output(argv, timeout=seconds) == b"text"
            except subprocess.TimeoutExpired:
                return False

    def ftp(self, seconds, *, passive):
        with system.inside(host.netns("a1")):
            client, got = ftplib.FTP(SERVER, timeout=10), []
            client.login()
            client.set_pasv(passive)
            client.timeout = seconds
            client.sock.settimeout(seconds)
            try:
                client.retrbinary("RETR file", got.append)
            except TimeoutError:
                return False
            finally:
                client.close()
        return got == [b"text"]

    def test_the_second_connection_needs_a_rule_of_its_own(self):
        self.write("text", "file")
        self.serve(sys.executable, "-c", FTP_SERVER)
        self.await_port("tcp", 21)
        single = self.serve_tftp("--tftp-single-port")
        self.assertTrue(self.tftp(20))
        single.kill()
        single.wait()
        self.serve_tftp()
        self.assertFalse(self.tftp(0.3))
        self.assertFalse(self.ftp(0.3, passive=True) or self.ftp(0.3, passive=False))

        self.apply(POLICY.format(f"{OPENING}, tcp/32768-60999", ""), "--wait")
        self.assertTrue(self.ftp(20, passive=True))
        back = "udp/1024-65535, tcp/1024-65535"
        self.apply(POLICY.format(OPENING, back), "--wait")
        self.assertTrue(self.tftp(20) and self.ftp(20, passive=False))
