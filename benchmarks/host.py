"""The agent, measured with real packets inside private namespaces."""

import contextlib
import json
import os
import pathlib
import subprocess
import sys
import time

from benchmarks import common
from gbp_lite import Plugin, RequestContext
from gbp_lite.agent import layout, options, system
from gbp_lite.core.agent_service import AgentService
from gbp_lite.lab import probes, sandbox

ADMIN = RequestContext(project_id="default", is_admin=True)
OUTSIDE = "203.0.113.1"
IDLE_SECONDS = 30


def measure(directory):
    for routers in (10, 100):
        argv = sandbox.command(
            [sys.executable, "-m", __name__, str(directory), str(routers)]
        )
        yield from json.loads(
            subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout
        )


def _policy(routers):
    return {
        "external_segments": {"default": common.SEGMENT},
        "l3_policies": {
            f"r{n}": {"ip_pool": f"172.20.{n}.0/24"} for n in range(routers - 1)
        },
        "l2_policies": {f"r{n}": {"l3_policy": f"r{n}"} for n in range(routers - 1)},
        "policy_rule_sets": {
            "probe": {"allow": ["udp/1", "tcp/5201"]},
            "out": {"allow": "any"},
        },
        "policy_target_groups": {
            "a": {"consumes": ["probe", "out"], "targets": "a"},
            "b": {"provides": "probe", "targets": "b"},
            **{f"r{n}": {"l2_policy": f"r{n}"} for n in range(routers - 1)},
        },
        "external_policies": {"world": {"provides": "out"}},
    }


def _until_seen(host, address, port, source):
    """Seconds until a datagram from target a arrives with that source address."""
    start = time.perf_counter()
    with (
        probes.open_socket(system.NAMESPACES / host, "udp", address, port) as server,
        probes.open_socket(system.NAMESPACES / "a", "udp", "10.0.0.2") as client,
    ):
        server.settimeout(0.002)
        while time.perf_counter() < start + 10:
            with contextlib.suppress(OSError):
                client.sendto(b"x", (address, port))
                if server.recvfrom(1)[1][0] == source:
                    return time.perf_counter() - start
    raise TimeoutError("the change never took effect")


def _delays(plugin):
    (classifier,) = plugin.list(ADMIN, "policy_classifier", {"name": "udp/1"})
    (gateway,) = plugin.list(ADMIN, "port", {"name": "gw_default"})
    rules, moves = [], []
    for n in range(200, 211):
        # Uneven, so as not to keep step with the agent's polling.
        time.sleep(0.2 + n % 7 / 100)
        plugin.update(ADMIN, "policy_classifier", classifier["id"], {"port_range": n})
        rules.append(_until_seen("b", "10.0.1.2", n, "10.0.0.2"))
        time.sleep(0.2 + n % 5 / 100)
        plugin.update(
            ADMIN,
            "port",
            gateway["id"],
            {"fixed_ips": [{"ip_address": f"203.0.113.{n}"}]},
        )
        moves.append(_until_seen("outside", OUTSIDE, n, f"203.0.113.{n}"))
    return f"rule {common.ms(rules):.0f} ms, router address {common.ms(moves):.0f} ms"


def _idle_percent(pid):
    def used():
        return sum(
            map(int, pathlib.Path(f"/proc/{pid}/stat").read_text().split()[13:17])
        ) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(IDLE_SECONDS)
    return 100 * (used() - before) / IDLE_SECONDS


def _gigabits():
    with system.inside(system.NAMESPACES / "a"):
        runs = [
            subprocess.run(
                ["iperf3", "-Jt1", "-c", "10.0.1.2"], check=True, capture_output=True
            )
            for _ in range(3)
        ]
    return (
        sorted(
            json.loads(one.stdout)["end"]["sum_received"]["bits_per_second"]
            for one in runs
        )[1]
        / 1e9
    )


def _inside(directory, routers):
    config = common.write_config(
        directory, f"agent{routers}", "[agent]\nexternal_bridges = default:br-ex\n"
    )
    (directory / "routers.json").write_text(json.dumps(_policy(routers)))
    common.run(common.gbp_lite(config, "apply", directory / "routers.json"))
    system.batch(
        [
            *(f"netns add {name}" for name in ("a", "b", "outside")),
            "link add name br-ex up type bridge",
        ]
    )
    system.batch(
        ["link add name wan master br-ex up type veth peer name eth0 netns outside"]
    )
    with system.inside(system.NAMESPACES / "outside"):
        system.batch(["link set eth0 up", f"address add {OUTSIDE}/24 dev eth0"])
    plugin = Plugin.from_config_files([config])
    options.register(plugin._service.conf)
    agent = subprocess.Popen(
        common.gbp_lite(config, "agent"), stderr=subprocess.DEVNULL
    )
    cold = common.timed(AgentService(plugin._service).wait_for_agent)
    for name in "ab":
        common.run(common.gbp_lite(config, "attach", name, "--netns", name))
    yield f"Agent, {routers} routers: commit to packet", _delays(plugin)
    yield (
        f"Agent, {routers} routers: cold start, idle CPU",
        f"{cold:.1f} s, {_idle_percent(agent.pid):.0f}% of a core",
    )
    if routers == 10:
        agent.terminate()
        with system.inside(system.NAMESPACES / "b"):
            subprocess.run(["iperf3", "--server", "--daemon"], check=True)
        time.sleep(0.5)
        filtered = _gigabits()
        (l3_policy,) = plugin.list(ADMIN, "l3_policy", {"name": "default"})
        with system.inside(layout.Layout("/run/gbp-lite").namespace(l3_policy["id"])):
            system.run("nft", "flush ruleset")
        yield (
            "TCP throughput with and without the ruleset",
            f"{filtered:.1f}, {_gigabits():.1f} Gbit/s",
        )


if __name__ == "__main__":
    print(json.dumps(list(_inside(pathlib.Path(sys.argv[1]), int(sys.argv[2])))))
