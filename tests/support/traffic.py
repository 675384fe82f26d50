"""Records flows as the agent would, without any packet."""

import time

from gbp_lite import Topology, Traffic
from gbp_lite.core.agent_service import AgentService, Retention
from gbp_lite.model.flows import Fate, Flow, Loss, Tally, Total, Watch, sender
from gbp_lite.topology.directory import Directory

DAY = 86400


class Recorder:
    """For one L3 policy as it is now. An end is a target's name, or an address."""

    def __init__(self, test, project_id="test", l3_policy="default"):
        self._service = test.service
        id = test.one("l3_policy", project_id=project_id, name=l3_policy)["id"]
        topology = Topology.of(test.service, id)
        self._where = project_id, id
        self._directory = Directory(topology)
        self._targets = {it.name: it for it in topology.targets(test.service)}
        self._tally = Tally()

    def _end(self, name):
        target = self._targets.get(name)
        return self._directory.endpoint(
            target.ip_addresses[0] if target else name, target
        )

    def saw(self, fate, source, destination, traffic, count=1, ago=0):
        """The fate may also be "answered", which is audited too."""
        flow = Flow(
            *self._where,
            Fate.AUDITED if fate == "answered" else Fate(fate),
            self._end(source),
            self._end(destination),
            Traffic.parse(traffic),
            is_answered=fate == "answered",
        )
        at = time.time() - ago
        self._tally.add(flow, Total(count, at, at))
        return self

    def lost(self, fate, source, count):
        is_allowed = fate == "allowed"
        loss = Loss(
            *self._where, Fate(fate), sender(self._end(source)), hides_use=is_allowed
        )
        self._tally.lose(loss, Total(count, time.time(), time.time()))
        return self

    def watched(self, seconds, ago=0):
        end = time.time() - ago
        self._tally.watches[Watch(*self._where, str(end))] = Total(
            0, end - seconds, end
        )
        return self

    def store(self, days=7, most=100_000):
        AgentService(self._service).record_flows(self._tally, Retention(days, most))
        self._tally = Tally()


def brief(flows):
    """Each as "verdict from to traffic", with its count."""
    return {
        " ".join(
            [it["verdict"], *map(_name, (it["from"], it["to"])), it["traffic"]]
        ): it["count"]
        for it in flows
    }


def _name(end):
    return end["target"] or end["address"]
