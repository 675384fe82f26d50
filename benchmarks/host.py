"""The agent with many small routers."""

import json
import pathlib
import sys
import time

from benchmarks import agents, common
from benchmarks.agents import ADMIN
from gbp_lite.agent import system

OUTSIDE = "203.0.113.1"


def measure(directory):
    for routers in (10, 100):
        yield from agents.sandboxed(__name__, directory, routers)


def _policy(routers):
    return {
        "external_segments": {"default": common.SEGMENT},
        "l3_policies": {
            f"r{n}": {"ip_pool": f"172.20.{n}.0/24"} for n in range(routers - 1)
        },
        "l2_policies": {f"r{n}": {"l3_policy": f"r{n}"} for n in range(routers - 1)},
        "policy_rule_sets": {"probe": {"allow": "udp/1"}, "out": {"allow": "any"}},
        "policy_target_groups": {
            "a": {"consumes": ["probe", "out"], "targets": "a"},
            "b": {"provides": "probe", "targets": "b"},
            **{f"r{n}": {"l2_policy": f"r{n}"} for n in range(routers - 1)},
        },
        "external_policies": {"world": {"provides": "out"}},
    }


def _delays(host):
    a, b = ((name, host.attach(name)[0]) for name in "ab")
    classifier = host.find("policy_classifier", "udp/1")["id"]
    gateway = host.find("port", "gw_default")["id"]
    rules, moves = [], []
    for n in range(200, 211):
        # Uneven, so as not to keep step with the agent's look at the database.
        time.sleep(0.2 + n % 7 / 300)
        host.plugin.update(ADMIN, "policy_classifier", classifier, {"port_range": n})
        rules.append(agents.until_seen(a, b, n))
        time.sleep(0.2 + n % 5 / 300)
        address = f"203.0.113.{n}"
        moved = {"fixed_ips": [{"ip_address": address}]}
        host.plugin.update(ADMIN, "port", gateway, moved)
        moves.append(agents.until_seen(a, ("outside", OUTSIDE), n, address))
    return f"rule {common.ms(rules):.0f} ms, router address {common.ms(moves):.0f} ms"


def _inside(directory, routers):
    system.batch(
        [
            "netns add outside",
            "link add name br-ex up type bridge",
            "link add name wan master br-ex up type veth peer name eth0 netns outside",
        ]
    )
    with system.inside(system.NAMESPACES / "outside"):
        system.batch(["link set eth0 up", f"address add {OUTSIDE}/24 dev eth0"])
    host = agents.Host(directory, f"agent{routers}", _policy(routers))
    cold = host.start()
    yield f"Agent, {routers} routers: commit to packet", _delays(host)
    yield (
        f"Agent, {routers} routers: cold start, idle CPU",
        f"{cold:.1f} s, {host.idle_percent():.1f}% of a core",
    )


if __name__ == "__main__":
    print(json.dumps(list(_inside(pathlib.Path(sys.argv[1]), int(sys.argv[2])))))
