"""The command's start-up, and the REST API."""

import concurrent.futures
import http.client
import json
import subprocess
import sys
import time

from benchmarks import common
from tests.support import base, databases

SECONDS = 2


def start_up(directory):
    config = common.write_config(directory, "start")
    common.run(common.gbp_lite(config, "apply", base.THREE_TIER))
    commands = {
        "Importing oslo.db's engine facade": [
            sys.executable,
            "-c",
            "import oslo_db.sqlalchemy.enginefacade",
        ],
        "gbp-lite --help": common.gbp_lite(config, "--help"),
        "gbp-lite list groups": common.gbp_lite(config, "list", "groups"),
    }
    rounds = [[common.run(argv)[0] for argv in commands.values()] for _ in range(7)]
    medians = [common.ms(samples) for samples in zip(*rounds, strict=True)]
    for name, median in zip(commands, medians, strict=True):
        yield name, f"{median:.0f} ms ({median / medians[0]:.2f}x)"


def _ask(connection, method, path, body=None):
    connection.request(
        method,
        f"/v2.0/grouppolicy/{path}",
        body and json.dumps(body),
        {"Content-Type": "application/json"},
    )
    answer = connection.getresponse()
    content = json.load(answer)
    assert answer.status < 300, content
    return content


def _rate(address, clients, *request):
    def repeat(deadline):
        connection, count = http.client.HTTPConnection(address), 0
        while time.monotonic() < deadline:
            _ask(connection, *request)
            count += 1
        return count

    start = time.monotonic()
    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(repeat, [start + SECONDS] * clients)) / (
            time.monotonic() - start
        )


def rest(directory):
    for name, _ in databases.SCENARIOS:
        url = (
            None
            if name == "sqlite"
            else databases.upgraded(
                databases.blank(name, databases.SERVERS[name](durable=True).url)
            )
        )
        more = (
            "[api]\nauth_strategy = "
            "noauth\n[group_policy_implicit_policy]\ndefault_subnet_prefix_length = "
            "16\n"
        )
        argv = common.gbp_lite(
            common.write_config(directory, name, more, url), "serve", "--port", 0
        )
        with subprocess.Popen(
            argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                address = server.stdout.readline().strip().rpartition("/")[2]
                connection = http.client.HTTPConnection(address)
                group = _ask(
                    connection,
                    "POST",
                    "policy_target_groups",
                    {"policy_target_group": {}},
                )["policy_target_group"]
                create = (
                    "POST",
                    "policy_targets",
                    {"policy_target": {"policy_target_group_id": group["id"]}},
                )
                target = _ask(connection, *create)["policy_target"]
                show = "GET", f"policy_targets/{target['id']}"
                rates = [
                    _rate(address, clients, *request)
                    for request in (show, create)
                    for clients in (1, 8)
                ]
                connection.close()
            finally:
                server.terminate()
        yield (
            f"REST on {name}, 1 and 8 clients",
            "{:.0f}, {:.0f} reads/s; {:.0f}, {:.0f} writes/s".format(*rates),
        )
