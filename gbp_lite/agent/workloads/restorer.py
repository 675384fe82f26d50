"""Attaches targets to their named namespaces again, after a reboot."""

import pathlib

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent import layout, system
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.agent.workloads.router_plug import RouterPlug
from gbp_lite.backoff import BackOff
from gbp_lite.core.agent_service import AgentService, Attachment
from gbp_lite.model.text import printable

LOG = log.getLogger(__name__)


def ensure_namespace(path: pathlib.Path) -> bool:
    """Make a named one if it is missing. Returns whether it was."""
    is_missing = not path.exists()
    if is_missing:
        system.run("ip", "netns", "add", path.name)
    return is_missing


class Restorer:
    """Make it before any router: only a host that has none has been rebooted."""

    def __init__(self, service: AgentService, place: layout.Layout) -> None:
        self.has_work = not any(system.NAMESPACES.glob(f"{place.mark}-*"))
        self._service = service
        self._retries = BackOff()
        self._done: set[str] = set()

    def restore(self) -> None:
        """Try those that are left, if it is time. The loop must be running."""
        if not (self.has_work and self._retries.is_due):
            return
        try:
            remembered = self._service.workloads.remembered()
        except exceptions.DatabaseError:
            return
        for id in sorted(remembered.keys() - self._done):
            try:
                self._attach(id, remembered[id])
                self._done.add(id)
            except (exceptions.GroupPolicyError, OSError) as error:
                where = printable(remembered[id].namespace)
                LOG.warning("Cannot attach %s again: %s", where, printable(str(error)))
        self.has_work = bool(remembered.keys() - self._done)
        self._retries.fail()

    def _attach(self, target_id: str, attachment: Attachment) -> None:
        plug = RouterPlug(self._service, target_id)
        namespace = pathlib.Path(attachment.namespace)
        if not plug.is_connected:
            ensure_namespace(namespace)
            plug.attach(Workload(namespace, attachment.interface, attachment.dhcp))
            LOG.info("Attached %s again", printable(attachment.namespace))
