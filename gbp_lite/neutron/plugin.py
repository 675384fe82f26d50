"""The class that ``service_plugins = gbp_lite`` loads."""

import contextlib
import os
import threading
from typing import Any

from neutron import worker
from neutron.api import extensions as neutron_extensions
from neutron_lib.callbacks import events, registry, resources
from neutron_lib.services import base
from oslo_config import cfg
from oslo_log import log

from gbp_lite import Plugin, exceptions
from gbp_lite.drivers.neutron_mapping.objects import NEUTRON_ID
from gbp_lite.neutron import driver, extensions, kinds, options
from gbp_lite.neutron.collection import Collection

LOG = log.getLogger(__name__)

PLUGIN_TYPE = "GROUP_POLICY"
ALIAS = "group-policy"

_TENDING_SECONDS = 1


class GroupPolicyPlugin(base.ServicePluginBase):
    """Neutron builds it before it forks, so each process opens a plugin of its own."""

    supported_extension_aliases = (ALIAS,)
    # The core knows which filters there are, and refuses the others.
    _filter_validation_support = False
    __native_bulk_support = True
    __native_pagination_support = True
    __native_sorting_support = True

    def __init__(self) -> None:
        super().__init__()
        cfg.CONF.register_opts(options.OPTIONS, group=options.SECTION)
        self._config_file: str = cfg.CONF[options.SECTION].config_file
        self._lock = threading.Lock()
        self._by_process: dict[int, Plugin] = {}
        # This also has a bad configuration stop Neutron now, and not fail its requests.
        with contextlib.closing(self._open()) as plugin:
            described = plugin.describe()
        if NEUTRON_ID not in described["port"].attributes:
            raise exceptions.ConfigurationError(
                f"{self._config_file}: [group_policy] policy_drivers must have "
                "neutron_mapping"
            )
        #: For the extension's attribute maps.
        self.kinds = list(kinds.served(described))
        for kind in self.kinds:
            for name, handler in Collection(self._plugin, kind).handlers().items():
                setattr(self, name, handler)
        neutron_extensions.append_api_extensions_path(list(extensions.__path__))
        registry.subscribe(_build_application, resources.PROCESS, events.BEFORE_SPAWN)
        self.add_worker(worker.PeriodicWorker(self._tend, _TENDING_SECONDS, 0))

    @classmethod
    def get_plugin_type(cls) -> str:
        return PLUGIN_TYPE

    def get_plugin_description(self) -> str:
        return "Group Based Policy, by gbp_lite"

    def _open(self) -> Plugin:
        drivers = {"neutron_mapping": driver.InProcessDriver}
        return Plugin.from_config_files([self._config_file], drivers=drivers)

    def _plugin(self) -> Plugin:
        with self._lock:
            if os.getpid() not in self._by_process:
                self._by_process[os.getpid()] = self._open()
            return self._by_process[os.getpid()]

    def _tend(self) -> None:
        """Runs in neutron-periodic-workers, where an error would end the loop."""
        try:
            self._plugin().tend()
        except exceptions.GroupPolicyError as error:
            LOG.warning("Cannot deliver or check group policy: %s", error)


def _build_application(*_: Any, **__: Any) -> None:
    """Building it resets Neutron's policy engine, so no request may be under way."""
    driver.application()
