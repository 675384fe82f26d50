"""Takes one lab through a series of random policies, and probes each.

To repeat what a failed test did, run the command in its message, which prints counts
and disagreements as JSON.
"""

import collections
import json
import os
import random
import subprocess
import sys
from typing import NamedTuple

from gbp_lite import RequestContext
from gbp_lite.agent import options
from gbp_lite.core import config
from gbp_lite.lab import lab, sandbox, world
from gbp_lite.lab.probes import Outcome, Probe
from gbp_lite.model.remembering import Remembering
from gbp_lite.plugin import InternalPlugin
from tests.stress.probing import features, language, ways, wire

#: How often an allowed probe that got no answer is sent again.
RESENDS = 2
_PATIENCE_SECONDS = 1.5
# On a busy machine, Open vSwitch can fall seconds behind.
_LAST_WAIT_SECONDS = 20
_LINGER_SECONDS = 0.2
_ASKED_AFRESH_EVERY = 100
_PROTOCOLS = [*["tcp", "udp"] * 3, "icmp", "icmp", "sctp", *language.PORTLESS]
_PORTS = [1, 22, 53, 80, 85, 443, 1023, 8080, 65535]


class _Sent(NamedTuple):
    probe: Probe
    is_allowed: bool
    story: str
    #: The wire's number for each time that it was sent.
    numbers: list


def _admin(project):
    return RequestContext(project_id=project, is_admin=True)


