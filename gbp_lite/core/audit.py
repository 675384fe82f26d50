"""Checks the books against the resources, and the backends against both."""

import collections
import dataclasses
from collections.abc import Callable, Iterator

from gbp_lite import exceptions
from gbp_lite.core import (
    agent_reports,
    backends,
    guardrails,
    openings,
    options,
    request,
)
from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.core.service import Service
from gbp_lite.db import leases, ranges
from gbp_lite.db.store import Store
from gbp_lite.model import addresses, kinds
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Access
from gbp_lite.model.text import counted, printable

Mend = Callable[[Lifecycle], object]
Fault = tuple[str, Mend]
Check = Callable[[Store], Iterator[Fault]]


@dataclasses.dataclass(frozen=True)
class Finding:
    """A fault. ``source`` is "database", "agent" or a driver's name."""

    source: str
    message: str
    repaired: bool

    def __str__(self) -> str:
        return printable(f"{self.source}: {self.message}")


def audit(service: Service, repair: bool) -> list[Finding]:
    """Check database, drivers and agent. The agent mends even without ``repair``."""
    findings = []
    for check in (_expired_holds, _books, _double_uses, _orphans):
        findings += _run(service, check, repair)
    servers = options.name_servers(service.conf)
    broken = service.read(lambda store: guardrails.findings(store, servers))
    for line in (*service.read(openings.findings), *broken):
        findings.append(Finding("database", line, False))
    findings += of_drivers(service, repair)
    chain = [driver.name for driver in service.chain.drivers]
    for name in service.read(lambda store: backends.beyond(store.transaction, chain)):
        findings.append(
            Finding(name, f"not checked, as {backends.advice(name)}", False)
        )
    agent = agent_reports.check(service)
    return findings + [Finding("agent", message, False) for message in agent]


def reap(service: Service) -> list[Finding]:
    """Free the held addresses whose leases have run out."""
    return _run(service, _expired_holds, repair=True)


def _run(service: Service, check: Check, repair: bool) -> list[Finding]:
    faults = service.read(lambda store: list(check(store)))
    if faults and repair:
        # Found again under the lock, since things may have moved on.
        return service.write(lambda work: _mend(work, check))
    return [Finding("database", message, False) for message, _ in faults]


def _mend(work: Lifecycle, check: Check) -> list[Finding]:
    findings = []
    for message, mend in list(check(work.store)):
        mend(work)
        findings.append(Finding("database", message, True))
    return findings


def of_drivers(service: Service, repair: bool) -> Iterator[Finding]:
    """What is undelivered, and what each driver's ``audit`` finds."""
    delivery = service.delivery
    statuses = delivery.sync() if repair else delivery.statuses()
    found, repaired = _check_drivers(service, repair)
    # The repair may have removed what a held change had failed on.
    if any(status.backlog and status.driver in repaired for status in statuses):
        statuses = delivery.sync()
    for status in statuses:
        if status.backlog:
            cause = f"; {status.refusals[0]}" if status.refusals else ""
            message = f"{counted(status.backlog, 'change')} not delivered{cause}"
            yield Finding(status.driver, message, False)
    yield from found


def _check_drivers(service: Service, repair: bool) -> tuple[list[Finding], set[str]]:
    """The findings, and the names of the drivers whose repair has succeeded."""
    found, repaired = [], set()
    for driver in service.chain.drivers:
        name = driver.name
        if not driver.defines("audit"):
            service.delivery.forget_check(name)
            continue
        try:
            check = service.delivery.audit(driver, repair)
        except exceptions.RetryLater as error:
            found.append(Finding(name, str(error), False))
            continue
        found += [Finding(name, line, check.is_repaired) for line in check.findings]
        found += [Finding(name, line, False) for line in check.failures]
        if check.is_repaired:
            repaired.add(name)
    return found, repaired


def _actor() -> request.Actor:
    return request.Actor.driver(request.internal("audit"), None)


def _expired_holds(store: Store) -> Iterator[Fault]:
    def free(lease: leases.Lease) -> Mend:
        return lambda work: leases.end(work.store.transaction, [lease])

    expired = leases.expired(store.transaction)
    users = _address_users(store) if expired else {}
    for lease in expired:
        if (lease.subnet_id, lease.ip_address) in users:
            lease = lease._replace(held_until=None)
        yield (
            f"{lease.ip_address} is still held, though its lease has run out",
            free(lease),
        )


