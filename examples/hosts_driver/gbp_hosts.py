"""Keeps a hosts file with a line for each address of each target."""

import pathlib
import re

from oslo_config import cfg

from gbp_lite import ChangeContext, DriverContext, PolicyDriver, exceptions

OPTIONS = [cfg.StrOpt("path", default="gbp-hosts", help="The file to keep.")]


def host_name(name: str) -> str:
    """Names may hold anything, including a line break."""
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")


class HostsFileDriver(PolicyDriver):
    requires = ("resource_mapping",)

    def initialize(self, conf: cfg.ConfigOpts) -> None:
        conf.register_opts(OPTIONS, group="hosts_file")
        self._path = pathlib.Path(conf.hosts_file.path)
        self._stale = False

    def create_policy_target_precommit(self, context: ChangeContext) -> None:
        # A refusal here rolls the request back, and shows in `gbp-lite plan`.
        if host_name(context.current["name"]) == "localhost":
            raise exceptions.BadRequest("a target cannot be called localhost")

    update_policy_target_precommit = create_policy_target_precommit

    def postcommit(self, context: ChangeContext) -> None:
        self._stale |= context.kind in ("policy_target", "port")

    def flush(self, context: DriverContext) -> None:
        # One write for a whole batch, from what is stored now: safe to repeat.
        if self._stale:
            self._write(self._render(context))
            self._stale = False

    def audit(self, context: DriverContext, repair: bool) -> list[str]:
        wanted = self._render(context)
        if wanted == (self._path.read_text() if self._path.exists() else ""):
            return []
        if repair:
            self._write(wanted)
        return [f"{self._path} is out of date"]

    def _render(self, context: DriverContext) -> str:
        with context.snapshot():
            targets = context.list("policy_target")
            ports = {port["id"]: port["fixed_ips"] for port in context.list("port")}
        return "".join(
            f"{fixed['ip_address']} {host_name(target['name']) or target['id']}\n"
            for target in targets
            for fixed in ports.get(target["port_id"], [])
        )

    def _write(self, text: str) -> None:
        draft = self._path.with_suffix(".new")
        draft.write_text(text)
        draft.replace(self._path)
