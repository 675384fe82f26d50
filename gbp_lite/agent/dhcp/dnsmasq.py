"""One dnsmasq process."""

import os
from collections.abc import Mapping

from gbp_lite.agent import daemon, system


class Dnsmasq(daemon.Daemon):
    """``reload`` has it read its hosts, options, names and servers again."""

    def _text(self, settings: list[str]) -> str:
        return super()._text([*settings, f'pid-file="{self.directory / "pid"}"'])

    def start(self, settings: list[str], environment: Mapping[str, str]) -> None:
        """It must not be running. ``environment`` is for its lease script."""
        # In a user namespace there is no other user to become.
        user = ["--user=root", "--group="] if system.in_user_namespace() else []
        with self._starting(settings):
            system.run(
                "dnsmasq",
                daemon.argument(self.directory),
                *user,
                environment={"PATH": os.defpath, **environment},
            )
