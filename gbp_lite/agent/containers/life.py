"""The signs by which a container is known to be there still."""

import pathlib

from gbp_lite.agent import layout, system
from gbp_lite.agent.containers import namespaces
from gbp_lite.core.agent_service import OwnedTarget


def has_link(container: OwnedTarget, place: layout.Layout) -> bool:
    """Whether any router has its link."""
    link = layout.link(layout.PORT, container.port_id or "")
    routers = system.NAMESPACES.glob(f"{place.mark}-*")
    return any(namespaces.has_link(router, link) for router in routers)


def is_inhabited(container: OwnedTarget, census: set[int]) -> bool:
    """False only if no process can be using it. See ``namespaces.inhabited``."""
    host_end = layout.link(layout.HOST_PORT, container.port_id or "")
    if namespaces.has_link(system.CURRENT_NAMESPACE, host_end):
        # Docker has yet to take it, or has given it back.
        return False
    attachment = container.attachment
    if attachment is None or not attachment.needs_process:
        return True
    # A runtime with mounts of its own has namespaces that the agent cannot see.
    namespace = pathlib.Path(attachment.namespace)
    return not system.is_namespace(namespace) or namespace.stat().st_ino in census