def _address_users(store: Store) -> dict[tuple[str, str], list[tuple[str, str]]]:
    """(kind, id) of all that have each (subnet id, address)."""
    users = collections.defaultdict(list)
    for port in store.list("port", fields=["id", "fixed_ips"]):
        for fixed in port["fixed_ips"]:
            users[fixed["subnet_id"], fixed["ip_address"]].append(("port", port["id"]))
    for floating in store.list("floatingip"):
        users[floating["subnet_id"], floating["floating_ip_address"]].append(
            ("floatingip", floating["id"])
        )
    return users


def _books(store: Store) -> Iterator[Fault]:
    def rewrite(scope_id: str, spans: list[Span]) -> Mend:
        return lambda work: ranges.AllocatedRanges(
            work.store.transaction, scope_id
        ).reset(spans)

    used = collections.defaultdict(list)
    held = [
        (lease.subnet_id, lease.ip_address)
        for lease in leases.of_subnets(store.transaction)
        if lease.held_until is not None
    ]
    for subnet_id, address in (*_address_users(store), *held):
        used[subnet_id].append(addresses.point(address))
    policies = store.list("l2_policy", fields=["network_id", "l3_policy_id"])
    behind = {policy["network_id"]: policy["l3_policy_id"] for policy in policies}
    for subnet in store.list("subnet", fields=["network_id", "cidr"]):
        if policy_id := behind.get(subnet["network_id"]):
            used[policy_id].append(addresses.span(subnet["cidr"]))
    booked = ranges.everything(store.transaction)
    for scope_id in sorted({*used, *booked}):
        actual, noted = addresses.merge(used[scope_id]), booked.get(scope_id, [])
        for spans, fault in (
            (addresses.subtract(noted, actual), "leaked: marked as taken, but unused"),
            (addresses.subtract(actual, noted), "in use, but could be given out again"),
        ):
            if spans:
                where = ", ".join(addresses.prefixes(spans)[:5])
                yield f"{where} (in {scope_id}) is {fault}", rewrite(scope_id, actual)


def _double_uses(store: Store) -> Iterator[Fault]:
    # Keys rule this out within a table, so it is always a port and a floating
    # address. The port keeps it.
    for (_, address), users in _address_users(store).items():
        if len(users) > 1:
            both = " and ".join(f"{kinds.KINDS[kind].label} {id}" for kind, id in users)
            _, floating_id = users[-1]
            yield f"{address} is used twice, by {both}", _renumbering(floating_id)


def _renumbering(floating_id: str) -> Mend:
    """Replace a floating address with a free one, from a NAT pool if there is one."""

    def mend(work: Lifecycle) -> None:
        declared = work.extensions.of(kinds.FLOATINGIP)
        old = work.store.get("floatingip", floating_id, ["made_for", *declared.stored])
        subnet_id = old["subnet_id"]
        pools = work.list("nat_pool", {"subnet_id": [subnet_id]}, ["ip_pool"])
        free = (work.free_address(subnet_id, pool["ip_pool"]) for pool in pools)
        kept = {name: old[name] for name in declared.settable(Access.CREATE)}
        kept["floating_ip_address"] = next(filter(None, free), None)
        work.delete(_actor(), "floatingip", floating_id)
        # The delete has freed the address that the port still has.
        ranges.AllocatedRanges(work.store.transaction, subnet_id).take(
            addresses.point(old["floating_ip_address"])
        )
        work.create(
            dataclasses.replace(_actor(), made_for=old["made_for"]), "floatingip", kept
        )

    return mend


def _orphans(store: Store) -> Iterator[Fault]:
    def delete(kind: str, id: str) -> Mend:
        def mend(work: Lifecycle) -> None:
            if work.store.list(kind, {"id": [id]}, ["id"]):
                work.delete(_actor(), kind, id)

        return mend

    rows = {
        name: store.list(
            name, fields=["id", "name", "implicit", "made_for", *kind.references]
        )
        for name, kind in kinds.KINDS.items()
    }
    existing = {row["id"] for found in rows.values() for row in found}
    used = {
        id
        for name, found in rows.items()
        for row in found
        for ids in kinds.KINDS[name].referenced(row).values()
        for id in ids
    }
    for name in reversed(rows):
        for row in rows[name]:
            if (
                row["implicit"]
                and row["made_for"] not in existing
                and row["id"] not in used
            ):
                message = (
                    f"implicit {kinds.KINDS[name].describe(row)} is used by nothing"
                )
                yield message, delete(name, row["id"])
