"""Builds a plugin around driver classes that need not be installed."""

import pathlib
from collections.abc import Mapping
from typing import Any

import fixtures

from gbp_lite.core.driver import PolicyDriver
from gbp_lite.core.request import RequestContext
from gbp_lite.plugin.public import Plugin

Options = Mapping[str, Mapping[str, object]]
Drivers = Mapping[str, type[PolicyDriver]]


class PluginFixture(fixtures.Fixture):
    """A plugin on a throwaway SQLite database.

    :param drivers: classes by name. They follow ``implicit_policy`` and
        ``resource_mapping``, unless ``options`` sets ``policy_drivers``.
    :param options: ``{section: {option: value}}``, as in an .ini file.
    """

    plugin: Plugin
    #: An admin of the project ``test``.
    context: RequestContext
    #: The running drivers, by name.
    drivers: dict[str, Any]
    #: The .ini file, for running ``gbp-lite`` on the same database.
    config_file: str

    def __init__(
        self, drivers: Drivers | None = None, options: Options | None = None
    ) -> None:
        super().__init__()
        self._classes = drivers or {}
        self._options = options or {}

    def _setUp(self) -> None:
        self._directory = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        self.config_file = str(self._directory / "gbp-lite.ini")
        self.context = RequestContext(project_id="test", is_admin=True)
        self._start()
        self.addCleanup(lambda: self.plugin.close())

    def restart(
        self, drivers: Drivers | None = None, options: Options | None = None
    ) -> None:
        """A new plugin on the same database. What is given replaces the old."""
        self.plugin.close()
        self._classes = self._classes if drivers is None else drivers
        self._options = self._options if options is None else options
        self._start()

    def _start(self) -> None:
        sections: dict[str, dict[str, object]] = {
            "database": {"connection": f"sqlite:///{self._directory}/test.db"},
            "group_policy": {
                "policy_drivers": [
                    "implicit_policy",
                    "resource_mapping",
                    *self._classes,
                ]
            },
        }
        for section, options in self._options.items():
            sections.setdefault(section, {}).update(options)
        lines = []
        for section, options in sections.items():
            lines += [
                f"[{section}]",
                *(f"{name} = {_spelt(value)}" for name, value in options.items()),
            ]
        pathlib.Path(self.config_file).write_text(
            "\n".join(lines) + "\n", encoding="utf-8"
        )
        self.plugin = Plugin.from_config_files(
            [self.config_file], drivers=self._classes
        )
        self.drivers = {
            driver.name: driver.instance
            for driver in self.plugin._service.chain.drivers
        }


def _spelt(value: object) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return text.replace("$", "$$")
