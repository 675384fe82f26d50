"""Says how the backends stand, for people and for monitoring."""

import collections
from typing import Any

from gbp_lite.core import backends
from gbp_lite.core.service import Service
from gbp_lite.db import agents
from gbp_lite.db.store import Store
from gbp_lite.model import durations
from gbp_lite.model.text import quote
from gbp_lite.plugin import flows
from gbp_lite.policyfile import audit_mode
from gbp_lite.topology import Cause


def status(service: Service) -> dict[str, Any]:
    """What ``status -f json`` prints."""

    def read(store: Store) -> dict[str, Any]:
        found = backends.survey(store, service.delivery.drivers)
        answer = {
            "revision": store.transaction.revision,
            "caught_up": all(backend.caught_up for backend in found),
            "backends": list(map(_as_json, found)),
        }
        if warnings := _warnings(service, store):
            answer["warnings"] = warnings
        return answer

    return service.read(read)


def _warnings(service: Service, store: Store) -> list[str]:
    audited = collections.defaultdict(list)
    for group in audit_mode.groups(store, None):
        audited[group["project_id"]].append(group)
    if not audited:
        return []
    lines = [
        f"in project {quote(project_id)}, {audit_mode.warning(groups)}"
        for project_id, groups in audited.items()
    ]
    if agents.is_blind(store.transaction):
        lines.append(flows.SWITCHED_OFF)
    return lines + [
        f"driver {driver.name!r} has no audit mode, and still denies that traffic"
        for driver in service.chain.drivers
        if Cause.AUDIT in driver.instance.unsupported_grants
    ]


def _as_json(backend: backends.Backend) -> dict[str, Any]:
    return {
        "name": backend.name,
        "host": backend.host,
        "alive": backend.alive,
        "caught_up": backend.caught_up,
        "revision": backend.revision,
        "backlog": backend.backlog,
        "last_error": backend.errors[0] if backend.errors else None,
        "errors": backend.errors,
        "last_check": backend.checked_at and durations.iso(backend.checked_at),
    }
