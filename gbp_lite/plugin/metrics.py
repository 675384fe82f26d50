"""Metrics for Prometheus. They hold no name of a project or of a resource."""

import collections
import contextlib
import heapq
import os
import threading
import time
from collections.abc import Iterable, Iterator

import prometheus_client
from oslo_log import log
from prometheus_client import multiprocess, registry, values
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from gbp_lite import exceptions
from gbp_lite.core import backends, pools
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.flows import lines
from gbp_lite.model import kinds
from gbp_lite.model.flows import Fate

LOG = log.getLogger(__name__)

# With this set, each process keeps its histograms in a file of that directory.
_SHARED = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_MOST_POOLS = 5
# Anybody may ask, so the database is read no more often than this.
_FRESH_SECONDS = 1


class Metrics:
    """One for each process. The times are its own, and the rest is the database's."""

    #: That of ``text``.
    content_type = "text/plain; version=0.0.4; charset=utf-8"

    def __init__(self, service: Service) -> None:
        # The library looks at the environment only once, on import.
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
        self._registry = self._times = prometheus_client.CollectorRegistry()
        if _SHARED in os.environ:
            self._registry = prometheus_client.CollectorRegistry()
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        self._registry.register(_Stored(service))
        service.on_commit = self.timer(
            "commit", "How long a change held the write lock."
        ).observe

    def timer(
        self, name: str, meaning: str, labels: Iterable[str] = ()
    ) -> prometheus_client.Histogram:
        """A new histogram, ``gbp_lite_NAME_seconds``."""
        return prometheus_client.Histogram(
            f"gbp_lite_{name}_seconds",
            meaning,
            labels,
            registry=self._times,
            buckets=_BUCKETS,
        )

    def text(self) -> bytes:
        """All of them, as a scrape gets them."""
        return prometheus_client.generate_latest(self._registry)

    @contextlib.contextmanager
    def served(self, host: str, port: int) -> Iterator[None]:
        """Answer scrapes during the block, from threads of their own."""
        try:
            server, _ = prometheus_client.start_http_server(port, host, self._registry)
        except OSError as error:
            raise exceptions.ConfigurationError(
                f"cannot serve metrics on {host} port {port}: {error.strerror}"
            ) from None
        with server:
            try:
                yield
            finally:
                server.shutdown()


class _Stored(registry.Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._found: list[Metric] = []
        self._read_at = -float("inf")

    def collect(self) -> Iterable[Metric]:
        with self._lock:
            if time.monotonic() - self._read_at > _FRESH_SECONDS:
                self._found, self._read_at = self._read(), time.monotonic()
            return self._found

    def _read(self) -> list[Metric]:
        in_use = self._service.database.connections_in_use
        try:
            found = self._service.read(self._of)
        except exceptions.DatabaseError as error:
            LOG.warning("%s", error)
            found = []
        return [
            _gauge("database_up", "Whether the database answers.", bool(found)),
            _gauge("database_connections", "Those that this process uses.", in_use),
            *found,
        ]

    def _of(self, store: Store) -> list[Metric]:
        audited = store.count(kinds.POLICY_TARGET_GROUP, {"enforcement": [kinds.AUDIT]})
        found = backends.survey(store, self._service.delivery.drivers)
        return [
            _gauge("revision", "That of the database.", store.transaction.revision),
            _gauge("audited_groups", "Groups that are in audit mode.", audited),
            *_of_backends(found),
            _of_pools(store),
            *_of_connections(store),
        ]


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"gbp_lite_{name}", meaning, value)


def _of_backends(found: list[backends.Backend]) -> list[Metric]:
    def family(name: str, meaning: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(
            f"gbp_lite_backend_{name}", meaning, labels=["backend"]
        )

    up = family("up", "Whether it is alive.")
    caught_up = family("caught_up", "Whether it enforces what is stored.")
    lag = family("lag_changes", "Changes that it has yet to take.")
    errors = family("errors", "Problems that `status` lists.")
    for backend in found:
        up.add_metric([backend.name], backend.alive)
        caught_up.add_metric([backend.name], backend.caught_up)
        lag.add_metric([backend.name], backend.backlog)
        errors.add_metric([backend.name], len(backend.errors))
    return [up, caught_up, lag, errors]


def _of_pools(store: Store) -> Metric:
    meaning = f"The share that is taken, for the {_MOST_POOLS} fullest of each kind."
    gauge = GaugeMetricFamily("gbp_lite_pool_use_ratio", meaning, labels=["kind", "id"])
    by_kind = collections.defaultdict(list)
    for use in pools.uses(store):
        by_kind[use.kind].append(use)
    for found in by_kind.values():
        for kind, id, share in heapq.nlargest(
            _MOST_POOLS, found, lambda use: use.share
        ):
            gauge.add_metric([kind, id], share)
    return gauge


def _of_connections(store: Store) -> Iterator[Metric]:
    counts = lines.counts(store.transaction)
    for name, meaning, is_lost in (
        ("connections", "Those that the agent has counted.", False),
        ("connections_lost", "Those of them that `flows` has no room for.", True),
    ):
        counter = CounterMetricFamily(f"gbp_lite_{name}", meaning, labels=["verdict"])
        for fate in Fate:
            counter.add_metric([fate], counts.get((fate, is_lost), 0))
        yield counter
