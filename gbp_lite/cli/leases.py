"""leases."""

import argparse

from gbp_lite.cli import output, session


def leases_command(args: argparse.Namespace) -> int:
    """Lists the project's DHCP leases and held addresses."""
    with session.in_project(args) as (plugin, context):
        found = plugin.leases(context)
    if args.format == "json":
        output.print_json(found)
        return 0
    rows = [
        [
            lease["address"],
            lease["target"] or "-",
            lease["mac_address"],
            f"held until {lease['held_until']}"
            if lease["held_until"]
            else lease["state"],
        ]
        for lease in found
    ]
    output.table(["address", "target", "MAC", "state"], rows)
    return 0
