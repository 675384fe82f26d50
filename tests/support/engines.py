"""Real container engines, each with all its state inside the sandbox."""

import contextlib
import glob
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tarfile
import threading
import time
import uuid

from gbp_lite.agent import system
from tests.support import programs
from tests.support.laptop import sh

IMAGE = "localhost/busybox"
#: Listens on two ports, and tells each client its host name.
SERVE = [
    "sh",
    "-c",
    "for port in 80 5432; do nc -ll -p $port -e /hello & done; trap exit TERM; wait",
]
_HELLO = "#!/bin/sh\necho $(hostname)\n"


def _image(directory):
    """An image with only busybox, so that no registry is needed."""
    busybox, root = programs.require("busybox"), directory / "image"
    libraries = re.findall(r"(/\S+) \(0x", sh("ldd", busybox, ok=False).stdout)
    for source, name in [(busybox, "/bin/busybox"), *((at, at) for at in libraries)]:
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, path)
    for applet in set(sh(busybox, "--list").stdout.split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")
    (root / "hello").write_text(_HELLO)
    (root / "hello").chmod(0o755)
    with tarfile.open(directory / "image.tar", "w") as archive:
        archive.add(root, ".")
    return directory / "image.tar"


def _reap():
    """As process 1, since an engine takes a zombie for a running process."""
    before = set()
    while True:
        time.sleep(0.3)
        zombies = set()
        for path in map(pathlib.Path, glob.glob("/proc/[0-9]*/stat")):
            with contextlib.suppress(OSError):
                if path.read_text().rpartition(") ")[2].startswith("Z 1 "):
                    zombies.add(int(path.parent.name))
        # One that is awaited has been collected long before the second look.
        for pid in zombies & before:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        before = zombies


def processes(name):
    """The ids of the sandbox's processes whose program's name begins so."""
    found = []
    for path in map(pathlib.Path, glob.glob("/proc/[0-9]*/comm")):
        with contextlib.suppress(OSError):
            if path.read_text().startswith(name):
                found.append(int(path.parent.name))
    return found


def kill(*pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def compose():
    """Docker Compose 2 or newer, which may be beside the newer podman."""
    beside = pathlib.Path(
        os.environ.get("GBP_LITE_TEST_PODMAN", ""), "bin/docker-compose"
    )
    return beside if beside.exists() else programs.require("docker-compose")


class Engine:
    """``installed`` is the root below which the adapters have been installed."""

    environment = None
    #: The programs that watch over running containers.
    daemons = ()

    def __init__(self, installed):
        if system.in_user_namespace():
            programs.unavailable("container engines need root")
        for place in ("/var/lib", "/var/cache", "/dev/shm"):
            sh("mount", "-t", "tmpfs", "engine", place)
        sh("mount", "--make-shared", "/run")
        threading.Thread(target=_reap, daemon=True).start()
        self.installed = installed
        self.directory = pathlib.Path("/var/lib/engine")
        self.directory.mkdir()
        self.cgroup = f"/gbp-lite-test-{uuid.uuid4().hex[:8]}"
        self.start()
        self("import", _image(self.directory), IMAGE)

    def __call__(self, *argv, ok=True):
        return sh(*self.program, *argv, ok=ok, env=self.environment)

    def run(self, *flags, command=SERVE, ok=True):
        return self(
            "run", "--cgroup-parent", self.cgroup, *flags, IMAGE, *command, ok=ok
        )

    def serve(self, name, network, *flags):
        self.run("-d", "--name", name, "--hostname", name, "--network", network, *flags)

    def greeting(self, name, address, port, seconds=5):
        """What a server says to this container, if anything."""
        command = f"timeout {seconds} nc {address} {port} -e sh -c 'head -n 1 >&2'"
        return self("exec", name, "sh", "-c", command, ok=False).stderr.strip() or None

    def pid(self, name):
        """That of a container's first process."""
        first = self("inspect", "-f", "{{.State.Pid}}", name).stdout.strip()
        return int(first)

    def close(self):
        """Cgroups are the one thing that does not end with the sandbox."""
        kill(*(pid for name in self.daemons for pid in processes(name)))
        programs.eventually(self._remove_cgroups, "the cgroups to empty")

    def _remove_cgroups(self):
        roots = [
            pathlib.Path("/sys/fs/cgroup"),
            *pathlib.Path("/sys/fs/cgroup").iterdir(),
        ]
        ours = [path for root in roots if (path := root / self.cgroup[1:]).is_dir()]
        for top in ours:
            for directory, _, _ in os.walk(top, topdown=False):
                with contextlib.suppress(OSError):
                    members = pathlib.Path(directory, "cgroup.procs").read_text()
                    kill(*filter(None, map(int, members.split())))
                    os.rmdir(directory)
        return not ours


class Docker(Engine):
    daemons = ("dockerd", "containerd")
    socket = "/run/docker.sock"

    def start(self):
        dockerd = programs.require("dockerd")
        # The engine's own client, as a newer one refuses some flags for its sake.
        beside = pathlib.Path(dockerd).resolve().parents[1] / "bin/docker"
        client = beside if beside.exists() else programs.require("docker")
        self.program = [client, "-H", f"unix://{self.socket}"]
        sh("mount", "--bind", self.installed / "etc/docker", "/etc/docker")
        for stale in pathlib.Path("/run").glob("docker*/**/*.pid"):
            stale.unlink()
        pathlib.Path("/run/docker.pid").unlink(missing_ok=True)
        config = self.directory / "containerd.toml"
        config.write_text(
            'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri", '
            '"io.containerd.internal.v1.opt"]\n'
        )
        control = "/run/containerd/containerd.sock"
        pathlib.Path(control).unlink(missing_ok=True)
        with open(self.directory / "log", "a") as log:
            for argv in (
                [programs.require("containerd"), "--config", config],
                [
                    dockerd,
                    "-s",
                    "vfs",
                    "--containerd",
                    control,
                    "--cgroup-parent",
                    self.cgroup,
                ],
            ):
                subprocess.Popen(argv, stdout=log, stderr=log)
                programs.eventually(lambda: os.path.exists(control), "containerd")
        programs.eventually(
            lambda: not self("info", ok=False).returncode, "dockerd", 90
        )

    def network(self, name, group, *flags, ok=True):
        flags = "-d", "gbp", "--ipam-driver", "null", "-o", f"group={group}", *flags
        return self("network", "create", *flags, name, ok=ok)


class Podman(Engine):
    daemons = ("conmon",)

    def _start(self, program, network, engine=""):
        settings = {
            "CONTAINERS_CONF": (
                "[containers]\ndefault_ulimits = []\n"
                '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
                f'runtime = "runc"\n{engine}\n[network]\n{network}\n'
            ),
            "CONTAINERS_STORAGE_CONF": (
                '[storage]\ndriver = "vfs"\nrunroot = "/run/containers/storage"\n'
                'graphroot = "/var/lib/containers/storage"\n'
            ),
        }
        self.environment = os.environ | {"PODMAN_IGNORE_CGROUPSV1_WARNING": "1"}
        for name, text in settings.items():
            (self.directory / name).write_text(text)
            self.environment[name] = str(self.directory / name)
        self.networks = self.directory / "networks"
        self.networks.mkdir(exist_ok=True)
        self.program = [program, "--network-config-dir", self.networks]


class PodmanWithNetavark(Podman):
    """netavark has had plugins only since a release that Debian 12 lacks."""

    def start(self):
        prefix = pathlib.Path(os.environ.get("GBP_LITE_TEST_PODMAN") or "/usr")
        helpers = [prefix / "lib/podman", prefix / "libexec/podman", prefix / "bin"]
        found = [path / "netavark" for path in helpers if (path / "netavark").exists()]
        version = sh(found[0], "--version").stdout.split()[1] if found else "0.0"
        if tuple(map(int, version.split(".")[:2])) < (1, 6):
            programs.unavailable(
                "netavark 1.6 or newer is not installed; GBP_LITE_TEST_PODMAN can name "
                "the prefix of a podman that has it"
            )
        plugins = json.dumps([str(self.installed / "usr/local/libexec/netavark")])
        self._start(
            prefix / "bin/podman",
            f'network_backend = "netavark"\nnetavark_plugin_dirs = {plugins}',
            f"helper_binaries_dir = {json.dumps(list(map(str, helpers)))}\n"
            f'conmon_path = ["{prefix}/bin/conmon"]',
        )

    def network(self, name, group, *flags, ok=True):
        return self(
            "network",
            "create",
            "-d",
            "gbp",
            "-o",
            f"group={group}",
            *flags,
            name,
            ok=ok,
        )


class PodmanWithCni(Podman):
    def start(self):
        podman = programs.require("podman")
        if int(sh(podman, "--version").stdout.split()[-1].split(".")[0]) > 4:
            programs.unavailable("podman has had no CNI since version 5")
        plugins = json.dumps([str(self.installed / "opt/cni/bin"), "/usr/lib/cni"])
        self._start(podman, f'network_backend = "cni"\ncni_plugin_dirs = {plugins}')

    def network(self, name, group):
        capabilities = dict.fromkeys(("portMappings", "ips", "mac"), True)
        plugin = {"type": "gbp-lite-cni", "group": group, "capabilities": capabilities}
        config = {"cniVersion": "1.0.0", "name": name, "plugins": [plugin]}
        (self.networks / f"{name}.conflist").write_text(json.dumps(config))