class Campaign:
    def __init__(self, built, plugin, backend, seed):
        self._lab, self._plugin, self._backend = built, plugin, backend
        self._rng = random.Random(f"probes {backend} {seed}")
        self._outside = {
            self._get("external_segment", host.segment_id)["name"]: host.namespace
            for host in built.hosts
            if host.is_outside
        }
        ways.furnish(self._outside)
        self._wire = wire.Wire({host.namespace for host in built.hosts})
        self._sent, self._portless, self._reads = [], set(), None
        self._counts, self._features = collections.Counter(), collections.Counter()

    def _get(self, kind, id):
        return self._plugin.get(_admin(language.OWNER), kind, id)

    def enforce(self, files):
        for project, file in files.items():
            self._plugin.apply(_admin(project), file, wait=self._backend == "linux")
        # On OVN, this is what waits for the chassis.
        findings = self._plugin.audit()
        assert not findings, findings
        self._counts["policies"] += 1

    def probe(self, files, name_servers, count):
        with self._lab.service.snapshot() as store:
            self._reads = Remembering(store)
            batch = self._batch(files, name_servers, count)
        self._settle([sent for sent in batch if sent.is_allowed])
        self._sent += batch
        _require_switches()

    def _batch(self, files, name_servers, count):
        """Each probe is sent as soon as it has its verdict, which paces them."""
        groups = self._plugin.list(_admin(language.OWNER), "policy_target_group")
        names = {group["id"]: group["name"] for group in groups}
        known = features.Features(files, name_servers, names)
        lots, weights = zip(*self._ways(files, name_servers), strict=True)
        batch = []
        while len(batch) < count:
            way = self._rng.choice(*self._rng.choices(lots, weights))
            protocol, port = self._packet(way, known, name_servers)
            if not self._is_distinct(way, protocol, port):
                continue
            question, answer = self._ask(way, protocol, port)
            if self._is_a_known_limit(way, protocol, answer["allowed"]):
                self._counts["left out"] += 1
                continue
            self._features.update(known.of(way, protocol, port, answer))
            policy, verdict = self._counts["policies"], answer["verdict"]
            story = f"policy {policy}: `why {question}` is {verdict}"
            batch.append(self._send(way, protocol, port, answer["allowed"], story))
            self._wire.wait(0)
        return batch

    def _ways(self, files, name_servers):
        """Lists of ways, each with its share of the probes."""
        routers = {router.id: router for router in world.routers(self._lab.service)}
        ways.route_floating_addresses(routers.values(), self._outside)
        targets = [
            ways.End(host.namespace, address, routers[host.router_id], target)
            for host in sorted(self._lab.hosts, key=lambda host: host.name)
            if not host.is_outside
            for target in [self._get("policy_target", host.end.target["id"])]
            for address in sorted(host.addresses)
        ]
        segments = files[language.OWNER]["external_segments"]
        inside = list(ways.between_targets(targets))
        edge = list(ways.across_the_edge(targets, self._outside, segments))
        near = [way for way in inside if way.is_in_one_l3_policy]
        far = [way for way in inside if not way.is_in_one_l3_policy]
        lots = [
            (near, 45),
            (edge, 40),
            ([way for way in far if way.is_floating], 4),
            ([way for way in far if not way.is_floating], 2),
            ([way for way in near + edge if way.dialled in name_servers], 4),
        ]
        if self._backend == "linux":
            lots.append((list(ways.by_name(targets, self._outside)), 5))
        return [(lot, weight) for lot, weight in lots if lot]

    def _packet(self, way, known, name_servers):
        """Mostly one at the edge of a rule that the two ends have to do with."""
        rng, links = self._rng, known.links(way)
        protocol, port = rng.choice(_PROTOCOLS), rng.choice(_PORTS)
        if way.dialled in name_servers and rng.random() < 0.4:
            return rng.choice(["tcp", "udp"]), 53
        if rng.random() < 0.5:
            links = [link for link in links if not link.obstacles] or links
        if links and rng.random() < 0.8:
            traffic = rng.choice(links).traffic
            protocol = traffic.protocol or protocol
            if traffic.ports:
                low, high = traffic.ports
                port = rng.choice(
                    [low, high, low, high, low - 1 or 2, high % 65535 + 1]
                )
        return protocol, port if protocol in ("tcp", "udp", "sctp") else 0

    def _is_distinct(self, way, protocol, port):
        """Whether a backend can tell it from the flows that there have been.

        Without ports, all that two addresses exchange is one flow, so a packet in the
        other direction would rightly pass as a reply, and source NAT has room for only
        one target. Open vSwitch's userspace tracks SCTP in that way too. Nor is a flow
        used twice, as Open vSwitch 3.1.0 can abort at one that it is about to forget.
        """
        is_tracked_by_port = protocol == "sctp" and self._backend == "linux"
        if protocol in ("tcp", "udp", "icmp") or is_tracked_by_port:
            return True
        if way.outside:
            ends = way.outside.address, way.outside.router.id
        elif way.is_floating:
            return False
        else:
            ends = frozenset([way.source.address, way.destination.address])
        is_new = (protocol, ends) not in self._portless
        self._portless.add((protocol, ends))
        return is_new

    def _is_a_known_limit(self, way, protocol, is_allowed):
        """The two in which OVN's page says that it differs from ``why``."""
        if self._backend != "ovn":
            return False
        if way.source == way.destination:
            # It goes untracked, so may be taken for a reply from an open port.
            return protocol in ("udp", "sctp") and not is_allowed
        # The replies of a translated target would come from another address.
        return (
            is_allowed
            and not (way.source.target or way.is_floating)
            and way.destination.is_translated(way.source.segment)
        )

    def _ask(self, way, protocol, port):
        """Every verdict comes from here, and so from ``Plugin.why``."""
        project = (way.source.target or way.destination.target)["project_id"]
        destinations = [way.dialled]
        if way.name:
            # Where ranges make the name "partly allowed", its address decides.
            destinations.insert(0, way.name)
        elif not (way.is_in_one_l3_policy or way.is_floating):
            # Another project's inside address would be taken for an outside one.
            destinations = [way.destination.target["id"]]
        traffic = f"{protocol}/{port}" if port else protocol
        for destination in destinations:
            question = way.source.address, destination, traffic
            answer = self._why(_admin(project), *question)
            if answer["verdict"] in ("allowed", "denied") and "warnings" not in answer:
                self._counts["verdicts"] += 1
                return " ".join(question), answer
        raise AssertionError(f"why {question} gave no plain verdict: {answer}")

    def _why(self, *question):
        """Its SQL would take most of the run, so a policy has each read made once."""
        with self._plugin.snapshot() as store:
            store.get, store.list = self._reads.get, self._reads.list
            answer = self._plugin.why(*question)
        if self._counts["verdicts"] % _ASKED_AFRESH_EVERY == 0:
            assert answer == self._plugin.why(*question), question
        return answer

    def _send(self, way, protocol, port, is_allowed, story):
        source, destination = way.source, way.destination
        if way.name:
            self._wire.look_up(
                source.namespace,
                source.address,
                _gateway(source),
                way.name,
                self._outside["one"],
            )
        probe = Probe(
            source.namespace,
            source.address,
            way.dialled,
            protocol,
            port,
            destination.namespace,
            destination.address,
        )
        return _Sent(probe, is_allowed, story, [self._wire.send(probe)])

    def _settle(self, allowed):
        def unanswered():
            return [it for it in allowed if self._outcome(it) is not Outcome.PASSED]

        for _ in range(RESENDS):
            self._wire.wait(_PATIENCE_SECONDS, until=lambda: not unanswered())
            for sent in unanswered():
                sent.numbers.append(self._wire.send(sent.probe))
                self._wire.wait(0.005)
        self._wire.wait(_LAST_WAIT_SECONDS, until=lambda: not unanswered())
        self._wire.wait(_LINGER_SECONDS)
        self._wire.hang_up()

    def _outcome(self, sent):
        outcomes = (self._wire.outcomes[number] for number in sent.numbers)
        return max(outcomes, key=list(Outcome).index)

    def report(self):
        """Only now is a denied probe judged, so it has had all the time to arrive."""
        self._wire.wait(1)
        counts, disagreements = self._counts.copy(), []
        counts["verdicts"] -= counts["left out"]
        for sent in self._sent:
            counts["probes"] += 1
            counts["allowed" if sent.is_allowed else "denied"] += 1
            first, *again = sent.numbers
            counts["sent again"] += bool(again) or first in self._wire.retransmitted
            outcome = self._outcome(sent)
            if outcome is not (Outcome.PASSED if sent.is_allowed else Outcome.BLOCKED):
                disagreements.append(f"{sent.story}, but the probe: {outcome}")
        return {
            "counts": counts,
            "features": self._features,
            "disagreements": disagreements,
        }


