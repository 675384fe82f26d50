"""Steady flows and fresh probes between all hosts, compared with a prediction."""

import collections
import contextlib
import itertools
import pathlib
import threading

from gbp_lite.agent import system
from gbp_lite.agent.workloads import chassis
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.lab import probes, world
from gbp_lite.lab.probes import Outcome, Probe
from gbp_lite.model import addresses
from tests.drivers.ovn_mapping.flows import PORT, Flows
from tests.stress.chaos import changes
from tests.stress.chaos.prediction import OUTSIDE, Host, Way
from tests.support import host

_PROBE_SECONDS = 1
_PROBE_TRIES = 20


class Traffic:
    """Every host sends UDP to every address, allowed or not, and TCP where it can."""

    def __init__(self):
        self.hosts = []
        #: How many flows and probes have agreed, by kind and whether they passed.
        self.tally = collections.Counter()
        self._flows = Flows({})
        self._ways = set()
        # The far host of each TCP connection, which ends with that host.
        self._servers = {}
        # The TCP connections that may have ended for a good reason.
        self._doubtful = set()
        self._serial = itertools.count(1)
        self._stop = threading.Event()
        self._thread = None
        self._add_outside()

    def _add_outside(self):
        system.batch(
            [
                "netns add outside",
                f"link add name wan master {world.bridge(0)} up type veth "
                "peer name eth0 netns outside",
            ]
        )
        host.ip(
            "outside",
            "link set lo up",
            "link set eth0 up",
            f"address add {host.OUTSIDE} dev eth0",
            *(f"address add {net}.1/24 dev eth0" for net in changes.SEGMENTS.values()),
            f"route add {changes.POOL} dev eth0",
        )
        with system.inside(OUTSIDE.namespace):
            chassis.without_offload("eth0")
        self._add(OUTSIDE)

    def _add(self, new):
        with system.inside(new.namespace):
            settings = pathlib.Path("/proc/sys/net/ipv4")
            # A connection outlasts a cut, and since Linux 6.15 resumes in a second.
            (settings / "tcp_retries2").write_text("255")
            if (settings / "tcp_rto_max_ms").exists():
                (settings / "tcp_rto_max_ms").write_text("1000")
        self._flows.add_host(new.name, new)
        self.hosts.append(new)

    def resume(self):
        """Keep the flows going in the background."""

        def run():
            while not self._stop.is_set():
                self._flows.keep_going()

        self._stop.clear()
        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def pause(self):
        self._stop.set()
        if self._thread:
            self._thread.join()

    @contextlib.contextmanager
    def _paused(self):
        self.pause()
        try:
            yield
        finally:
            self.resume()

    def close(self):
        self.pause()
        self._flows.close()

    def follow(self, targets, attach):
        """Have one host for each target, given with its port."""
        with self._paused():
            wanted = {
                (
                    port["id"],
                    tuple(fixed["ip_address"] for fixed in port["fixed_ips"]),
                ): (target)
                for target, port in targets
            }
            for old in self.hosts[1:]:
                if _is_linked(old) and wanted.pop((old.port_id, old.addresses), None):
                    continue
                self._remove(old)
            for (port_id, own), target in wanted.items():
                new = Host(f"{target['name']}.{next(self._serial)}", port_id, own)
                system.run("ip", "netns", "add", new.name)
                if attach(target["id"], Workload(new.namespace)):
                    self._add(new)
                elif _is_linked(new):
                    host.ip(new.name, "link delete eth0")
            for way in self._all_ways([4], ["udp"]):
                if way not in self._ways:
                    self._start(way)

    def _remove(self, old):
        self.hosts.remove(old)
        if _is_linked(old):
            host.ip(old.name, "link delete eth0")
        for way in list(self._ways):
            if old in (way.client, self._servers.get(way)):
                self._end(way)

    def _all_ways(self, versions, protocols):
        known = {address for workload in self.hosts for address in workload.addresses}
        return [
            Way(client, address, protocol)
            for client in self.hosts
            for address in sorted(known.union(changes.FLOATING) - {*client.addresses})
            for protocol in protocols
            if addresses.version(address) in versions
            and client.address(addresses.version(address))
        ]

    def _start(self, way):
        self._flows.start(str(way), way.client.name, way.address, way.protocol)
        self._ways.add(way)

    def _end(self, way):
        self._flows.stop(str(way))
        self._ways.remove(way)
        self._servers.pop(way, None)
        self._doubtful.discard(way)

    def note_retranslation(self):
        """No TCP connection survives a change of the address that its peer sees."""
        self._doubtful |= {
            way
            for way in self._ways
            if way.protocol == "tcp"
            and (
                way.client == OUTSIDE
                or way.address in (host.OUTSIDE, *changes.FLOATING)
            )
        }

    def _restart_reversible(self, prediction):
        """The answer to an untracked packet may itself open an allowed connection."""
        for way in list(self._ways):
            is_denied = way.protocol == "udp" and not prediction.fate(way)
            if is_denied and prediction.may_call_back(way):
                self._end(way)
                self._start(way)

    def disagreements(self, predict, was_damaged):
        """A line for each flow or probe that does not fare as ``why`` says.

        :param predict: is given the hosts, and returns a ``Prediction``.
        :param was_damaged: packets may have got through without being tracked.
        """
        with self._paused():
            for gone in itertools.filterfalse(_is_linked, self.hosts[:]):
                self._remove(gone)
            prediction = predict(self.hosts)
            host.ip("outside", f"route replace {changes.POOL} via {prediction.gateway}")
            if was_damaged:
                self._restart_reversible(prediction)
            found = [
                *self._compare_flows(prediction),
                *self._compare_probes(prediction),
            ]
            if not found:
                self._open_connections(prediction)
            return found

    def _compare_flows(self, prediction):
        fates = {way: prediction.fate(way) for way in self._ways}
        certain = {
            str(way): fate
            for way, fate in fates.items()
            if fate and fate.is_certain and way not in self._doubtful
        }
        observed = self._flows.observe(self._flows.with_new(certain))
        for way, fate in sorted(fates.items(), key=str):
            seen, new = observed.get(str(way)), observed.get(f"new {way}")
            is_certain = str(way) in certain
            if not _agrees(seen, fate, is_certain):
                yield f"running {way}: {seen}, but why says {_short(fate)}"
            elif way.protocol == "udp" and not _agrees(new, fate, is_certain):
                yield f"new {way}: {new}, but why says {_short(fate)}"
            elif way.protocol == "udp" and is_certain and seen != new:
                yield f"running {way}: {seen}, but a new one: {new}"
            self.tally[way.protocol, bool(seen)] += 1
            if way in self._doubtful and not (seen and seen.is_answered):
                self._end(way)
        self._doubtful.clear()

    def _compare_probes(self, prediction):
        ways = self._all_ways([4], ["tcp", "icmp"])
        ways += self._all_ways([6], ["tcp", "udp", "icmp"])
        sent = {
            _probe(way, receiver, server): (way, prediction.fate(way))
            for way in ways
            for receiver in [prediction.receiver(way.address)]
            for server in self.hosts
            if receiver in server.addresses
        }
        outcomes = probes.send(list(sent))
        due = [probe for probe, (_, fate) in sent.items() if fate and fate.is_certain]
        for _ in range(_PROBE_TRIES):
            due = [probe for probe in due if outcomes[probe] is not Outcome.PASSED]
            outcomes |= probes.send(due, _PROBE_SECONDS)
        for probe, (way, fate) in sent.items():
            outcome = outcomes[probe]
            if fate and not fate.is_certain:
                continue
            if outcome is not (Outcome.PASSED if fate else Outcome.BLOCKED):
                yield f"probe {way}: {outcome}, but why says {_short(fate)}"
            self.tally["probe", bool(fate)] += 1

    def _open_connections(self, prediction):
        for way in self._all_ways([4], ["tcp"]):
            fate = prediction.fate(way)
            if fate and fate.is_certain and way not in self._ways:
                self._start(way)
                self._servers[way] = fate.server


def _is_linked(workload):
    return "eth0" in host.links(workload.name)


def _probe(way, receiver, server):
    return Probe(
        way.client.namespace,
        way.client.address(addresses.version(way.address)),
        way.address,
        way.protocol,
        0 if way.protocol == "icmp" else PORT + 1,
        server.namespace,
        receiver,
    )


def _agrees(seen, fate, is_certain):
    if seen is None:
        return not is_certain
    if fate is None or seen.host != fate.server.name:
        return False
    return fate.source in (None, seen.source) and (seen.is_answered or not is_certain)


def _short(fate):
    return (
        f"{fate.server.name} gets it from {fate.source or 'inside'}" if fate else "no"
    )
