"""agent, attach, detach and leases."""

import argparse
import datetime
import os
import pathlib
from typing import Any

from gbp_lite import exceptions
from gbp_lite.agent import chassis, loop, system, workloads
from gbp_lite.agent.plug import Plug, Workload
from gbp_lite.cli import output, session
from gbp_lite.core import names
from gbp_lite.core.service import Service
from gbp_lite.db import leases
from gbp_lite.db.store import Store
from gbp_lite.model import addresses, kinds


def agent_command(args: argparse.Namespace) -> int:
    loop.check_host()
    stop = session.stop_signal()
    with session.opened(args, daemon=True) as service:
        if chassis.is_in_use(service):
            raise exceptions.ConfigurationError(
                "ovn_mapping is in policy_drivers, and the agent would give its "
                "addresses out a second time"
            )
        # dnsmasq must read its files after it has given up root.
        os.umask(0o022)
        loop.Agent(service).run(stop)
    return 0


def _plug(args: argparse.Namespace, service: Service) -> Plug:
    system.require_privileges()
    with service.snapshot() as store:
        target = names.find(
            store, kinds.POLICY_TARGET, session.project(args, store), args.name
        )
    kind = chassis.ChassisPlug if chassis.is_in_use(service) else workloads.RouterPlug
    return kind(service, target["id"])


def _workload(args: argparse.Namespace) -> Workload:
    if args.tap:
        if args.interface or args.dhcp:
            raise exceptions.BadRequest(
                "a virtual machine names and addresses its own interface; leave out "
                "--interface and --dhcp"
            )
        return Workload(None)
    if args.pid is not None:
        namespace = pathlib.Path(f"/proc/{args.pid}/ns/net")
    else:
        namespace = (
            pathlib.Path(args.netns).absolute()
            if "/" in args.netns
            else system.NAMESPACES / args.netns
        )
    return Workload(namespace, args.interface or "eth0", args.dhcp)


def attach_command(args: argparse.Namespace) -> int:
    workload = _workload(args)
    with session.opened(args) as service:
        plug = _plug(args, service)
        plug.attach(workload)
    if plug.member.plugged:
        session.warn(f"this replaces the earlier attachment of {args.name}")
    device = f"the tap device {plug.tap}" if args.tap else workload.interface
    addresses = [
        f"{one} (by DHCP)" if args.dhcp and one in plug.leased else one
        for one in plug.member.addresses
    ]
    output.paragraph(
        f"Attached {args.name} as {device}: MAC {plug.member.mac}, address "
        f"{', '.join(addresses)}, gateway {', '.join(plug.group.subnets)}."
    )
    return 0


def detach_command(args: argparse.Namespace) -> int:
    with session.opened(args) as service:
        plug = _plug(args, service)
        plug.detach()
    output.paragraph(
        f"Detached {args.name}."
        if plug.member.plugged
        else f"{args.name} was not attached."
    )
    return 0


def _leases(store: Store, project_id: str) -> list[dict[str, Any]]:
    subnet_ids = [
        one["id"] for one in store.list("subnet", {"project_id": [project_id]}, ["id"])
    ]
    found = leases.of_subnets(store.transaction, subnet_ids)
    ports = store.list(
        "port", {"mac_address": [one.mac_address for one in found]}, ["id", "fixed_ips"]
    )
    owners = {
        (fixed["subnet_id"], fixed["ip_address"]): port["id"]
        for port in ports
        for fixed in port["fixed_ips"]
    }
    targets = store.list(
        "policy_target", {"port_id": list(owners.values())}, ["id", "name", "port_id"]
    )
    shown = {target["port_id"]: target["name"] or target["id"] for target in targets}
    return [
        {
            "address": one.ip_address,
            "target": shown.get(owners.get(one[:2])),
            "mac_address": one.mac_address,
            "state": "leased" if one.held_until is None else "held",
            "held_until": one.held_until
            and datetime.datetime.fromtimestamp(
                int(one.held_until), datetime.UTC
            ).isoformat(),
        }
        for one in sorted(found, key=lambda one: addresses.number(one.ip_address))
    ]


def leases_command(args: argparse.Namespace) -> int:
    with session.opened(args) as service, service.snapshot() as store:
        found = _leases(store, session.project(args, store))
    if args.format == "json":
        output.print_json(found)
        return 0
    rows = [
        [
            one["address"],
            one["target"] or "-",
            one["mac_address"],
            f"held until {one['held_until']}" if one["held_until"] else one["state"],
        ]
        for one in found
    ]
    output.table(["address", "target", "MAC", "state"], rows)
    return 0
