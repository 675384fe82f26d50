"""The programs that CNI runtimes and netavark run, which pass each call to the agent.

They run several times for each container, so they import next to nothing.
"""

import json
import os
import socket
import sys
from typing import Any

SOCKET = "agent.sock"
STATE_DIR = "/run/gbp-lite"

_LARGEST_INPUT = 1 << 20
_DEEPEST = 100
# Longer than the agent's own waits, as they are by default.
_LONGEST_SECONDS = 300
_CNI_VERSIONS = ["0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0"]
# For each command: the first version that has it, and the variables that it needs.
_CNI_COMMANDS = {
    "ADD": ("0.3.0", ("CNI_CONTAINERID", "CNI_NETNS", "CNI_IFNAME")),
    "DEL": ("0.3.0", ("CNI_CONTAINERID", "CNI_IFNAME")),
    "CHECK": ("0.4.0", ("CNI_CONTAINERID", "CNI_NETNS", "CNI_IFNAME")),
    "STATUS": ("1.1.0", ()),
    "GC": ("1.1.0", ()),
}
_CNI_CODES = {
    "version": 1,
    "variables": 4,
    "json": 6,
    "input": 7,
    "absent": 11,
    "passing": 11,
    "unavailable": 50,
    "other": 100,
}


class Refusal(Exception):
    """``fault`` is a word for the kind of cause, as in ``_CNI_CODES``."""

    def __init__(self, message: str, fault: str) -> None:
        super().__init__(message)
        self.fault = fault


def ask(state_dir: str, route: str, body: object) -> dict[str, Any]:
    """The agent's reply. Raises ``Refusal``, also if there is no agent."""
    path, content = os.path.join(state_dir, SOCKET), json.dumps(body).encode()
    head = f"POST {route} HTTP/1.0\r\nContent-Length: {len(content)}\r\n\r\n"
    try:
        with socket.socket(socket.AF_UNIX) as agent:
            agent.connect(path)
            agent.settimeout(_LONGEST_SECONDS)
            agent.sendall(head.encode() + content)
            with agent.makefile("rb") as stream:
                answer = stream.read()
        reply: dict[str, Any] = json.loads(answer.partition(b"\r\n\r\n")[2])
    except PermissionError:
        raise Refusal(f"only root may use the agent's {path}", "other") from None
    except (OSError, ValueError):
        raise Refusal(
            f"no agent answers on {path}; start `gbp-lite agent` (OVN is not "
            "supported for this)",
            "absent",
        ) from None
    if "Err" in reply:
        raise Refusal(reply["Err"], reply["Fault"])
    return reply


def decode(content: bytes) -> object:
    """JSON that is shallow enough to be written again. Raises ``ValueError``."""
    too_deep = ValueError(f"it is nested deeper than {_DEEPEST} levels")
    try:
        level = [given := json.loads(content)]
    except RecursionError:
        raise too_deep from None
    for _ in range(_DEEPEST + 1):
        level = [
            member
            for value in level
            if isinstance(value, dict | list)
            for member in (value.values() if isinstance(value, dict) else value)
        ]
    if level:
        raise too_deep
    return given


def _read() -> dict[str, Any]:
    content = sys.stdin.buffer.read(_LARGEST_INPUT + 1)
    if len(content) > _LARGEST_INPUT:
        raise Refusal("the input is larger than 1 MiB", "json")
    try:
        given = decode(content)
    except ValueError as error:
        raise Refusal(f"the input is not JSON: {error}", "json") from None
    if not isinstance(given, dict):
        raise Refusal("the input is not a JSON object", "json")
    return given


def _state_dir(options: object, default: str) -> str:
    given = options.get("state_dir") if isinstance(options, dict) else None
    if given and not (isinstance(given, str) and given.startswith("/")):
        raise Refusal("state_dir must be an absolute path", "input")
    return given or default


def cni(state_dir: str = STATE_DIR) -> int:
    """Carry out ``CNI_COMMAND``, and return the exit status."""
    command, version = os.environ.get("CNI_COMMAND"), _CNI_VERSIONS[-1]
    if not command:
        print(
            "A CNI plugin for gbp_lite, which container runtimes run.", file=sys.stderr
        )
        return 2
    try:
        config = _read()
        version = str(config.get("cniVersion") or version)
        if reply := _cni_call(command, config, _state_dir(config, state_dir)):
            print(json.dumps({"cniVersion": version} | reply))
    except Refusal as refusal:
        if command == "DEL" and refusal.fault == "absent":
            # The agent collects the target once it is back.
            return 0
        fault = refusal.fault
        if command == "STATUS" and fault not in ("version", "json"):
            fault = "unavailable"
        error = {"cniVersion": version, "code": _CNI_CODES[fault], "msg": str(refusal)}
        print(json.dumps(error))
        return 1
    return 0


def _cni_call(command: str, config: dict[str, Any], state_dir: str) -> dict[str, Any]:
    if command == "VERSION":
        return {"supportedVersions": _CNI_VERSIONS}
    if command not in _CNI_COMMANDS:
        raise Refusal(f"unknown CNI_COMMAND {command!r}", "variables")
    first, needed = _CNI_COMMANDS[command]
    versions = _CNI_VERSIONS[_CNI_VERSIONS.index(first) :]
    if config.get("cniVersion") not in versions:
        raise Refusal(f"{command} needs cniVersion {' or '.join(versions)}", "version")
    if missing := [name for name in needed if not os.environ.get(name)]:
        raise Refusal(f"{' and '.join(missing)} must be set", "variables")
    variables = {name: os.environ.get(name) for name in (*needed, "CNI_ARGS")}
    return ask(state_dir, f"/cni/{command}", {"config": config, "variables": variables})


def netavark(state_dir: str, version: str) -> int:
    """Carry out the subcommand in ``sys.argv``, and return the exit status."""
    try:
        if reply := _netavark_call(sys.argv[1:], state_dir, version):
            print(json.dumps(reply))
    except Refusal as refusal:
        if sys.argv[1:2] == ["teardown"] and refusal.fault == "absent":
            return 0
        print(json.dumps({"error": str(refusal)}))
        return 1
    return 0


def _netavark_call(
    arguments: list[str], state_dir: str, version: str
) -> dict[str, Any]:
    match arguments:
        case ["info"]:
            return {"version": version, "api_version": "1.0.0"}
        case ["create"]:
            given = _read()
            state_dir = _state_dir(given.get("options"), state_dir)
            return ask(state_dir, "/netavark/create", {"input": given})
        case ["setup" | "teardown" as command, namespace]:
            given = _read()
            if isinstance(network := given.get("network"), dict):
                state_dir = _state_dir(network.get("options"), state_dir)
            body = {"input": given, "namespace": namespace}
            return ask(state_dir, f"/netavark/{command}", body)
    raise Refusal("expected info, create, setup NETNS or teardown NETNS", "input")
