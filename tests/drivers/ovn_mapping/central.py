"""A throwaway OVN control plane, on unix sockets."""

import json
import os
import pathlib
import signal
import subprocess

import fixtures

from tests.support import programs


class Central(fixtures.Fixture):
    def __init__(self, *, northd=False, remote=()):
        super().__init__()
        # Not in _setUp, where a skip would count as an error.
        for program in ("ovn-northd", "ovn-nbctl", "ovn-trace", "ovsdb-server"):
            programs.require(program)
        self._northd, self._remote = northd, remote

    def _setUp(self):
        self.home = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        self._environment = os.environ | {
            "OVS_RUNDIR": str(self.home),
            "OVN_RUNDIR": str(self.home),
            "OVN_NB_DB": f"unix:{self.home}/nb.sock",
            "OVN_SB_DB": f"unix:{self.home}/sb.sock",
        }
        self.start()
        if self._northd:
            self.start_northd()

    def start_northd(self):
        self.southbound = self._serve("sb")
        self.northd = self._spawn("ovn-northd")

    @property
    def options(self):
        return {
            "nb_connection": self._environment["OVN_NB_DB"],
            "gateway_chassis": "one,two",
        }

    def _spawn(self, program, *arguments):
        process = subprocess.Popen(
            [programs.require(program), *arguments, "-vconsole:off", "-vsyslog:off"],
            env=self._environment,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def _serve(self, name, *more):
        file, socket = self.home / f"{name}.db", self.home / f"{name}.sock"
        if not file.exists():
            self.run(
                "ovsdb-tool", "create", file, f"/usr/share/ovn/ovn-{name}.ovsschema"
            )
        socket.unlink(missing_ok=True)
        process = self._spawn("ovsdb-server", file, f"--remote=punix:{socket}", *more)
        programs.eventually(socket.exists)
        return process

    def start(self):
        self.server = self._serve("nb", *self._remote)
        self.nbctl("init")

    def stop(self, *, wipe=False):
        self.server.kill()
        self.server.wait()
        if wipe:
            (self.home / "nb.db").unlink()

    def freeze(self, frozen=True):
        self.server.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    def run(self, program, *arguments):
        return subprocess.run(
            [programs.require(program), *arguments],
            env=self._environment,
            capture_output=True,
            text=True,
            check=True,
            timeout=60,
        )

    def nbctl(self, *arguments):
        return self.run("ovn-nbctl", *arguments).stdout

    def add_foreign_ports(self, count):
        """On switches of 500 each, as another owner would."""
        for start in range(0, count, 500):
            names = [f"guest{n}" for n in range(start, min(start + 500, count))]
            row = {"ports": ["set", [["named-uuid", name] for name in names]]}
            inserts = [{"table": "Logical_Switch", "row": row}]
            for name in names:
                row = {"name": name, "external_ids": ["map", [["gbp:owner", "other"]]]}
                inserts.append(
                    {"table": "Logical_Switch_Port", "uuid-name": name, "row": row}
                )
            request = ["OVN_Northbound", *({"op": "insert"} | op for op in inserts)]
            remote = self._environment["OVN_NB_DB"]
            done = self.run("ovsdb-client", "transact", remote, json.dumps(request))
            assert "error" not in done.stdout, done.stdout

    def trace(self, switch, *conditions):
        """Where a connection's first packet goes. What does not parse is no drop."""
        flow = " && ".join(conditions)
        flow += "" if "eth.type" in flow else " && ip.ttl == 64"
        flags = ["--minimal", "--no-friendly-names", *["--ct=new"] * 6]
        done = self.run("ovn-trace", *flags, switch, flow)
        assert "error parsing" not in done.stdout + done.stderr, done
        assert "WARN" not in done.stderr, done
        return done.stdout

    def column(self, table, name):
        return [
            row[0]
            for row in json.loads(
                self.nbctl("--format=json", f"--columns={name}", "list", table)
            )["data"]
        ]


class Cluster(Central):
    """A northbound database of three servers."""

    def start(self):
        self.servers = {}
        for name in ("a", "b", "c"):
            file, raft = self.home / f"{name}.db", f"unix:{self.home}/{name}.raft"
            if self.servers:
                how = ["join-cluster", file, "OVN_Northbound", raft]
                self.run("ovsdb-tool", *how, f"unix:{self.home}/a.raft")
            else:
                schema = "/usr/share/ovn/ovn-nb.ovsschema"
                self.run("ovsdb-tool", "create-cluster", file, schema, raft)
            self.servers[name] = self._serve(name, f"--unixctl={self.home}/{name}.ctl")
            programs.eventually(
                lambda name=name: "cluster member" in self._status(name)
            )
        remotes = [f"unix:{self.home}/{name}.sock" for name in self.servers]
        self._environment["OVN_NB_DB"] = ",".join(remotes)
        self.nbctl("init")

    def _status(self, name):
        control = self.home / f"{name}.ctl"
        programs.eventually(control.exists)
        command = ["-t", control, "cluster/status", "OVN_Northbound"]
        return self.run("ovs-appctl", *command).stdout

    def kill_the_leader(self):
        (leader,) = [one for one in self.servers if "Role: leader" in self._status(one)]
        self.servers.pop(leader).kill()
