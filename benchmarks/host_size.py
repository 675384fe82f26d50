"""The agent with one large router, in which every target is attached."""

import json
import operator
import pathlib
import sys
import time

from benchmarks import agents, common
from benchmarks.agents import ADMIN

ROUNDS = 60


def measure(directory):
    for shape in ("chain", "mesh"):
        for groups in (common.SMALL, common.LARGE):
            for name, figure in agents.sandboxed(__name__, directory, shape, groups):
                yield f"Agent, {shape} of {groups}: {name}", figure


def _cost(host, change):
    """The median and the worst delay, and the processor time beyond idling."""
    idle_rate = host.idle_percent(4) / 100
    before, start, delays = host.cpu_seconds(), time.perf_counter(), []
    for number in range(ROUNDS):
        # Uneven, so as not to keep step with the agent's look at the database.
        time.sleep(0.1 + number % 7 / 300)
        delays.append(change(number))
    time.sleep(0.1)
    idle = idle_rate * (time.perf_counter() - start)
    agent, dnsmasq = map(operator.sub, host.cpu_seconds(), before)
    cpu = (
        f"CPU {1000 * (agent - idle) / ROUNDS:.1f} ms "
        f"and {1000 * dnsmasq / ROUNDS:.1f} in dnsmasq"
    )
    if None in delays:
        return cpu
    return f"{common.ms(delays):.0f} ms (worst {1000 * max(delays):.0f}), {cpu}"


def _inside(directory, shape, groups):
    host = agents.Host(directory, f"{shape}{groups}", agents.shaped(shape, groups))
    yield "cold start", f"{host.start(full_pass_seconds=3600):.1f} s"
    client, server = ((name, host.attach(name)[0]) for name in ("t0-0", "t1-0"))
    yield "plug in every target", f"{common.timed(host.attach_the_rest):.0f} s"
    group = host.find("policy_target_group", "g0")
    gateway = host.plugin.get(ADMIN, "subnet", group["subnets"][0])["gateway_ip"]
    classifier = host.find("policy_classifier", "udp/1")["id"]

    def new_target(number):
        target = {"name": f"new{number}", "policy_target_group_id": group["id"]}
        host.plugin.create(ADMIN, "policy_target", target)
        return agents.until_resolved(client[0], gateway, target["name"])

    def changed_rule(number):
        change = {"port_range": 200 + number}
        host.plugin.update(ADMIN, "policy_classifier", classifier, change)
        return agents.until_seen(client, server, 200 + number)

    def described(number):
        change = {"description": str(number)}
        host.plugin.update(ADMIN, "policy_target_group", group["id"], change)

    yield "new target", _cost(host, new_target)
    yield "changed rule", _cost(host, changed_rule)
    yield "attach", _cost(host, lambda number: host.attach(f"new{number}")[1])
    yield "description", _cost(host, described)
    host.plugin.create(ADMIN, "policy_target_group", {"name": "new"})
    yield "new group", f"{1000 * common.timed(host.settle):.0f} ms"
    peak = host.peak_megabytes()
    yield "restart", f"{host.start():.1f} s"
    time.sleep(10)
    yield "idle CPU", f"{host.idle_percent(30):.1f}% of a core"
    yield "peak memory", f"{max(peak, host.peak_megabytes()):.0f} MB"


if __name__ == "__main__":
    directory, shape, groups = sys.argv[1:]
    print(json.dumps(list(_inside(pathlib.Path(directory), shape, int(groups)))))
