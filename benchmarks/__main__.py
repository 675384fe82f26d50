import argparse
import pathlib
import tempfile

from benchmarks import (
    backlog,
    console,
    containers,
    faces,
    flows,
    guardrails,
    host,
    host_filter,
    host_quarantine,
    host_size,
    limits,
    neutron,
    operations,
    ovn,
    questions,
    release,
)

USUAL = {
    "operations": operations.measure,
    "release": release.measure,
    "fill": operations.fill,
    "backlog": backlog.measure,
    "mesh": questions.mesh,
    "projects": questions.projects,
    "guardrails": guardrails.measure,
    "limits": limits.measure,
    "start-up": faces.start_up,
    "agent": host.measure,
    "containers": containers.measure,
    "flows": flows.measure,
    "console": console.measure,
    "ovn": ovn.load,
    "ovn-mesh": ovn.mesh,
    "ovn-target": ovn.one_more_target,
    "rest": faces.rest,
}
PARTS = USUAL | {
    "huge": operations.huge,
    "huge-backlog": backlog.huge,
    "huge-questions": questions.huge,
    "huge-guardrails": guardrails.huge,
    "huge-agent": host_size.measure,
    "huge-containers": containers.huge,
    "huge-flows": flows.huge,
    "huge-console": console.huge,
    "huge-filter": host_filter.measure,
    "huge-quarantine": host_quarantine.measure,
    "neutron": neutron.measure,
}

parser = argparse.ArgumentParser(prog="tox -e bench --")
parser.add_argument(
    "parts", nargs="*", help=f"of {', '.join(PARTS)}; default: {', '.join(USUAL)}"
)
chosen = parser.parse_args().parts or USUAL
if unknown := set(chosen) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
for part in chosen:
    with tempfile.TemporaryDirectory(prefix="gbp-lite-bench-") as directory:
        for name, figure in PARTS[part](pathlib.Path(directory)):
            print(f"{name:46}{figure}", flush=True)
