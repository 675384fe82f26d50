"""Removes all that a stopped agent has left on its host."""

import contextlib

from gbp_lite import adapter
from gbp_lite.agent import layout, system
from gbp_lite.agent.events import Events
from gbp_lite.agent.host.bridges import Bridges
from gbp_lite.agent.host.room import Gateway
from gbp_lite.agent.keeper import Keeper
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.workloads import taps
from gbp_lite.core.agent_service import AgentService


def clear_host(service: AgentService) -> int:
    """Returns how many routers there were."""
    place = layout.Layout(service.conf.agent.state_dir)
    if any(map(place.has_twin, service.l3_policy_ids())):
        raise system.HostError(
            f"this host has routers that were not made under {place.directory}; set "
            "[agent] state_dir as the agent had it"
        )
    if not place.directory.exists():
        return 0
    system.require_privileges()
    bridges = Bridges(service.conf)
    with (
        place.locked(),
        contextlib.closing(Netlink(None)) as host,
        contextlib.closing(Events()) as events,
    ):
        ids = place.present()
        for id in sorted(ids):
            # A keeper that has heard of no L3 policy removes what it finds.
            keeper = Keeper(service, host, bridges, events, lambda _: None, id)
            keeper.flush()
            if keeper.error:
                raise system.HostError(f"{keeper.router.label}: {keeper.error}")
        Gateway(place, host, bridges, lambda _: None).clear()
        taps.remove_idle(host.state.links, set(host.state.links), place.mark)
        (place.directory / adapter.SOCKET).unlink(missing_ok=True)
    for remove in (place.lock.unlink, place.routers.rmdir, place.directory.rmdir):
        # It may hold other things, such as the database.
        with contextlib.suppress(OSError):
            remove()
    return len(ids)


def forget_workloads(service: AgentService) -> None:
    """Delete the containers' targets, and record every port as unplugged."""
    stored = service.workloads
    stored.delete([container.target_id for container in stored.containers()])
    if plugged := stored.plugged_port_ids():
        service.record_plugged(dict.fromkeys(plugged, False))
