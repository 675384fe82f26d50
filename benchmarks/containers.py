"""Containers on our network, beside podman's own bridge network."""

import concurrent.futures
import contextlib
import json
import pathlib
import sys

from benchmarks import agents, common
from tests.support import engines, laptop

ENGINES = {
    "podman, netavark": engines.PodmanWithNetavark,
    "podman, CNI": engines.PodmanWithCni,
    "Docker": engines.Docker,
}
RUNS, AT_ONCE = 21, 50


def measure(directory):
    for index, name in enumerate(ENGINES):
        yield from agents.sandboxed(__name__, directory / str(index), name, 2)


def huge(directory):
    yield from agents.sandboxed(__name__, directory / "0", "podman, netavark", 1000)


def _policy(groups):
    segment = common.SEGMENT | {"cidr": "100.96.0.0/24"}
    segment["external_routes"] = [
        {"destination": "0.0.0.0/0", "nexthop": laptop.NEXT_HOP}
    ]
    return common.chain(groups) | {"external_segments": {"default": segment}}


def _one_by_one(engine, *flags):
    """The two networks take turns, so that both meet the same load."""
    samples = {"ours": [], "plain": []}
    for _ in range(RUNS):
        for network, seconds in samples.items():
            argv = "--rm", "--network", network, *flags
            seconds.append(
                common.timed(lambda argv=argv: engine.run(*argv, command=["true"]))
            )
    ours, bridge = map(common.ms, samples.values())
    return f"{ours:.0f} ms, bridge {bridge:.0f} ms: {ours / bridge:.2f} times"


def _at_once(engine, network):
    names = [f"{network}-{number}" for number in range(AT_ONCE)]
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        seconds = common.timed(
            lambda: list(pool.map(engine.serve, names, [network] * AT_ONCE))
        )
    if network == "ours":
        heard = [engine.greeting(name, names[0], 80) for name in names]
        assert heard == [names[0]] * AT_ONCE, heard
    engine("kill", *names)
    engine("rm", "-f", *names)
    return seconds


def _inside(directory, name, groups):
    directory.mkdir()
    laptop.plug_in(directory)
    host = agents.Host(directory, "containers", _policy(groups))
    common.run(common.gbp_lite(host.config, "install", "adapters", "--root", directory))
    host.start(external_bridges="", nat_segments="default")
    with contextlib.closing(ENGINES[name](directory)) as engine:
        engine.network("ours", "g0")
        # Like podman's default network, it has no name server.
        flags = [] if name == "Docker" else ["--disable-dns"]
        engine("network", "create", "--subnet", "172.30.0.0/16", *flags, "plain")
        label = f"{name}, {groups * 10:,} targets"
        yield f"{label}: run", _one_by_one(engine)
        yield f"{label}: run -p", _one_by_one(engine, "-p", "8080:80")
        ours, bridge = _at_once(engine, "ours"), _at_once(engine, "plain")
        yield f"{label}: {AT_ONCE} at once", f"{ours:.1f} s, bridge {bridge:.1f} s"


if __name__ == "__main__":
    print(
        json.dumps(
            list(_inside(pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
        )
    )