def _require_switches():
    """A switch that has died denies everything, and only its log says why."""
    for log in world.DIRECTORY.glob("chassis*/vswitchd.log"):
        pid = log.with_suffix(".pid").read_text().strip()
        # As process 1, we are left with it if it has ended.
        has_ended, _ = os.waitpid(int(pid), os.WNOHANG)
        assert not has_ended, f"ovs-vswitchd has died:\n{log.read_text()[-1500:]}"


def _gateway(end):
    return next(
        address.ip_address
        for port in end.router.interfaces
        for address in port.addresses
        if language.covers([address.subnet.cidr], end.address)
    )


def run(backend, seed, policies, probes):
    """Only for use inside the sandbox. ``probes`` is how many each policy gets."""
    drawn = language.Policies(seed, backend)
    files, servers = drawn.draw(), drawn.name_servers
    os.environ["OS_RESOURCE_MAPPING__DNS_NAMESERVERS"] = ",".join(servers)
    conf = config.load([], options.register)
    first, *others = (InternalPlugin.read(conf, file) for file in files.values())
    request = _admin(first.project)
    with lab.built(conf, request, first, backend=backend, others=others) as built:
        plugin = InternalPlugin(conf)
        campaign = Campaign(built, plugin, backend, seed)
        for _ in range(policies):
            campaign.enforce(files)
            campaign.probe(files, servers, probes)
            files = drawn.draw()
        report = campaign.report()
        plugin.close()
    return report


def main():
    """The arguments are those of ``run``."""
    if not sandbox.is_inside():
        sys.exit(subprocess.call(sandbox.command(sys.orig_argv)))
    backend, *numbers = sys.argv[1:]
    print(json.dumps(run(backend, *map(int, numbers)), indent=1, sort_keys=True))


if __name__ == "__main__":
    main()
