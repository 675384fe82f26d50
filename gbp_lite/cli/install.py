"""install adapters, and install service."""

import argparse
import importlib.metadata
import importlib.resources
import os
import pathlib
import shlex
import string
import subprocess
import sys
from collections.abc import Mapping

from gbp_lite import adapter, exceptions
from gbp_lite.cli import output, run, session
from gbp_lite.core import config
from gbp_lite.plugin import InternalPlugin

_DOCKER = "/etc/docker/plugins/gbp.spec"
_NETAVARK = "/usr/local/libexec/netavark/gbp"
_CNI = "/opt/cni/bin/gbp-lite-cni"
_UNIT = "/etc/systemd/system/gbp-lite-agent.service"
_CONFIG = "/etc/gbp-lite/gbp-lite.ini"
_DATA = "/var/lib/gbp-lite"
_FIRST_CONFIG = f"""[database]
connection = sqlite:///{_DATA}/gbp-lite.db

[agent]
nat_segments = default
"""
# Without site packages, Python starts in half the time.
_LAUNCHER = """#!{python} -IS
import sys

sys.path.append({home!r})
from gbp_lite import adapter

sys.exit(adapter.{call})
"""


def _put(root: str, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = pathlib.Path(root + name)
        path.parent.mkdir(parents=True, exist_ok=True)
        # A runtime may be running the old one.
        draft = path.with_name(f".{path.name}")
        draft.write_text(text)
        draft.chmod(0o755 if text.startswith("#!") else 0o644)
        draft.replace(path)
        output.paragraph(f"Wrote {path}.")


def _remove(root: str, *names: str) -> None:
    paths = [path for name in names if (path := pathlib.Path(root + name)).exists()]
    for path in paths:
        path.unlink()
        output.paragraph(f"Removed {path}.")
    if not paths:
        output.paragraph("Nothing was installed.")


def _root(args: argparse.Namespace) -> str:
    root: str = (args.root or "").rstrip("/")
    if not root and os.geteuid():
        raise exceptions.BadRequest(
            "this writes the host's own files, so run it as root"
        )
    return root


def _launcher(call: str) -> str:
    home = str(pathlib.Path(adapter.__file__).parents[1])
    python = os.path.realpath(sys.executable)
    return _LAUNCHER.format(python=python, home=home, call=call)


def adapters_command(args: argparse.Namespace) -> int:
    """Puts an adapter where each of Docker, netavark and CNI looks for one."""
    root = _root(args)
    if args.remove:
        _remove(root, _DOCKER, _NETAVARK, _CNI)
        return 0
    conf = session.configure(args)
    run.require_agent(conf, "containers need")
    state_dir, version = conf.agent.state_dir, importlib.metadata.version("gbp_lite")
    files = {
        _DOCKER: f"unix://{os.path.join(state_dir, adapter.SOCKET)}\n",
        _NETAVARK: _launcher(f"netavark({state_dir!r}, {version!r})"),
        _CNI: _launcher(f"cni({state_dir!r})"),
    }
    _put(root, files)
    return 0


def service_command(args: argparse.Namespace) -> int:
    """Writes the agent's unit, and starts it where systemd runs."""
    root = _root(args)
    is_live = not root and pathlib.Path("/run/systemd/system").is_dir()
    name = pathlib.Path(_UNIT).name
    if args.remove:
        if is_live and pathlib.Path(_UNIT).exists():
            _systemctl("disable", "--now", name)
        _remove(root, _UNIT)
        return 0
    files = config.find_files(args.config_file, args.config_dir)
    files = [os.path.abspath(os.path.expanduser(path)) for path in files]
    if files:
        _check_configuration(args)
    else:
        files = [_CONFIG]
        _configure(root)
    if not root:
        label, _, _ = InternalPlugin.upgrade(session.configure(args))
        output.paragraph(f"The database is {label}.")
    _put(root, {_UNIT: _unit(files)})
    if not is_live:
        output.paragraph(
            "Nothing was started. Where systemd runs, start the agent with "
            f"`systemctl enable --now {name}`, and elsewhere with `gbp-lite agent`."
        )
        return 0
    _systemctl("daemon-reload")
    _systemctl("enable", name)
    _systemctl("restart", name)
    output.paragraph("The agent is running, and starts with the host.")
    return 0


def _check_configuration(args: argparse.Namespace) -> None:
    conf = session.configure(args)
    run.require_agent(conf, "the service is")
    scheme, _, path = (conf.database.connection or "sqlite").partition(":///")
    if scheme.startswith("sqlite") and not path.startswith("/"):
        raise exceptions.ConfigurationError(
            "[database] connection: a service has no working directory of yours, so "
            f"give an absolute path, as in sqlite:///{_DATA}/gbp-lite.db"
        )


def _configure(root: str) -> None:
    """For a host that has no configuration at all."""
    if not pathlib.Path(root + _CONFIG).exists():
        _put(root, {_CONFIG: _FIRST_CONFIG})
    if not root:
        pathlib.Path(_DATA).mkdir(0o700, parents=True, exist_ok=True)


def _unit(config_files: list[str]) -> str:
    words = [sys.executable, "-Pm", "gbp_lite"]
    for path in config_files:
        words += ["--config-file", path]
    template = importlib.resources.files("gbp_lite.agent") / "agent.service.in"
    command = " ".join(map(_quoted, [*words, "agent"]))
    return string.Template(template.read_text()).substitute(command=command)


def _quoted(word: str) -> str:
    """As systemd.service(5) reads a command line."""
    escapes = {"%": "%%", "$": "$$", "\\": "\\\\", '"': '\\"', "\n": "\\n"}
    escaped = word.translate(str.maketrans(escapes))
    return word if shlex.quote(word) == escaped else f'"{escaped}"'


def _systemctl(*arguments: str) -> None:
    if subprocess.run(["systemctl", *arguments], check=False).returncode:
        raise exceptions.GroupPolicyError(f"`systemctl {' '.join(arguments)}` failed")
