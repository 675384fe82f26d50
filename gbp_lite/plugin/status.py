"""Says how the backends stand, for people and for monitoring."""

from typing import Any

from gbp_lite.core import backends
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.plugin.history import timestamp


def status(service: Service) -> dict[str, Any]:
    """What ``status -f json`` prints."""

    def read(store: Store) -> dict[str, Any]:
        found = backends.survey(store, service.delivery.drivers)
        return {
            "revision": store.transaction.revision,
            "caught_up": all(backend.caught_up for backend in found),
            "backends": list(map(_as_json, found)),
        }

    return service.read(read)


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
        "last_check": backend.checked_at and timestamp(backend.checked_at),
    }
