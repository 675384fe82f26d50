"""How long the console's pages take, over HTTP, with much stored."""

import contextlib
import http.cookiejar
import itertools
import random
import subprocess
import time
import urllib.request

from benchmarks import common
from gbp_lite import Plugin, RequestContext, Topology, Traffic
from gbp_lite.core.agent_service import AgentService, Retention
from gbp_lite.model.flows import Fate, Flow, Tally, Total, Watch
from gbp_lite.topology.directory import Directory

ADMIN = RequestContext(project_id="default", is_admin=True)
ROUNDS = 7
PAGES = {
    "map": "",
    "map, searched": "?q=g5",
    "map, focused": "?focus=g1",
    "group": "group?name=g1",
    "target": "target?name=t1-1",
    "arrow": "arrow?from=g1&to=g2",
    "rule set": "rule-set?name=s1",
    "why": "why?from=t1-1&to=t7-7&traffic=tcp/22",
    "flows": "flows",
    "flows, denied": "flows?verdict=denied",
    "matrix": "matrix",
    "history": "history",
    "status": "status",
    "completion": "complete?q=t5",
}


def measure(directory):
    """10,000 targets and as many flows."""
    yield from _pages(directory, "chain", _chain(common.LARGE), flows=10_000)


def huge(directory):
    """Unfriendly shapes, ten times the flows, and ten times the targets."""
    yield from _pages(directory, "mesh", _mesh(common.LARGE), flows=10_000)
    yield from _pages(directory, "tangle", _tangle(common.LARGE), flows=10_000)
    yield from _pages(directory, "100,000 flows", _chain(common.LARGE), flows=100_000)
    yield from _pages(directory, "100,000 targets", _chain(common.HUGE), flows=10_000)


def _chain(groups):
    pool = {"ip_pool": "10.0.0.0/8", "subnet_prefix_length": 26}
    return common.chain(groups) | {"l3_policies": {"default": pool}}


def _mesh(groups):
    """Every group may reach every other."""
    policy = _chain(groups)
    for group in policy["policy_target_groups"].values():
        group.update(provides="s1", consumes="s1")
    return policy


def _tangle(groups):
    """Each group consumes from three of its thirty neighbours: hard to lay out."""
    policy, chance = _chain(groups), random.Random(1)
    for number, group in enumerate(policy["policy_target_groups"].values()):
        first = min(number // 30 * 30, groups - 30)
        group["consumes"] = [f"s{first + n}" for n in chance.sample(range(30), 3)]
    return policy


def _record(plugin, flows):
    """One in ten is denied, and all are recent."""
    service = plugin._service
    (l3_policy,) = plugin.list(ADMIN, "l3_policy")
    topology = Topology.of(service, l3_policy["id"])
    directory, now = Directory(topology), time.time()
    ends = {
        target.name: directory.endpoint(target.ip_addresses[0], target)
        for target in topology.targets(service)
    }
    where, groups = ("default", topology.id), len(topology.groups)
    tally = Tally(watches={Watch(*where, ""): Total(0, now - 600, now)})
    triples = itertools.product(range(10), range(10), range(groups))
    for count, (server, client, group) in enumerate(itertools.islice(triples, flows)):
        is_denied = (client + group) % 10 == 0
        peer = (group + (7 if is_denied else 1)) % groups
        port = 22 if is_denied else 1000 + peer % 50
        flow = Flow(
            *where,
            Fate.DENIED if is_denied else Fate.ALLOWED,
            ends[f"t{group}-{client}"],
            ends[f"t{peer}-{server}"],
            Traffic("tcp", (port, port)),
        )
        tally.add(flow, Total(1, now - count % 600, now - count % 600))
        if len(tally.flows) == 2000:
            AgentService(service).record_flows(tally, Retention(7, 100_000))
            tally = Tally()


def _pages(directory, name, policy, flows):
    config = common.write_config(directory, "".join(filter(str.isalnum, name)))
    with contextlib.closing(Plugin.from_config_files([config])) as plugin:
        plugin.apply(ADMIN, policy)
        _record(plugin, flows)
    argv = common.gbp_lite(config, "ui", "--no-browser")
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(argv, **quiet) as server:
        try:
            url = server.stdout.readline().strip()
            browser = urllib.request.build_opener(
                urllib.request.ProxyHandler({}),
                urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()),
            )
            browser.open(url).read()
            for page, path in PAGES.items():
                address = url.partition("?")[0] + path
                samples = [
                    common.timed(lambda at=address: browser.open(at).read())
                    for _ in range(ROUNDS)
                ]
                yield (
                    f"Console, {name}: {page}",
                    f"{common.ms(samples):.0f} ms, at most {max(samples) * 1000:.0f}",
                )
        finally:
            server.terminate()
